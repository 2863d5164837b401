"""What the fit believes of slack: in each group it has a floor, the latency, and the tight bounds lie close to it."""

from dataclasses import dataclass, replace

import numpy as np

from tracesync.clocks.arrays import Floats, Ints
from tracesync.clocks.bounds import MOST_CLOCKS
from tracesync.clocks.fit.constraints import Constraints, Lanes, find
from tracesync.clocks.fit.tune import T

KINDS = 256
USUAL_LATENCY_NS = 1500.0
"""Of an HPC network. It matters only where neither offsets nor a way back show the real one."""
USUAL_LATENCY_SIGMA_NS = 50_000.0
FREEDOM = 3.0
"""Student's degrees of freedom, wherever one value may be wild."""
FEW_BOUNDS = 8


@dataclass(frozen=True, eq=False)
class Latencies:
    key: Ints
    kind: Ints
    reverse: Ints
    floor_ns: Floats
    width_ns: Floats
    """How far the tight bounds of each group scatter around its floor."""
    kind_floor_ns: Floats
    kind_spread_ns: Floats

    @classmethod
    def unknown(cls) -> "Latencies":
        none, usual = np.empty(0, np.int64), np.full(KINDS, USUAL_LATENCY_NS)
        return cls(none, none, none, np.empty(0), np.empty(0), usual, usual / 2)

    def regrouped(self, lanes: Lanes, width_ns: float) -> "Latencies":
        """For the groups of another sweep. New ones start with this width."""
        old, kind = find(self.key, lanes.group_key), lanes.group_kind
        floor_ns = np.where(old >= 0, np.append(self.floor_ns, 0)[old], self.kind_floor_ns[kind])
        widths_ns = np.append(self.width_ns, width_ns)[old]
        return replace(
            self, key=lanes.group_key, kind=kind, reverse=lanes.group_reverse(), floor_ns=floor_ns, width_ns=widths_ns
        )

    @property
    def excess_ns(self) -> Floats:
        return self.floor_ns - self.kind_floor_ns[self.kind]

    def prior_weight(self) -> Floats:
        """How firmly each floor is tied to that of its kind. Both ways of a pair get one weight, which splits their
        round trip evenly. A wide group's floor is mostly waiting, and says little of latency."""
        excess = self.excess_ns**2
        variance = self.kind_spread_ns[self.kind] ** 2 + (T.wide * self.width_ns) ** 2
        return (FREEDOM + 1) / (FREEDOM * variance + (excess + excess[self.reverse]) / 2)

    def weights(self, rows: Constraints, above_ns: Floats) -> Floats:
        """Each bound's weight, from 0 to 1, by how far it lies above its floor.

        The pull of a late receive fades at once, or many of them would drag the clock. That of an early one fades
        slowly, so that only a lone one is ignored.
        """
        widths = above_ns / self.width_ns[rows.group]
        widths *= widths
        return np.where(above_ns > 0, 1 / (1 + widths) ** 2, 1 / (1 + widths / T.neg**2))

    def learnt(
        self, rows: Constraints, slack_ns: Floats, errors_ns: list[Floats], least_ns: float, most_ns: float
    ) -> "Latencies":
        """`errors_ns` are draws of the error in each bound's slack.

        The width follows the bounds below the floor, since those above are mixed with late ones. The fit's own error is
        added, or a curve through few bounds would seem exact.
        """
        above_ns = slack_ns - self.floor_ns[rows.group]
        weight = self.weights(rows, above_ns)
        total, early = rows.by_group(weight) + 1e-9, weight * (above_ns < 0)
        scatter = rows.by_group(early * above_ns**2) / (rows.by_group(early) + 0.1)
        error = np.mean(
            [
                rows.by_group(weight * each**2) / total - (rows.by_group(weight * each) / total) ** 2
                for each in errors_ns
            ],
            axis=0,
        )
        width_ns = T.beta * np.sqrt(scatter + np.maximum(error, 0) + self.width_ns**2 / np.maximum(total, 1))
        few = np.bincount(rows.group, minlength=len(total)) < FEW_BOUNDS
        if few.any():
            width_ns[few] = np.minimum(width_ns, _half_round_trips_ns(rows, slack_ns))[few]
        return replace(self, width_ns=width_ns.clip(least_ns, max(least_ns, most_ns)))._kinds_learnt()

    def _kinds_learnt(self) -> "Latencies":
        weight, usual_weight = self.prior_weight(), USUAL_LATENCY_SIGMA_NS**-2
        total = np.bincount(self.kind, weight, KINDS) + usual_weight
        floor_ns = (np.bincount(self.kind, weight * self.floor_ns, KINDS) + usual_weight * USUAL_LATENCY_NS) / total
        floor_ns = np.maximum(floor_ns, 0)
        scatter = np.bincount(self.kind, weight * (self.floor_ns - floor_ns[self.kind]) ** 2, KINDS) / total
        explained = np.bincount(self.kind, weight * (T.wide * self.width_ns) ** 2, KINDS) / total
        spread_ns = np.sqrt(np.maximum(2 * scatter - explained, (T.tau * floor_ns) ** 2))
        return replace(self, kind_floor_ns=floor_ns, kind_spread_ns=spread_ns)


def _half_round_trips_ns(rows: Constraints, slack_ns: Floats) -> Floats:
    """For each group. Whatever the clocks, a pair's tightest bounds are not much later than the way there and back."""
    lanes = rows.lanes
    pairs, pair = np.unique(lanes.source * MOST_CLOCKS + lanes.target, return_inverse=True)
    least_ns = np.full(len(pairs) + 1, np.inf)
    np.minimum.at(least_ns, pair, rows.least_by_lane(slack_ns))
    round_trip_ns = np.abs(least_ns[pair] + least_ns[find(pairs, lanes.target * MOST_CLOCKS + lanes.source)])
    half_ns = np.full(len(lanes.group_key), np.inf)
    np.minimum.at(half_ns, lanes.group, round_trip_ns / 2)
    return half_ns
