"""The evidence that a record gives about a trace, once the trace's clock is known."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tracesync.clocks.evidence import ClockEvidence
from tracesync.clocks.rebasing import against, drift_only, from_origins, identity
from tracesync.errors import TracesyncError
from tracesync.evidence.combining import improved
from tracesync.evidence.evidence import Evidence
from tracesync.evidence.placing import MismatchError, Places, parted_processes
from tracesync.evidence.spans import recorded_span
from tracesync.record.conversion import NS_PER_SECOND
from tracesync.record.measure import clock_evidence
from tracesync.record.stamps import Record
from tracesync.traces.trace import Trace

ORIGIN_SIGMA_NS = 130
"""EZTrace's origins, read at MPI_Finalize, placed its events to within 23 to 330 ns."""


@dataclass(frozen=True, eq=False)
class Pairing:
    """A trace and a record whose ranks and hosts agree."""

    trace: Trace
    own: Evidence
    split_hosts: frozenset[str]
    path: Path
    record: Record
    places: Places
    algorithm: str | None

    def in_clock(self, clock_name: str) -> Evidence:
        """For a trace that holds this clock's readings as they are."""
        clocks = self._clocks(clock_name)
        if len(set(self.places) - {None}) > 1 and not any(len(clock.offsets) for clock in self._others(clocks)):
            raise MismatchError("its rounds do not reach the trace's other hosts")
        return self._improved(
            lambda _, place: clocks[place], lambda process: self.trace.processes[process].host in self.split_hosts
        )

    def from_origins(self) -> Evidence:
        """For a trace whose processes count from the origins that the record holds."""
        clocks = self._clocks(self.record.origin_clock)
        sigma_ticks = ORIGIN_SIGMA_NS * self.trace.ticks_per_second / NS_PER_SECOND
        global_origin = self.origin_ticks(0) or 0

        def evidence_of(process: int, place: int) -> ClockEvidence:
            origin = self.origin_ticks(process)
            if origin is None:
                return drift_only(clocks[place])
            return from_origins(clocks[place], origin, global_origin, sigma_ticks * (process > 0))

        return self._improved(evidence_of, lambda _: True)

    def drifts(self) -> Evidence:
        """For a trace whose origins nobody knows. MPI_Wtime, which such tracers read, runs at MONOTONIC's rate."""
        clocks = self._clocks("monotonic")
        parted = parted_processes(self.trace, self.own, self.places)
        return self._improved(lambda _, place: drift_only(clocks[place]), lambda process: process in parted)

    def origin_ticks(self, process: int) -> int | None:
        rank = self.trace.processes[process].rank
        origin_ns = None if rank is None else self.record.origins.get(rank)
        return None if origin_ns is None else origin_ns * self.trace.ticks_per_second // NS_PER_SECOND

    def _others(self, clocks: list[ClockEvidence]) -> list[ClockEvidence]:
        return [clocks[place] for place in set(self.places) if place is not None and place != self.places[0]]

    def _clocks(self, clock_name: str) -> list[ClockEvidence]:
        """The record's clocks, against the one of the trace's first process. That one has offsets too."""
        per_second = self.trace.ticks_per_second
        try:
            clocks = list(clock_evidence(self.record, clock_name, self.algorithm, per_second))
        except TracesyncError as error:
            raise TracesyncError(f"{self.path}: {error}") from None
        first = self.places[0] or 0
        if not len(clocks[0].offsets):
            clocks[0] = self._identity(0, clock_name)
        if first:
            if not len(clocks[first].offsets):
                raise MismatchError(f"its rounds do not reach {self.record.hosts[first]}, the trace's first host")
            clocks = [against(clock, clocks[first], per_second) for clock in clocks]
            clocks[first] = self._identity(first, clock_name)
        return clocks

    def _identity(self, clock: int, clock_name: str) -> ClockEvidence:
        span = recorded_span(self.record, clock, clock_name, self.trace.ticks_per_second)
        return identity(np.unique(np.array(span or (), np.int64)))

    def _improved(self, evidence_of: Callable[[int, int], ClockEvidence], alone: Callable[[int], bool]) -> Evidence:
        evidence = improved(self.trace, self.own, self.places, evidence_of, alone)
        first, *others = evidence.clocks
        if first.path is None and not first.offsets.offset_ticks.any():
            first = ClockEvidence()
        hosts = tuple(
            process.host or ("" if place is None else self.record.hosts[place])
            for process, place in zip(self.trace.processes, self.places, strict=True)
        )
        return replace(evidence, clocks=(first, *others), hosts=hosts)
