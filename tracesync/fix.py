"""The whole job: describe a trace, plan its correction, and rewrite it onto the global timeline."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

from tracesync.results.analysis import Analysis
from tracesync.results.store import FILE_NAME, save
from tracesync.traces.opening import open_trace
from tracesync.work.output import staged
from tracesync.work.plan import plan_fix
from tracesync.work.team import Team
from tracesync.work.timeline import Choices


def fix(
    trace: str | PathLike[str],
    out: str | PathLike[str] | None = None,
    *,
    record: str | PathLike[str] | None = None,
    offsets: str | PathLike[str] | None = None,
    force: bool = False,
    salvage: bool = False,
    model: str = "auto",
    algorithm: str | None = None,
    clock: str | None = None,
    jobs: int | None = None,
) -> Analysis:
    """Write the trace, on one global timeline, to the new folder `out`. The options are those of `tracesync fix`."""
    choices = Choices.of(record, offsets, model, algorithm, clock)
    return fix_with(Team(jobs), Path(trace), None if out is None else Path(out), choices, force, salvage)


def fix_with(team: Team, path: Path, out: Path | None, choices: Choices, force: bool, salvage: bool) -> Analysis:
    trace = open_trace(path, salvage=salvage)
    out = out or Path(f"{trace.name}-synced")
    inputs = [*trace.own_paths(), *filter(None, (choices.record, choices.offsets))]
    with staged(out, inputs, force) as folder:
        plan = plan_fix(trace, team, choices)  # scan, match, gather evidence, fit, repair
        written = team.rewrite(plan.corrections(), folder)
        notes = dict.fromkeys([*plan.analysis.notes, *(extent.note for extent in written if extent.note)])
        analysis = replace(plan.analysis, notes=tuple(notes), output=out)
        save(analysis, folder / FILE_NAME)
    return analysis
