"""What the fit believes of slack: in each lane it has a floor, the latency, and the tight bounds lie close to it."""

from dataclasses import dataclass, replace

import numpy as np

from tracesync.clocks.arrays import Floats, Ints
from tracesync.clocks.fit.constraints import Constraints
from tracesync.clocks.fit.lanes import NO_LEAD, Lanes, Terms, find

KINDS = 256
USUAL_LATENCY_NS = 1500.0
"""Of an HPC network. It matters only where neither offsets nor a way back show the real one."""
USUAL_LATENCY_SIGMA_NS = 50_000.0
FREEDOM = 3.0
"""Student's degrees of freedom, wherever one value may be wild."""
FEW_BOUNDS = 8
MESSAGE_SPREAD, COLLECTIVE_SPREAD = 0.1, 0.3
"""The least that lanes differ, as a share of their latency. No method sees the asymmetry of a path."""
WIDENING = 1.3
"""Of the scatter below a floor. Under √3, a width keeps shrinking where slack is spread evenly, until it finds the
floor or too few bounds are left."""


def student_weight(squared_residual: Floats, variance: Floats) -> Floats:
    return (FREEDOM + 1) / (FREEDOM * variance + squared_residual)


def closeness(above_ns: Floats, width_ns: Floats) -> Floats:
    """A bound's weight, from 0 to 1, by how far it lies above its floor.

    The pull of a late receive fades at once, or many of them would drag the clock. That of an early one fades slowly,
    so that only a lone one is ignored.
    """
    squared = (above_ns / width_ns) ** 2
    return np.where(above_ns > 0, 1 / (1 + squared) ** 2, 1 / (1 + squared / 9))


@dataclass(frozen=True, eq=False)
class Latencies:
    terms: Terms
    terms_ns: Floats
    width_ns: Floats
    """How far the tight bounds of each group scatter around their floor. A lead has the least of its groups'."""
    kind_floor_ns: Floats
    kind_spread_ns: Floats
    """How far the groups of each kind differ, followed by the same for leads."""

    @classmethod
    def unknown(cls) -> "Latencies":
        usual_ns = np.full(KINDS, USUAL_LATENCY_NS)
        return cls(Terms(np.empty(0, np.int64)), np.empty(0), np.empty(0), usual_ns, np.tile(usual_ns, 2) / 2)

    def regrouped(self, lanes: Lanes, width_ns: float) -> "Latencies":
        """For the terms of another sweep. New ones start with this width."""
        old, new = find(self.terms.key, lanes.terms.key), replace(self, terms=lanes.terms)
        terms_ns = np.where(old >= 0, np.append(self.terms_ns, 0)[old], new.expected_ns)
        return replace(new, terms_ns=terms_ns, width_ns=np.append(self.width_ns, width_ns)[old])

    @property
    def expected_ns(self) -> Floats:
        return np.where(self.terms.is_lead, 0, self.kind_floor_ns[self.terms.kind])

    @property
    def excess_ns(self) -> Floats:
        return self.terms_ns - self.expected_ns

    @property
    def _family(self) -> Ints:
        return self.terms.kind + KINDS * self.terms.is_lead

    @property
    def _waiting_ns(self) -> Floats:
        """A wide group's floor is largely waiting, and says little of latency."""
        return 3 * self.width_ns * ~self.terms.is_lead

    def prior_weight(self) -> Floats:
        """How firmly each term is tied to its expected value. Both ways of a pair get one weight, which splits their
        round trip evenly."""
        excess = self.excess_ns**2
        variance = self.kind_spread_ns[self._family] ** 2 + self._waiting_ns**2
        weight = student_weight((excess + excess[self.terms.reverse]) / 2, variance)
        weight[NO_LEAD] = 1
        return weight

    def learnt(
        self, rows: Constraints, slack_ns: Floats, errors_ns: list[Floats], least_ns: float, most_ns: float
    ) -> "Latencies":
        """`errors_ns` are draws of the error in each bound's slack.

        The width follows the bounds below the floor, since those above are mixed with late ones. The fit's own error is
        added, or a curve through few bounds would seem exact.
        """
        above_ns = slack_ns - rows.floors_ns(self.terms_ns)
        weight = closeness(above_ns, self.width_ns[rows.group])
        total, early = rows.by_group(weight) + 1e-9, weight * (above_ns < 0)
        scatter = rows.by_group(early * above_ns**2) / (rows.by_group(early) + 0.1)
        error = np.mean([rows.by_group(weight * each**2) for each in errors_ns], axis=0) / total
        width_ns = WIDENING * np.sqrt(scatter + np.maximum(error, self.width_ns**2 / np.maximum(total, 1)))
        few = (np.bincount(rows.group, minlength=len(total)) < FEW_BOUNDS) & ~self.terms.is_lead
        if few.any():
            width_ns[few] = np.minimum(width_ns, _half_round_trips_ns(rows, slack_ns))[few]
        width_ns[self.terms.is_lead] = np.inf
        np.minimum.at(width_ns, rows.lanes.lead, width_ns[rows.lanes.group])
        return replace(self, width_ns=width_ns.clip(least_ns, max(least_ns, most_ns)))._kinds_learnt()

    def _kinds_learnt(self) -> "Latencies":
        weight, usual_weight, family = self.prior_weight(), USUAL_LATENCY_SIGMA_NS**-2, self._family
        weight[NO_LEAD] = 0
        total = np.bincount(family, weight, 2 * KINDS) + usual_weight
        summed = np.bincount(family, weight * self.terms_ns, 2 * KINDS) + usual_weight * USUAL_LATENCY_NS
        centred = replace(self, kind_floor_ns=np.maximum(summed / total, 0)[:KINDS])
        # The prior holds the terms closer together than they are, by about half in variance.
        beyond_width = 2 * centred.excess_ns**2 - self._waiting_ns**2
        scatter = np.bincount(family, weight * beyond_width, 2 * KINDS) / total
        least_ns = (
            np.tile(np.where(np.arange(KINDS) > 0, COLLECTIVE_SPREAD, MESSAGE_SPREAD) * centred.kind_floor_ns, 2) + 10
        )
        return replace(centred, kind_spread_ns=np.sqrt(np.maximum(scatter, least_ns**2)))


def _half_round_trips_ns(rows: Constraints, slack_ns: Floats) -> Floats:
    """For each group. Whatever the clocks, a pair's tightest bounds are not much later than the way there and back."""
    there, back = rows.lanes.pair
    least_ns = np.full(len(there) + 1, np.inf)
    np.minimum.at(least_ns, there, rows.least_by_lane(slack_ns))
    half_ns = np.full(len(rows.lanes.terms.key), np.inf)
    np.minimum.at(half_ns, rows.lanes.group, np.abs(least_ns[there] + least_ns[back]) / 2)
    return half_ns
