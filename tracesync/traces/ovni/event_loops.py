# mypy: disable-error-code="valid-type,untyped-decorator,assignment,no-any-return"
"""The one pass over the events of a stream. It checks them, and can copy them with new clocks."""

import cython
from cython.cimports.libc.stdint import INT64_MAX, int32_t, int64_t, uint8_t, uint64_t
from cython.cimports.libc.stdlib import free, malloc
from cython.cimports.libc.string import memset
from cython.cimports.tracesync.traces.ovni.event import (
    HEAD_BYTES,
    JUMBO,
    event_bytes,
    event_clock,
    has_printable_code,
    payload_word,
    set_event_clock,
)
from cython.cimports.tracesync.traces.retime import Retimer, retime, retime_anywhere, retimer_of
from cython.cimports.tracesync.traces.syscalls import read_at, reserve, write_all

BLOCK_BYTES = cython.declare(int64_t, 2**18)  # stays in a core's own cache between the read and the write
MAX_CLOCK_NS = cython.declare(uint64_t, 2**62)  # 146 years of uptime, which leaves room to add an offset

WHOLE = cython.declare(cython.int, 0)
CUT = cython.declare(cython.int, 1)
NO_EVENT = cython.declare(cython.int, 2)
PROBLEMS = (None, "the stream is cut short in an event", "the stream holds something other than an event")


