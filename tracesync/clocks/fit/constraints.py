"""The rows of the fit: the tightest bounds of one sweep, followed by the anchors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tracesync.clocks.arrays import Bools, Floats, Ints, Rows
from tracesync.clocks.fit.anchors import Anchors
from tracesync.clocks.fit.axis import Axis, locate
from tracesync.clocks.fit.lanes import NO_LEAD, Lanes
from tracesync.clocks.fit.system_loops import Design

STEADY_NS = 1000.0
"""Tight bounds lie this close to the line through their neighbours."""
STEADY_RUN = 5


@dataclass(frozen=True, eq=False)
class Constraints:
    bounds: int
    lanes: Lanes
    lane: Ints
    group: Ints
    """For the bounds only, as is `lane`."""
    source: NDArray[np.int32]
    target: NDArray[np.int32]
    time_s: Floats
    knot: NDArray[np.int32]
    share: Floats
    design: Design
    unbent_ns: Floats
    """A bound's slack, or an anchor's residual, under the base maps."""

    @classmethod
    def of(cls, bounds: Rows, anchors: Anchors, axis: Axis, knots_s: Floats, bend_ns: Floats) -> "Constraints":
        """The bounds were found under the base maps bent by `bend_ns`."""
        lanes, lane = Lanes.of(bounds)
        group, clocks, none = lanes.group[lane], bend_ns.shape[1], np.full(len(anchors.clock), NO_LEAD)
        source = np.concatenate([bounds["source"], np.zeros_like(none)], dtype=np.int32)
        target = np.concatenate([bounds["target"], anchors.clock], dtype=np.int32)
        time_s = np.append(axis.seconds(bounds["time_ticks"]), anchors.time_s)
        knot, share = locate(knots_s, time_s)
        knot32 = knot.astype(np.int32)
        design = Design(
            knot32 * clocks + source,
            knot32 * clocks + target,
            np.concatenate([group, none], dtype=np.int32),
            np.concatenate([lanes.lead[lane], none], dtype=np.int32),
            share,
            (len(knots_s), clocks, len(lanes.terms.key)),
        )
        slack_ns = bounds["slack_ticks"] * axis.tick_ns - design.gaps(bend_ns.ravel())[: len(bounds)]
        unbent_ns = np.append(slack_ns, -anchors.bend_ns)
        return cls(len(bounds), lanes, lane, group, source, target, time_s, knot32, share, design, unbent_ns)

    def values_ns(self, bend_ns: Floats) -> Floats:
        return self.unbent_ns + self.design.gaps(bend_ns.ravel())

    def floors_ns(self, terms_ns: Floats) -> Floats:
        """The latency of each bound."""
        return (terms_ns[self.lanes.group] + terms_ns[self.lanes.lead])[self.lane]

    def steady(self, slack_ns: Floats, tolerance_ns: Floats) -> Bools:
        """The bounds within a run of their lane that is smooth to the tolerance. Waiting is never so regular."""
        order = self._by_lane
        slack_ns, time_s, lane = slack_ns[order], self.time_s[order], self.lane[order]
        share = (time_s[1:-1] - time_s[:-2]) / np.maximum(time_s[2:] - time_s[:-2], 1e-12)
        off_ns = slack_ns[1:-1] - slack_ns[:-2] - share * (slack_ns[2:] - slack_ns[:-2])
        stretch = np.cumsum((np.abs(off_ns) > tolerance_ns[order[1:-1]]) | (lane[2:] != lane[:-2]))
        steady = np.zeros(self.bounds, bool)
        steady[order[1:-1]] = (np.bincount(stretch)[stretch] > STEADY_RUN) & (np.diff(stretch, prepend=0) == 0)
        return steady

    @cached_property
    def _by_lane(self) -> Ints:
        return np.argsort(self.lane, kind="stable")

    def by_group(self, values: Floats) -> Floats:
        return np.bincount(self.group, values, len(self.lanes.terms.key)).astype(np.float64)

    def least_by_lane(self, slack_ns: Floats) -> Floats:
        least = np.full(len(self.lanes.group), np.inf)
        np.minimum.at(least, self.lane, slack_ns)
        return least
