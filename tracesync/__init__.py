"""Put the traces of MPI jobs on one global timeline."""

import sys
from importlib import import_module
from types import ModuleType

from tracesync.errors import NoEvidenceError, TracesyncError

TYPE_CHECKING = False  # importing typing would cost every wrapped rank its start-up time
if TYPE_CHECKING:
    from tracesync.check import check
    from tracesync.fix import fix
    from tracesync.record.recorder import Recorder
    from tracesync.report import report
    from tracesync.results.timeline import Timeline

__all__ = ["NoEvidenceError", "Recorder", "Timeline", "TracesyncError", "check", "fix", "report"]

_HOMES = {
    "check": "check",
    "fix": "fix",
    "report": "report",
    "Recorder": "record.recorder",
    "Timeline": "results.timeline",
}


class _Package(ModuleType):
    """Imports each public name on first use, so that `tracesync run` never loads numpy."""

    def __getattr__(self, name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'tracesync' has no attribute {name!r}")
        return getattr(import_module(f"tracesync.{_HOMES[name]}"), name)

    def __setattr__(self, name: str, value: object) -> None:
        # Importing the module tracesync.fix must not hide the function of that name.
        if name not in _HOMES or not isinstance(value, ModuleType):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
