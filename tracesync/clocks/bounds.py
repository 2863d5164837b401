"""One-sided measurements between clocks, which is what messages are to the drift fit."""

from collections.abc import Callable

import numpy as np

from tracesync.clocks.arrays import Ints, Rows
from tracesync.clocks.maps import MapTable

BOUND = np.dtype(
    [(name, np.int64) for name in ("key", "source", "target", "kind", "time_ticks", "slack_ticks", "count")]
)
"""At this global time, something left the source clock and reached the target `slack_ticks` later.

It is the tightest of `count` like it, which share its key. Kind 0 is messages; each other kind has its own latency.
"""

MOST_CLOCKS = 2**20
"""A key holds two clocks, a kind and a window."""

Tightest = Callable[[MapTable, Ints], Rows]
"""Given each clock's map and the edges of windows in global time: the BOUND rows, in the order of their keys."""
