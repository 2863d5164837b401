"""All the evidence about a trace's clocks: its own, a record's and an offset table's."""

from dataclasses import replace
from pathlib import Path

from tracesync.errors import TracesyncError
from tracesync.evidence.combining import on_rank_zero
from tracesync.evidence.evidence import Evidence
from tracesync.evidence.own import own_evidence
from tracesync.evidence.placing import MismatchError, place_in_record
from tracesync.evidence.recorded import Pairing
from tracesync.evidence.search import found_record, named_record
from tracesync.evidence.spans import process_spans
from tracesync.evidence.tabled import Tabling
from tracesync.evidence.ties import CLOCK_CHOICES, Tie, tie
from tracesync.evidence.witnesses import Violated
from tracesync.record.files import find_records, read_record
from tracesync.record.measure import measure
from tracesync.record.wording import describe_record, record_notes
from tracesync.traces.trace import PER_PROCESS, Trace


def gather(
    trace: Trace,
    *,
    record: Path | None = None,
    offsets: Path | None = None,
    algorithm: str | None = None,
    clock: str | None = None,
    violated: Violated | None = None,
    split_hosts: frozenset[str] = frozenset(),
) -> Evidence:
    """What the user named comes first, and must fit. Then come a record that was found, and what the trace holds."""
    if clock not in (None, *CLOCK_CHOICES):
        raise TracesyncError(f"no clock is called {clock}; choose one of {', '.join(CLOCK_CHOICES)}")
    if clock == PER_PROCESS:
        split_hosts = frozenset(process.host for process in trace.processes if process.host)
    evidence = own = own_evidence(trace, split_hosts)
    spans = process_spans(trace, own)

    def attempt(launch: Path) -> Tie:
        try:
            stamps = read_record(launch)
        except (TracesyncError, OSError) as error:
            if record is not None and len(find_records(record)) == 1:
                raise
            raise MismatchError(f"it cannot be read ({error})") from None
        pairing = Pairing(trace, own, split_hosts, launch, stamps, place_in_record(trace, stamps), algorithm)
        return tie(pairing, spans, clock, violated, named=record is not None)

    tied, notes = found_record(trace, attempt) if record is None else (named_record(trace, Path(record), attempt), ())
    if tied:
        evidence = _from_record(tied)
    elif algorithm is not None:
        raise TracesyncError(
            " ".join([f"{trace.path}: --algorithm needs the job's record; name it with --record.", *notes])
        )
    evidence = replace(evidence, notes=evidence.notes + notes)

    tables = Tabling(trace, spans, tied, clock)
    if offsets is not None:
        evidence = tables.named(Path(offsets), evidence, first=record is None)
    elif trace.offset_table is not None and any(len(clock.offsets) < 2 for clock in evidence.clocks[1:]):
        evidence = tables.found(trace.offset_table, evidence)
    return on_rank_zero(trace, evidence)


def _from_record(tied: Tie) -> Evidence:
    pairing = tied.pairing
    source = describe_record(pairing.record, pairing.path, pairing.algorithm, tied.clock_name)
    return replace(
        tied.evidence,
        sources=(source, *tied.evidence.sources),
        notes=record_notes(pairing.record) + tied.notes,
        measurement=measure(pairing.record),
    )
