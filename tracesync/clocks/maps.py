"""The piecewise-linear map from one clock to another."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from tracesync.clocks.arrays import Ints
from tracesync.clocks.map_loops import map_each, map_times

LONGEST_RUN_TICKS = 2**59
"""Six years at 3 GHz. Within it, no sum or difference of times that the fit or repair forms can overflow."""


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
        ticks = self.global_ticks
        return bool((ticks[1:] > ticks[:-1]).all())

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


@dataclass(frozen=True, eq=False)
class MapTable:
    """Many ClockMaps in flat arrays: map i has the knots from starts[i] to starts[i + 1]."""

    starts: Ints
    local_ticks: Ints
    offset_ticks: Ints

    @classmethod
    def of(cls, maps: Sequence[ClockMap]) -> Self:
        starts = np.cumsum([0, *(len(each.local_ticks) for each in maps)])
        local, offset = zip(*((each.local_ticks, each.offset_ticks) for each in maps), strict=True)
        return cls(starts, np.concatenate(local), np.concatenate(offset))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, index: int) -> ClockMap:
        knots = slice(self.starts[index], self.starts[index + 1])
        return ClockMap(self.local_ticks[knots], self.offset_ticks[knots])

    def __call__(self, which: Ints, local_ticks: Ints) -> Ints:
        """Each time through the map that `which` names for it."""
        mapped = np.empty(len(which), np.int64)
        map_each(self.starts, self.local_ticks, self.offset_ticks, which, local_ticks, mapped)
        return mapped

    def inverse(self) -> "MapTable":
        return MapTable(self.starts, self.local_ticks + self.offset_ticks, -self.offset_ticks)
