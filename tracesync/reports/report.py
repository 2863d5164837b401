"""The one object behind the terminal, HTML, CSV and JSON views."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from tracesync.record.wording import NO_END
from tracesync.reports.courses import with_course
from tracesync.reports.findings import Finding, findings_of
from tracesync.reports.hosts import Host, hosts_of
from tracesync.reports.verdict import Kind, Verdict, verdict_of
from tracesync.results.analysis import Analysis

_TITLES = {"record": "Record", "table": "Offset table", "trace": "Unfixed trace", "fixed": "Fixed trace"}


@dataclass(frozen=True)
class Rank:
    """One row of the CSV and the JSON. A figure is None where nothing shows it."""

    rank: int | None
    """None for a process outside MPI."""
    host: str | None
    offset_start_ns: int | None
    """global − local, at the start of the run."""
    offset_end_ns: int | None
    drift_ppm: float | None
    """Positive for a clock that runs fast."""
    error_ns: float | None
    """The largest that the 99% error bound gets during the run."""
    disagreement_ns: int | None
    """How far the tree and the median algorithm lie apart."""
    bend_ns: int | None
    """How far the offset leaves the straight line between start and end."""
    clock: int
    process: str


@dataclass(frozen=True, eq=False)
class Report:
    source: str
    kind: Kind
    verdict: Verdict
    findings: tuple[Finding, ...]
    ranks: tuple[Rank, ...] = field(repr=False)
    hosts: tuple[Host, ...] = field(repr=False)
    analysis: Analysis = field(repr=False)

    @classmethod
    def of(cls, analysis: Analysis, kind: Kind) -> Self:
        hosts = tuple(with_course(host, analysis) for host in hosts_of(analysis))
        host_of = {member: host for host in hosts for member in host.members}
        ranks = tuple(
            Rank(
                member.rank,
                member.host,
                host.offset_start_ns,
                host.offset_end_ns,
                host.drift_ppm,
                host.error_ns,
                host.disagreement_ns,
                host.bend_ns,
                member.clock,
                member.name,
            )
            for member in analysis.members
            for host in [host_of[member]]
        )
        findings = findings_of(analysis, hosts)
        verdict = verdict_of(analysis, kind, hosts, findings)
        return cls(str(analysis.output or analysis.source), kind, verdict, findings, ranks, hosts, analysis)

    @property
    def title(self) -> str:
        return _TITLES[self.kind]

    @property
    def row_noun(self) -> str:
        return "process" if all(row.rank is None for row in self.ranks) else "rank"

    @property
    def notes(self) -> list[str]:
        """Those that no finding says better."""
        return [note for note in self.analysis.notes if note != NO_END]

    @cached_property
    def suspects(self) -> frozenset[str]:
        """The labels of the hosts that the verdict may blame."""
        return frozenset(label for finding in self.findings if finding.grave for label in finding.hosts)

    def worst_hosts(self) -> list[Host]:
        """Those that the gravest finding names come first; the others follow by their error."""
        places: dict[str, int] = {}
        for finding in self.findings:
            for label in finding.hosts[:5]:  # one finding about all hosts must not bury the next
                places.setdefault(label, len(places))
        return sorted(self.hosts, key=lambda host: (places.get(host.label, len(places)), -(host.error_ns or 0)))