@cython.final
@cython.cclass
class Walk:
    """A position in a stream, and what the events before it showed. Times are as stored, unless named written."""

    size_bytes = cython.declare(int64_t, visibility="readonly")
    swapped = cython.declare(cython.bint, visibility="readonly")  # the traced machine had the other byte order
    position = cython.declare(int64_t, visibility="readonly")
    next_event = cython.declare(int64_t, visibility="readonly")  # past `position` within a long payload
    stop: cython.int

    events = cython.declare(int64_t, visibility="readonly")
    earliest = cython.declare(int64_t, visibility="readonly")
    latest = cython.declare(int64_t, visibility="readonly")
    falls = cython.declare(int64_t, visibility="readonly")  # events out of order, outside the unsorted regions
    unsorted = cython.declare(cython.bint, visibility="readonly")  # between OU[ and OU]
    off_cpu = cython.declare(cython.bint, visibility="readonly")  # between KCO and KCI
    thread_state = cython.declare(uint8_t, visibility="public")  # the last letter of the last OH event that sets it
    highest_cpu = cython.declare(int32_t, visibility="readonly")
    model_seen: uint8_t[256]

    retimer: Retimer
    correction: object
    earliest_written = cython.declare(int64_t, visibility="readonly")
    latest_written = cython.declare(int64_t, visibility="readonly")
    raised = cython.declare(int64_t, visibility="readonly")  # events written as 0 that would be negative

    def __init__(self, position: int64_t, first_event: int64_t, size_bytes: int64_t, swapped: cython.bint) -> None:
        self.position, self.next_event, self.size_bytes, self.swapped = position, first_event, size_bytes, swapped
        self.earliest = self.earliest_written = INT64_MAX
        self.highest_cpu = -1

    @property
    def problem(self) -> str | None:
        """Why the walk cannot pass `position`, or None."""
        return PROBLEMS[self.stop]

    @property
    def models(self) -> str:
        return "".join([chr(letter) for letter in range(256) if self.model_seen[letter]])

    def correct(self, correction: object) -> None:
        """From here on, give the events new clocks."""
        self.correction, self.retimer = correction, retimer_of(correction)

    def go(self, source: cython.int, count: int64_t, target: cython.int = -1) -> int:
        """Pass about `count` more bytes, and write them to `target` if there is one.

        Returns 0, the errno of a failed write, or minus that of a failed read.
        """
        until: int64_t = min(self.position + count, self.size_bytes)
        room: int64_t = min(BLOCK_BYTES, max(until - self.position, 0))
        block: cython.pointer[uint8_t] = cython.cast(cython.pointer[uint8_t], malloc(room + HEAD_BYTES))
        wanted: int64_t
        filled: int64_t
        passed: int64_t
        failure: cython.int = 0
        if not block:
            raise MemoryError
        with cython.nogil:
            if target >= 0 and until - self.position > BLOCK_BYTES:
                reserve(target, self.position, until - self.position)
            while self.position < until and self.stop == WHOLE and not failure:
                # The head of an event that begins in the last bytes of a block is read along with it.
                wanted = min(room, until - self.position)
                filled = read_at(source, block, wanted + HEAD_BYTES, self.position)
                if filled < 0:
                    failure = cython.cast(cython.int, filled)
                elif filled < min(wanted + HEAD_BYTES, self.size_bytes - self.position):
                    self.stop = CUT  # The file has shrunk.
                else:
                    memset(block + filled, 0, wanted + HEAD_BYTES - filled)
                    passed = self.pass_block(block, wanted)
                    if target >= 0:
                        failure = write_all(target, block, passed)
                    self.position += passed
        free(block)
        return failure

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def pass_block(self, block: cython.pointer[uint8_t], count: int64_t) -> int64_t:
        """Handle the events that begin in the first `count` bytes. Returns how many bytes are final."""
        at: int64_t = self.next_event - self.position
        left: int64_t = self.size_bytes - self.position
        swapped: cython.bint = self.swapped
        retimer: Retimer = self.retimer
        events: int64_t = self.events
        latest: int64_t = self.latest if events else INT64_MAX
        latest_written: int64_t = self.latest_written
        event: cython.pointer[uint8_t]
        size: int64_t
        clock: int64_t
        written: int64_t = 0
        while at < count:
            event = block + at
            size = event_bytes(event, swapped)
            if size > left - at:
                self.stop = CUT
                break
            if event_clock(event, swapped) >= MAX_CLOCK_NS or not has_printable_code(event):
                self.stop = NO_EVENT
                break
            clock = cython.cast(int64_t, event_clock(event, swapped))
            if clock < latest:
                written = self.pass_early(clock, events)
                if events == 0:
                    latest, latest_written = clock, written
            else:
                latest = clock
                if retimer.cursor.knots:
                    latest_written = written = retime(cython.address(retimer), clock, events)
            if written < 0:
                written = 0
                self.raised += 1
            set_event_clock(event, written, swapped)
            self.model_seen[event[1]] = 1
            if event[1] == ord("O") or event[1] == ord("K"):
                self.follow_thread(event, size)
            events += 1
            at += size
        self.retimer, self.events = retimer, events
        if events:
            self.latest, self.latest_written = latest, max(latest_written, 0)
        self.next_event = self.position + at
        return min(at, count + HEAD_BYTES)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def pass_early(self, clock: int64_t, index: int64_t) -> int64_t:
        """The new clock of the first event, or of one that is earlier than another before it."""
        written: int64_t = 0
        if self.retimer.cursor.knots:
            written = retime_anywhere(cython.address(self.retimer), clock, index)
        self.earliest = min(self.earliest, clock)
        self.earliest_written = min(self.earliest_written, max(written, 0))
        if index and not self.unsorted:
            self.falls += 1
        return written

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def follow_thread(self, event: cython.pointer[uint8_t], size: int64_t) -> cython.void:
        category: uint8_t = event[2]
        value: uint8_t = event[3]
        if event[1] == ord("K"):
            if category == ord("C"):
                self.off_cpu = value == ord("O")
            return
        if category == ord("U"):
            self.unsorted = value == ord("[")
        elif category == ord("H") and value != ord("C"):  # OHC creates another thread.
            self.thread_state = value
        names_cpu: cython.bint = category == ord("A") or (category == ord("H") and value == ord("x"))
        if names_cpu and size >= HEAD_BYTES and not event[0] & JUMBO:
            self.highest_cpu = max(self.highest_cpu, cython.cast(int32_t, payload_word(event, self.swapped)))
