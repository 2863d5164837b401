"""The result of repair: where a stream's events move later than the timeline puts them."""

import numpy as np

PUSH = np.dtype([("from_ticks", np.int64), ("position", np.int64), ("to_ticks", np.int64)])
"""Moves the event at global time `from_ticks` to `to_ticks`, and those behind it as far as pushes.pxd says.

Rows are sorted by (from_ticks, position). An event obeys the last row that is not after its own (global time,
position in its stream), so `position` decides only among events that share a time.
"""

NO_PUSHES = np.empty(0, PUSH)
