"""From a path to a trace, in whichever format it is."""

from pathlib import Path

from tracesync.errors import TracesyncError
from tracesync.traces.files import unreadable
from tracesync.traces.otf2 import describe as otf2
from tracesync.traces.ovni import describe as ovni
from tracesync.traces.trace import Trace

FORMATS = (otf2, ovni)
"""Each offers `recognise(path)` and `describe(path, salvage)`."""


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
    except OSError as error:
        raise unreadable(error.filename or path, error) from None
    raise TracesyncError(f"{path}: not a trace; name an OTF2 anchor file, its folder, or an ovni trace folder")
