"""The fit's time axis: where knots and windows lie, and how a bend at the knots becomes a map."""

from dataclasses import dataclass

import numpy as np

from tracesync.clocks.arrays import Floats, Ints
from tracesync.clocks.maps import LONGEST_RUN_TICKS, MapTable
from tracesync.errors import TooLongError

STEEPEST = 0.5
"""No bend may change a clock's rate by more, so that every map keeps rising."""
TICKS_PER_PIECE = 256
"""With fewer on average, knots that follow a burst of traffic could fall on one tick."""


@dataclass(frozen=True, eq=False)
class Axis:
    """Global time in seconds from the start of the run. Half of the knots are even, and half follow the traffic."""

    first_ticks: int
    ticks_per_second: int
    marks_s: Floats
    progress: Floats
    """Rises from 0 to 1 along the marks. Knots divide it evenly."""

    @classmethod
    def even(cls, first_ticks: int, last_ticks: int, ticks_per_second: int) -> "Axis":
        if last_ticks - first_ticks > LONGEST_RUN_TICKS:
            raise TooLongError
        length_s = max(last_ticks - first_ticks, 8 * TICKS_PER_PIECE) / ticks_per_second
        return cls(first_ticks, ticks_per_second, np.array([0, length_s]), np.array([0.0, 1.0]))

    def following(self, busy_ticks: Ints) -> "Axis":
        marks_s = np.linspace(0, self.length_s, 65)
        busy = np.append(0, np.cumsum(np.histogram(self.seconds(busy_ticks).clip(0, self.length_s), marks_s)[0]))
        progress = marks_s / self.length_s + busy / max(busy[-1], 1)
        return Axis(self.first_ticks, self.ticks_per_second, marks_s, progress / progress[-1])

    @property
    def length_s(self) -> float:
        return float(self.marks_s[-1])

    @property
    def most_pieces(self) -> int:
        return int(self.length_s * self.ticks_per_second) // TICKS_PER_PIECE

    @property
    def tick_ns(self) -> float:
        return 1e9 / self.ticks_per_second

    def seconds(self, ticks: Ints) -> Floats:
        return (ticks - self.first_ticks) / self.ticks_per_second

    def ticks(self, seconds: Floats) -> Ints:
        return self.first_ticks + np.rint(seconds * self.ticks_per_second).astype(np.int64)

    def knots_s(self, pieces: int) -> Floats:
        return np.interp(np.linspace(0, 1, pieces + 1), self.progress, self.marks_s)

    def edges_ticks(self, windows: int) -> Ints:
        return self.ticks(self.knots_s(windows)[1:-1])

    def bent(self, base: MapTable, knots_s: Floats, bend_ns: Floats) -> MapTable:
        """The base maps, each with its column of `bend_ns` added at these global times."""
        clocks, knots = len(base), len(knots_s)
        limit = STEEPEST * 1e9 * np.diff(knots_s)[:, None]
        bend_ns = np.cumsum(np.vstack([bend_ns[:1], np.diff(bend_ns, axis=0).clip(-limit, limit)]), axis=0)
        bend_ticks = np.rint((bend_ns.T / self.tick_ns).clip(-LONGEST_RUN_TICKS, LONGEST_RUN_TICKS)).astype(np.int64)
        unbent_ticks = self.ticks(knots_s) - bend_ticks
        which = np.repeat(np.arange(clocks), knots)
        bends = MapTable(np.arange(clocks + 1) * knots, unbent_ticks.ravel(), bend_ticks.ravel())
        local = base.inverse()(which, unbent_ticks.ravel())
        owners = np.repeat(np.arange(clocks), np.diff(base.starts))
        inner = np.ones(len(owners), bool)
        inner[base.starts[:-1]] = inner[base.starts[1:] - 1] = False
        if inner.any():
            which, local = np.append(which, owners[inner]), np.append(local, base.local_ticks[inner])
            order = np.lexsort((local, which))
            which, local = which[order], local[order]
        global_ticks = bends(which, base(which, local))
        kept = np.append(True, (np.diff(which) > 0) | ((np.diff(local) > 0) & (np.diff(global_ticks) > 0)))
        return MapTable(np.searchsorted(which[kept], np.arange(clocks + 1)), local[kept], (global_ticks - local)[kept])


def locate(knots_s: Floats, times_s: Floats) -> tuple[Ints, Floats]:
    """The knot before each time, and the share of the way to the next. The outer pieces extend beyond the run."""
    knot = np.searchsorted(knots_s[1:-1], times_s, "right")
    return knot, (times_s - knots_s[knot]) / np.diff(knots_s)[knot]


def resampled(knots_s: Floats, values: Floats, times_s: Floats) -> Floats:
    knot, share = locate(knots_s, times_s)
    return values[knot] + share[:, None] * (values[knot + 1] - values[knot])
