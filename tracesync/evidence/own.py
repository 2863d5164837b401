"""What a trace itself says of its clocks: which streams share one, and the tracer's own offsets."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from tracesync.clocks.evidence import ClockEvidence, Offsets
from tracesync.clocks.pooling import pool_offsets, rebased
from tracesync.evidence.evidence import Evidence
from tracesync.traces.trace import PER_PROCESS, Stream, Trace

OWN_OFFSETS = "the trace's own ClockOffsets"
APART_SECONDS = 0.02
"""Offsets of one clock scatter by up to a few milliseconds. Streams further apart have clocks of their own."""


def own_evidence(trace: Trace, split_hosts: frozenset[str] = frozenset()) -> Evidence:
    """One clock for each host. On the hosts named in `split_hosts`, one for each process."""
    clock_of_stream = _assign_clocks(trace, split_hosts)
    series: list[dict[int, Offsets]] = [{} for _ in range(max(clock_of_stream, default=0) + 1)]
    for clock, stream in zip(clock_of_stream, trace.streams, strict=True):
        if len(stream.offsets):  # the threads of a process repeat one measurement
            series[clock].setdefault(stream.process, stream.offsets)
    clocks = pool_offsets([list(of_clock.values()) for of_clock in series], trace.ticks_per_second)
    return _against_first(clocks, series[0].get(0, Offsets()), clock_of_stream)


def evidence_as_read(trace: Trace) -> Evidence:
    """One clock for each distinct series of offsets, as the trace's readers apply them.

    A stream without any follows its process's main thread, or else its host.
    """
    shared = _assign_clocks(trace, frozenset())
    by_process = sorted(range(len(trace.streams)), key=lambda index: trace.streams[index].process)
    fallback: dict[Hashable, Offsets] = {}
    for index in by_process:
        if len(offsets := trace.streams[index].offsets):
            fallback.setdefault((shared[index], trace.streams[index].process), offsets)
            fallback.setdefault(shared[index], offsets)
    known: dict[Hashable, tuple[int, Offsets]] = {}
    clock_of_stream = [0] * len(shared)
    for index in by_process:
        stream = trace.streams[index]
        offsets = (
            stream.offsets or fallback.get((shared[index], stream.process)) or fallback.get(shared[index], Offsets())
        )
        key = shared[index], offsets.local_ticks.tobytes(), offsets.offset_ticks.tobytes()
        clock_of_stream[index] = known.setdefault(key, (len(known), offsets))[0]
    clocks = [ClockEvidence(offsets) for _, offsets in known.values()]
    return _against_first(clocks, clocks[0].offsets, clock_of_stream)


def _against_first(clocks: list[ClockEvidence], first: Offsets, clock_of_stream: list[int]) -> Evidence:
    """A tracer's master need not be the first process, whose clock is our global one."""
    if first.offset_ticks.any():
        back = first.joined().inverse()
        clocks = [
            replace(clock, offsets=rebased(clock.offsets, back), other_offsets=rebased(clock.other_offsets, back))
            for clock in clocks
        ]
    used = any(len(clock.offsets) for clock in clocks[1:])
    return Evidence((ClockEvidence(), *clocks[1:]), np.array(clock_of_stream, np.int64), (OWN_OFFSETS,) * used)


def _assign_clocks(trace: Trace, split_hosts: frozenset[str]) -> list[int]:
    apart_ticks = APART_SECONDS * trace.ticks_per_second
    founders: dict[Hashable, list[tuple[int, Stream]]] = defaultdict(list)
    clock_of_stream = [0] * len(trace.streams)
    clocks = 0
    for index in sorted(range(len(trace.streams)), key=lambda index: trace.streams[index].process):
        stream = trace.streams[index]
        host = trace.processes[stream.process].host
        alone = host is None or host in split_hosts or trace.clock_name == PER_PROCESS
        known = founders[stream.process if alone else host]
        clock = _first_alike(known, stream, apart_ticks)
        if clock is None:
            clock, clocks = clocks, clocks + 1
            known.append((clock, stream))
        clock_of_stream[index] = clock
    return clock_of_stream


def _first_alike(known: Sequence[tuple[int, Stream]], stream: Stream, apart_ticks: float) -> int | None:
    """One wild offset does not part two streams: they share a clock if their first or their last offsets agree."""
    for clock, founder in known:
        if not len(stream.offsets) or not len(founder.offsets):
            return clock
        ours, theirs = stream.offsets.offset_ticks, founder.offsets.offset_ticks
        if any(abs(int(ours[end]) - int(theirs[end])) <= apart_ticks for end in (0, -1)):
            return clock
    return None
