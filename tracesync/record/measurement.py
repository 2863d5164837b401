"""What the estimators make of a record or an offset table."""

from dataclasses import dataclass, field

import numpy as np

from tracesync.clocks.arrays import Ints, Rows
from tracesync.clocks.evidence import Offsets

PROBE, TABLE = "probe", "table"
"""The sources of offsets besides the algorithms of a round."""

LINK = np.dtype([("parent", np.int64), ("child", np.int64), ("round_trip_ns", np.int64)])
"""An edge of the sync tree, with its smallest round trip."""

STEP = np.dtype([("clock", np.int64), ("elapsed_ns", np.int64), ("size_ns", np.int64)])
"""A jump of one host's wall clock, and how long after the start round it came."""


@dataclass(frozen=True, eq=False)
class Measurement:
    """Ticks are nanoseconds of `clock_name`, and clock 0 is the global one."""

    hosts: tuple[str, ...]
    clock_of_rank: Ints
    """-1 where unknown, as for the ranks that a table leaves out."""
    clock_name: str
    offsets: dict[str, tuple[Offsets, ...]]
    """For each algorithm that ran (tree, linear, median, probe, or table), best first: each clock's offsets."""
    has_end: bool
    links: Rows = field(default_factory=lambda: np.empty(0, LINK))
    steps: Rows = field(default_factory=lambda: np.empty(0, STEP))
