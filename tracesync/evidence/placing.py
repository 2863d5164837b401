"""Which clock of a record or a table each process of a trace ran on, and the evidence that follows."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from tracesync.clocks.evidence import ClockEvidence, Offsets
from tracesync.clocks.rebasing import against, identity
from tracesync.evidence.evidence import Evidence
from tracesync.record.hostnames import first_mentions, match_hosts
from tracesync.record.stamps import Record
from tracesync.traces.trace import Trace

Places = list[int | None]
"""For each process: its clock in the record or table, if it has one there."""


class MismatchError(Exception):
    """A record or a table does not serve this trace. The message is a clause that says why."""


def place_by_host(trace: Trace, hosts: Sequence[str]) -> Places:
    names = list({process.host: None for process in trace.processes if process.host is not None})
    found: dict[str | None, int | None] = dict(zip(names, match_hosts(names, hosts), strict=True))
    return [found.get(process.host) for process in trace.processes]


def place_in_record(trace: Trace, record: Record) -> Places:
    """By rank, which must agree with the host's name. A process outside MPI goes by that name alone."""
    ranks = [process.rank for process in trace.processes if process.rank is not None]
    size = len(record.clock_of_rank)
    # A tracer that defines no communicators may have left ranks out.
    if ranks and (max(ranks) >= size or (trace.communicators and max(ranks) + 1 < size)):
        raise MismatchError(f"it has {size} rank{'s' * (size != 1)}, and the trace has {max(ranks) + 1}")
    same_host = cache(lambda name, other: match_hosts([name], [other]) == [0])
    firsts = first_mentions(record.hosts)
    clocks_of_host = Counter(firsts)
    places = place_by_host(trace, record.hosts)
    for index, process in enumerate(trace.processes):
        place = places[index]
        if process.rank is None:
            places[index] = place if place is not None and clocks_of_host[firsts[place]] == 1 else None
        elif (clock := int(record.clock_of_rank[process.rank])) < 0:
            places[index] = None
        elif process.host is None or same_host(process.host, record.hosts[clock]):
            places[index] = clock
        else:
            raise MismatchError(
                f"its rank {process.rank} ran on {record.hosts[clock]}, and the trace's on {process.host}"
            )
    require_first(trace, places)
    return places


def require_first(trace: Trace, places: Places) -> None:
    first = trace.processes[0]
    if places[0] is not None:
        return
    if first.host is None and first.rank is None:
        raise MismatchError("the trace names neither ranks nor hosts to compare with it")
    name = f"rank {first.rank}, whose host the trace does not name" if first.host is None else f"host {first.host}"
    raise MismatchError(f"it lacks {name}, on which the global timeline rests")


def host_clocks(trace: Trace, known: Evidence) -> list[int]:
    """For each process, the clock in `known` of its main thread. Its devices may have others."""
    clocks = [0] * len(trace.processes)
    for stream, clock in zip(reversed(trace.streams), known.clock_of_stream[::-1].tolist(), strict=True):
        clocks[stream.process] = clock
    return clocks


def parted_processes(trace: Trace, known: Evidence, places: Places) -> set[int]:
    """Processes that have one place but are known not to share a clock, as under EZTrace."""
    clocks_at: dict[int | None, set[int]] = {}
    for place, clock in zip(places, host_clocks(trace, known), strict=True):
        clocks_at.setdefault(place, set()).add(clock)
    return {process for process, place in enumerate(places) if len(clocks_at[place]) > 1}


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
        return replace(better, other_offsets=Offsets.merged([measured_offsets(lesser), lesser.other_offsets]))
    return lesser if len(lesser.offsets) or better.drift_ppm is None else better


def measured_offsets(clock: ClockEvidence) -> Offsets:
    """A tracer that does not synchronise may still write offsets, all zero. They are no measurement."""
    return clock.offsets if clock.offsets.offset_ticks.any() else Offsets()
