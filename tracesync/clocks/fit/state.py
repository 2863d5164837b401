"""The fit at one moment, and how hard each of its rows pulls on it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from tracesync.clocks.arrays import Bools, Floats, Ints
from tracesync.clocks.fit.constraints import STEADY_NS, Constraints
from tracesync.clocks.fit.lanes import NO_LEAD
from tracesync.clocks.fit.latencies import Latencies, closeness, student_weight
from tracesync.clocks.fit.stiffness import Stiffness

WIDEST_WALL_NS = 300.0
"""How softly the fit may hold slack above zero: well under a latency."""
REACH = 5.0
"""A curve is never lost by more than this many deviations of its wander, or latencies where there is a way back."""


@dataclass(frozen=True, eq=False)
class Forces:
    """On each row: towards its lane's floor, and away from the wall at zero slack or towards its anchor."""

    floor_weight: Floats
    floor: Floats
    plain_weight: Floats
    plain: Floats


@dataclass(frozen=True, eq=False)
class State:
    rows: Constraints
    bend_ns: Floats
    """What is added to each clock's base map (columns) at each knot (rows)."""
    latencies: Latencies
    stiffness: Stiffness
    anchor_sigma_ns: Floats
    heat_ns: float
    """No width is smaller. It falls from the size of the first violations, so that the fit cannot lock on too early."""

    @cached_property
    def values_ns(self) -> Floats:
        return self.rows.values_ns(self.bend_ns)

    @property
    def slack_ns(self) -> Floats:
        return self.values_ns[: self.rows.bounds]

    @cached_property
    def above_floor_ns(self) -> Floats:
        return self.slack_ns - self.rows.floors_ns(self.latencies.terms_ns)

    @cached_property
    def sharpest_ns(self) -> Floats:
        """For each clock, the least width among its lanes. Infinite if it has none."""
        lanes, sharpest = self.rows.lanes, np.full(self.bend_ns.shape[1], np.inf)
        for clocks in (lanes.source, lanes.target):
            np.minimum.at(sharpest, clocks, self.latencies.width_ns[lanes.group])
        return sharpest

    @cached_property
    def _strays(self) -> tuple[Ints, Floats, Bools]:
        """The bounds that lie above their floor as smoothly as only tight ones do: which, how high, and if one-way.

        With no way back, the curve has lost them. With one, latency has risen for a while.
        """
        rows, wander_ns = self.rows, self.stiffness.wander_ns()
        # A lane of collectives may lie above its shared floor throughout.
        above_ns = np.minimum(self.above_floor_ns, self.slack_ns - rows.least_by_lane(self.slack_ns)[rows.lane])
        one_way, usual_ns = rows.lanes.pair[1] < 0, self.latencies.kind_floor_ns[0] * (rows.lanes.lead == NO_LEAD)
        reach_ns = REACH * np.where(one_way, wander_ns, np.minimum(usual_ns, wander_ns))
        high = (above_ns > 3 * self.latencies.width_ns[rows.group]) & (above_ns < reach_ns[rows.lane])
        stray = np.flatnonzero(rows.steady(self.slack_ns, np.where(high, np.minimum(STEADY_NS, above_ns / 3), -1)))
        return stray, above_ns[stray], one_way[rows.lane[stray]]

    def unrest_ns(self, with_one_way: bool) -> Floats:
        """By knot and clock, the height of the strays there."""
        rows, unrest_ns, (stray, height_ns, one_way) = self.rows, np.zeros(self.bend_ns.shape), self._strays
        for clock, knot in product((rows.source[stray], rows.target[stray]), (rows.knot[stray], rows.knot[stray] + 1)):
            np.maximum.at(unrest_ns, (knot, clock), height_ns * (with_one_way | ~one_way))
        return unrest_ns

    @cached_property
    def widths_ns(self) -> Floats:
        """For each bound: its group's width, or more where latency has risen, so that both ways share the rise."""
        rows, widths_ns, unrest_ns = self.rows, self.latencies.width_ns[self.rows.group], self.unrest_ns(False)
        if not unrest_ns.any():
            return widths_ns
        between_ns = np.maximum(unrest_ns[:-1], unrest_ns[1:])
        local_ns = np.minimum(between_ns[rows.knot, rows.source], between_ns[rows.knot, rows.target])
        return np.maximum(widths_ns, local_ns[: rows.bounds])

    @cached_property
    def _wall_ns(self) -> Floats:
        """For each bound, the slack that it keeps if it can."""
        lanes = self.rows.lanes
        noise_ns = np.maximum(self.sharpest_ns[lanes.source], self.sharpest_ns[lanes.target])
        return np.minimum(0.3 * noise_ns, WIDEST_WALL_NS)[self.rows.lane]

    def forces(self, values_ns: Floats, terms_ns: Floats) -> Forces:
        """At these values of the rows and of the latencies."""
        bounds = self.rows.bounds
        above_ns, floor_weight, plain_weight = np.zeros((3, len(values_ns)))
        above_ns[:bounds] = values_ns[:bounds] - self.rows.floors_ns(terms_ns)
        floor_weight[:bounds] = closeness(above_ns[:bounds], self.widths_ns) / self.widths_ns**2
        lost = self._strays[0][self._strays[2]]  # they pull as hard as a tight bound ever does, however far they are
        floor_weight[lost] = 0.3 / (self.widths_ns[lost] * np.hypot(self.widths_ns[lost], above_ns[lost]))
        plain_ns = values_ns.copy()
        plain_ns[:bounds] -= self._wall_ns
        pressing = np.flatnonzero(plain_ns[:bounds] < 0)
        softness_ns = np.maximum(self._wall_ns[pressing], self.heat_ns)
        plain_weight[pressing] = student_weight(plain_ns[pressing] ** 2, softness_ns**2)
        plain_weight[bounds:] = student_weight(plain_ns[bounds:] ** 2, self.anchor_sigma_ns**2)
        return Forces(floor_weight, floor_weight * above_ns, plain_weight, plain_weight * plain_ns)
