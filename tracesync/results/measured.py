"""The analysis of a record or an offset table alone, without a trace."""

from pathlib import Path

import numpy as np

from tracesync.clocks.evidence import ClockEvidence
from tracesync.clocks.lines import measured_model
from tracesync.clocks.maps import ClockMap
from tracesync.clocks.models import ClockModel
from tracesync.record.conversion import NS_PER_SECOND
from tracesync.record.files import read_record
from tracesync.record.local_clocks import RAW
from tracesync.record.measure import clock_evidence, measure, measured_evidence
from tracesync.record.stamps import Record
from tracesync.record.table_offsets import TABLE, measure_table
from tracesync.record.tables import read_table
from tracesync.record.wording import describe_record, describe_table, record_notes
from tracesync.results.analysis import Analysis, Member


def analyse_record(path: Path) -> Analysis:
    """Times are nanoseconds of CLOCK_MONOTONIC_RAW, so drift is that of the oscillators, before NTP steers them."""
    return record_analysis(read_record(path), str(path))


def record_analysis(record: Record, source: str) -> Analysis:
    clocks: list[ClockModel | None] = []
    for clock, (evidence, log) in enumerate(zip(clock_evidence(record, RAW), record.logs, strict=True)):
        times = log["raw_ns"] if len(log) else evidence.offsets.local_ticks
        if not len(times):
            clocks.append(None)
        elif clock == 0:
            clocks.append(
                ClockModel(ClockMap.constant(), np.unique(times[[0, -1]]), np.zeros(1 + (times[0] < times[-1])))
            )
        else:
            clocks.append(measured_model(evidence, int(times[0]), int(times[-1]), NS_PER_SECOND))
    if (record.clock_of_rank < 0).any():
        clocks.append(None)  # stands for every host that could not write
    members = tuple(
        Member(f"rank {rank}", rank, record.hosts[clock] if clock >= 0 else None, clock % len(clocks))
        for rank, clock in enumerate(record.clock_of_rank.tolist())
    )
    sources = (describe_record(record, source),)
    return Analysis(
        source,
        "auto",
        NS_PER_SECOND,
        members,
        tuple(clocks),
        sources,
        record_notes(record),
        measurement=measure(record),
    )


def analyse_table(path: Path) -> Analysis:
    """The members are the table's hosts, and times count from its first row."""
    table = read_table(path)
    measurement = measure_table(table)
    members = tuple(
        Member(host, rank, host, clock) for clock, (host, rank) in enumerate(zip(table.hosts, table.ranks, strict=True))
    )
    clocks = tuple(_at_its_offsets(measured_evidence(offsets)) for offsets in measurement.offsets[TABLE])
    sources = (describe_table(table, path),)
    return Analysis(str(path), "auto", NS_PER_SECOND, members, clocks, sources, measurement=measurement)


def _at_its_offsets(evidence: ClockEvidence) -> ClockModel | None:
    offsets = evidence.offsets
    first_ns, last_ns = offsets.local_ticks[[0, -1]].tolist()
    if not offsets.sigma_ticks.any():
        times = np.unique([first_ns, last_ns])
        return ClockModel(ClockMap.constant(), times, np.zeros(len(times)))
    return measured_model(evidence, first_ns, last_ns, NS_PER_SECOND)
