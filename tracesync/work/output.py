"""The output folder, which appears whole or not at all, and never in place of an input."""

import errno
import fcntl
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from tracesync.errors import TracesyncError
from tracesync.results.store import FILE_NAME


@contextmanager
def staged(out: Path, inputs: Sequence[Path], force: bool) -> Iterator[Path]:
    """An empty folder that becomes `out` if the block ends well. What a killed run left is cleared first."""
    place = Path(os.path.realpath(out))
    stage = place.parent / f".{place.name}.partial"
    _keep_apart(out, place, stage, inputs)
    new, old = stage / "new", stage / "old"
    _check_replaceable(out, place, force)
    place.parent.mkdir(parents=True, exist_ok=True)
    with _locked(stage, out):
        try:
            _clear(new, old, place)
            new.mkdir()
            yield new
            _check_replaceable(out, place, force)
            with suppress(FileNotFoundError):
                place.rename(old)
            new.rename(place)
        except OSError as error:
            ours = error.filename and Path(os.fsdecode(error.filename)).is_relative_to(stage)
            if not ours and error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            raise TracesyncError(
                f"cannot write {out}: {error.strerror or error}; make room, or choose another place with -o"
            ) from error
        finally:
            _clear(new, old, place)


def _clear(new: Path, old: Path, place: Path) -> None:
    if old.exists() and new.exists() and not place.exists():  # stopped between the two renames
        old.rename(place)
    for folder in (old, new):
        if folder.exists():
            shutil.rmtree(folder)


@contextmanager
def _locked(stage: Path, out: Path) -> Iterator[None]:
    try:
        stage.mkdir(exist_ok=True)
        descriptor = os.open(stage, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    except OSError as error:
        raise TracesyncError(f"cannot write {out}: {error.strerror}; choose another place with -o") from error
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise TracesyncError(
                f"another run is writing {out}; wait for it, or choose another place with -o"
            ) from None
        except OSError:
            pass  # some parallel file systems are mounted without locks
        try:
            yield
        finally:
            with suppress(OSError):
                stage.rmdir()
    finally:
        os.close(descriptor)


def _keep_apart(out: Path, place: Path, stage: Path, inputs: Sequence[Path]) -> None:
    for given in inputs:
        # An input that is a link is harmed by a write at either end of it.
        for path in (Path(os.path.realpath(given)), Path(os.path.realpath(given.parent)) / given.name):
            if place.is_relative_to(path):
                raise TracesyncError(f"{out} would be inside the input {given}; choose another place with -o")
            if path.is_relative_to(place) or path.is_relative_to(stage):
                raise TracesyncError(f"{out} holds the input {given}, which is never replaced; choose another with -o")


def _check_replaceable(out: Path, place: Path, force: bool) -> None:
    if not os.path.lexists(place):
        return
    if not place.is_dir() or not ((place / FILE_NAME).is_file() or not any(place.iterdir())):
        raise TracesyncError(f"{out} exists and is not an output of `tracesync fix`; choose a new folder with -o")
    if not force:
        raise TracesyncError(f"{out} exists; choose a new folder with -o, or replace it with --force")
