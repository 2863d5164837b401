"""Rounds at points of an mpi4py program's own choosing, through the same C library as the preload."""

import ctypes
import os
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Self

from tracesync.errors import TracesyncError
from tracesync.record.launch import built_library
from tracesync.record.settings import checked_settings, record_folder

if TYPE_CHECKING:
    from tracesync.record.stamps import Record

_TEXT_WISHES = ("record", "algorithm", "barriers", "probe", "probe_interface", "tag")


class _Wishes(ctypes.Structure):
    """As in wrapper/settings.h."""

    _fields_ = (*((name, ctypes.c_char_p) for name in _TEXT_WISHES), ("in_memory", ctypes.c_bool))


def _load_wrapper() -> ctypes.CDLL:
    """The preloaded copy if there is one, for only that knows the job's session."""
    wrapper = ctypes.CDLL(None)
    if not hasattr(wrapper, "tracesync_of_job"):
        wrapper = ctypes.CDLL(str(built_library()))
    wrapper.tracesync_of_job.restype = wrapper.tracesync_start.restype = ctypes.c_void_p
    wrapper.tracesync_folder.restype = ctypes.c_char_p
    wrapper.tracesync_read.restype = ctypes.c_int64
    return wrapper


class Recorder:
    """Records the clocks of MPI.COMM_WORLD. Making one takes the start round. Every call is collective.

    `folder` is the RECORD folder, as for `tracesync run -o`, and rank 0's arguments hold for all ranks.
    With `in_memory`, nothing is written, and `gather` is the way to the stamps.

    If the job already records into that folder, as under `tracesync run`, the rounds are added to that record,
    with its settings, and its end round stays at MPI_Finalize.
    """

    folder: Path | None
    """This launch's own folder inside RECORD; None in memory."""

    def __init__(
        self,
        folder: str | os.PathLike[str] | None = None,
        *,
        algorithm: str | None = None,
        barriers: int | None = None,
        probe: float | None = None,
        probe_interface: str | None = None,
        in_memory: bool = False,
    ) -> None:
        wishes = {"record": record_folder(folder), **checked_settings(algorithm, barriers, probe, probe_interface)}
        from mpi4py import MPI

        self._mpi = MPI
        self._check_mpi()
        self._wrapper = _load_wrapper()
        self._session = ctypes.c_void_p(self._wrapper.tracesync_of_job())
        self._closed = False
        self._joined = bool(self._session) and not in_memory
        if self._joined and folder is not None:
            same = (launch := self._launch()) is not None and launch.parent.resolve() == Path(folder).resolve()
            self._joined = MPI.COMM_WORLD.bcast(same)
        if self._joined:
            self.round()
        else:
            ours = _Wishes(in_memory=in_memory, **{name: os.fsencode(text) for name, text in wishes.items()})
            self._session = ctypes.c_void_p(self._wrapper.tracesync_start(ctypes.byref(ours)))
            if not self._session:
                raise TracesyncError("cannot record with this MPI library; the warning above says why")
        self.folder = self._launch()

    def round(self) -> None:
        """Measures all clocks now. It holds every rank up, as a barrier does."""
        if self._closed:
            raise TracesyncError("this Recorder is closed; make a new one for more rounds")
        self._check_mpi()
        self._wrapper.tracesync_round(self._session)

    def close(self) -> None:
        """Takes the last round. If it is never called, MPI_Finalize does that."""
        if not self._closed and not self._mpi.Is_finalized():
            (self._wrapper.tracesync_round if self._joined else self._wrapper.tracesync_end)(self._session)
        self._closed = True

    def gather(self) -> "Record | None":
        """On rank 0, all that is recorded so far, and None on the others. The hosts need share no folder."""
        if not self._session:
            raise TracesyncError("this Recorder is discarded; gather its stamps before that")
        self._check_mpi()
        size = self._wrapper.tracesync_read(self._session, None, ctypes.c_int64(0))
        contents = ctypes.create_string_buffer(max(size, 0))
        whole = self._wrapper.tracesync_read(self._session, contents, ctypes.c_int64(len(contents))) >= 0
        files = self._mpi.COMM_WORLD.gather(contents.raw if whole else b"")
        if files is None:
            return None
        from tracesync.record.decoding import decode

        return decode(str(self.folder or "memory"), ((f"rank {rank}", data) for rank, data in enumerate(files)))

    def discard(self) -> None:
        """Closes the Recorder, and frees what it holds: in memory, that includes its stamps."""
        self.close()
        if self._session and not self._joined:
            self._wrapper.tracesync_discard(self._session)
        self._session = ctypes.c_void_p()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        # An exception may be this rank's alone, and then a round would wait for ever and hide it.
        if kind is None:
            self.close()

    def _launch(self) -> Path | None:
        name = self._wrapper.tracesync_folder(self._session)
        return Path(os.fsdecode(name)) if name else None

    def _check_mpi(self) -> None:
        if not self._mpi.Is_initialized() or self._mpi.Is_finalized():
            raise TracesyncError("MPI is not running; use a Recorder between MPI.Init and MPI.Finalize")
