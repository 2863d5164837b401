# mypy: disable-error-code="valid-type, untyped-decorator, no-any-return"
"""Replays orderings in causal order, and pushes each receive that would still precede its send."""

import cython
import numpy as np
from cython.cimports.libc.stdint import INT64_MIN, int64_t, uint8_t
from cython.cimports.tracesync.causality.pushes import Push, pushed

from tracesync.causality.pushes import PUSH
from tracesync.clocks.arrays import Bools, Ints, Rows

HUB = 2
THREADED = 1


def replay(
    starts: cython.const[int64_t][::1],
    styles: cython.const[uint8_t][::1],
    lane_of: cython.const[int64_t][::1],
    ticks: cython.const[int64_t][::1],
    positions: cython.const[int64_t][::1],
    send_of: cython.const[int64_t][::1],
) -> tuple[Ints, Rows, Bools]:
    """Events stand lane by lane (a process or a hub) in order of time; a receive names its send, a send has -1.

    Returns for each event its new time, its PUSH row, and whether that row applies.
    """
    new_ticks, push_rows, is_pushed = (
        np.empty(len(ticks), np.int64),
        np.empty(len(ticks), PUSH),
        np.zeros(len(ticks), "?"),
    )
    moved: int64_t[::1] = new_ticks
    pushes: Push[::1] = push_rows
    applies: uint8_t[::1] = is_pushed.view(np.uint8)
    waived: uint8_t[::1] = np.zeros(len(ticks), np.uint8)
    following: int64_t[::1] = np.array(starts)
    last_push: int64_t[::1] = np.full(len(styles), -1)
    last_send: int64_t[::1] = np.full(len(styles), -1)
    # The lanes that wait, each for the next one, and the event up to which each is wanted.
    stack: int64_t[::1] = np.empty(len(styles), np.int64)
    goals: int64_t[::1] = np.empty(len(styles), np.int64)
    depth_of: int64_t[::1] = np.full(len(styles), -1)
    hub: uint8_t = HUB
    threaded: uint8_t = THREADED
    first: cython.Py_ssize_t
    with cython.nogil:
        for first in range(styles.shape[0]):
            top: int64_t = 0
            stack[0], goals[0], depth_of[first] = first, starts[first + 1] - 1, 0
            while top >= 0:
                lane: int64_t = stack[top]
                event: int64_t = following[lane]
                if event > goals[top]:
                    depth_of[lane] = -1
                    top -= 1
                    continue
                send: int64_t = -1 if waived[event] else send_of[event]
                if send >= following[lane_of[max(send, 0)]]:
                    if depth_of[lane_of[send]] < 0:
                        top += 1
                        stack[top], goals[top], depth_of[lane_of[send]] = lane_of[send], send, top
                        continue
                    # A cycle. Give up its most violated ordering, and go on from there.
                    worst: int64_t = _most_violated(stack, depth_of[lane_of[send]], top, following, ticks, send_of)
                    waived[following[stack[worst]]] = True
                    while top > worst:
                        depth_of[stack[top]] = -1
                        top -= 1
                    continue

                moved[event] = ticks[event]
                if last_push[lane] >= 0:
                    push: cython.pointer[Push] = cython.address(pushes[last_push[lane]])
                    moved[event] = (
                        max(push.to_ticks, ticks[event]) if styles[lane] == hub else pushed(push, ticks[event])
                    )
                if send_of[event] < 0:
                    last_send[lane] = event
                elif send >= 0 and moved[send] > moved[event]:
                    moved[event] = moved[send]
                    pushes[event] = Push(ticks[event], positions[event], moved[send])
                    if styles[lane] == threaded:  # threads may meet at this very tick, so move all of it that can move
                        tied: cython.bint = last_send[lane] >= 0 and ticks[last_send[lane]] == ticks[event]
                        pushes[event].position = positions[last_send[lane]] + 1 if tied else 0
                    applies[event], last_push[lane] = styles[lane] != hub, event
                following[lane] += 1
    return new_ticks, push_rows, is_pushed


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _most_violated(
    stack: int64_t[::1],
    bottom: int64_t,
    top: int64_t,
    following: int64_t[::1],
    ticks: cython.const[int64_t][::1],
    send_of: cython.const[int64_t][::1],
) -> int64_t:
    worst: int64_t = top
    most_ticks: int64_t = INT64_MIN
    depth: int64_t
    for depth in range(bottom, top + 1):
        event: int64_t = following[stack[depth]]
        if ticks[send_of[event]] - ticks[event] > most_ticks:
            worst, most_ticks = depth, ticks[send_of[event]] - ticks[event]
    return worst
