"""Random MPI programs as event lists, with every pair of events that the MPI standard orders."""

from dataclasses import dataclass, field
from itertools import count
from random import Random

from otf2.enums import CollectiveOp

from tests.otf2_writer import NO_ROOT, WORLD

FROM_ROOT = {"BCAST", "SCATTER", "SCATTERV"}
TO_ROOT = {"REDUCE", "GATHER", "GATHERV"}
SCANS = {"SCAN", "EXSCAN"}
ALL = {"BARRIER", "ALLREDUCE", "ALLGATHER", "ALLGATHERV", "ALLTOALL", "REDUCE_SCATTER", "REDUCE_SCATTER_BLOCK"}
SUBSET = 1


@dataclass
class Program:
    events: list
    subset: list
    messages: list = field(default_factory=list)
    """Pairs of events, each a (rank, index)."""
    collectives: list = field(default_factory=list)
    """A list of such pairs for each."""

    def violations(self, times):
        """Reversed messages and broken collectives, given each rank's times."""

        def backwards(pair):
            return times[pair[0][0]][pair[0][1]] > times[pair[1][0]][pair[1][1]]

        return sum(map(backwards, self.messages)), sum(any(map(backwards, pairs)) for pairs in self.collectives)

    @property
    def times(self):
        return [[event[0] for event in own] for own in self.events]


def random_program(seed, ranks, steps, skew_ticks, tick=1):
    """Free of cycles. Each rank's clock strays by up to `skew_ticks` at random, and is rounded down to `tick`."""
    random, requests = Random(seed), count(1)
    program = Program([[] for _ in range(ranks)], random.sample(range(ranks), max(2, ranks - 1)))
    now = [10**6]

    def add(rank, *event):
        own = program.events[rank]
        now[0] += random.randrange(1, 60)
        ticks = (now[0] + random.randint(-skew_ticks, skew_ticks)) // tick * tick
        own.append((max(ticks, own[-1][0] if own else 0), *event))
        return rank, len(own) - 1

    def exchange(comm, members):
        source, target = random.choice(members), random.choice(members)
        tags = [random.randrange(3) for _ in range(random.randint(1, 5))]
        sends = {tag: [] for tag in tags}
        for tag in tags:
            fields = members.index(target), comm, tag, 8
            sends[tag].append(
                add(source, *random.choice([("MpiSend", *fields), ("MpiIsend", *fields, next(requests))]))
            )
        waiting = []
        for tag in random.sample(tags, len(tags)):
            sent, fields, request = sends[tag].pop(0), (members.index(source), comm, tag), next(requests)
            style = random.randrange(4)
            if style == 0:
                program.messages.append((sent, add(target, "MpiRecv", *fields, 8)))
            elif style == 1:
                add(target, "MpiIrecvRequest", request)
                waiting.append((sent, ("MpiIrecv", *fields, 8, request)))
            else:
                add(target, "MpiProbe", *fields, request)
                if style == 3:
                    add(target, "MpiImrecvRequest", request, request)
                waiting.append((sent, ("MpiImrecv" if style == 3 else "MpiMrecv", request, 8)))
        for sent, event in random.sample(waiting, len(waiting)):
            program.messages.append((sent, add(target, *event)))

    def gather(comm, members):
        name, root = random.choice(sorted(FROM_ROOT | TO_ROOT | SCANS | ALL)), random.randrange(len(members))
        fields = getattr(CollectiveOp, name).value, comm, root if name in FROM_ROOT | TO_ROOT else NO_ROOT, 8, 8
        request = random.choice([None, next(requests)])
        begin = ("NonBlockingCollectiveRequest", request) if request else ("MpiCollectiveBegin",)
        end = ("NonBlockingCollectiveComplete", *fields, request) if request else ("MpiCollectiveEnd", *fields)
        entered, left = ([add(rank, *event) for rank in members] for event in (begin, end))
        program.collectives.append(
            [
                (entered[giver], left[needer])
                for giver in range(len(members))
                for needer in range(len(members))
                if name in ALL
                or (name in SCANS and giver < needer)
                or (name in FROM_ROOT and giver == root)
                or (name in TO_ROOT and needer == root)
            ]
        )

    for rank in range(ranks):
        add(rank, "Enter", "main")
    for _ in range(steps):
        random.choice([exchange, exchange, gather])(
            *random.choice([(WORLD, list(range(ranks))), (SUBSET, program.subset)])
        )
    for rank in range(ranks):
        add(rank, "Leave", "main")
    return program
