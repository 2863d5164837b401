"""The MPI events of a process, from all its threads, as runs whose peers are processes."""

from collections.abc import Sequence

import numpy as np

from tracesync.causality.calls import Communicator
from tracesync.causality.collect_loops import Collector
from tracesync.causality.rows import COLLECTIVES, OTHER_GROUP
from tracesync.clocks.arrays import Ints, Rows

NO_PEER = -1
UNKNOWN_PEER = -2
"""On a communicator that the trace does not define."""


def feed_merged(collector: Collector, threads: Sequence[Rows]) -> None:
    """Feed the CALL rows of several threads in order of time, which is all that a trace shows of their order."""
    calls = np.concatenate(threads)
    order = np.argsort(calls["ticks"], kind="stable")
    thread_of = np.repeat(np.arange(len(threads), dtype=np.uint32), [len(rows) for rows in threads])
    for block in np.array_split(order, len(order) // 65536 + 1):
        collector.feed(calls[block], thread_of[block])


def resolve_peers(runs: Rows, communicators: Sequence[Communicator]) -> Rows:
    """The runs with a process as the peer of messages, and the caller's rank as the peer of collectives.

    Runs that cannot order anything are dropped: those with MPI_PROC_NULL, and collectives of a lone process.
    """
    runs = runs[np.argsort(runs["comm"], kind="stable")]
    comms, firsts = np.unique(runs["comm"], return_index=True)
    for comm, of_comm in zip(comms.tolist(), np.split(runs, firsts)[1:], strict=True):
        known = comm < len(communicators)
        of_comm["peer"] = _peers(of_comm, communicators[comm]) if known else UNKNOWN_PEER
    return np.compress(runs["peer"] != NO_PEER, runs)


def _peers(runs: Rows, communicator: Communicator) -> Ints:
    process, stored, collective = runs["process"], runs["peer"], runs["side"] == COLLECTIVES
    group, other = communicator.group, communicator.other_group
    if other is None and not len(group):
        return np.where((stored == 0) & ~collective, process, NO_PEER)
    rank = _rank_in(group, process)
    if other is None:
        return np.where(collective, rank, _member(group, stored))
    other_rank = _rank_in(other, process)
    peer = np.where(rank >= 0, _member(other, stored), _member(group, stored))
    return np.where(collective, np.where(other_rank >= 0, other_rank + OTHER_GROUP, rank), peer)


def _member(group: Ints, rank: Ints) -> Ints:
    return np.append(group, NO_PEER)[np.minimum(rank, len(group))]


def _rank_in(group: Ints, process: Ints) -> Ints:
    order = np.argsort(group, kind="stable")
    rank = _member(order, np.searchsorted(group, process, sorter=order))
    return np.where((rank >= 0) & (_member(group, rank) == process), rank, NO_PEER)
