"""Reading and writing the files of a trace, whatever lies in their place.

Paths may be plain strings, as building a Path costs more than opening one of a hundred thousand files.
"""

import os
import shutil
import stat
from pathlib import Path

from tracesync.errors import TracesyncError
from tracesync.traces.limits import MAX_SIDE_DEPTH

AnyPath = str | Path


def damaged(path: AnyPath, byte: int | None, cause: str) -> TracesyncError:
    """The error for a file that salvage can make the best of."""
    where = "" if byte is None else f" at byte {byte}"
    return TracesyncError(f"{path}: {cause}{where}; `tracesync fix --salvage` keeps what is whole")


def unreadable(path: AnyPath, error: OSError) -> TracesyncError:
    return TracesyncError(f"{path}: cannot read it: {error.strerror}; check the path and its permissions")


class Input:
    """An open regular file. A missing one raises FileNotFoundError, as only the caller knows what that means."""

    def __init__(self, path: AnyPath) -> None:
        self.path = path
        try:
            # Without O_NONBLOCK, opening a FIFO waits for a writer.
            self.fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        except FileNotFoundError:
            raise
        except OSError as error:
            raise unreadable(path, error) from None
        status = os.fstat(self.fd)
        if not stat.S_ISREG(status.st_mode):
            os.close(self.fd)
            raise TracesyncError(f"{path}: not a regular file; put the trace's own file in its place")
        self.size_bytes = status.st_size

    def __enter__(self) -> "Input":
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self.fd)

    def read(self, start: int, count: int) -> bytes:
        """Fewer than `count` bytes only at the end of the file."""
        count = min(count, self.size_bytes - start)
        data = b""
        try:
            while len(data) < count and (more := os.pread(self.fd, count - len(data), start + len(data))):
                data += more
        except OSError as error:
            raise unreadable(self.path, error) from None
        return data


class Output:
    """A new file. It never replaces one or follows a link. Failures are OSErrors that carry its name."""

    def __init__(self, path: AnyPath) -> None:
        self.path = path
        self.fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)

    def __enter__(self) -> "Output":
        return self

    def __exit__(self, *_: object) -> None:
        try:
            os.close(self.fd)  # Network file systems report a full disk here.
        except OSError as error:
            raise self.failure(error.errno) from None

    def write(self, data: bytes | bytearray | memoryview) -> None:
        rest = memoryview(data)
        try:
            while rest:
                rest = rest[os.write(self.fd, rest) :]
        except OSError as error:
            raise self.failure(error.errno) from None

    def failure(self, number: int | None) -> OSError:
        return OSError(number, os.strerror(number or 0), str(self.path))


def copy_side(source: Path, target: Path, depth: int = 0) -> None:
    """Copy a file or folder that holds no times.

    Links are copied as links, so that one inside a trace neither pulls foreign data into the output nor loops.
    Nothing may be written below `target` afterwards. FIFOs, sockets and devices hold no data, and are left out.
    """
    mode = source.lstat().st_mode
    if stat.S_ISLNK(mode):
        target.symlink_to(source.resolve() if source.exists() else source.readlink())
    elif stat.S_ISREG(mode):
        with Input(source), Output(target):
            shutil.copyfile(source, target)
    elif stat.S_ISDIR(mode):
        if depth > MAX_SIDE_DEPTH:
            raise TracesyncError(f"{source}: folders nest over {MAX_SIDE_DEPTH} deep; move this one out of the trace")
        target.mkdir()
        for entry in source.iterdir():
            copy_side(entry, target / entry.name, depth + 1)
