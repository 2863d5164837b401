"""The analysis of a record or an offset table alone, without a trace."""

from pathlib import Path

from tracesync.clocks.evidence import ClockEvidence
from tracesync.clocks.measured import measured_models
from tracesync.record.conversion import NS_PER_SECOND
from tracesync.record.files import read_record
from tracesync.record.local_clocks import RAW
from tracesync.record.measure import clock_evidence, measure, measured_evidence
from tracesync.record.measurement import TABLE
from tracesync.record.stamps import Record
from tracesync.record.table_offsets import measure_table
from tracesync.record.tables import read_table
from tracesync.record.wording import describe_record, describe_table, record_notes
from tracesync.results.analysis import Analysis, Member


def analyse_record(path: Path) -> Analysis:
    """Times are nanoseconds of CLOCK_MONOTONIC_RAW, so drift is that of the oscillators, before NTP steers them."""
    return record_analysis(read_record(path), str(path))


def record_analysis(record: Record, source: str) -> Analysis:
    spans = [(int(log["raw_ns"][0]), int(log["raw_ns"][-1])) if len(log) else (0, 0) for log in record.logs]
    clocks = measured_models(clock_evidence(record, RAW), spans, NS_PER_SECOND, "auto")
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
    series = measurement.offsets[TABLE]
    evidence = [measured_evidence(offsets) if offsets.sigma_ticks.any() else ClockEvidence() for offsets in series]
    spans = [(int(offsets.local_ticks[0]), int(offsets.local_ticks[-1])) for offsets in series]
    clocks = tuple(measured_models(evidence, spans, NS_PER_SECOND, "auto"))
    sources = (describe_table(table, path),)
    return Analysis(str(path), "auto", NS_PER_SECOND, members, clocks, sources, measurement=measurement)
