"""What `fix` would find, with nothing written."""

from os import PathLike
from pathlib import Path

from tracesync.results.analysis import Analysis
from tracesync.traces.opening import open_trace
from tracesync.work.plan import plan_fix
from tracesync.work.team import Team
from tracesync.work.timeline import Choices


def analyse_trace(
    path: str | PathLike[str],
    *,
    record: str | PathLike[str] | None = None,
    offsets: str | PathLike[str] | None = None,
    clock: str | None = None,
) -> Analysis:
    """A clock without evidence has no model here, where `fix` would refuse."""
    return plan_fix(open_trace(Path(path)), Team(), Choices.of(record, offsets, clock=clock)).analysis
