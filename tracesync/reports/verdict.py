"""The answer to "can I trust this trace?", in a few plain sentences."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from tracesync.evidence.own import OWN_OFFSETS
from tracesync.reports import words
from tracesync.reports.findings import Finding
from tracesync.reports.hosts import Host, noun_for, saw_traffic
from tracesync.reports.violations import violations_in_words
from tracesync.results.analysis import Analysis

Kind = Literal["record", "table", "trace", "fixed"]
Grade = Literal["good", "warning", "bad"]


@dataclass(frozen=True)
class Verdict:
    grade: Grade
    sentences: tuple[str, ...]

    def __str__(self) -> str:
        return " ".join(self.sentences)


def verdict_of(analysis: Analysis, kind: Kind, hosts: Sequence[Host], findings: Sequence[Finding]) -> Verdict:
    grave = [finding for finding in findings if finding.grave]
    census = analysis.after if kind == "fixed" else analysis.before
    order, unchecked = [], kind == "trace" and len(hosts) > 1
    if census and census.violations:
        order = ["Order is broken.", f"{violations_in_words(census)}."]
    elif census and saw_traffic(analysis):
        order, unchecked = ["Order is consistent."], False

    sentences = [*order, *_agreement(analysis, kind, hosts), *(finding.headline for finding in grave[:2])]
    if kind in ("trace", "fixed") and not order and len(hosts) > 1:
        why = ": no event names a peer" if analysis.model == "auto" else f" under --model {analysis.model}"
        sentences.append(f"Order was not checked{why}.")
    if (census and census.violations) or None in analysis.clocks:
        return Verdict("bad", tuple(sentences))
    return Verdict("warning" if grave or unchecked else "good", tuple(sentences))


def _agreement(analysis: Analysis, kind: Kind, hosts: Sequence[Host]) -> list[str]:
    if len({host.clock for host in hosts}) == 1:
        return ["All times come from one clock."]
    known = [host for host in hosts if analysis.clocks[host.clock]]
    if len(known) < 2:
        return []
    among = words.count(len(known), noun_for(hosts))
    errors = [host.error_ns for host in known if host.error_ns is not None]
    within = words.duration(max(errors)) if len(errors) == len(known) else None
    if kind == "fixed":
        return [f"Times agree within {within} across {among}." if within else f"The error across {among} is unknown."]

    starts, ends = [host.offset_start_ns or 0 for host in known], [host.offset_end_ns or 0 for host in known]
    apart_ns = max(max(starts) - min(starts), max(ends) - min(ends))
    subject = f"The clocks of {among}" if noun_for(hosts) == "host" else f"The {among}"
    allowed = ""
    if OWN_OFFSETS in analysis.sources:
        partly = " only in part" if analysis.before and analysis.before.violations else ""
        allowed = f", which the trace's own offsets correct{partly}"
    sentences = [f"{subject} are up to {words.duration(apart_ns)} apart{allowed}." if apart_ns else f"{subject} agree."]
    if within and len(known) == len(hosts):
        if kind == "trace":
            sentences.append(f"After `tracesync fix`, times would agree within {within}.")
        else:
            sentences.append(f"Their offsets are known within {within}.")
    return sentences
