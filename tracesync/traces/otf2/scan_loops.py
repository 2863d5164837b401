# mypy: disable-error-code="valid-type, untyped-decorator, index"
"""Picks the MPI events out of an event file."""

from collections.abc import Callable
from typing import Any

import cython
from cython.cimports.libc.stdint import UINT64_MAX, int64_t, uint8_t, uint32_t
from cython.cimports.tracesync.causality.calls import Call
from cython.cimports.tracesync.traces.otf2.ids import Meanings, meaning, meanings
from cython.cimports.tracesync.traces.otf2.values import (
    Fields,
    fields_in,
    malformed,
    take_byte,
    take_compressed,
    unlikely,
)
from cython.cimports.tracesync.traces.otf2.walk import (
    BAD_RECORD,
    DONE,
    EVENT,
    Event,
    Step,
    Walk,
    byte_of,
    next_wanted,
    no_event,
    note_fault,
    outcome,
    walk_on,
)

from tracesync.causality.calls import UNKNOWN_COMM, Kind
from tracesync.traces.otf2 import records

KINDS = cython.declare(uint8_t[256], [records.MPI_EVENTS.get(id_, (0, 0))[0] for id_ in range(256)])
PARTS = cython.declare(uint8_t[256], [records.MPI_EVENTS.get(id_, (0, 0))[1] for id_ in range(256)])
ENVELOPE = cython.declare(cython.int, records.ENVELOPE)
COLLECTIVE = cython.declare(cython.int, records.COLLECTIVE)
MESSAGE = cython.declare(cython.int, records.MESSAGE)
LENGTH = cython.declare(cython.int, records.LENGTH)
REQUEST = cython.declare(cython.int, records.REQUEST)
MPROBE = cython.declare(cython.int, Kind.MPROBE)
STRIDE_BYTES = cython.declare(int64_t, 2**24)
"""Progress is told, and an interrupt noticed, at least this often."""


def scan(
    source: Any, to_global: Any, comms: Any, rows: Any, consume: Callable[[Any], None], advance: Callable[[int], None]
) -> tuple[int, ...]:
    """Fill `rows` again and again. `comms` takes global ids to the trace's communicators."""
    walk: Walk = walk_on(source)
    table: Meanings = meanings(to_global, comms, UNKNOWN_COMM)
    memory: uint8_t[::1] = rows.view("u1")
    calls: cython.pointer[Call] = cython.cast(cython.pointer[Call], cython.address(memory[0]))
    room: cython.Py_ssize_t = len(rows)
    count: cython.Py_ssize_t = 0
    told: int64_t = 0
    step: Step = EVENT
    while step != DONE:
        with cython.nogil:
            step = gather(cython.address(walk), cython.address(table), calls, cython.address(count), room)
        if count == room or (count and step == DONE):
            consume(rows[:count])
            count = 0
        done: int64_t = walk.size if step == DONE else walk.base
        advance(done - told)
        told = done
    return outcome(cython.address(walk))  # type: ignore[no-any-return]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def gather(
    walk: cython.pointer[Walk],
    table: cython.pointer[Meanings],
    calls: cython.pointer[Call],
    filled: cython.pointer[cython.Py_ssize_t],
    room: cython.Py_ssize_t,
) -> Step:
    event: Event = no_event()
    step: Step = EVENT
    call: cython.pointer[Call] = calls + filled[0]
    pause_byte: int64_t = walk.base + STRIDE_BYTES
    while call < calls + room:
        step = next_wanted(walk, cython.address(event), KINDS)
        if unlikely(step != EVENT):
            if step == DONE or walk.base > pause_byte:
                break
        elif KINDS[event.id]:
            if unlikely(not read_call(walk, cython.address(event), table, call)):
                note_fault(walk, BAD_RECORD, byte_of(walk, event.start))
            elif call.message != UINT64_MAX or call.kind != MPROBE:
                call += 1
    filled[0] = call - calls
    return step


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def read_call(
    walk: cython.pointer[Walk],
    event: cython.pointer[Event],
    table: cython.pointer[Meanings],
    call: cython.pointer[Call],
) -> cython.bint:
    record: Fields = fields_in(event.fields, event.stop, walk.end, walk.big)
    fields: cython.pointer[Fields] = cython.address(record)
    parts: cython.int = PARTS[event.id]
    call[0] = Call(walk.ticks, 0, 0, cython.cast(uint32_t, walk.position - 1), 0, 0, 0, KINDS[event.id], 0, 0, 0)
    if parts & ENVELOPE:
        call.peer = cython.cast(uint32_t, take_compressed(fields, 4))
        call.comm = cython.cast(uint32_t, meaning(table, take_compressed(fields, 4)))
        call.tag = cython.cast(uint32_t, take_compressed(fields, 4))
    elif parts & COLLECTIVE:
        call.op = take_byte(fields)
        call.comm = cython.cast(uint32_t, meaning(table, take_compressed(fields, 4)))
        call.peer = cython.cast(uint32_t, take_compressed(fields, 4))
        call.sent = take_compressed(fields, 8) != 0
        call.received = take_compressed(fields, 8) != 0
    if parts & MESSAGE:
        call.message = take_compressed(fields, 8)
    if parts & LENGTH:
        take_compressed(fields, 8)
    if parts & REQUEST:
        call.request = take_compressed(fields, 8)
    return not malformed(fields)
