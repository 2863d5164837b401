"""The evidence that an offset table gives about a trace."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tracesync.clocks.arrays import Ints
from tracesync.clocks.evidence import ClockEvidence
from tracesync.clocks.rebasing import against, drift_only
from tracesync.errors import TracesyncError
from tracesync.evidence.combining import improved
from tracesync.evidence.evidence import Evidence
from tracesync.evidence.placing import MismatchError, host_clocks, parted_processes, place_by_host, require_first
from tracesync.evidence.spans import Span
from tracesync.evidence.ties import ASSUMED_MONOTONIC, Tie
from tracesync.record.conversion import NS_PER_SECOND, in_ticks
from tracesync.record.hostnames import match_hosts
from tracesync.record.measure import measured_evidence
from tracesync.record.measurement import TABLE
from tracesync.record.table_offsets import measure_table
from tracesync.record.tables import Table, read_table
from tracesync.record.wording import CLOCK_NAMES, describe_table
from tracesync.traces.trace import PER_PROCESS, Trace

STALE_SIGMA_NS = 100_000
"""A plain table is measured apart from the job and does not say when. This is ten seconds at 10 ppm."""
_EARLIEST_WALL_SECONDS = 10**9
"""REALTIME passed this in 2001. No host has been up for as long."""


@dataclass(frozen=True, eq=False)
class Tabling:
    """A trace, and all that helps to apply a table to it."""

    trace: Trace
    spans: dict[int, Span]
    record: Tie | None
    clock: str | None
    """As the user named it."""

    def named(self, path: Path, known: Evidence, first: bool) -> Evidence:
        """`first` puts the table before what is known. Otherwise it serves only the clocks that have no drift yet."""
        try:
            return self._added(path, known, first)
        except MismatchError as mismatch:
            raise TracesyncError(
                f"{path}: the table does not serve {self.trace.path}: {mismatch}; "
                "name a table of these hosts and this clock, or record the job with `tracesync run`"
            ) from None

    def found(self, path: Path, known: Evidence) -> Evidence:
        try:
            return self._added(path, known, first=False)
        except (MismatchError, TracesyncError) as error:
            if isinstance(error, TracesyncError) and not all(len(clock.offsets) for clock in known.clocks[1:]):
                raise
            return replace(known, notes=(*known.notes, f"Skipped the table {path}: {error}."))

    def _added(self, path: Path, known: Evidence, first: bool) -> Evidence:
        trace, table = self.trace, read_table(path)
        notes = self._require_clock(table)
        places = match_hosts(known.hosts, table.hosts) if known.hosts else place_by_host(trace, table.hosts)
        require_first(trace, places)
        reference = places[0] or 0
        rows_ns = self._rows_ns(table, reference)
        measurement = measure_table(table, rows_ns)
        clocks = [measured_evidence(offsets) for offsets in measurement.offsets[TABLE]]
        clocks = [against(clock, clocks[reference], NS_PER_SECOND) for clock in clocks]
        if rows_ns is not None:
            clocks = [
                in_ticks(clock if table.wall_ns is not None else _stale(clock), trace.ticks_per_second)
                for clock in clocks
            ]
        elif len(table.offset_ns) > 1 and trace.communicators:
            clocks = [drift_only(clock) for clock in clocks]
            notes += ("The drift table's rows carry only wall time, so it gives the drift; messages give the origins.",)
        else:
            raise MismatchError("its rows carry only wall time, which neither a record nor messages tie to the trace")

        if not first:
            enough = min(len(table.offset_ns), 2)
            served = [clock > 0 and len(known.clocks[clock].offsets) >= enough for clock in host_clocks(trace, known)]
            places = [None if skip else place for place, skip in zip(places, served, strict=True)]
            if set(places) <= {None, reference}:
                return replace(known, notes=(*known.notes, f"The table {path} adds nothing to the other evidence."))
        parted = parted_processes(trace, known, places)
        evidence = improved(trace, known, places, lambda _, place: clocks[place], lambda process: process in parted)
        source = describe_table(table, path)
        return replace(
            evidence,
            clocks=(known.clocks[0], *evidence.clocks[1:]),
            sources=(source, *evidence.sources) if first else (*known.sources, source),
            notes=known.notes + notes,
            measurement=measurement if first else known.measurement or measurement,
        )

    def _require_clock(self, table: Table) -> tuple[str, ...]:
        """It is a mismatch if the table measures another clock than the trace's. Returns notes on what was assumed."""
        trace = self.trace
        name = self.clock or (self.record.clock_name if self.record else trace.clock_name)
        assumed = name is None
        if name is None:
            first_s = min((span.first_ticks for span in self.spans.values()), default=0) / trace.ticks_per_second
            decimal = str(trace.ticks_per_second).rstrip("0") == "1"  # a counter's frequency is measured, and odd
            name = "tsc" if not decimal else "realtime" if first_s > _EARLIEST_WALL_SECONDS else "monotonic"
        if name != table.clock_name and not (name == PER_PROCESS and table.wall_ns is not None):
            raise MismatchError(f"it measures {CLOCK_NAMES[table.clock_name]}, and the trace is in {CLOCK_NAMES[name]}")
        return (ASSUMED_MONOTONIC,) * (assumed and name == "monotonic")

    def _rows_ns(self, table: Table, reference: int) -> Ints | None:
        """When each row was measured, on the clock of the table's first host. None if nothing tells."""
        if table.wall_ns is None:
            start_ns = self.spans.get(0, Span(0, 0)).first_ticks * NS_PER_SECOND // self.trace.ticks_per_second
            return start_ns + table.offset_ns[:, reference]
        if self.record is None or self.record.clock_name != table.clock_name:
            return None
        record = self.record.pairing.record
        (clock,) = match_hosts(table.hosts[:1], record.hosts)
        if clock is None or not len(log := record.logs[clock]):
            return None
        nearest = log[np.searchsorted(log["realtime_ns"], table.wall_ns).clip(0, len(log) - 1)]
        return np.maximum.accumulate(table.wall_ns - nearest["realtime_ns"] + nearest["monotonic_ns"])


def _stale(clock: ClockEvidence) -> ClockEvidence:
    return replace(
        clock, offsets=replace(clock.offsets, sigma_ticks=np.hypot(clock.offsets.sigma_ticks, STALE_SIGMA_NS))
    )
