"""What was measured about clocks, before any message is looked at."""

from dataclasses import dataclass, field

import numpy as np

from tracesync.clocks.arrays import Bools, Floats, Ints
from tracesync.clocks.maps import ClockMap


@dataclass(frozen=True, eq=False)
class Offsets:
    """Measurements of one clock against the global one, in order of time."""

    local_ticks: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    offset_ticks: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    sigma_ticks: Floats = field(default_factory=lambda: np.empty(0))
    """One standard deviation. NaN where the source gives none."""

    def __len__(self) -> int:
        return len(self.local_ticks)

    def take(self, rows: "list[int] | Ints | Bools | slice") -> "Offsets":
        return Offsets(self.local_ticks[rows], self.offset_ticks[rows], self.sigma_ticks[rows])

    def joined(self) -> ClockMap:
        """The map through them all. There must be at least one."""
        return ClockMap.through(self.local_ticks, self.offset_ticks)

    @classmethod
    def merged(cls, series: "list[Offsets]") -> "Offsets":
        """All of several series of one clock."""
        local = np.concatenate([one.local_ticks for one in series])
        offset = np.concatenate([one.offset_ticks for one in series])
        sigma = np.concatenate([one.sigma_ticks for one in series])
        return cls(local, offset, sigma).take(np.argsort(local, kind="stable"))


@dataclass(frozen=True, eq=False)
class ClockEvidence:
    """All that is known of one clock, in that clock's ticks."""

    offsets: Offsets = field(default_factory=Offsets)
    """From the best source. The straight line joins the first and the last."""
    path: ClockMap | None = None
    """The course between those offsets, where local logs, extra rounds or probes show more than the line."""
    other_offsets: Offsets = field(default_factory=Offsets)
    """From lesser sources. Only the drift fit uses them."""
    drift_ppm: float | None = None
    """For a clock without offsets, whose rate is known but whose origin is not."""
    wander: float = 0.0
    """The random walk of the rate, per √s, that the offsets show and the path does not explain between them."""
    path_error_ticks: float = 0.0
    """How far the path can be off between the rows of the local logs."""
