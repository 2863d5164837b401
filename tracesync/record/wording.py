"""How summaries name a record or a table, and what they must say about it."""

from pathlib import Path

from tracesync.record.local_clocks import COLUMNS
from tracesync.record.measure import recorded_algorithms
from tracesync.record.measurement import PROBE
from tracesync.record.stamps import Record
from tracesync.record.tables import Format, Table

CLOCK_NAMES = {
    "monotonic": "CLOCK_MONOTONIC",
    "monotonic_raw": "CLOCK_MONOTONIC_RAW",
    "realtime": "CLOCK_REALTIME",
    "tsc": "the TSC",
    "per_process": "a clock with an origin for each process",
}
NO_END = "The record's end round is missing: the job was killed, aborted or is still running."
_TABLE_NAMES = {Format.OVNI: "ovni offset table", Format.OVNI_DRIFT: "drift table", Format.MPISYNC: "mpisync table"}


def describe_record(record: Record, path: Path | str, algorithm: str | None = None, clock_name: str = "") -> str:
    recorded = recorded_algorithms(record)
    best = algorithm or next(iter(recorded), None)
    rounds = f"{len(record.rounds)} {best + ' ' if best else ''}round{'s' * (len(record.rounds) != 1)}"
    probes = " and probes" * (algorithm is None and PROBE in recorded)
    clock = f", in {CLOCK_NAMES[clock_name]}" if clock_name in COLUMNS else ""
    return f"the record {path} ({rounds}{probes}{clock})"


def describe_table(table: Table, path: Path) -> str:
    return f"the {_TABLE_NAMES[table.format]} {path}"


def record_notes(record: Record) -> tuple[str, ...]:
    notes = []
    if not record.has_end and len(record.hosts) > 1:
        notes.append(NO_END)
    if unwritten := int((record.clock_of_rank < 0).sum()):
        notes.append(f"The record lacks {unwritten} of {len(record.clock_of_rank)} ranks: a host could not write.")
    return tuple(notes)
