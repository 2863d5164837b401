"""An MPI job played in true time. Patterns call it in any order in which each send comes before its receive."""

from collections import defaultdict, deque
from itertools import count
from random import Random

from otf2.enums import CollectiveOp

from tests.truth.network import Network

WORLD = 0
MESSAGE_BYTES = 64
NO_ROOT = 2**32 - 1
EVENT_COST_NS = (40, 90)  # what a tracer takes to record one event


class Job:
    def __init__(self, run):
        self.run, self.ranks = run, range(run.ranks)
        self.random = Random(run.seed)
        self.network = Network(run, self.random)
        self.now_ns = [self.random.randrange(2000) for _ in self.ranks]
        self.times_ns = [[] for _ in self.ranks]
        self.events = [[] for _ in self.ranks]
        """For each rank, tuples of an OTF2 record's name and its fields."""
        self.regions = defaultdict(count().__next__)
        self.communicators = [tuple(self.ranks)]
        self._pace = [1 - run.imbalance * i / max(1, run.ranks - 1) for i in self.random.sample(self.ranks, run.ranks)]
        self._in_flight = defaultdict(deque)
        self._requests = count(1)

    def _record(self, rank, *event, not_before_ns=0):
        cost = EVENT_COST_NS[0] + int((EVENT_COST_NS[1] - EVENT_COST_NS[0]) * self.random.random())
        self.now_ns[rank] = max(self.now_ns[rank], not_before_ns) + cost
        self.times_ns[rank].append(self.now_ns[rank])
        self.events[rank].append(event)
        return self.now_ns[rank]

    def enter(self, rank, region):
        self._record(rank, "Enter", self.regions[region])

    def leave(self, rank, region):
        self._record(rank, "Leave", self.regions[region])

    def _call(self, rank, region, *event, not_before_ns=0):
        self.enter(rank, region)
        time_ns = self._record(rank, *event, not_before_ns=not_before_ns)
        self.leave(rank, region)
        return time_ns

    def communicator(self, ranks):
        self.communicators.append(tuple(ranks))
        return len(self.communicators) - 1

    def compute(self, rank, steps=1.0):
        self.enter(rank, "compute")
        share = steps * self._pace[rank] * max(0.1, self.random.gauss(1, self.run.jitter))
        self.now_ns[rank] += round(share * self.run.step_ns)
        self.leave(rank, "compute")

    def _envelope(self, peer, comm, tag):
        return peer if comm == WORLD else self.communicators[comm].index(peer), comm, tag, MESSAGE_BYTES

    def _post(self, sender, receiver, comm, tag, sent_ns):
        channel = self._in_flight[sender, receiver, comm, tag]
        channel.append(max([self.network.arrival(sender, receiver, sent_ns), *list(channel)[-1:]]))

    def next_arrival_ns(self, sender, receiver, tag=0, comm=WORLD):
        return self._in_flight[sender, receiver, comm, tag][0]

    def _dawdle(self, rank):
        if self.random.random() < self.run.late_share:
            self.compute(rank, 0.1 * self.random.random() ** 4)

    def send(self, rank, receiver, tag=0, comm=WORLD):
        sent_ns = self._call(rank, "MPI_Send", "MpiSend", *self._envelope(receiver, comm, tag))
        self._post(rank, receiver, comm, tag, sent_ns)

    def recv(self, rank, sender, tag=0, comm=WORLD):
        self._dawdle(rank)
        arrival_ns = self._in_flight[sender, rank, comm, tag].popleft()
        self._call(rank, "MPI_Recv", "MpiRecv", *self._envelope(sender, comm, tag), not_before_ns=arrival_ns)

    def isend(self, rank, receiver, tag=0, comm=WORLD):
        request = next(self._requests)
        sent_ns = self._call(rank, "MPI_Isend", "MpiIsend", *self._envelope(receiver, comm, tag), request)
        self._post(rank, receiver, comm, tag, sent_ns)
        return request

    def irecv(self, rank, sender, tag=0, comm=WORLD):
        request = next(self._requests)
        self._call(rank, "MPI_Irecv", "MpiIrecvRequest", request)
        return sender, comm, tag, request

    def waitall(self, rank, sends, receives):
        """Receives match in the order of `receives`, and complete in a random one."""
        self._dawdle(rank)
        done = [
            (self._in_flight[sender, rank, comm, tag].popleft(), (*self._envelope(sender, comm, tag), request))
            for sender, comm, tag, request in receives
        ]
        self.random.shuffle(done)
        self.enter(rank, "MPI_Waitall")
        for request in sends:
            self._record(rank, "MpiIsendComplete", request)
        for arrival_ns, fields in done:
            self._record(rank, "MpiIrecv", *fields, not_before_ns=arrival_ns)
        self.leave(rank, "MPI_Waitall")

    def collective(self, operation, root=None, comm=WORLD):
        ranks, region = self.communicators[comm], f"MPI_{operation.capitalize()}"
        for rank in ranks:
            self.enter(rank, region)
        entered = [self._record(rank, "MpiCollectiveBegin") for rank in ranks]
        released = self.network.released(operation, ranks, root, entered)
        for index, rank in enumerate(ranks):
            fields = _collective_fields(operation, comm, root, index)
            self._record(rank, "MpiCollectiveEnd", *fields, not_before_ns=released[index])
            self.leave(rank, region)

    def iallreduce(self):
        request = next(self._requests)
        entered = [self._call(rank, "MPI_Iallreduce", "NonBlockingCollectiveRequest", request) for rank in self.ranks]
        for rank, released_ns in enumerate(self.network.released("ALLREDUCE", self.ranks, None, entered)):
            fields = (*_collective_fields("ALLREDUCE", WORLD, None, rank), request)
            self._call(rank, "MPI_Wait", "NonBlockingCollectiveComplete", *fields, not_before_ns=released_ns)

    def mismatch(self, sender, receiver, lead_ns, tag):
        """A receive and an unrelated later send, as when a tracer missed their partners."""
        fields = self._envelope(sender, WORLD, tag)
        received_ns = self._call(receiver, "MPI_Recv", "MpiRecv", *fields, not_before_ns=self.now_ns[sender])
        fields = self._envelope(receiver, WORLD, tag)
        self._call(sender, "MPI_Send", "MpiSend", *fields, not_before_ns=received_ns + lead_ns)


def _collective_fields(operation, comm, root, index):
    sends = receives = operation != "BARRIER"
    if operation in ("BCAST", "SCATTER"):
        sends, receives = index == root, index != root
    elif operation in ("REDUCE", "GATHER"):
        receives = index == root
    code = getattr(CollectiveOp, operation).value
    return code, comm, NO_ROOT if root is None else root, MESSAGE_BYTES * sends, MESSAGE_BYTES * receives
