# mypy: disable-error-code="valid-type"
"""One link's queue, packet by packet. The unit of time is what a packet takes to send."""

import cython


def play_queue(arrivals: cython.const[cython.double][::1], depth: cython.double, backlogs: cython.float[::1]) -> None:
    """What a newcomer would wait at the times 0, 1, ... A full buffer holds the rest back at its source."""
    packet: cython.Py_ssize_t = 0
    time: cython.Py_ssize_t
    drained: cython.double = 0.0
    with cython.nogil:
        for time in range(backlogs.shape[0]):
            while packet < arrivals.shape[0] and arrivals[packet] <= time:
                drained = min(max(drained, arrivals[packet]) + 1.0, arrivals[packet] + depth)
                packet += 1
            backlogs[time] = max(drained - time, 0.0)
