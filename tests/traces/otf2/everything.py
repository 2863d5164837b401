"""A trace that holds every kind of record that the official library writes."""

import inspect

import _otf2

from tests.otf2_writer import SELF, thread, visit, write_trace

START = 2**55 + 1
"""Above what a double holds."""


def _kinds(writer, leading):
    """The name and some fields of every record that a writer has."""
    for function in sorted(dir(_otf2)):
        names = list(inspect.signature(getattr(_otf2, function)).parameters) if function.startswith(writer) else []
        if names[1:2] == ["attributeList"]:
            yield function.removeprefix(writer), [_SPECIAL.get(name, 1) for name in names[leading:]]


_SPECIAL = {
    "region": "work",
    "typeIDs": [_otf2.TYPE_UINT64] * 40,
    "metricValues": [_otf2.MetricValue(unsigned_int=2**63 + 5)] * 40,
    "programArguments": [0, 0],
    "communicator": 0,
}
EVENTS = list(_kinds("EvtWriter_", 3))
RESTATED = [kind for kind in _kinds("SnapWriter_", 4) if not kind[0].startswith("Snapshot")]


def every_event(start, rounds):
    """Runs of three events share a time, and every fifth has attributes."""
    events = list(visit(start, start + 40, "MPI_Init"))
    for number, (name, fields) in enumerate(EVENTS * rounds):
        ticks = start + 100 + number // 3 * 1000
        fields = [ticks + 500] if name == "BufferFlush" else fields
        events.append((ticks, name, *fields, *[{0: number}] * (number % 5 == 0)))
    return events


def write_everything(folder, rounds, **options):
    """Two ranks, and a second thread without events. Rank 1's clock is 10^9 ticks ahead and 100 ppm fast."""
    events = {0: every_event(START, rounds), 1: every_event(START + 10**9, rounds), thread(1, 1): []}
    at = START + 20_000
    restated = [(at, name, START + 100 + 1000 * number, *fields) for number, (name, fields) in enumerate(RESTATED)]
    snapshot = [(at, "SnapshotStart", len(restated)), *restated, (at, "SnapshotEnd", 63)]
    return write_trace(
        folder,
        events,
        comms={1: SELF, 2: [1, 0]},
        inter_comms={3: ([0], [1])},
        offsets={1: [(START + 10**9, -(10**9), 20.0), (START + 10**9 + 10**8, -(10**9) - 10**4, 0.0)]},
        comm_mappings={0: [0, 2], 1: {1: 3}},
        snapshots={0: snapshot, 1: snapshot},
        markers=[(START + 5000, 10**6, scope, target, "text") for scope, target in enumerate((0, 1, 1, 2, 3, 2))],
        realtime_ns=1_700_000_000 * 10**9,
        creator="a test",
        **options,
    )
