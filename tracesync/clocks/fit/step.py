"""One step of the fit: a weighted least-squares problem around the present state, its solution and its errors."""

from dataclasses import dataclass, replace

import numpy as np

from tracesync.clocks.arrays import Floats
from tracesync.clocks.fit.lanes import NO_LEAD
from tracesync.clocks.fit.latencies import KINDS
from tracesync.clocks.fit.multilevel_loops import Multilevel
from tracesync.clocks.fit.state import Forces, State
from tracesync.clocks.fit.system_loops import System

CHI_SQUARE_PER_CLOCK = 0.002
"""What a solution may leave unexplained. A clock's level counts about 1, and is the last thing to converge."""


@dataclass(frozen=True, eq=False)
class Draw:
    """What the fit would make of clocks and noise that were drawn from its own model."""

    bend_error_ns: Floats
    above_floor_error_ns: Floats
    found_turns: Floats


class Step:
    def __init__(self, state: State, wall: bool = True) -> None:
        """The wall at zero slack holds a clock from one side only, so an estimate of its error leaves it out."""
        self.state = state
        self._forces = state.forces(state.values_ns, state.latencies.terms_ns)
        self._forces.plain_weight[: state.rows.bounds] *= wall
        self._term_weight = state.latencies.prior_weight()
        self._system = _system(state, self._forces, self._term_weight)

    def taken(self) -> State:
        state, design, latencies = self.state, self.state.rows.design, self.state.latencies
        prior = np.append(state.stiffness.pull(state.bend_ns), self._term_weight * latencies.excess_ns)
        gradient = design.spread(self._forces.floor, self._forces.plain) + prior
        change, bend_ns, terms_ns = self._solve(-gradient, 1e-6)
        # Bounds that weighed nothing may have come into reach. If the step goes past the minimum, take it in part.
        gaps_ns, first_slope = design.gaps(change), float(np.sum(gradient * change))
        prior_rise = np.sum(state.stiffness.pull(bend_ns) * bend_ns) + np.sum(self._term_weight * terms_ns**2)
        length = 1.0
        for _ in range(4 if first_slope < 0 else 0):
            forces = state.forces(state.values_ns + length * gaps_ns, latencies.terms_ns + length * terms_ns)
            slope = np.sum((design.spread(forces.floor, forces.plain) + prior) * change) + length * prior_rise
            if slope <= -0.5 * first_slope:
                break
            length *= max(first_slope / (first_slope - slope), 0.1)
        moved = replace(latencies, terms_ns=latencies.terms_ns + length * terms_ns)
        return replace(state, bend_ns=state.bend_ns + length * bend_ns, latencies=moved)

    def draw(self, random: np.random.Generator, *, roughly: bool = False, latency_doubt: float = 0.0) -> Draw:
        """With `latency_doubt`, all floors of a kind are also off together, by about that share of their size."""
        state, rows, forces, latencies = self.state, self.state.rows, self._forces, self.state.latencies
        turns, pull = state.stiffness.draw(random)
        noise = [np.sqrt(w) * random.standard_normal(len(w)) for w in (forces.floor_weight, forces.plain_weight)]
        common_ns = latency_doubt * latencies.expected_ns * random.standard_normal(KINDS)[latencies.terms.kind]
        terms = np.sqrt(self._term_weight) * random.standard_normal(len(common_ns)) + self._term_weight * common_ns
        error, bend_ns, terms_ns = self._solve(rows.design.spread(*noise) + np.append(pull, terms), 1e-3 * roughly)
        above_floor_ns = rows.design.gaps(error)[: rows.bounds] - rows.floors_ns(terms_ns)
        return Draw(bend_ns, above_floor_ns, turns - state.stiffness.turns(bend_ns))

    def _solve(self, forces: Floats, share: float) -> tuple[Floats, Floats, Floats]:
        """The whole solution, and its two parts."""
        knots, clocks = self.state.bend_ns.shape
        vector = self._system.solve(forces, share, CHI_SQUARE_PER_CLOCK * clocks)
        return vector, vector[: knots * clocks].reshape(knots, clocks), vector[knots * clocks :]


def _system(state: State, forces: Forces, term_weight: Floats) -> System:
    rows, lanes, terms, bounds = state.rows, state.rows.lanes, state.rows.lanes.terms, state.rows.bounds
    knots, clocks = state.bend_ns.shape
    own = state.stiffness.band()
    floor = np.bincount(rows.lane, forces.floor_weight[:bounds], len(lanes.group))
    wall = np.bincount(rows.lane, forces.plain_weight[:bounds], len(lanes.group))
    curves = Multilevel(clocks, knots, lanes.source, lanes.target, floor + wall)
    curves.factor(own, rows.source, rows.target, rows.knot, rows.share, forces.floor_weight + forces.plain_weight)

    # The graph of levels has the clocks first, and then a node for each term.
    term = np.arange(len(term_weight))
    sender = np.where(lanes.lead == NO_LEAD, lanes.source, clocks + lanes.lead)
    one = np.concatenate([sender, lanes.source, rows.source[bounds:], terms.clock], dtype=np.int32)
    other = np.concatenate([clocks + lanes.group, lanes.target, rows.target[bounds:], clocks + term], dtype=np.int32)
    weight = np.concatenate([floor, wall, forces.plain_weight[bounds:], term_weight])
    pins = np.zeros((3, 1, clocks + len(term)))
    pins[0, 0, :clocks] = state.stiffness.pull(np.ones((knots, clocks))).sum(axis=0)
    levels = Multilevel(pins.shape[2], 1, one, other, weight)
    levels.factor(pins, one, other, np.zeros(len(one), np.int32), np.zeros(len(one)), weight)

    sign = np.where(terms.is_lead, -1.0, 1.0) * (term != NO_LEAD)
    weights = forces.floor_weight, forces.plain_weight, own, term_weight
    return System(rows.design, *weights, terms.clock.astype(np.int32), sign, curves, levels)
