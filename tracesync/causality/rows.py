"""The rows that matching and its sweeps pass between numpy and compiled loops. rows.pxd declares the same."""

from enum import IntEnum

import numpy as np

from tracesync.clocks.arrays import Ints, Rows

END = np.dtype([("ticks", np.int64), ("position", np.uint32), ("tag", np.uint32)])
"""A send or a receive, at its stored time. `position` counts the events of all streams of its process.

A collective call is two of these: its entry, with the root as tag, and its exit, with the operation.
"""

SENDS, RECEIVES, COLLECTIVES = range(3)

RUN = np.dtype([(name, np.int64) for name in ("process", "side", "comm", "peer", "address", "count")])
"""The END rows of one process for one side, communicator and peer, in MPI's matching order.

Runs point into arrays that their holder keeps alive, so that no step copies the messages.
"""

OTHER_GROUP = 2**32
"""Added to the rank in a run of collectives, for the second group of an inter-communicator."""

LINK = np.dtype([(name, np.int64) for name in ("source", "target", "sends", "receives", "count")])
"""Matched messages between two processes: the addresses of two rows of ENDs that pair up in order."""

MEMBER = np.dtype([(name, np.int64) for name in ("process", "rank", "group", "address")])
"""One process's calls on a communicator. `group` is 1 in the second group of an inter-communicator."""

GATHERING = np.dtype([(name, np.int64) for name in ("first_member", "members", "inter", "first", "count")])
"""Consecutive collectives of one communicator, whose members are in the order of their ranks."""

ORDERING = np.dtype(
    [
        ("sent_ticks", np.int64),
        ("received_ticks", np.int64),
        ("source", np.int64),
        ("target", np.int64),
        ("send_position", np.uint32),
        ("receive_position", np.uint32),
        ("kind", np.uint32),  # 0 for a message; collectives of one kind have like latencies
        ("opens", np.uint32),  # 1 in a message, and in the first row of a collective
    ]
)
"""An event of one process that must not follow an event of another, in global time."""


class Purpose(IntEnum):
    """What a sweep is for."""

    COUNT = 0
    FIT = 1
    REPAIR = 2


def addresses_in(ends: Rows, counts: Ints) -> Ints:
    """Where runs of these lengths start, when they follow each other in `ends`."""
    return ends.ctypes.data + END.itemsize * (np.cumsum(counts) - counts)
