"""One step of the fit: a weighted least-squares problem around the present state, its solution and its errors."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from tracesync.clocks.arrays import Floats
from tracesync.clocks.fit.constraints import Constraints
from tracesync.clocks.fit.lanes import NO_LEAD
from tracesync.clocks.fit.latencies import FREEDOM, KINDS, Latencies
from tracesync.clocks.fit.multilevel_loops import Multilevel
from tracesync.clocks.fit.stiffness import Stiffness
from tracesync.clocks.fit.system_loops import System
from tracesync.clocks.fit.tune import T

WIDEST_WALL_NS = 300.0
"""How softly the fit may hold slack above zero: well under a latency."""


@dataclass(frozen=True, eq=False)
class State:
    rows: Constraints
    bend_ns: Floats
    latencies: Latencies
    stiffness: Stiffness
    anchor_sigma_ns: Floats
    heat_ns: float
    """No width is smaller. It falls from the size of the first violations, so that the fit cannot lock on too early."""

    @cached_property
    def widths_ns(self) -> Floats:
        rows, unrest_ns = self.rows, self.unrest_ns
        widths_ns = self.latencies.width_ns[rows.group]
        if not unrest_ns.any():
            return widths_ns
        between_ns = np.maximum(unrest_ns[:-1], unrest_ns[1:])
        local_ns = np.minimum(between_ns[rows.knot, rows.source], between_ns[rows.knot, rows.target])
        return np.maximum(widths_ns, T.pull * local_ns[: rows.bounds])

    @cached_property
    def values_ns(self) -> Floats:
        return self.rows.values_ns(self.bend_ns)

    @property
    def slack_ns(self) -> Floats:
        return self.values_ns[: self.rows.bounds]

    @cached_property
    def sharpest_ns(self) -> Floats:
        """For each clock, the least width of a group that it is in."""
        lanes, sharpest = self.rows.lanes, np.full(self.bend_ns.shape[1], np.inf)
        for clocks in (lanes.source, lanes.target):
            np.minimum.at(sharpest, clocks, self.latencies.width_ns[lanes.group])
        return sharpest

    @cached_property
    def wall_ns(self) -> Floats:
        """For each lane, the slack that it keeps if it can, and how firmly."""
        lanes = self.rows.lanes
        return np.minimum(
            0.3 * np.maximum(self.sharpest_ns[lanes.source], self.sharpest_ns[lanes.target]), WIDEST_WALL_NS
        )

    @cached_property
    def unrest_ns(self) -> Floats:
        """By knot and clock, the height of bounds that lie above their floor as smoothly as only tight ones do.

        Either the curve has lost them, or latency has risen for a while.
        """
        rows, unrest_ns = self.rows, np.zeros(self.bend_ns.shape)
        above_ns = self.slack_ns - rows.floors_ns(self.latencies.terms_ns)
        # With a way back, a curve is never far lost, and a high run is one of large messages.
        one_way, usual_ns = rows.lanes.pair[1] < 0, self.latencies.expected_ns[rows.lanes.group]
        reach_ns = T.reach * np.where(
            one_way, self.stiffness.wander_ns(), np.minimum(usual_ns, self.stiffness.wander_ns())
        )
        lost = (above_ns > 3 * self.latencies.width_ns[rows.group]) & (above_ns < reach_ns[rows.lane])
        stray = np.flatnonzero(
            rows.steady(self.slack_ns, np.where(lost, np.minimum(T.steady, above_ns / T.rel), -1), int(T.run))
        )
        for clock, knot in product((rows.source[stray], rows.target[stray]), (rows.knot[stray], rows.knot[stray] + 1)):
            np.maximum.at(unrest_ns, (knot, clock), above_ns[stray])
        return unrest_ns

    def forces(self, values_ns: Floats, floor_ns: Floats) -> "Forces":
        rows, bounds = self.rows, self.rows.bounds
        above_ns, edge_weight, plain_weight = np.zeros((3, len(values_ns)))
        above_ns[:bounds] = values_ns[:bounds] - rows.floors_ns(floor_ns)
        edge_weight[:bounds] = self.latencies.weights(above_ns[:bounds], self.widths_ns) / self.widths_ns**2
        plain_ns = values_ns.copy()
        plain_ns[:bounds] -= self.wall_ns[rows.lane]
        pressing = np.flatnonzero(plain_ns[:bounds] < 0)
        plain_weight[pressing] = _student(
            plain_ns[pressing], np.maximum(self.wall_ns[rows.lane[pressing]], self.heat_ns)
        )
        plain_weight[bounds:] = _student(plain_ns[bounds:], self.anchor_sigma_ns)
        return Forces(edge_weight, edge_weight * above_ns, plain_weight, plain_weight * plain_ns)


@dataclass(frozen=True, eq=False)
class Forces:
    """On each row: towards its group's floor, and away from the wall at zero slack or towards its anchor."""

    edge_weight: Floats
    edge: Floats
    plain_weight: Floats
    plain: Floats


