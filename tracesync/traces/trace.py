"""What every trace format offers: a description, a scan and a rewrite."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tracesync.causality.calls import Communicator
from tracesync.causality.pushes import NO_PUSHES
from tracesync.clocks.arrays import Rows
from tracesync.clocks.evidence import Offsets
from tracesync.clocks.maps import ClockMap

PER_PROCESS = "per_process"
"""The clock of a trace in which each process counts from its own origin."""


@dataclass(frozen=True)
class Process:
    name: str
    host: str | None
    """None where the trace does not name it."""
    rank: int | None
    """In MPI_COMM_WORLD. None for a process outside MPI."""


@dataclass(frozen=True, eq=False)
class Stream:
    """The events of one thread, device or counter. A device's streams belong to the process that drives it."""

    process: int
    size_bytes: int
    first_ticks: int | None
    """As stored, with no offset applied. None in an empty stream."""
    last_ticks: int | None
    """The same, but only as good as a look at the file's end allows. None if that shows nothing."""
    offsets: Offsets = field(default_factory=Offsets)
    """The tracer's own measurements, which its readers apply."""
    cut: bool = False
    """The file ends early, and is being salvaged."""


@dataclass(frozen=True)
class Extent:
    """What a pass over a whole stream saw: stored times in a scan, written times in a rewrite."""

    events: int
    first_ticks: int | None
    last_ticks: int | None
    note: str = ""
    """What salvage dropped, or what else the user must hear about this stream."""


@dataclass(frozen=True, eq=False)
class Correction:
    """Takes a stream's stored times to the global timeline. It replaces the stream's own offsets."""

    clock_map: ClockMap
    pushes: Rows = field(default_factory=lambda: NO_PUSHES)


Advance = Callable[[int], None]
"""Told the number of bytes done since its last call. It raises to stop the work."""


@dataclass(frozen=True, eq=False)
class Trace(ABC):
    """A trace, described without reading its events. It can be pickled, and its methods run in any thread."""

    path: Path
    """The anchor file, or the folder of a format that has none."""
    format: str
    name: str
    """What users call it. The default output is this plus `-synced`."""
    producer: str
    """The tracer and its version, as the trace states them."""
    clock_name: str | None
    """The clock of its times, where format or tracer tell: monotonic, monotonic_raw, realtime, tsc or PER_PROCESS."""
    ticks_per_second: int
    processes: tuple[Process, ...]
    """Those with a rank come first, in its order. Each has a stream, and its first stream is its main thread."""
    streams: tuple[Stream, ...]
    communicators: tuple[Communicator, ...]
    offset_table: Path | None
    """A table that the format's own tools would apply."""

    @property
    def folder(self) -> Path:
        return self.path if self.path.is_dir() else self.path.parent

    @abstractmethod
    def own_paths(self) -> list[Path]:
        """The files and folders that make up the trace."""

    @abstractmethod
    def scan(self, stream: int, consume: Callable[[Rows], None], advance: Advance) -> Extent:
        """Hand a stream's MPI events to `consume` in order, as blocks of CALL rows that live only during the call."""

    @abstractmethod
    def region_ticks(self, stream: int, names: Sequence[str]) -> tuple[int, int] | None:
        """When a stream entered and left the first region of one of these names, looking only near its start."""

    @abstractmethod
    def begin_rewrite(self, out: Path) -> None:
        """Prepare the empty folder `out` for the streams."""

    @abstractmethod
    def rewrite(self, stream: int, correction: Correction, out: Path, advance: Advance) -> Extent:
        """Write the files of one stream."""

    @abstractmethod
    def finish_rewrite(self, corrections: Sequence[Correction], written: Sequence[Extent], out: Path) -> None:
        """Write all else, given every stream's correction and what its rewrite returned."""
