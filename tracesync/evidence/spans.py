"""Whether a trace and a record cover the same time."""

from collections.abc import Iterable
from typing import NamedTuple

from tracesync.evidence.evidence import Evidence
from tracesync.evidence.placing import MismatchError, Places, host_clocks
from tracesync.record.conversion import NS_PER_SECOND
from tracesync.record.local_clocks import COLUMNS
from tracesync.record.stamps import Record
from tracesync.traces.trace import Trace

INIT_REGIONS = ("MPI_Init", "MPI_Init_thread")
LONGEST_INIT_SECONDS = 600
"""Stands in for the length of a stream whose end cannot be read: it must begin no earlier before the start round."""
_HOSTS_ASKED = 4
"""Finding MPI_Init reads a stream's first events. A few hosts tell as much as all."""


class Span(NamedTuple):
    first_ticks: int
    last_ticks: int

    @property
    def ticks(self) -> int:
        return self.last_ticks - self.first_ticks


def hulls(spans: Iterable[tuple[int, Span]]) -> dict[int, Span]:
    """For each owner, the span that covers all of its spans."""
    covering: dict[int, Span] = {}
    for owner, span in spans:
        known = covering.get(owner, span)
        covering[owner] = Span(min(known.first_ticks, span.first_ticks), max(known.last_ticks, span.last_ticks))
    return covering


def process_spans(trace: Trace, known: Evidence) -> dict[int, Span]:
    """The stored times of each process that has events, on the clock of its host."""
    of_process = host_clocks(trace, known)
    spans = []
    for stream, clock in zip(trace.streams, known.clock_of_stream.tolist(), strict=True):
        if stream.first_ticks is not None and clock == of_process[stream.process]:
            unread_ticks = stream.first_ticks + LONGEST_INIT_SECONDS * trace.ticks_per_second
            span = Span(stream.first_ticks, unread_ticks if stream.last_ticks is None else stream.last_ticks)
            spans.append((stream.process, span))
    return hulls(spans)


def recorded_span(record: Record, clock: int, clock_name: str, ticks_per_second: int) -> Span | None:
    """From a host's first log row to its last, or to when the next was due in a killed job."""
    log = record.logs[clock]
    times = log[COLUMNS[clock_name]]
    if not times.any():
        return None
    per_second = ticks_per_second if clock_name == "tsc" else NS_PER_SECOND
    unlogged_ticks = record.unlogged_ns * ticks_per_second // NS_PER_SECOND
    first, last = (int(ticks) * ticks_per_second // per_second for ticks in (times.min(), times.max()))
    return Span(first, last + unlogged_ticks)


def overlap(trace: Trace, spans: dict[int, Span], record: Record, places: Places, clock_name: str) -> float:
    """The least share, on any host, of the shorter span that the other covers. It is a mismatch if they do not meet."""
    traced = hulls((clock, span) for process, span in spans.items() if (clock := places[process]) is not None)
    least = 1.0
    for clock, span in traced.items():
        recorded = recorded_span(record, clock, clock_name, trace.ticks_per_second)
        if recorded is None:
            raise MismatchError(f"it has no log of that clock on {record.hosts[clock]}")
        shared_ticks = min(span.last_ticks, recorded.last_ticks) - max(span.first_ticks, recorded.first_ticks)
        if shared_ticks < 0:
            order = "ended {} before the trace began" if span > recorded else "began {} after the trace ended"
            gap = f"{-shared_ticks / trace.ticks_per_second:,.3f} s"
            raise MismatchError(f"on {record.hosts[clock]} it {order.format(gap)}")
        least = min(least, (shared_ticks + 1) / (min(span.ticks, recorded.ticks) + 1))
    return least


def seconds_from_init(trace: Trace, record: Record, places: Places, clock_name: str) -> float | None:
    """How far the record's start lies outside the trace's MPI_Init, at worst. None if the trace does not show that."""
    main_streams: dict[int, int] = {}
    for index, stream in enumerate(trace.streams):
        if (clock := places[stream.process]) is not None and len(main_streams) < _HOSTS_ASKED:
            main_streams.setdefault(clock, index)
    distances = []
    for clock, index in main_streams.items():
        recorded = recorded_span(record, clock, clock_name, trace.ticks_per_second)
        if recorded and (region := trace.region_ticks(index, INIT_REGIONS)):
            distances.append(max(region[0] - recorded.first_ticks, recorded.first_ticks - region[1], 0))
    return max(distances) / trace.ticks_per_second if distances else None