class Step:
    def __init__(self, state: State) -> None:
        self.state = state
        self._forces = state.forces(state.values_ns, state.latencies.terms_ns)
        self._group_weight = state.latencies.prior_weight()
        self._system = _system(state, self._forces, self._group_weight)

    def taken(self) -> State:
        state, rows, latencies = self.state, self.state.rows, self.state.latencies
        gradient = rows.design.spread(self._forces.edge, self._forces.plain)
        prior = np.append(state.stiffness.pull(state.bend_ns), self._group_weight * latencies.excess_ns)
        change = self._system.solve(-gradient - prior, T.tol, T.enough)
        bend_ns, floor_ns = self._split(change)
        gaps_ns = rows.design.gaps(change)
        # Bounds that weighed nothing may have come into reach. If the step went past the minimum, take it in part.
        falling = float(np.sum((gradient + prior) * change))
        prior_rise = np.sum(state.stiffness.pull(bend_ns) * bend_ns) + np.sum(self._group_weight * floor_ns**2)
        length = 1.0
        for _ in range(4):
            forces = state.forces(state.values_ns + length * gaps_ns, latencies.terms_ns + length * floor_ns)
            slope = np.sum((rows.design.spread(forces.edge, forces.plain) + prior) * change) + length * prior_rise
            if slope <= -0.5 * falling:
                break
            length *= max(falling / (falling - slope), 0.1)
        moved = replace(latencies, terms_ns=latencies.terms_ns + length * floor_ns)
        return replace(state, bend_ns=state.bend_ns + length * bend_ns, latencies=moved)

    def draw_error(
        self, random: np.random.Generator, latency_doubt: float = 0.0, exact: bool = False
    ) -> tuple[Floats, Floats]:
        """The error that the fit would make on clocks and noise drawn from its model, and the turns it would find.

        With `latency_doubt`, all floors of a kind are also off by about that share of their size.
        """
        state, forces, latencies = self.state, self._forces, self.state.latencies
        turns, pull = state.stiffness.draw(random)
        noise = random.standard_normal(len(forces.edge))
        # The wall is one-sided, and so measures nothing; only anchors use the plain weight here.
        plain = np.sqrt(forces.plain_weight) * random.standard_normal(len(noise))
        common_ns = latency_doubt * latencies.expected_ns * random.standard_normal(KINDS)[latencies.terms.kind]
        floors = np.sqrt(self._group_weight) * random.standard_normal(len(common_ns)) + self._group_weight * common_ns
        total = state.rows.design.spread(np.sqrt(forces.edge_weight) * noise, plain) + np.append(pull, floors)
        error_ns, terms_ns = self._split(self._system.solve(total, 0 if exact else T.dtol, T.enough))
        residual_ns = state.rows.design.gaps(error_ns.ravel())[: state.rows.bounds] - state.rows.floors_ns(terms_ns)
        return error_ns, residual_ns, turns - state.stiffness.turns(error_ns)

    def _split(self, vector: Floats) -> tuple[Floats, Floats]:
        shape = self.state.bend_ns.shape
        return vector[: shape[0] * shape[1]].reshape(shape), vector[shape[0] * shape[1] :]


def _student(residual_ns: Floats, sigma_ns: Floats) -> Floats:
    return (FREEDOM + 1) / (FREEDOM * sigma_ns**2 + residual_ns**2)


def _system(state: State, forces: Forces, group_weight: Floats) -> System:
    rows, lanes, bounds = state.rows, state.rows.lanes, state.rows.bounds
    knots, clocks = state.bend_ns.shape
    own = state.stiffness.band()
    edge = np.bincount(rows.lane, forces.edge_weight[:bounds], len(lanes.group))
    wall = np.bincount(rows.lane, forces.plain_weight[:bounds], len(lanes.group))
    curves = Multilevel(clocks, knots, lanes.source, lanes.target, edge + wall)
    curves.factor(own, rows.source, rows.target, rows.knot, rows.share, forces.edge_weight + forces.plain_weight)

    terms = lanes.terms
    groups = np.arange(len(group_weight))
    sender = np.where(lanes.lead == NO_LEAD, lanes.source, clocks + lanes.lead)
    one = np.concatenate([sender, lanes.source, rows.source[bounds:], terms.clock], dtype=np.int32)
    other = np.concatenate([clocks + lanes.group, lanes.target, rows.target[bounds:], clocks + groups], dtype=np.int32)
    weight = np.concatenate([edge, wall, forces.plain_weight[bounds:], group_weight])
    pins = np.zeros((3, 1, clocks + len(groups)))
    pins[0, 0, :clocks] = state.stiffness.pull(np.ones((knots, clocks))).sum(axis=0)
    levels = Multilevel(pins.shape[2], 1, one, other, weight)
    levels.factor(pins, one, other, np.zeros(len(one), np.int32), np.zeros(len(one)), weight)
    sign = np.where(terms.is_lead, -1.0, 1.0) * (groups != NO_LEAD)
    return System(
        rows.design,
        forces.edge_weight,
        forces.plain_weight,
        own,
        group_weight,
        terms.clock.astype(np.int32),
        sign,
        curves,
        levels,
    )
