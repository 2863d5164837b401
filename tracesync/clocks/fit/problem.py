"""What the fit is given, and the state that it starts from."""

from dataclasses import dataclass

import numpy as np

from tracesync.clocks.arrays import Bools, Floats, Rows
from tracesync.clocks.bounds import Tightest
from tracesync.clocks.fit.anchors import Anchors
from tracesync.clocks.fit.axis import Axis
from tracesync.clocks.fit.constraints import STEADY_NS, Constraints
from tracesync.clocks.fit.latencies import USUAL_LATENCY_NS, Latencies
from tracesync.clocks.fit.state import REACH, State
from tracesync.clocks.fit.stiffness import Stiffness
from tracesync.clocks.maps import MapTable

FIRST_PIECES = 8
NEAR_PARTS = 16
"""A bound is near an anchor if they fall in the same of this many parts of the run."""


@dataclass(frozen=True, eq=False)
class Problem:
    axis: Axis
    base: MapTable
    anchors: Anchors
    tightest: Tightest
    reached: Bools
    """The clocks that offsets or bounds tie to clock 0."""
    unanchored: Bools
    """Those of them whose line the offsets do not give."""
    roughness: Floats
    drift_sigma_ns_per_s: Floats

    def maps(self, state: State) -> MapTable:
        return self.axis.bent(self.base, state.stiffness.knots_s, state.bend_ns - state.bend_ns[:, :1])

    def first_state(self, bounds: Rows) -> tuple[State, Floats]:
        """No bend, and hot enough to see every error that the base maps may have. Also each anchor's doubt."""
        knots_s = self.axis.knots_s(FIRST_PIECES)
        bend_ns = np.zeros((len(knots_s), len(self.base)))
        rows = Constraints.of(bounds, self.anchors, self.axis, knots_s, bend_ns)
        pinned = ~self.reached | (np.arange(len(self.base)) == 0)
        stiffness = Stiffness.expected(knots_s, self.roughness, self.drift_sigma_ns_per_s, pinned)
        least_ns = rows.least_by_lane(rows.unbent_ns[: rows.bounds])
        doubt_ns = _doubt_ns(rows, least_ns, stiffness.wander_ns(), len(self.base))
        guessed = self.unanchored[rows.lanes.source] | self.unanchored[rows.lanes.target]
        heat_ns = max(
            np.where(guessed, np.abs(least_ns), -least_ns).max(),
            doubt_ns.max(initial=0),
            stiffness.wander_ns(),
            self.drift_sigma_ns_per_s[self.unanchored].max(initial=0) * self.axis.length_s,
            2 * max(USUAL_LATENCY_NS, self.axis.tick_ns),
        )
        latencies = Latencies.unknown().regrouped(rows.lanes, heat_ns)
        return State(rows, bend_ns, latencies, stiffness.against(heat_ns), self.anchors.sigma_ns, heat_ns), doubt_ns


def _doubt_ns(rows: Constraints, least_ns: Floats, wander_ns: float, clocks: int) -> Floats:
    """For each anchor, how far the bounds near it contradict it. It is trusted no further until the fit has cooled.

    A wild offset makes slack negative, or makes a whole lane climb more smoothly than any waiting does.
    """
    slack_ns, time_s = rows.unbent_ns[: rows.bounds], rows.time_s[: rows.bounds]
    steady = rows.steady(slack_ns, np.full(rows.bounds, STEADY_NS + wander_ns / 100))
    steady &= (np.bincount(rows.lane, steady) > 0.75 * np.bincount(rows.lane))[rows.lane]
    against_ns = np.maximum(-slack_ns, steady * (slack_ns - least_ns[rows.lane] - REACH * wander_ns))
    part = np.searchsorted(np.linspace(time_s.min(), time_s.max(), NEAR_PARTS + 1)[1:-1], rows.time_s)
    worst_ns = np.zeros((NEAR_PARTS, clocks))
    for clock in (rows.source, rows.target):
        np.maximum.at(worst_ns, (part[: rows.bounds], clock[: rows.bounds]), against_ns)
    return worst_ns[part[rows.bounds :], rows.target[rows.bounds :]]
