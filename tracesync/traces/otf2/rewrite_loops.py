# mypy: disable-error-code="valid-type, untyped-decorator, no-any-return, index, attr-defined"
"""Copies an event file with new times.

Chunks end where the input's do, until one overflows because events that shared a timestamp were parted. From
there on they are filled to the brim.
"""

from collections.abc import Callable
from typing import Any

import cython
from cython.cimports.libc.errno import errno
from cython.cimports.libc.stdint import int64_t, uint8_t
from cython.cimports.libc.string import memcpy, memmove, memset
from cython.cimports.posix.unistd import pwrite
from cython.cimports.tracesync.traces.otf2.values import (
    BIG_ENDIAN_MARK,
    BUFFER_FLUSH,
    CHUNK_HEADER,
    END_OF_BUFFER,
    END_OF_FILE,
    HEADER_BYTES,
    LITTLE_ENDIAN_MARK,
    TIMESTAMP,
    TIMESTAMP_BYTES,
    likely,
    load,
    store,
    unlikely,
)
from cython.cimports.tracesync.traces.otf2.walk import (
    BRIEF_BYTES,
    CHUNK,
    DONE,
    EVENT,
    Event,
    Step,
    Walk,
    brief_event,
    is_visit,
    may_hurry,
    next_event,
    no_event,
    outcome,
    walk_on,
)
from cython.cimports.tracesync.traces.retime import Retimer, retime, retime_anywhere, retimer_of
from cython.cimports.tracesync.traces.syscalls import reserve, write_all

SPILL_BYTES = 64
"""The room behind a block, so that a timestamp and 32 bytes of an event can be put without asking."""
STRIDE_BYTES = cython.declare(int64_t, 2**23)
"""Progress is told, and an interrupt noticed, at least this often."""

Writer = cython.struct(
    fd=cython.int,
    failure=cython.int,
    block=cython.pointer[uint8_t],
    block_bytes=int64_t,
    base=int64_t,  # Where in the file the block begins.
    filled=int64_t,  # Below block_bytes between events.
    chunk_bytes=int64_t,
    chunk_start=int64_t,
    closing=cython.bint,  # The next event opens a chunk.
    big=cython.bint,
    in_step=cython.bint,  # Chunks still end where the input's do.
    first_ticks=int64_t,
    ticks=int64_t,
)


