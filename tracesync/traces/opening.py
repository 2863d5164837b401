"""From a path to a trace, in whichever format it is."""

from itertools import islice
from pathlib import Path

from tracesync.errors import TracesyncError
from tracesync.traces.files import unreadable
from tracesync.traces.otf2 import describe as otf2
from tracesync.traces.ovni import describe as ovni
from tracesync.traces.trace import Trace

FORMATS = (otf2, ovni)
"""Each offers `recognise(path)` and `describe(path, salvage)`."""
_ENTRIES_TRIED = 100  # a hint is not worth a walk through a scratch file system


def is_trace(path: str | Path) -> bool:
    """Whether the path looks like a trace, whole or not."""
    try:
        return any(module.recognise(Path(path)) for module in FORMATS)
    except OSError:
        return False


def open_trace(path: str | Path, *, salvage: bool = False) -> Trace:
    """Describe a trace. With `salvage`, what is whole of a damaged file counts as that file."""
    path = Path(path)
    try:
        path.stat()
        for module in FORMATS:
            if module.recognise(path):
                trace: Trace = module.describe(path, salvage)
                return trace
        if inner := _trace_inside(path):
            raise TracesyncError(f"{path}: not a trace itself; name one inside it, such as {inner}")
    except OSError as error:
        raise unreadable(error.filename or path, error) from None
    raise TracesyncError(f"{path}: not a trace; name an OTF2 anchor file, its folder, or an ovni trace folder")


def _trace_inside(path: Path) -> Path | None:
    """Users name the folder of a job, in which the tracer made its own."""
    return min(filter(is_trace, islice(path.iterdir(), _ENTRIES_TRIED)), default=None) if path.is_dir() else None
