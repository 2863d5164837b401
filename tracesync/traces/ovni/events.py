"""The file that holds a thread's events: a look at its ends, and the pass over all of it."""

import os
import sys
from dataclasses import dataclass

from tracesync.errors import TracesyncError
from tracesync.traces.files import Input, Output, damaged, unreadable
from tracesync.traces.ovni.event_loops import Walk
from tracesync.traces.trace import Advance

MAGIC = b"ovni"
VERSION = 1
HEADER_BYTES = 8
ENDED = (0, ord("e"))
"""The states of a thread that never began to execute, and of one that has ended."""

_LOOK_BYTES = 1024
_LONGEST_PLAIN_EVENT_BYTES = 28
_REGION_LOOK_BYTES = 2**18
_STEP_BYTES = 2**24  # between two reports of progress


@dataclass(frozen=True)
class Span:
    """The stored times at the two ends of a stream."""

    first_ns: int
    last_ns: int
    events: int
    """Estimated from the density at the start, unless the whole stream was read."""


def has_header(file: Input) -> bool:
    header = file.read(0, HEADER_BYTES)
    return len(header) == HEADER_BYTES and header.startswith(MAGIC)


def start_walk(file: Input, size_bytes: int | None = None) -> Walk:
    """A walk from the first byte of the file up to `size_bytes`, or to its end."""
    if not has_header(file):
        cause = (
            "the header is cut short" if file.size_bytes < HEADER_BYTES else "the header of an ovni stream is missing"
        )
        raise damaged(file.path, file.size_bytes if file.size_bytes < HEADER_BYTES else 0, cause)
    version = file.read(len(MAGIC), HEADER_BYTES - len(MAGIC))
    native = VERSION.to_bytes(len(version), sys.byteorder)
    if version not in (native, native[::-1]):
        raise TracesyncError(
            f"{file.path}: stream version {int.from_bytes(version, sys.byteorder)} is unknown; "
            f"tracesync reads version {VERSION}, of ovni 1.0 to 1.14"
        )
    return Walk(0, HEADER_BYTES, file.size_bytes if size_bytes is None else size_bytes, version != native)


def walk_on(walk: Walk, file: Input, count: int, output: Output | None = None) -> None:
    failure = walk.go(file.fd, count, output.fd if output else -1)
    if failure < 0:
        raise unreadable(file.path, OSError(-failure, os.strerror(-failure)))
    if failure and output:
        raise output.failure(failure)


def walk_to_end(walk: Walk, file: Input, output: Output | None = None, advance: Advance | None = None) -> None:
    """Go on until the end, or until the first damage."""
    while walk.position < walk.size_bytes and not walk.problem:
        start = walk.position
        walk_on(walk, file, _STEP_BYTES, output)
        if advance:
            advance(walk.position - start)


def damage(walk: Walk) -> str | None:
    """What is wrong where a finished walk stands. A cut between two events shows only in the missing OHe."""
    if walk.problem:
        return walk.problem
    return None if walk.thread_state in ENDED else "the stream stops before its thread has ended"


def span_of(walk: Walk) -> Span | None:
    return Span(walk.earliest, walk.latest, walk.events) if walk.events else None


def look_at_ends(file: Input) -> Span | None:
    """The span of a stream that must be whole. It is read through only if its end does not look like one."""
    head = start_walk(file)
    walk_on(head, file, _LOOK_BYTES)
    if not head.problem and head.next_event < file.size_bytes - _LOOK_BYTES and (tail := _walk_tail(head, file)):
        events = head.events * (file.size_bytes - HEADER_BYTES) // (head.next_event - HEADER_BYTES)
        return Span(head.earliest, tail.latest, events)
    walk_to_end(head, file)
    if cause := damage(head):
        raise damaged(file.path, head.position, cause)
    return span_of(head)


def _walk_tail(head: Walk, file: Input) -> Walk | None:
    """Nothing marks where an event begins, so try each place until events in order lead exactly to the end."""
    start = file.size_bytes - _LOOK_BYTES
    for position in range(start, start + _LONGEST_PLAIN_EVENT_BYTES):
        tail = Walk(position, position, file.size_bytes, head.swapped)
        tail.thread_state = head.thread_state
        walk_to_end(tail, file)
        if not damage(tail) and not tail.falls and tail.earliest >= head.earliest:
            return tail
    return None


def find_call(file: Input, size_bytes: int, enter: bytes, leave: bytes) -> tuple[int, int] | None:
    """The clocks of the first event with the code `enter` and of the next with `leave`, near the stream's start."""
    data = file.read(0, min(size_bytes, _REGION_LOOK_BYTES))
    walk = start_walk(file, size_bytes)
    clocks = []
    for code in (enter, leave):
        position = walk.next_event
        while (position := data.find(b"\0" + code, position)) >= 0:
            walk_on(walk, file, position - walk.position)
            if walk.next_event == position:  # Else the letters are part of a clock or of a payload.
                walk_on(walk, file, 1)
                break
            position += 1
        if position < 0 or walk.problem:
            return None
        clocks.append(walk.latest)
    return clocks[0], clocks[1]
