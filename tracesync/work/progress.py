"""A progress bar on a terminal, for work that takes long enough to need one."""

import sys
import threading
import time
from types import TracebackType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import rich.progress

QUIET_SECONDS = 0.5


class Progress:
    def __init__(self, label: str, total_bytes: int, wanted: bool) -> None:
        self._label, self._total_bytes, self._done_bytes = label, total_bytes, 0
        self._due = time.monotonic() + QUIET_SECONDS if wanted and sys.stderr.isatty() else None
        self._lock = threading.Lock()
        self._bar: rich.progress.Progress | None = None

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if self._bar:
            self._bar.stop()

    def advance(self, size_bytes: int) -> None:
        if self._due is None:
            return
        with self._lock:
            self._done_bytes += size_bytes
            if not self._bar and time.monotonic() > self._due:
                self._bar = self._start()
            if self._bar:
                self._bar.update(self._bar.task_ids[0], completed=self._done_bytes)

    def _start(self) -> "rich.progress.Progress":
        from rich import console, progress

        columns = (progress.BarColumn(), progress.DownloadColumn(), progress.TimeRemainingColumn())
        bar = progress.Progress(self._label, *columns, console=console.Console(stderr=True), transient=True)
        bar.add_task(self._label, total=self._total_bytes, completed=self._done_bytes)
        bar.start()
        return bar