def rewrite(
    source: Any,
    correction: Any,
    fd: cython.int,
    block: uint8_t[::1],
    advance: Callable[[int], None],
) -> tuple[tuple[int, ...], int, int, int]:
    """Returns how the walk went, the first and last time written, and the errno of a write that failed."""
    walk: Walk = walk_on(source)
    retimer: Retimer = retimer_of(correction)
    block_bytes: int64_t = block.shape[0] - SPILL_BYTES
    writer: Writer = Writer(fd, 0, cython.address(block[0]), block_bytes, 0, 0, walk.chunk_bytes, 0, 1, 0, 1, 0, 0)
    told: int64_t = 0
    step: Step = EVENT
    while step != DONE and not writer.failure:
        with cython.nogil:
            step = copy_events(cython.address(walk), cython.address(retimer), cython.address(writer))
        done: int64_t = walk.size if step == DONE else walk.base
        advance(done - told)
        told = done
    return outcome(cython.address(walk)), writer.first_ticks, writer.ticks, writer.failure


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def copy_events(walk: cython.pointer[Walk], retimer: cython.pointer[Retimer], writer: cython.pointer[Writer]) -> Step:
    event: Event = no_event()
    step: Step
    pause_byte: int64_t = walk.base + STRIDE_BYTES
    if walk.size > STRIDE_BYTES:
        reserve(writer.fd, writer.base, min(2 * STRIDE_BYTES, walk.size - walk.base))
    while True:
        if may_hurry(walk) and not writer.big:
            copy_brief_events(walk, retimer, writer)
        step = next_event(walk, cython.address(event))
        if likely(step == EVENT):
            copy_event(walk, cython.address(event), retimer, writer)
        elif step == DONE:
            close_file(writer, walk.position)
            return step
        else:
            if step == CHUNK and writer.in_step:
                writer.closing = True
            if walk.base > pause_byte or writer.failure:
                return step


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def copy_brief_events(
    walk: cython.pointer[Walk], retimer: cython.pointer[Retimer], writer: cython.pointer[Writer]
) -> cython.void:
    at: cython.pointer[cython.const[uint8_t]] = walk.at
    to: cython.pointer[uint8_t] = writer.block + writer.filled
    room: int64_t = min(walk.end - at, writer.block_bytes - writer.filled, room_in_chunk(writer))
    end: cython.pointer[cython.const[uint8_t]] = at + room
    stored: int64_t = walk.ticks
    written: int64_t = writer.ticks
    position: int64_t = walk.position
    length: cython.int
    while likely(end - at >= BRIEF_BYTES):
        if likely(is_visit(at, 1, stored)):
            length = 12
        elif is_visit(at, 2, stored):
            length = 13
        else:
            length = brief_event(at, walk.brief, stored)
            if unlikely(not length):
                break
            memcpy(to + 16, at + 16, BRIEF_BYTES - 16)
        stored = cython.cast(int64_t, load(at + 1, False))
        written = max(written, retime(retimer, stored, position))
        memcpy(to, at, 16)
        store(to + 1, written, False)
        position += 1
        at += length
        to += length
    writer.filled = to - writer.block
    writer.ticks = written
    walk.at = at
    walk.ticks = stored
    walk.position = position


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def copy_event(
    walk: cython.pointer[Walk],
    event: cython.pointer[Event],
    retimer: cython.pointer[Retimer],
    writer: cython.pointer[Writer],
) -> cython.void:
    position: int64_t = walk.position - 1
    ticks: int64_t = retime(retimer, walk.ticks, position)
    if unlikely(position == 0):
        writer.first_ticks = writer.ticks = ticks
    stamped: cython.bint = event.stamped or ticks > writer.ticks
    ticks = writer.ticks = max(ticks, writer.ticks)
    length: int64_t = event.stop - event.start
    if unlikely(length + stamped * TIMESTAMP_BYTES > room_in_chunk(writer) or walk.big != writer.big):
        next_chunk(writer, position, walk.big)
        stamped = True
    if unlikely(event.id == BUFFER_FLUSH and event.stop - event.fields >= 8):
        retime_flush(walk, cython.cast(cython.pointer[uint8_t], event.fields), retimer, ticks)
    to: cython.pointer[uint8_t] = writer.block + writer.filled
    if stamped:
        to[0] = TIMESTAMP
        store(to + 1, ticks, walk.big)
        to += TIMESTAMP_BYTES
    if likely(length <= 32 and walk.end - event.start >= 32):  # A copy of fixed size needs no call.
        memcpy(to, event.start, 32)
        writer.filled = to + length - writer.block
        if unlikely(writer.filled >= writer.block_bytes):
            flush(writer)
    else:
        writer.filled = to - writer.block
        put(writer, event.start, length)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def retime_flush(
    walk: cython.pointer[Walk], field: cython.pointer[uint8_t], retimer: cython.pointer[Retimer], start_ticks: int64_t
) -> cython.void:
    stored: int64_t = cython.cast(int64_t, load(field, walk.big))
    if stored >= 0:  # Else it is undefined.
        stop_ticks: int64_t = retime_anywhere(retimer, stored, walk.position - 1)
        store(field, max(stop_ticks, start_ticks if stored >= walk.ticks else 0), walk.big)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def room_in_chunk(writer: cython.pointer[Writer]) -> int64_t:
    """One byte stays free for the mark that ends the chunk."""
    return 0 if writer.closing else writer.chunk_start + writer.chunk_bytes - 1 - writer.base - writer.filled


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def next_chunk(writer: cython.pointer[Writer], position: int64_t, big: cython.bint) -> cython.void:
    if writer.base + writer.filled:
        number_chunk(writer, position)
        put(writer, cython.NULL, writer.chunk_start + writer.chunk_bytes - writer.base - writer.filled)
    writer.in_step = writer.closing
    writer.closing = False
    writer.chunk_start = writer.base + writer.filled
    writer.big = big
    header = cython.declare(uint8_t[18])
    header[0] = CHUNK_HEADER
    header[1] = BIG_ENDIAN_MARK if big else LITTLE_ENDIAN_MARK
    store(header + 2, position + 1, big)
    store(header + 10, position, big)
    put(writer, header, HEADER_BYTES)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def number_chunk(writer: cython.pointer[Writer], position: int64_t) -> cython.void:
    """Enter the number of the chunk's last event in its header, which may be on disk already, or part of it."""
    number = cython.declare(uint8_t[8])
    store(number, position, writer.big)
    start: int64_t = writer.chunk_start + 10
    on_disk: int64_t = max(0, min(8, writer.base - start))
    if on_disk and pwrite(writer.fd, number, on_disk, start) < 0 and not writer.failure:
        writer.failure = errno
    if on_disk < 8:
        memcpy(writer.block + (start + on_disk - writer.base), number + on_disk, 8 - on_disk)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def close_file(writer: cython.pointer[Writer], position: int64_t) -> cython.void:
    if not position:
        next_chunk(writer, 0, False)
    number_chunk(writer, position)
    marks: uint8_t[2] = [END_OF_FILE, END_OF_BUFFER]
    put(writer, marks, min(2, writer.chunk_start + writer.chunk_bytes - writer.base - writer.filled))
    writer.failure = writer.failure or write_all(writer.fd, writer.block, writer.filled)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def put(writer: cython.pointer[Writer], data: cython.pointer[cython.const[uint8_t]], length: int64_t) -> cython.void:
    """Append bytes, or zeros for NULL."""
    part: int64_t
    while length or writer.filled >= writer.block_bytes:
        part = max(0, min(length, writer.block_bytes - writer.filled))
        if data:
            memcpy(writer.block + writer.filled, data, part)
            data += part
        else:
            memset(writer.block + writer.filled, 0, part)
        writer.filled += part
        length -= part
        if writer.filled >= writer.block_bytes:
            flush(writer)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def flush(writer: cython.pointer[Writer]) -> cython.void:
    """Write one block. Whole, aligned blocks let the kernel use large pages."""
    writer.failure = writer.failure or write_all(writer.fd, writer.block, writer.block_bytes)
    writer.base += writer.block_bytes
    writer.filled -= writer.block_bytes
    memmove(writer.block, writer.block + writer.block_bytes, writer.filled)
