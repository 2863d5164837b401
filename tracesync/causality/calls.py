"""The MPI events of a trace, as any trace format hands them over."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from tracesync.clocks.arrays import Ints


class Kind(IntEnum):
    """What an event does. The comments name the fields of CALL that it fills, beside ticks, position and kind."""

    SEND = 1  # comm, peer, tag
    ISEND = 2  # comm, peer, tag, request
    ISEND_DONE = 3  # request
    RECV = 4  # comm, peer, tag
    IRECV_POST = 5  # request
    IRECV_DONE = 6  # comm, peer, tag, request
    CANCELLED = 7  # request
    MPROBE = 8  # comm, peer, tag, message; a plain probe takes nothing and is left out
    MRECV = 9  # message
    IMRECV_POST = 10  # message, request
    IMRECV_DONE = 11  # request
    COLLECTIVE_BEGIN = 12
    COLLECTIVE_END = 13  # comm, peer (the root), op, sent, received
    ICOLLECTIVE_POST = 14  # request
    ICOLLECTIVE_DONE = 15  # comm, peer (the root), op, sent, received, request


class Op(IntEnum):
    """The collectives that order ranks. Any higher number orders nothing."""

    BARRIER = 0
    BCAST = 1
    GATHER = 2
    GATHERV = 3
    SCATTER = 4
    SCATTERV = 5
    ALLGATHER = 6
    ALLGATHERV = 7
    ALLTOALL = 8
    ALLTOALLV = 9
    ALLTOALLW = 10
    ALLREDUCE = 11
    REDUCE = 12
    REDUCE_SCATTER = 13
    SCAN = 14
    EXSCAN = 15
    REDUCE_SCATTER_BLOCK = 16


class Who(IntEnum):
    """Some of the callers of a collective. Tracers differ in whose bytes they count, so MOVING takes either count."""

    ALWAYS = 0
    MOVING = 1
    SENDING = 2
    RECEIVING = 3
    ROOT = 4


class Which(IntEnum):
    ALL = 0
    LOWER = 1  # those of lower rank
    SOME = 2  # a trace has only totals, which do not tell who sent to whom


ROLES = {
    Op.BARRIER: (Who.ALWAYS, Who.ALWAYS, Which.ALL),
    Op.BCAST: (Who.ROOT, Who.MOVING, Which.ALL),
    Op.GATHER: (Who.MOVING, Who.ROOT, Which.ALL),
    Op.GATHERV: (Who.SENDING, Who.ROOT, Which.ALL),
    Op.SCATTER: (Who.ROOT, Who.MOVING, Which.ALL),
    Op.SCATTERV: (Who.ROOT, Who.RECEIVING, Which.ALL),
    Op.ALLGATHER: (Who.MOVING, Who.MOVING, Which.ALL),
    Op.ALLGATHERV: (Who.SENDING, Who.RECEIVING, Which.ALL),
    Op.ALLTOALL: (Who.MOVING, Who.MOVING, Which.ALL),
    Op.ALLTOALLV: (Who.SENDING, Who.RECEIVING, Which.SOME),
    Op.ALLTOALLW: (Who.SENDING, Who.RECEIVING, Which.SOME),
    Op.ALLREDUCE: (Who.MOVING, Who.MOVING, Which.ALL),
    Op.REDUCE: (Who.MOVING, Who.ROOT, Which.ALL),
    Op.REDUCE_SCATTER: (Who.SENDING, Who.RECEIVING, Which.ALL),
    Op.SCAN: (Who.MOVING, Who.MOVING, Which.LOWER),
    Op.EXSCAN: (Who.MOVING, Who.MOVING, Which.LOWER),
    Op.REDUCE_SCATTER_BLOCK: (Who.MOVING, Who.MOVING, Which.ALL),
}
"""For each collective: who gives, who needs, and which of the givers must have entered before such a rank leaves."""

ROOT_SELF = 2**32 - 2
"""MPI_ROOT on an inter-communicator."""
ROOT_THIS_GROUP = 2**32 - 3
"""MPI_PROC_NULL as the root on an inter-communicator."""
UNKNOWN_COMM = 2**32 - 1

CALL = np.dtype(
    [
        ("ticks", np.int64),  # as stored, with no offset applied
        ("request", np.uint64),
        ("message", np.uint64),
        ("position", np.uint32),  # how many events of any type precede it in its stream
        ("comm", np.uint32),  # index into the trace's communicators, or UNKNOWN_COMM
        ("peer", np.uint32),  # as stored: an index into the communicator's group
        ("tag", np.uint32),
        ("kind", np.uint8),
        ("op", np.uint8),
        ("sent", np.uint8),  # 1 if any byte was sent
        ("received", np.uint8),
    ],
    align=True,
)
"""One MPI event. calls.pxd declares the same row for compiled loops."""


@dataclass(frozen=True, eq=False)
class Communicator:
    group: Ints
    """The process that each stored peer number means, or -1. Empty for a communicator like MPI_COMM_SELF."""
    other_group: Ints | None = None
    """The second group of an inter-communicator. A peer number counts in the group that the caller is not in."""
