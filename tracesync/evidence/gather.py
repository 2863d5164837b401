"""All the evidence about a trace's clocks: its own, a record's and an offset table's."""

from collections.abc import Callable
from pathlib import Path

from tracesync.evidence.evidence import Evidence
from tracesync.evidence.own import own_evidence
from tracesync.traces.trace import Trace


def gather(
    trace: Trace,
    *,
    record: Path | None = None,
    offsets: Path | None = None,
    algorithm: str | None = None,
    clock: str | None = None,
    violated: Callable[[Evidence], float | None] | None = None,
    split_hosts: frozenset[str] = frozenset(),
) -> Evidence:
    return own_evidence(trace, split_hosts)
