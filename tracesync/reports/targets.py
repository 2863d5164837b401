"""A report's file replaces nothing but a report."""

import os
from collections.abc import Sequence
from pathlib import Path

from tracesync.errors import TracesyncError

_SUFFIXES = (".csv", ".html", ".htm")
_OPENINGS = (b"rank,host,offset_start_ns,", b"<!DOCTYPE html>\n<!-- tracesync report -->")


def check_targets(targets: Sequence[Path], inputs: Sequence[Path]) -> None:
    """Refuses before the analysis what would fail, or destroy something, after it."""
    if len({os.path.realpath(target) for target in targets}) < len(targets):
        raise TracesyncError(f"{targets[0]}: named for both the CSV and the page; give each its own file")
    for target in targets:
        real = Path(os.path.realpath(target))
        if target.is_dir():
            raise TracesyncError(f"{target}: is a folder; name a file for the report")
        if not target.exists() and not real.parent.is_dir():
            raise TracesyncError(f"{target}: its folder does not exist; make it, or name another file")
        if not target.is_file():
            continue
        if any(path.exists() and target.samefile(path) for path in inputs):
            raise TracesyncError(f"{target}: is an input, which is never overwritten; name another file")
        # No file of a trace or a record has such a suffix or opening.
        if real.suffix.lower() not in _SUFFIXES and not _opens_like_a_report(real):
            raise TracesyncError(f"{target}: exists and is not a report; name another file, or remove this one")


def _opens_like_a_report(file: Path) -> bool:
    with file.open("rb") as contents:
        opening = contents.read(max(map(len, _OPENINGS)))
    return not opening or opening.startswith(_OPENINGS)
