"""What an algorithm makes of its rounds: offsets against clock 0, for all clocks at once."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from tracesync.clocks.arrays import Floats, Rows
from tracesync.clocks.evidence import Offsets

ESTIMATE = np.dtype(
    [
        ("clock", np.int64),
        ("local_ns", np.int64),
        ("offset_ns", np.int64),
        ("sigma_ns", np.float64),
        ("below_ns", np.float64),  # the hard interval: the true offset is at most this far below the estimate,
        ("above_ns", np.float64),  # and this far above it
    ]
)

MOST_DRIFT = 500e-6
"""Hard intervals hold for clocks up to this far apart in rate. NTP, too, gives up on a clock beyond it."""


def by_clock(rounds: Sequence[Rows], clocks: int) -> tuple[Offsets, ...]:
    """Each clock's offsets, from the ESTIMATE rows of several rounds."""
    rows = _sorted(rounds)
    local, offset, sigma = (np.ascontiguousarray(rows[name]) for name in ("local_ns", "offset_ns", "sigma_ns"))
    edges = np.searchsorted(rows["clock"], np.arange(clocks + 1)).tolist()
    none = Offsets()
    return tuple(
        Offsets(local[first:end], offset[first:end], sigma[first:end]) if end > first else none
        for first, end in pairwise(edges)
    )


def slopes(rounds: Sequence[Rows], clocks: int) -> Floats:
    """How fast each clock's offset changes from its first round to its last. 0 with fewer than two."""
    rows = _sorted(rounds)
    present, firsts, counts = np.unique(rows["clock"], return_index=True, return_counts=True)
    first, last = rows[firsts], rows[firsts + counts - 1]
    found = np.zeros(clocks)
    found[present] = (last["offset_ns"] - first["offset_ns"]) / np.maximum(last["local_ns"] - first["local_ns"], 1)
    return found.clip(-0.5, 0.5)  # damaged stamps must not stop a clock, or turn it back


def _sorted(rounds: Sequence[Rows]) -> Rows:
    rows = np.concatenate([np.empty(0, ESTIMATE), *rounds])
    ordered: Rows = rows[np.lexsort((rows["local_ns"], rows["clock"]))]
    return ordered
