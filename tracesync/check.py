"""Counts the violations of a trace, as its own readers would show it."""

from os import PathLike
from pathlib import Path

from tracesync.results.analysis import Checked, Member
from tracesync.traces.opening import open_trace
from tracesync.work.team import Team
from tracesync.work.traffic import Traffic


def check(trace: str | PathLike[str], *, jobs: int | None = None) -> Checked:
    """Match the messages and collectives of a trace, and count those that run backwards."""
    return check_with(Team(jobs), Path(trace))


def check_with(team: Team, path: Path) -> Checked:
    trace = open_trace(path)
    team.share_out(trace)
    census = Traffic.of(trace, team).count_as_read(trace)
    members = tuple(
        Member(process.name, process.rank, process.host, index) for index, process in enumerate(trace.processes)
    )
    return Checked(**vars(census), source=str(trace.path), ticks_per_second=trace.ticks_per_second, members=members)
