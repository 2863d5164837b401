"""Valid OTF2 whose MPI events and offsets make no sense. `fix` must give a sound trace or one clear error."""

import shutil
import warnings
from collections import Counter

import tracesync
from tests.fuzz import generators
from tests.otf2_writer import NONE_32, SELF, thread, write_trace
from tracesync.traces.opening import open_trace


def _event(rng, ranks):
    peer, comm = (
        rng.choice([*range(ranks)] * 4 + [ranks, NONE_32, NONE_32 - 1, NONE_32 - 2]),
        rng.choice([0] * 5 + [1, 2, 3]),
    )
    envelope, request = (peer, comm, rng.choice([0, 0, 0, 1])), rng.randrange(3)
    ending = rng.choice([0, 0, 11, rng.randrange(19)]), comm, peer, rng.choice([0, 8, 8]), rng.choice([0, 8, 8])
    rare = [
        ("MpiIsend", *envelope, 8, request),
        ("MpiIsendComplete", request),
        ("MpiIrecvRequest", request),
        ("MpiIrecv", *envelope, 8, request),
        ("MpiRequestCancelled", request),
        ("MpiProbe", *envelope, request),
        ("MpiMrecv", request, 8),
        ("MpiImrecvRequest", request, request),
        ("MpiImrecv", request, 8),
        ("MpiCollectiveBegin",),
        ("MpiCollectiveEnd", *ending),
        ("NonBlockingCollectiveRequest", request),
        ("NonBlockingCollectiveComplete", *ending, request),
    ]
    return rng.choice(rare)


def _write(rng, folder):
    ranks = rng.randint(2, 5)
    gap, apart = rng.choice([1, 3, 10**3, 10**9, 10**13]), rng.choice([0, 10**4, 10**15, 2**62])
    threads = gap > 3  # calls of two threads within a tick or two have no order that a repair could keep
    calls = {rank: [] for rank in range(ranks)}
    for _ in range(rng.choice([1, 3, 20, 80])):
        source, target, style = rng.randrange(ranks), rng.randrange(ranks), rng.random()
        if style < 0.7:
            calls[source].append([("MpiSend", target, 0, 7, 8)])
            calls[target].append([("MpiRecv", source, 0, 7, 8)])
        elif style < 0.8:
            ending = ("MpiCollectiveEnd", rng.randrange(17), rng.choice([0, 3]), source, 8, 8)
            for own in calls.values():
                own.append([("MpiCollectiveBegin",), ending])
        else:
            calls.setdefault(rng.choice([source, thread(source, threads)]), []).append([_event(rng, ranks)])
    events, offsets, starts = {}, {}, [rng.randint(0, apart) for _ in range(ranks)]
    for location, own in calls.items():
        if rng.random() < 0.2:
            rng.shuffle(own)
        ticks = start = starts[location % 2**32]
        events[location] = [(ticks := ticks + rng.randrange(gap), *event) for call in own for event in call]
        if location >= ranks:
            offsets[location] = offsets.get(location % 2**32, [])
        elif rng.random() < 0.5:
            wild = rng.choice([0, gap, 10**12])
            offsets[location] = [(at, rng.randint(0, wild) - start) for at in (start, ticks + 1)]
    options = {
        "hosts": [rng.choice(["a", "b", "c", None]) for _ in range(ranks)],
        "comms": {1: SELF, 2: rng.sample(range(ranks), 2)},
        "inter_comms": {3: ([0], range(1, ranks))},
        "ticks_per_second": rng.choice([1, 10**6, 10**9, 10**12]),
    }
    return write_trace(folder, events, offsets={key: own for key, own in offsets.items() if own}, **options)


def fuzz(scratch, inputs, seed):
    outcomes = Counter()
    for number, rng in enumerate(generators(inputs, seed)):
        folder = scratch / f"case-{seed + number}"
        anchor = _write(rng, folder / "in")
        try:
            with warnings.catch_warnings(action="error", category=RuntimeWarning):
                analysis = tracesync.fix(anchor, folder / "out", jobs=1)
                tracesync.report(folder / "out")
        except tracesync.TracesyncError:
            outcomes["refused"] += 1
        else:
            out = open_trace(folder / "out")  # the otf2 package cannot read inter-communicators
            assert not any(out.scan(stream, len, int).note for stream in range(len(out.streams))), "times fall"
            assert tracesync.check(folder / "out").violations <= analysis.repair.cycles, folder
            outcomes["fixed"] += 1
        shutil.rmtree(folder)
    return outcomes
