"""The violations of a trace under some timeline, counted."""

from dataclasses import dataclass, field

import numpy as np

from tracesync.clocks.arrays import Ints, Rows

PAIR = np.dtype(
    [
        ("source", np.int64),  # the process that sent, or that entered last
        ("target", np.int64),  # the process that received, or that left first
        ("reversed", np.int64),
        ("broken", np.int64),
        ("worst_ticks", np.int64),  # by how much the worst of them runs backwards
    ]
)

LATENCY_BINS = 256
"""Bins on each side of zero: four to a doubling, enough for any int64."""


def latency_edges_ticks() -> Ints:
    """The least magnitude that each of the bins on one side holds: 0, 1, ... 7, 8, 10, 12, 14, 16, 20, ..."""
    bins = range(LATENCY_BINS)
    return np.array([min(b if b < 4 else (4 + b % 4) << (b // 4 - 1), 2**63 - 1) for b in bins], np.int64)


@dataclass(frozen=True, eq=False)
class Census:
    messages: int = 0
    reversed: int = 0
    unmatched: int = 0
    """Sends and receives left out, because their channel's two counts differ."""
    collectives: int = 0
    broken: int = 0
    unmatched_collectives: int = 0
    """Calls left out, because the ranks of their communicator disagree about them."""
    pairs: Rows = field(default_factory=lambda: np.empty(0, PAIR))
    """PAIR rows, for the pairs of processes with a violation."""
    latencies: Ints = field(default_factory=lambda: np.zeros((2, LATENCY_BINS), np.int64))
    """Messages by the magnitude of receive − send: row 0 those in order, row 1 the reversed."""

    @property
    def violations(self) -> int:
        return self.reversed + self.broken
