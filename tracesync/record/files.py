"""Records on disk. A launch is a folder with one file for each clock, and a RECORD folder holds launches."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from tracesync.errors import TracesyncError
from tracesync.record.cells import MAX_FILE_BYTES, SUFFIX
from tracesync.record.decoding import decode
from tracesync.record.encoding import encode
from tracesync.record.stamps import Record


def find_records(folder: str | os.PathLike[str]) -> list[Path]:
    """The launch that `folder` is or is a file of, or the launches in it, oldest first. Empty where there is none."""
    folder = Path(folder)
    if _is_launch(folder):
        return [folder]
    if _is_clock_file(folder.name) and folder.is_file():
        return [folder.parent]
    try:
        return sorted(filter(_is_launch, folder.iterdir()))
    except OSError:
        return []


def read_record(folder: str | os.PathLike[str]) -> Record:
    """Reads a launch, or the only launch in a RECORD folder."""
    launches = find_records(folder)
    if not launches:
        raise TracesyncError(f"{folder}: no record here; name the folder that `tracesync run` wrote")
    if len(launches) > 1:
        raise TracesyncError(f"{folder}: holds {len(launches)} launches; name one, such as the last: {launches[-1]}")
    return decode(str(launches[0]), _contents(launches[0]))


def write_record(record: Record, folder: str | os.PathLike[str]) -> None:
    """Makes `folder` a launch. It must not be one already."""
    folder = Path(folder)
    if _is_launch(folder):
        raise TracesyncError(f"{folder}: already holds a record; choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    for clock, data in encode(record):
        (folder / f"{clock}{SUFFIX}").write_bytes(data)


def _is_clock_file(name: str) -> bool:
    return name.endswith(SUFFIX) and name.removesuffix(SUFFIX).isdecimal()


def _is_launch(folder: Path) -> bool:
    try:
        with os.scandir(folder) as entries:
            return any(_is_clock_file(entry.name) for entry in entries)
    except OSError:
        return False


def _contents(launch: Path) -> Iterator[tuple[str, bytes]]:
    with os.scandir(launch) as entries:
        paths = {entry.name: entry.path for entry in entries if _is_clock_file(entry.name)}
    for name in sorted(paths, key=lambda name: int(name.removesuffix(SUFFIX))):
        # Without O_NONBLOCK, opening a named pipe would wait for ever.
        descriptor = os.open(paths[name], os.O_RDONLY | os.O_NONBLOCK)
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_FILE_BYTES:
                raise TracesyncError(f"{paths[name]}: not a plain file of at most {MAX_FILE_BYTES >> 30} GiB")
            with open(descriptor, "rb", closefd=False) as file:
                data = file.read(status.st_size)
        finally:
            os.close(descriptor)
        yield paths[name], data
