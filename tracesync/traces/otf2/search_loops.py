# mypy: disable-error-code="valid-type, no-any-return, index, attr-defined"
"""Finds single events in an event file."""

from typing import Any

import cython
from cython.cimports.libc.stdint import int64_t, uint8_t, uint64_t
from cython.cimports.tracesync.traces.otf2.ids import Meanings, meaning, meanings
from cython.cimports.tracesync.traces.otf2.values import (
    ENTER,
    HEADER_BYTES,
    LEAVE,
    TIMESTAMP,
    Fields,
    fields_in,
    take_compressed,
)
from cython.cimports.tracesync.traces.otf2.walk import (
    CHUNK,
    DONE,
    EVENT,
    Event,
    Step,
    Walk,
    fill,
    next_event,
    next_wanted,
    no_event,
    open_chunk,
    outcome,
    walk_on,
)

CONVINCING_STAMPS = 8
"""A false start falls into step with the true events, or fails, long before it has met so many rising times."""


def first_ticks(source: Any) -> int | None:
    walk: Walk = walk_on(source)
    event: Event = no_event()
    with cython.nogil:
        while walk.position == 0 and next_event(cython.address(walk), cython.address(event)) != DONE:
            pass
    return walk.first_ticks if walk.position else None


def last_ticks(source: Any) -> int | None:
    """The last time, from the last window alone. None if that shows no run of events up to the end mark.

    Events cannot be read backwards, so each byte that may be a timestamp's id is tried as a start.
    """
    walk: Walk = walk_on(source)
    trial = cython.declare(Walk)
    event: Event = no_event()
    stamps: cython.int
    if open_chunk(cython.address(walk)) != CHUNK:
        return None
    if not fill(cython.address(walk), max(walk.base + HEADER_BYTES, walk.size - walk.window_bytes), walk.window_bytes):
        return None
    walk.promised = 0
    while walk.at < walk.end:
        if walk.at[0] == TIMESTAMP:
            trial, stamps = walk, 0
            while next_event(cython.address(trial), cython.address(event)) == EVENT:
                stamps += event.stamped
            ended: cython.bint = trial.in_chunk and not trial.fault and trial.end - trial.at <= 2
            if ended and not trial.fallen and stamps >= CONVINCING_STAMPS:
                return trial.ticks
        walk.at += 1
    return None


def walk_to_end(source: Any) -> tuple[int, ...]:
    walk: Walk = walk_on(source)
    event: Event = no_event()
    nothing: uint8_t[256] = [0] * 256
    with cython.nogil:
        while next_wanted(cython.address(walk), cython.address(event), nothing) != DONE:
            pass
    return outcome(cython.address(walk))


def first_visit(source: Any, to_global: Any, regions: Any, within_bytes: int64_t) -> tuple[int, int] | None:
    """When the first region whose global id is a key of `regions` was entered and left."""
    walk: Walk = walk_on(source)
    table: Meanings = meanings(to_global, regions, 0)
    event: Event = no_event()
    fields = cython.declare(Fields)
    step: Step = EVENT
    region: uint64_t
    visited: uint64_t = 0
    depth: int64_t = 0
    entered: int64_t = 0
    while step != DONE and walk.base < within_bytes:
        step = next_event(cython.address(walk), cython.address(event))
        if step != EVENT or (event.id != ENTER and event.id != LEAVE):
            continue
        fields = fields_in(event.fields, event.stop, walk.end, walk.big)
        region = take_compressed(cython.address(fields), 4)
        if depth and region == visited:
            depth += 1 if event.id == ENTER else -1
            if not depth:
                return entered, walk.ticks
        elif not depth and event.id == ENTER and meaning(cython.address(table), region):
            visited, entered, depth = region, walk.ticks, 1
    return None


def locate(
    source: Any, ticks: cython.const[int64_t][::1], ids: cython.const[uint8_t][::1], positions: int64_t[::1]
) -> None:
    """For each of the rising `ticks`: the first event at that time with that id, else the first that is not before."""
    walk: Walk = walk_on(source)
    event: Event = no_event()
    step: Step = EVENT
    count: cython.Py_ssize_t = ticks.shape[0]
    done: cython.Py_ssize_t = 0
    now: int64_t = -1
    first_now: int64_t = 0
    # Which time each id was last seen at, and the position of its first event at that time.
    seen_ticks: int64_t[256] = [-1] * 256
    seen_position: int64_t[256] = [0] * 256
    with cython.nogil:
        while done < count and step != DONE:
            step = next_event(cython.address(walk), cython.address(event))
            if step == DONE or walk.ticks > now:
                while done < count and (step == DONE or ticks[done] < walk.ticks):
                    if ticks[done] != now:
                        positions[done] = walk.position - (step == EVENT)
                    else:
                        positions[done] = seen_position[ids[done]] if seen_ticks[ids[done]] == now else first_now
                    done += 1
                now, first_now = walk.ticks, walk.position - 1
            if step == EVENT and seen_ticks[event.id] != now:
                seen_ticks[event.id], seen_position[event.id] = now, walk.position - 1
