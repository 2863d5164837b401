"""Where runs are matched when several workers share a trace: messages with their receiver, collectives in slices."""

from dataclasses import dataclass

import numpy as np

from tracesync.causality.collecting import UNKNOWN_PEER
from tracesync.causality.match_loops import pack_runs
from tracesync.causality.rows import COLLECTIVES, END, RECEIVES, SENDS, addresses_in
from tracesync.clocks.arrays import Bools, Ints, Rows


@dataclass(frozen=True, eq=False)
class Parcel:
    """Runs on their way to another worker, with a copy of their rows."""

    runs: Rows
    ends: Rows

    @classmethod
    def of(cls, runs: Rows) -> "Parcel":
        ends = np.empty(runs["count"].sum(), END)
        pack_runs(runs, ends)
        return cls(runs, ends)

    def opened(self) -> Rows:
        """The runs, pointing into this process's `ends`."""
        runs = self.runs.copy()
        runs["address"] = addresses_in(self.ends, runs["count"])
        return runs


def agree_on_collectives(runs: Rows, communicators: int, cut: Bools) -> tuple[Ints, int]:
    """From all runs of collectives: how many each communicator has, and how many calls that leaves out.

    Where the members' counts differ it has none, unless a cut stream explains it.
    """
    known = runs[runs["peer"] != UNKNOWN_PEER]
    comm, calls = known["comm"], known["count"] // 2
    least, most = np.full(communicators, np.iinfo(np.int64).max), np.zeros(communicators, np.int64)
    np.minimum.at(least, comm, calls)
    np.maximum.at(most, comm, calls)
    explained = np.bincount(comm[cut[known["process"]]], minlength=communicators) > 0
    agreed = np.where((least == most) | explained, least, 0)
    return agreed, int(runs["count"].sum() // 2 - agreed[comm].sum())


def runs_for(worker: int, runs: Rows, owners: Ints, agreed: Ints, workers: int) -> Rows:
    """The part of these runs that a worker matches. `owners` names the worker of each process."""
    runs = runs[runs["peer"] != UNKNOWN_PEER]
    sends, receives, calls = (runs[runs["side"] == side] for side in (SENDS, RECEIVES, COLLECTIVES))
    share, total = (worker + calls["comm"]) % workers, agreed[calls["comm"]]
    first, last = total * share // workers, total * (share + 1) // workers
    calls["address"] += 2 * first * END.itemsize
    calls["count"] = 2 * (last - first)
    return np.concatenate(
        [sends[owners[sends["peer"]] == worker], receives[owners[receives["process"]] == worker], calls[last > first]]
    )
