"""One event file, as the compiled loops take it, and what they report of it."""

import os
from collections.abc import Callable
from copy import copy
from typing import NamedTuple

import numpy as np

from tracesync.causality.calls import CALL
from tracesync.clocks.arrays import Ints, Rows
from tracesync.errors import TracesyncError
from tracesync.traces.files import Input, Output, damaged, unreadable
from tracesync.traces.limits import MAX_STREAM_EVENTS
from tracesync.traces.otf2 import rewrite_loops, scan_loops, search_loops
from tracesync.traces.otf2.mappings import IdTable
from tracesync.traces.otf2.records import BARE_EVENTS, BUFFER_FLUSH
from tracesync.traces.trace import Advance, Correction, Extent

BLOCK_ROWS = 8192
"""CALL rows handed over at once."""
START_BYTES = 2**22
"""How far into a stream its MPI_Init is looked for."""
GLANCE_BYTES = 2**12
"""Read from each end of a file to describe it."""
FAULTS = (
    "",
    "the file is cut short",
    "no OTF2 chunk begins",
    "a record is damaged",
    "an event has no time, or one of 2^63 or more,",
    "a chunk ends before its last event",
)
"""By the Fault of walk.pxd."""


class Walked(NamedTuple):
    events: int
    first_ticks: int
    last_ticks: int
    fallen: int
    fault: int
    fault_byte: int
    dropped_bytes: int
    errno: int


class EventFile:
    BARE = bytes(BARE_EVENTS.get(id_, 0) for id_ in range(256))
    BRIEF = bytes(BARE_EVENTS.get(id_, 36) if id_ > BUFFER_FLUSH else 0 for id_ in range(256))
    """As the Walk of walk.pxd wants them."""
    window_bytes = 2**17
    """Read at once: little enough to stay in a core's cache."""
    block_bytes = 2**19
    """Written at once."""

    def __init__(self, file: Input, chunk_bytes: int, salvage: bool) -> None:
        self.path = file.path
        self.fd = file.fd
        # libotf2 puts the byte behind its end mark past the chunk, if the mark filled that.
        self.size_bytes = file.size_bytes - (file.size_bytes > 1 and file.size_bytes % chunk_bytes == 1)
        self.chunk_bytes = chunk_bytes
        self.salvage = salvage
        self.start_byte = 0
        self.damaged = False
        self.buffer = np.empty(max(1, min(chunk_bytes, file.size_bytes)), np.uint8)

    def ends(self) -> tuple[int | None, int | None, bool]:
        """The first and the last time, and whether the file's end is damaged."""
        last_chunk = max(0, self.size_bytes - 1) // self.chunk_bytes * self.chunk_bytes
        first = search_loops.first_ticks(self._from(0, GLANCE_BYTES))
        glance = self._from(last_chunk, GLANCE_BYTES)
        # A glance can be fooled by a record whose fields look like events, so a short chunk is walked instead.
        last = search_loops.last_ticks(glance) if self.size_bytes - last_chunk > glance.window_bytes else None
        if first is None or last is None:
            start = 0 if first is None else max(0, last_chunk - self.chunk_bytes)  # The last may hold no whole event.
            tail = self._checked(search_loops.walk_to_end(self._from(start, self.window_bytes)))
            last = tail.last_ticks if tail.events else None
        return first, None if first is None or last is None else max(first, last), self.damaged

    def scan(self, to_global: IdTable, comms: IdTable, consume: Callable[[Rows], None], advance: Advance) -> Extent:
        rows = np.empty(min(BLOCK_ROWS, self.size_bytes // 2 + 1), CALL)
        walked = self._checked(scan_loops.scan(self, to_global, comms, rows, consume, advance))
        return self._extent(walked, walked.first_ticks, walked.last_ticks)

    def first_visit(self, to_global: IdTable, regions: IdTable) -> tuple[int, int] | None:
        return search_loops.first_visit(self, to_global, regions, START_BYTES)

    def locate(self, ticks: Ints, ids: Ints) -> Ints:
        """For each time, the position of the first event at it with that id, else of the first not before it."""
        order = np.argsort(ticks)
        found, positions = np.empty_like(ticks), np.empty_like(ticks)
        search_loops.locate(self, ticks[order], ids[order].astype(np.uint8), found)
        positions[order] = found
        return positions

    def rewrite(self, correction: Correction, output: Output, advance: Advance) -> Extent:
        outcome, first, last, errno = rewrite_loops.rewrite(
            self,
            correction,
            output.fd,
            np.empty(self.block_bytes + rewrite_loops.SPILL_BYTES, np.uint8),
            advance,
        )
        if errno:
            raise output.failure(errno)
        if first < 0:
            raise TracesyncError(f"{self.path}: corrected times fall outside 0 to 2^63; check the clock offsets used")
        return self._extent(self._checked(outcome), first, last)

    def _from(self, start_byte: int, window_bytes: int) -> "EventFile":
        part = copy(self)
        part.start_byte, part.window_bytes = start_byte, min(window_bytes, self.window_bytes)
        return part

    def _checked(self, outcome: tuple[int, ...]) -> Walked:
        walked = Walked(*outcome)
        if walked.errno:
            raise unreadable(self.path, OSError(walked.errno, os.strerror(walked.errno)))
        if walked.fault and not self.salvage:
            raise damaged(self.path, walked.fault_byte, FAULTS[walked.fault])
        if walked.events > MAX_STREAM_EVENTS:
            raise TracesyncError(f"{self.path}: over {MAX_STREAM_EVENTS:,} events in one location; trace with a filter")
        self.damaged |= bool(walked.fault)
        return walked

    def _extent(self, walked: Walked, first_ticks: int, last_ticks: int) -> Extent:
        notes = []
        if walked.fault:
            notes.append(
                f"{self.path}: {FAULTS[walked.fault]} at byte {walked.fault_byte}; {walked.events:,} whole events "
                f"were kept and {walked.dropped_bytes:,} bytes dropped."
            )
        if walked.fallen:
            notes.append(f"{self.path}: {walked.fallen:,} timestamps lay before an earlier one, and were raised to it.")
        if not walked.events:
            return Extent(0, None, None, " ".join(notes))
        return Extent(walked.events, first_ticks, last_ticks, " ".join(notes))
