"""How far the fitted curves can be trusted, from the errors that the fit makes on clocks drawn from its own model."""

from dataclasses import dataclass, replace

import numpy as np

from tracesync.clocks.arrays import Floats
from tracesync.clocks.fit.latencies import MESSAGE_SPREAD
from tracesync.clocks.fit.problem import Problem
from tracesync.clocks.fit.state import State
from tracesync.clocks.fit.step import Step
from tracesync.clocks.lines import SIGMAS_99

LATENCY_DOUBT = 0.7
"""Where nothing measures a latency, the usual one may be off by this share."""
UNSEEN_ROUGHNESS = 0.1
"""Of the default. Where no message looks, a clock may be rougher than where they do."""
ONE_WAY_MARGIN = 1.6
"""With no way back, nothing stops a curve that rounds off a sharp turn, and the model understates that."""
FEW_BOUNDS = 32


@dataclass(frozen=True, eq=False)
class Errors:
    """99% bounds against clock 0, by knot and clock."""

    whole_ns: Floats
    shape_ns: Floats
    """Without the part that a straight line explains."""

    @classmethod
    def of(cls, problem: Problem, state: State) -> "Errors":
        roughness = np.maximum(state.stiffness.roughness, UNSEEN_ROUGHNESS * problem.roughness)
        stiffness = replace(state.stiffness, roughness=roughness)
        step, random = Step(replace(state, stiffness=stiffness), wall=False), np.random.default_rng(1)
        draws = min(max(2**19 // (state.bend_ns.size + state.rows.bounds), 6), 32)
        variances = np.zeros((2, *state.bend_ns.shape))
        for _ in range(draws):
            error_ns = step.draw(random, latency_doubt=LATENCY_DOUBT * problem.unanchored.any()).bend_error_ns
            error_ns = error_ns - error_ns[:, :1]
            variances += np.square([error_ns, shape_of(stiffness.knots_s, error_ns)]) / draws
        unseen = stiffness.between_knots_ns() ** 2
        whole_ns, shape_ns = SIGMAS_99 * np.sqrt(variances + unseen + unseen[0] + problem.axis.tick_ns**2 / 6)
        lanes = state.rows.lanes
        whole_ns *= np.where(np.bincount(lanes.target, lanes.pair[1] >= 0, len(roughness)) > 0, 1, ONE_WAY_MARGIN)
        whole_ns = np.hypot(whole_ns, SIGMAS_99 * _lopsided_ns(problem, state))
        unrest_ns = state.unrest_ns(True)
        whole_ns += unrest_ns * (unrest_ns > 4 * whole_ns)  # low strays are mostly chance
        return cls(np.maximum(whole_ns, problem.unanchored * _play_ns(state)), shape_ns)


def shape_of(knots_s: Floats, curves: Floats) -> Floats:
    """Each column without its least-squares line."""
    centred_s = (knots_s - knots_s.mean())[:, None]
    line: Floats = curves.mean(axis=0) + centred_s * (centred_s * curves).sum(axis=0) / (centred_s**2).sum()
    return curves - line


def _lopsided_ns(problem: Problem, state: State) -> Floats:
    """Where lanes differ in latency, a host's ways in and out may all differ alike, and that does not average out.

    A clock's best offset limits it.
    """
    latencies, clocks = state.latencies, state.bend_ns.shape[1]
    uneven = latencies.kind_spread_ns[0] ** 2 - (2 * MESSAGE_SPREAD * latencies.kind_floor_ns[0]) ** 2
    lopsided_ns = np.full(clocks, np.sqrt(max(uneven, 0) / 2))
    np.minimum.at(lopsided_ns, problem.anchors.clock, problem.anchors.sigma_ns)
    return lopsided_ns


def _play_ns(state: State) -> Floats:
    """How far each clock could move without a violation, if bounds are so few that they may be tight by chance."""
    rows, clocks = state.rows, state.bend_ns.shape[1]
    few = np.bincount(rows.target, minlength=clocks) < FEW_BOUNDS
    play_ns = np.zeros(clocks)
    if few.any():
        least_ns, ends = np.maximum(rows.least_by_lane(state.slack_ns), 0), (rows.lanes.source, rows.lanes.target)
        for source, target in (ends, ends[::-1]):  # the shortest chain of slack from clock 0, and to it
            room_ns = np.where(np.arange(clocks), np.inf, 0)
            while np.any((chained_ns := room_ns[source] + least_ns) < room_ns[target]):
                np.minimum.at(room_ns, target, chained_ns)
            play_ns = np.maximum(play_ns, np.nan_to_num(room_ns, posinf=0))
    return play_ns * few
