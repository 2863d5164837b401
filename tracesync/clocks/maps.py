"""The piecewise-linear map from one clock to another."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from tracesync.clocks.arrays import Ints
from tracesync.clocks.map_loops import map_times


@dataclass(frozen=True, eq=False)
class ClockMap:
    """global = local + offset, with the offset linear between knots.

    One knot is a constant shift. With more, the outer segments extrapolate. `local_ticks` rises strictly.
    """

    local_ticks: Ints
    offset_ticks: Ints

    @classmethod
    def through(cls, local_ticks: ArrayLike, offset_ticks: ArrayLike) -> Self:
        """The map through these points, in any order. Of points at one time, the first counts."""
        local, first = np.unique(np.asarray(local_ticks, np.int64), return_index=True)
        return cls(local, np.asarray(offset_ticks, np.int64)[first])

    @classmethod
    def constant(cls, offset_ticks: int = 0) -> Self:
        return cls(np.zeros(1, np.int64), np.array([offset_ticks], np.int64))

    @property
    def global_ticks(self) -> Ints:
        return self.local_ticks + self.offset_ticks

    @property
    def increasing(self) -> bool:
        return bool(np.all(np.diff(self.global_ticks) > 0))

    def __call__(self, local_ticks: ArrayLike) -> Ints:
        times = np.asarray(local_ticks, np.int64, order="C")
        mapped = np.empty_like(times)
        map_times(self.local_ticks, self.offset_ticks, times.reshape(-1), mapped.reshape(-1))
        return mapped

    def inverse(self) -> "ClockMap":
        """The way back, right to a tick."""
        return ClockMap.through(self.global_ticks, -self.offset_ticks)

    def shifted(self, ticks: int) -> "ClockMap":
        return ClockMap(self.local_ticks, self.offset_ticks + ticks)

    def then(self, other: "ClockMap", first_ticks: int, last_ticks: int) -> "ClockMap":
        """This map followed by `other`, right to a tick or two between the two given local times."""
        knots = np.concatenate([self.local_ticks, self.inverse()(other.local_ticks)])
        local = np.append(knots[(knots > first_ticks) & (knots < last_ticks)], [first_ticks, last_ticks])
        return ClockMap.through(local, other(self(local)) - local)
