"""Puts the evidence of a record or a table before what is known of a trace's clocks."""

from collections.abc import Callable, Hashable
from dataclasses import replace

import numpy as np

from tracesync.clocks.evidence import ClockEvidence, Offsets
from tracesync.clocks.rebasing import against, identity
from tracesync.evidence.evidence import Evidence
from tracesync.evidence.placing import Places, host_clocks, place_by_host
from tracesync.traces.trace import Trace


def improved(
    trace: Trace,
    known: Evidence,
    places: Places,
    evidence_of: Callable[[int, int], ClockEvidence],
    alone: Callable[[int], bool],
) -> Evidence:
    """`known`, with `evidence_of(process, place)` put first for each process that has a place.

    Processes with one place share a clock, unless they are `alone`. What was known becomes a lesser source.
    """
    of_process = host_clocks(trace, known)
    beside = {of_process[process]: place for process, place in reversed(list(enumerate(places))) if place is not None}
    numbers: dict[Hashable, int] = {}
    clocks: list[ClockEvidence] = []
    clock_of_stream = np.empty_like(known.clock_of_stream)
    for index in sorted(range(len(trace.streams)), key=lambda index: trace.streams[index].process):
        process, old = trace.streams[index].process, int(known.clock_of_stream[index])
        place = beside.get(old) if places[process] is None else places[process]
        if old != of_process[process]:
            place = None
        key = old if place is None else (place, process if alone(process) else None)
        if key not in numbers:
            numbers[key] = len(clocks)
            lesser = known.clocks[old]
            clocks.append(lesser if place is None else _before(evidence_of(process, place), lesser))
        clock_of_stream[index] = numbers[key]
    kept = {id(clock) for clock in clocks}
    still_used = any(len(clock.offsets) and id(clock) in kept for clock in known.clocks)
    return replace(known, clocks=tuple(clocks), clock_of_stream=clock_of_stream, sources=known.sources * still_used)


def on_rank_zero(trace: Trace, evidence: Evidence) -> Evidence:
    """A trace without ranks, as a killed job leaves under ovni, may begin with another host than rank 0."""
    measurement = evidence.measurement
    if trace.processes[0].rank == 0 or trace.communicators or not measurement or not len(measurement.clock_of_rank):
        return evidence
    places = place_by_host(trace, measurement.hosts)
    wanted = int(measurement.clock_of_rank[0])
    clock = host_clocks(trace, evidence)[places.index(wanted)] if wanted in places else 0
    reference = evidence.clocks[clock]
    if clock == 0 or not len(reference.offsets):
        return evidence
    first = identity(reference.offsets.local_ticks + reference.offsets.offset_ticks)
    clocks = [against(each, reference, trace.ticks_per_second) for each in (first, *evidence.clocks[1:])]
    clocks[clock] = identity(reference.offsets.local_ticks)
    return replace(evidence, clocks=tuple(clocks))


def _before(better: ClockEvidence, lesser: ClockEvidence) -> ClockEvidence:
    if len(better.offsets):
        return replace(better, other_offsets=Offsets.merged([_measured_offsets(lesser), lesser.other_offsets]))
    return lesser if len(lesser.offsets) or better.drift_ppm is None else better


def _measured_offsets(clock: ClockEvidence) -> Offsets:
    """A tracer that does not synchronise may still write offsets, all zero. They are no measurement."""
    return clock.offsets if clock.offsets.offset_ticks.any() else Offsets()
