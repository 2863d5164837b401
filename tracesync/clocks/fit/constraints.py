"""The rows of the fit: the tightest bounds of one sweep, followed by the anchors."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tracesync.clocks.arrays import Floats, Ints, Rows
from tracesync.clocks.bounds import MOST_CLOCKS
from tracesync.clocks.fit.anchors import Anchors
from tracesync.clocks.fit.axis import Axis, locate
from tracesync.clocks.fit.system_loops import Design

OWN_LATENCY_MESSAGES = 16
"""With fewer messages, a pair of clocks shares its latency with the other such pairs of its target."""


@dataclass(frozen=True, eq=False)
class Lanes:
    """The distinct (kind, target, source) among the bounds, and the groups of them that have one latency."""

    source: Ints
    target: Ints
    group: Ints
    group_key: Ints
    """Rising. It names the group from one sweep to the next."""

    @property
    def group_kind(self) -> Ints:
        return self.group_key // (2 * MOST_CLOCKS**2)

    @property
    def group_target(self) -> Ints:
        return self.group_key // (2 * MOST_CLOCKS) % MOST_CLOCKS

    def group_reverse(self) -> Ints:
        """The group of the same two clocks' messages the other way, or else the group itself."""
        source = self.group_key % (2 * MOST_CLOCKS)
        found = find(self.group_key, _key(0, source % MOST_CLOCKS, self.group_target))
        return np.where((source < MOST_CLOCKS) & (found >= 0), found, np.arange(len(source)))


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
        lanes, lane = _lanes(bounds)
        group, clocks = lanes.group[lane], bend_ns.shape[1]
        source = np.append(bounds["source"], np.zeros_like(anchors.clock)).astype(np.int32)
        target = np.append(bounds["target"], anchors.clock).astype(np.int32)
        time_s = np.append(axis.seconds(bounds["time_ticks"]), anchors.time_s)
        knot, share = locate(knots_s, time_s)
        design = Design(
            (knot * clocks + source).astype(np.int32),
            (knot * clocks + target).astype(np.int32),
            np.append(group, np.zeros_like(anchors.clock)).astype(np.int32),
            share,
            (*bend_ns.shape, len(lanes.group_key)),
        )
        slack_ns = bounds["slack_ticks"] * axis.tick_ns - design.gaps(bend_ns.ravel())[: len(bounds)]
        unbent_ns = np.append(slack_ns, -anchors.bend_ns)
        return cls(
            len(bounds), lanes, lane, group, source, target, time_s, knot.astype(np.int32), share, design, unbent_ns
        )

    def values_ns(self, bend_ns: Floats) -> Floats:
        return self.unbent_ns + self.design.gaps(bend_ns.ravel())

    def by_group(self, values: Floats) -> Floats:
        return np.bincount(self.group, values, len(self.lanes.group_key)).astype(np.float64)

    def least_by_lane(self, slack_ns: Floats) -> Floats:
        least = np.full(len(self.lanes.group), np.inf)
        np.minimum.at(least, self.lane, slack_ns)
        return least


def find(keys: Ints, wanted: Ints) -> Ints:
    """Where each stands among the rising keys, or -1."""
    place = np.searchsorted(keys, wanted)
    return np.where(np.append(keys, -1)[place] == wanted, place, -1)


def _key(kind: Ints | int, target: Ints, source: Ints) -> Ints:
    return (kind * MOST_CLOCKS + target) * 2 * MOST_CLOCKS + source


def _lanes(bounds: Rows) -> tuple[Lanes, Ints]:
    keys, lane = np.unique(_key(bounds["kind"], bounds["target"], bounds["source"]), return_inverse=True)
    source, target = keys % (2 * MOST_CLOCKS), keys // (2 * MOST_CLOCKS) % MOST_CLOCKS
    own = (keys < 2 * MOST_CLOCKS**2) & (np.bincount(lane, bounds["count"]) >= OWN_LATENCY_MESSAGES)
    group_key, group = np.unique(np.where(own, keys, keys - source + MOST_CLOCKS), return_inverse=True)
    return Lanes(source, target, group, group_key), lane
