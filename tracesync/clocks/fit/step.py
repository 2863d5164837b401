"""One step of the fit: a weighted least-squares problem around the present state, its solution and its errors."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tracesync.clocks.arrays import Floats
from tracesync.clocks.fit.constraints import Constraints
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

    def forces(self, values_ns: Floats, floor_ns: Floats) -> "Forces":
        rows, bounds = self.rows, self.rows.bounds
        above_ns, edge_weight, plain_weight = np.zeros((3, len(values_ns)))
        above_ns[:bounds] = values_ns[:bounds] - floor_ns[rows.group]
        edge_weight[:bounds] = (
            self.latencies.weights(rows, above_ns[:bounds]) * (self.latencies.width_ns**-2)[rows.group]
        )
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
        self._forces = state.forces(state.values_ns, state.latencies.floor_ns)
        self._group_weight = state.latencies.prior_weight()
        self._system = _system(state, self._forces, self._group_weight)

    def taken(self) -> State:
        state, rows, latencies = self.state, self.state.rows, self.state.latencies
        gradient = rows.design.spread(self._forces.edge, self._forces.plain)
        prior = np.append(state.stiffness.pull(state.bend_ns), self._group_weight * latencies.excess_ns)
        change = self._system.solve(-gradient - prior, T.tol)
        bend_ns, floor_ns = self._split(change)
        gaps_ns = rows.design.gaps(change)
        # Bounds that weighed nothing may have come into reach. If the step went past the minimum, take it in part.
        falling = float(np.sum((gradient + prior) * change))
        prior_rise = np.sum(state.stiffness.pull(bend_ns) * bend_ns) + np.sum(self._group_weight * floor_ns**2)
        length = 1.0
        for _ in range(4):
            forces = state.forces(state.values_ns + length * gaps_ns, latencies.floor_ns + length * floor_ns)
            slope = np.sum((rows.design.spread(forces.edge, forces.plain) + prior) * change) + length * prior_rise
            if slope <= -0.5 * falling:
                break
            length *= max(falling / (falling - slope), 0.1)
        moved = replace(latencies, floor_ns=latencies.floor_ns + length * floor_ns)
        return replace(state, bend_ns=state.bend_ns + length * bend_ns, latencies=moved)

    def draw_error(self, random: np.random.Generator, latency_doubt: float = 0.0) -> tuple[Floats, Floats]:
        """The error that the fit would make on clocks and noise drawn from its model, and the turns it would find.

        With `latency_doubt`, all floors of a kind are also off by about that share of their size.
        """
        state, forces, latencies = self.state, self._forces, self.state.latencies
        turns, pull = state.stiffness.draw(random)
        noise = random.standard_normal(len(forces.edge))
        # The wall is one-sided, and so measures nothing; only anchors use the plain weight here.
        plain = np.sqrt(forces.plain_weight) * random.standard_normal(len(noise))
        common_ns = (latency_doubt * latencies.kind_floor_ns * random.standard_normal(KINDS))[latencies.kind]
        floors = np.sqrt(self._group_weight) * random.standard_normal(len(common_ns)) + self._group_weight * common_ns
        total = state.rows.design.spread(np.sqrt(forces.edge_weight) * noise, plain) + np.append(pull, floors)
        error_ns = self._split(self._system.solve(total, T.tol))[0]
        return error_ns, turns - state.stiffness.turns(error_ns)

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

    groups = np.arange(len(group_weight))
    one = np.concatenate([lanes.source, lanes.source, rows.source[bounds:], lanes.group_target]).astype(np.int32)
    other = np.concatenate([clocks + lanes.group, lanes.target, rows.target[bounds:], clocks + groups]).astype(np.int32)
    weight = np.concatenate([edge, wall, forces.plain_weight[bounds:], group_weight])
    pins = np.zeros((3, 1, clocks + len(groups)))
    pins[0, 0, :clocks] = state.stiffness.pull(np.ones((knots, clocks))).sum(axis=0)
    levels = Multilevel(pins.shape[2], 1, one, other, weight)
    levels.factor(pins, one, other, np.zeros(len(one), np.int32), np.zeros(len(one)), weight)
    group_target = lanes.group_target.astype(np.int32)
    return System(rows.design, forces.edge_weight, forces.plain_weight, own, group_weight, group_target, curves, levels)
