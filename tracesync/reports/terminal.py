"""A report for the terminal: the verdict, the table, the findings."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from tracesync.reports import words
from tracesync.reports.hosts import Host, figure_columns, name_columns
from tracesync.reports.report import Report
from tracesync.reports.screen import Column, Screen
from tracesync.reports.summary import describe_changes, describe_method, describe_notes, first_notes

_MOST_ROWS = 32  # more would scroll the verdict off a tall terminal
_COLOURS = {"good": "green", "warning": "yellow", "bad": "red"}


def print_report(report: Report, *, everything: bool = False, written: Sequence[str] = ()) -> None:
    screen = Screen()
    screen.say(str(report.verdict), f"bold {_COLOURS[report.verdict.grade]}")
    screen.gap()
    if everything or len(report.ranks) <= _MOST_ROWS:
        _list_ranks(screen, report)
    else:
        _list_hosts(screen, report)
    for finding in report.findings:
        screen.gap()
        screen.say(finding.headline, "bold", label="* ")
        screen.say(finding.detail, label="  ")
        screen.say(finding.remedy, label="  Remedy: ")
    screen.gap()
    if report.kind in ("trace", "fixed"):  # a record or a table is what was used
        screen.say(report.source, label=f"{report.title}: ")
    describe_method(screen, report.analysis)
    describe_changes(screen, report.analysis)
    describe_notes(screen, report.notes if everything else first_notes(report.notes))
    for file in written:
        screen.say(file, "bold", label="Wrote: ")
    screen.show()


def _list_ranks(screen: Screen, report: Report) -> None:
    host_of = {(host.name, host.clock): host for host in report.hosts}
    hosts = [host_of[row.host, row.clock] for row in report.ranks]
    names = [
        Column(report.row_noun, [row.process if row.rank is None else str(row.rank) for row in report.ranks]),
        Column("host", [row.host or words.UNKNOWN for row in report.ranks], left=True),
    ]
    _table(screen, report, names, hosts)


def _list_hosts(screen: Screen, report: Report) -> None:
    clocks_on: dict[str, list[Host]] = defaultdict(list)
    for host in report.worst_hosts():
        clocks_on[host.name or host.label].append(host)
    groups = list(clocks_on.values())[:_MOST_ROWS]
    hosts = [replace(group[0], members=tuple(m for host in group for m in host.members)) for group in groups]
    _table(screen, report, name_columns(hosts), hosts)
    remarks = []
    if len(hosts) < len(clocks_on):
        noun = "host" if all(host.name for host in report.hosts) else "clock"
        remarks.append(f"The worst {len(hosts)} of {words.count(len(clocks_on), noun)}.")
    if any(len(group) > 1 for group in groups):
        remarks.append("Of a host with several clocks, the worst is shown.")
    screen.say(" ".join([*remarks, f"--all lists all {words.count(len(report.ranks), report.row_noun)}."]), "dim")


def _table(screen: Screen, report: Report, names: Sequence[Column], hosts: Sequence[Host]) -> None:
    columns = [*names, *figure_columns(hosts)]
    if any(host.disagreement_ns is not None for host in report.hosts):
        columns.append(Column("tree vs median", [words.duration(host.disagreement_ns) for host in hosts], spare=3))
    screen.table(columns, ["yellow" if host.label in report.suspects else "" for host in hosts])
