"""The prior on a clock's bend: its rate walks at random, by as much as the data show."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tracesync.clocks.arrays import Bools, Floats
from tracesync.clocks.lines import WARM_UP_RATE, WARM_UP_SECONDS

KINK_FREEDOM = 2.0
"""Student's degrees of freedom for a change of rate. NTP steps a rate at once, and such a knot must be let go."""
PRIOR_KNOTS = 2.0
"""A clock's roughness counts the cluster's as this many well-measured knots, and the cluster's the default."""
CEILING = 30.0
HOT_ROUGHNESS = 4.0
"""Both in defaults. A curve that is too stiff while the fit cools loses its bounds, as at a host's warm-up."""


@dataclass(frozen=True, eq=False)
class Stiffness:
    """Arrays have a row for each knot, and a column for each clock."""

    knots_s: Floats
    default: Floats
    """Each clock's roughness before any message is seen: the variance of its rate after a second, in (ns/s)²."""
    ceiling: Floats
    """Slack that only swells and shrinks could pass for wander, so roughness passes this only to end violations."""
    roughness: Floats
    kinks: Floats
    """For each inner knot, its variance as a multiple of what the roughness gives."""
    drift_sigma_ns_per_s: Floats
    pinned: Bools
    """Clocks whose line is held at zero. They still wander, since all that they meet would otherwise seem to."""
    noise_ns: float = 1.0
    """The usual width of the bounds. It only keeps the numbers in range."""

    @classmethod
    def expected(cls, knots_s: Floats, roughness: Floats, drift_sigma_ns_per_s: Floats, pinned: Bools) -> "Stiffness":
        kinks = np.ones((len(knots_s) - 2, len(roughness)))
        return cls(knots_s, roughness, CEILING * roughness, roughness, kinks, drift_sigma_ns_per_s, pinned)

    def against(self, noise_ns: float) -> "Stiffness":
        return replace(self, noise_ns=noise_ns)

    @cached_property
    def _steps_s(self) -> Floats:
        return np.diff(self.knots_s)[:, None]

    @cached_property
    def _reach_s(self) -> Floats:
        return (self._steps_s[:-1] + self._steps_s[1:]) / 2

    @cached_property
    def _turn_weight(self) -> Floats:
        # A stiffer curve would stray from its line by under 3% of the noise, and only cost digits.
        least = 0.05 * self.noise_ns**2 / self.knots_s[-1] ** 3
        variance: Floats = np.maximum(self.roughness * self.kinks, least) * self._reach_s
        return 1 / variance

    @cached_property
    def _rate_weight(self) -> Floats:
        return self._steps_s / (float(self.knots_s[-1]) * self.drift_sigma_ns_per_s**2)

    @cached_property
    def _pin_weight(self) -> Floats:
        return self.pinned / self.noise_ns**2

    def turns(self, bend_ns: Floats) -> Floats:
        """The change of rate at each inner knot."""
        return np.diff(np.diff(bend_ns, axis=0) / self._steps_s, axis=0)

    def pull(self, bend_ns: Floats) -> Floats:
        """The gradient of the prior's energy."""
        rates = np.diff(bend_ns, axis=0) / self._steps_s
        total = self._at_knots(self._turn_weight * np.diff(rates, axis=0), self._rate_weight * rates)
        total[[0, -1]] += self._pin_weight * bend_ns[[0, -1]]
        return total

    def band(self) -> Floats:
        """The second derivatives of that energy: [d, k] ties knot k to knot k + d."""
        band = np.zeros((3, len(self.knots_s), len(self.roughness)))
        before, after = 1 / self._steps_s[:-1], 1 / self._steps_s[1:]
        stencil = (before, -before - after, after)
        for i in range(3):
            for j in range(i, 3):
                band[j - i, i : i + len(before)] += self._turn_weight * (stencil[i] * stencil[j])
        rate = self._rate_weight / self._steps_s**2
        band[0, :-1] += rate
        band[0, 1:] += rate
        band[1, :-1] -= rate
        band[0, [0, -1]] += self._pin_weight
        return band

    def draw(self, random: np.random.Generator) -> tuple[Floats, Floats]:
        """The turns of clocks drawn from this prior, and the pull that they have."""
        turns = random.standard_normal(self.kinks.shape) / np.sqrt(self._turn_weight)
        rates = random.standard_normal(self._rate_weight.shape) * np.sqrt(self._rate_weight)
        return turns, self._at_knots(self._turn_weight * turns, rates)

    def learnt(self, bend_ns: Floats, recovered_turns: list[Floats], violating: Bools, hot: bool) -> "Stiffness":
        """Make the fit's turns as large as those that it recovers of drawn clocks, which counts the measured knots."""
        seen = self.turns(bend_ns) ** 2 / self._reach_s
        measured = np.mean([turns**2 for turns in recovered_turns], axis=0) * self._turn_weight
        energy, knots = (seen / self.kinks).sum(axis=0), measured.sum(axis=0)
        cluster = ((energy / self.default).sum() + PRIOR_KNOTS) / (knots.sum() + PRIOR_KNOTS)
        ceiling = np.where(violating, np.maximum(self.ceiling, 8 * self.roughness), self.ceiling)
        roughness = np.minimum((energy + PRIOR_KNOTS * cluster * self.default) / (knots + PRIOR_KNOTS), ceiling)
        roughness = np.maximum(roughness, hot * HOT_ROUGHNESS * self.default)
        usual = knots / len(seen)
        kinks = (seen / roughness + KINK_FREEDOM) / (usual + KINK_FREEDOM)
        return replace(self, ceiling=ceiling, roughness=roughness, kinks=kinks)

    def warming_until(self, seen_s: float) -> "Stiffness":
        """A host warms up as a job starts. Before the first bound nothing shows how fast, so allow for the usual."""
        warm = (1e9 * WARM_UP_RATE) ** 2 / WARM_UP_SECONDS / self.roughness
        unseen = self.knots_s[1:-1, None] < min(seen_s, 2 * WARM_UP_SECONDS)
        return replace(self, kinks=np.maximum(self.kinks, unseen * warm))

    def between_knots_ns(self) -> Floats:
        """For each clock, the deviation of its wander from the straight piece between two knots."""
        variance: Floats = self.roughness * self.kinks.mean(axis=0) * float(np.median(self._steps_s)) ** 3 / 48
        return np.sqrt(variance)

    def wander_ns(self) -> float:
        """The deviation of the roughest clock from its straight line, in mid-run."""
        roughness = max(self.default.max(), (self.roughness * self.kinks.mean(axis=0)).max())
        return float(np.sqrt(roughness * self.knots_s[-1] ** 3 / 48))

    def refined(self, knots_s: Floats) -> "Stiffness":
        """On more knots."""
        nearest = np.searchsorted((self.knots_s[1:-2] + self.knots_s[2:-1]) / 2, knots_s[1:-1])
        return replace(self, knots_s=knots_s, kinks=self.kinks[nearest])

    def _at_knots(self, on_turns: Floats, on_rates: Floats) -> Floats:
        on_rates = (on_rates - np.diff(on_turns, axis=0, prepend=0, append=0)) / self._steps_s
        return -np.diff(on_rates, axis=0, prepend=0, append=0)
