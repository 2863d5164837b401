"""The loop of the fit: step, learn the noise and the roughness, cool, add knots, and look at the messages again."""

from dataclasses import dataclass, replace

import numpy as np

from tracesync.clocks.arrays import Bools, Floats, Rows
from tracesync.clocks.fit.axis import resampled
from tracesync.clocks.fit.constraints import Constraints
from tracesync.clocks.fit.problem import Problem
from tracesync.clocks.fit.state import State
from tracesync.clocks.fit.step import Step

COOLING = 2.5
WINDOWS_PER_PIECE = 4
MOST_PIECES = 4096
MOST_STEPS = 80


@dataclass(frozen=True)
class Effort:
    """How far to go. Among many clocks, errors add up to more than the last nanoseconds would gain."""

    least_width_ns: float
    most_pieces: int
    draws: int
    cold_steps: int

    @classmethod
    def of(cls, problem: Problem, bounds: Rows) -> "Effort":
        orderings, clocks = int(bounds["count"].sum()), len(problem.base)
        return cls(
            least_width_ns=max(min(max(30, clocks), 200), problem.axis.tick_ns / 2),
            # No more knots than a clock has bounds, and no more in all than the trace's size pays for.
            most_pieces=min(
                MOST_PIECES, problem.axis.most_pieces, min(orderings, max(2**16, orderings // 16)) // clocks
            ),
            draws=min(max(32 // clocks, 1), 4),
            cold_steps=min(max(2048 // clocks, 3), 30),
        )


def anneal(problem: Problem, bounds: Rows) -> State:
    state, doubt_ns = problem.first_state(bounds)
    effort, first_heat_ns, swept_ns, cold_steps = Effort.of(problem, bounds), state.heat_ns, state.bend_ns, 0
    for _ in range(MOST_STEPS):
        anchor_sigma_ns = np.hypot(problem.anchors.sigma_ns, np.minimum(doubt_ns, state.heat_ns))
        before = replace(state, anchor_sigma_ns=anchor_sigma_ns)
        state = _learnt(Step(before), effort, first_heat_ns)
        pieces = len(state.bend_ns) - 1
        finer = 2 * pieces <= effort.most_pieces and _too_coarse(state)
        cold = before.heat_ns <= max(effort.least_width_ns, state.latencies.width_ns.min() / 2)
        cold_steps = 0 if finer or not cold else cold_steps + 1
        if cold_steps >= effort.cold_steps or (cold_steps and _settled(before, state)):
            break
        if finer or _stale(state, swept_ns):
            state = _swept(problem, state, 2 * pieces if finer else pieces)
            swept_ns = state.bend_ns
    return state


def _learnt(step: Step, effort: Effort, first_heat_ns: float) -> State:
    state, random = step.taken(), np.random.default_rng(0)
    draws = [step.draw(random, roughly=True) for _ in range(effort.draws)]
    heat_ns = max(state.heat_ns / COOLING, effort.least_width_ns)
    errors_ns = [draw.above_floor_error_ns for draw in draws]
    latencies = state.latencies.learnt(state.rows, state.slack_ns, errors_ns, heat_ns, first_heat_ns)
    noise_ns = float(np.median(latencies.width_ns))
    hot = heat_ns > max(noise_ns / 2, effort.least_width_ns)
    stiffness = state.stiffness.learnt(state.bend_ns, [draw.found_turns for draw in draws], _violating(state), hot)
    return replace(
        state,
        latencies=latencies,
        stiffness=stiffness.against(noise_ns).warming_until(state.rows.time_s[0]),
        heat_ns=heat_ns,
    )


def _violating(state: State) -> Bools:
    """The clocks with more violations than a few odd messages explain."""
    rows, clocks = state.rows, state.bend_ns.shape[1]
    violated = np.flatnonzero(state.slack_ns < -state.heat_ns / 2)
    counts = np.bincount(np.append(rows.source[violated], rows.target[violated]), minlength=clocks)
    return (counts >= 3) & (100 * counts >= np.bincount(rows.target, minlength=clocks))


def _too_coarse(state: State) -> bool:
    """Whether wander between the knots rivals the noise, or violations stay that only a sharper turn can end."""
    used = np.isfinite(state.sharpest_ns)
    missed = state.stiffness.between_knots_ns()[used] / state.sharpest_ns[used]
    stuck = state.heat_ns < np.median(state.sharpest_ns[used]) / 10 and _violating(state).any()
    return bool(stuck or np.mean(missed > 0.25) > 0.1)


def _stale(state: State, swept_ns: Floats) -> bool:
    """Whether the bend has moved so far that other bounds may now be the tightest."""
    moved_ns = state.rows.design.gaps((state.bend_ns - swept_ns).ravel())[: state.rows.bounds]
    return bool(np.mean(np.abs(moved_ns) > 3 * state.latencies.width_ns[state.rows.group]) > 0.02)


def _settled(before: State, after: State) -> bool:
    width = np.mean(np.abs(np.log(after.latencies.width_ns / before.latencies.width_ns)))
    roughness = np.mean(np.abs(np.log(after.stiffness.roughness / before.stiffness.roughness)))
    moving = np.abs(after.slack_ns - before.slack_ns) > 0.3 * after.latencies.width_ns[after.rows.group]
    return bool(width < 0.05 and roughness < 0.15 and moving.mean() < 0.01)


def _swept(problem: Problem, state: State, pieces: int) -> State:
    axis, stiffness = problem.axis, state.stiffness
    bounds = problem.tightest(problem.maps(state), axis.edges_ticks(WINDOWS_PER_PIECE * pieces))
    if not len(bounds):  # the last to enter each collective now shares its clock with all who wait for it
        return state
    knots_s = axis.knots_s(pieces)
    bend_ns = resampled(stiffness.knots_s, state.bend_ns, knots_s)
    rows = Constraints.of(bounds, problem.anchors, axis, knots_s, bend_ns)
    latencies = state.latencies.regrouped(rows.lanes, float(state.latencies.width_ns.max()))
    return replace(state, rows=rows, bend_ns=bend_ns, latencies=latencies, stiffness=stiffness.refined(knots_s))
