"""Finds the one record that belongs to a trace."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from tracesync.errors import TracesyncError
from tracesync.evidence.placing import MismatchError
from tracesync.evidence.ties import Tie
from tracesync.record.files import find_records
from tracesync.record.settings import DEFAULT_RECORD, record_folder
from tracesync.traces.trace import Trace

_MOST_NAMED = 3
"""A job array leaves thousands of launches, and a message stays one line."""


def named_record(trace: Trace, folder: Path, attempt: Callable[[Path], Tie]) -> Tie:
    launches = find_records(folder)
    if not launches:
        cause = "no record here" if folder.exists() else "no such folder"
        raise TracesyncError(f"{folder}: {cause}; name the folder that `tracesync run` wrote")
    found, refusals = _the_one(trace, launches, attempt)
    if found is None:
        what = f"none of its {len(launches)} launches belongs" if len(launches) > 1 else "the record does not belong"
        reasons = [f"{launch.name}: {reason}" for launch, reason in refusals] if len(launches) > 1 else [refusals[0][1]]
        raise TracesyncError(
            f"{folder}: {what} to {trace.path}: {_some(reasons)}; name this job's record, or leave out --record"
        )
    return found


def found_record(trace: Trace, attempt: Callable[[Path], Tie]) -> tuple[Tie | None, tuple[str, ...]]:
    """The record that fits, or else notes on those that do not."""
    own_folder = Path(os.path.abspath(trace.folder))  # noqa: PTH100 (beside a link is where the user put it)
    folders = [Path(), own_folder, own_folder.parent, trace.folder.resolve().parent]
    candidates = [*(folder / DEFAULT_RECORD for folder in folders), Path(record_folder(None))]
    launches: dict[Path, Path] = {}
    for launch in (launch for folder in candidates for launch in find_records(folder)):
        launches.setdefault(launch.resolve(), launch)
    found, refusals = _the_one(trace, list(launches.values()), attempt)
    if found:
        return found, ()
    notes = [f"Skipped the record {launch}: {reason}." for launch, reason in refusals[:_MOST_NAMED]]
    if len(refusals) > _MOST_NAMED:
        notes.append(f"Skipped {len(refusals) - _MOST_NAMED} more that do not belong to the trace.")
    return None, tuple(notes)


def _the_one(
    trace: Trace, launches: Sequence[Path], attempt: Callable[[Path], Tie]
) -> tuple[Tie | None, list[tuple[Path, str]]]:
    """Refusals come newest first."""
    fitting: list[Tie] = []
    refusals = []
    for launch in reversed(launches):
        try:
            found = attempt(launch)
        except MismatchError as mismatch:
            refusals.append((launch, str(mismatch)))
        else:
            if not any(_is_copy(found, other) for other in fitting):
                fitting.append(found)
    if len(fitting) > 1:
        fitting = [found for found in fitting if found.doubt() < 1] or fitting
    if len(fitting) > 1:
        paths = sorted(str(found.pairing.path) for found in fitting)
        raise TracesyncError(f"{trace.path}: {len(paths)} records fit it: {', '.join(paths)}; choose one with --record")
    return next(iter(fitting), None), refusals


def _is_copy(one: Tie, other: Tie) -> bool:
    """Users copy a record along with its trace. No two launches log the same nanoseconds."""
    logs = zip(one.pairing.record.logs, other.pairing.record.logs, strict=False)
    return all(ours.tobytes() == theirs.tobytes() for ours, theirs in logs)


def _some(reasons: Sequence[str]) -> str:
    return "; ".join(reasons[:_MOST_NAMED]) + "; ..." * (len(reasons) > _MOST_NAMED)
