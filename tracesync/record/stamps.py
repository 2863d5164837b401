"""A record in memory: the raw stamps of one MPI launch. All stamps are nanoseconds of CLOCK_MONOTONIC_RAW."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from tracesync.clocks.arrays import Ints, Rows


class Moment(IntEnum):
    """When in the job a round was taken."""

    START = 0
    EXTRA = 1
    END = 2


LOG = np.dtype([("raw_ns", np.int64), ("monotonic_ns", np.int64), ("realtime_ns", np.int64), ("tsc", np.int64)])
"""How the clocks of one host stood at one instant. `tsc` is 0 where the processor has none."""

EDGE = np.dtype([("parent", np.int32), ("child", np.int32), ("start", np.int64), ("count", np.int64)])
"""Two clocks, and their rows in an array of stamps."""


@dataclass(frozen=True, eq=False)
class Exchanges:
    """Ping-pongs along the edges of a tree whose root is clock 0."""

    edges: Rows
    stamps: Ints
    """One row an exchange: the parent sent, the child received, the child sent, the parent received.
    A round stamps the child once, and repeats it."""


@dataclass(frozen=True, eq=False)
class Round:
    """One measurement of all clocks. An algorithm that did not run is None."""

    moment: Moment
    tree: Exchanges | None = None
    linear: Exchanges | None = None
    barriers: Ints | None = None
    """For the median algorithm: each clock's reading (rows) after each barrier (columns). A missing clock's are 0."""


@dataclass(frozen=True, eq=False)
class Record:
    hosts: tuple[str, ...]
    """The name of each clock's host. Clock 0 is rank 0's."""
    clock_of_rank: Ints
    """-1 for a rank whose host could not write."""
    rounds: tuple[Round, ...]
    logs: tuple[Rows, ...]
    """LOG rows for each clock, from before the start round on."""
    log_interval_ns: int
    """The longest that a living host goes without a log row."""
    probes: Exchanges | None = None
    origins: dict[int, int] = field(default_factory=dict)
    """For each rank whose tracer counts from an origin of its own: that origin, in `origin_clock`."""
    origin_clock: str = "monotonic"

    @property
    def has_end(self) -> bool:
        return any(one.moment == Moment.END for one in self.rounds)

    @property
    def unlogged_ns(self) -> int:
        """How long the job may have run after a host's last log row."""
        return 0 if self.has_end else self.log_interval_ns
