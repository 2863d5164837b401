"""The loop of the fit: step, learn the noise and the roughness, cool, add knots, and look at the messages again."""

from dataclasses import dataclass, replace

import numpy as np

from tracesync.clocks.arrays import Bools, Floats, Rows
from tracesync.clocks.bounds import Tightest
from tracesync.clocks.fit.anchors import Anchors
from tracesync.clocks.fit.axis import Axis, resampled
from tracesync.clocks.fit.constraints import Constraints
from tracesync.clocks.fit.latencies import Latencies
from tracesync.clocks.fit.step import State, Step
from tracesync.clocks.fit.stiffness import Stiffness
from tracesync.clocks.fit.tune import T
from tracesync.clocks.maps import MapTable

FIRST_PIECES = 8
FIRST_WINDOWS = 32
MOST_PIECES = 4096
MOST_STEPS = 80
LEAST_WIDTH_NS = 10.0
"""Reading a clock jitters by more."""


@dataclass(frozen=True, eq=False)
class Problem:
    axis: Axis
    base: MapTable
    anchors: Anchors
    tightest: Tightest
    reached: Bools
    unanchored: Bools
    roughness: Floats
    drift_sigma_ns_per_s: Floats

    def maps(self, state: State) -> MapTable:
        return self.axis.bent(self.base, state.stiffness.knots_s, state.bend_ns - state.bend_ns[:, :1])


def anneal(problem: Problem, bounds: Rows) -> State:
    """The last step, from the first bounds. Its state is the answer."""
    state = _first_state(problem, bounds)
    doubt_ns = _doubt_ns(state)
    if (heat_ns := doubt_ns.max(initial=0)) > state.heat_ns:
        state = replace(state, heat_ns=heat_ns, latencies=Latencies.unknown().regrouped(state.rows.lanes, heat_ns))
    least_ns, most_ns = max(LEAST_WIDTH_NS, problem.axis.tick_ns / 2), state.heat_ns
    most_pieces = _most_pieces(problem, bounds)
    swept_ns = state.bend_ns
    for count in range(MOST_STEPS):
        step = Step(
            replace(state, anchor_sigma_ns=np.hypot(problem.anchors.sigma_ns, np.minimum(doubt_ns, state.heat_ns)))
        )
        state = _learnt(step, least_ns, most_ns)
        pieces = len(state.bend_ns) - 1
        finer = 2 * pieces <= most_pieces and _too_coarse(state)
        if T.log:
            l = state.latencies
            print(
                count,
                "M",
                pieces,
                "rows",
                state.rows.bounds,
                f"heat {state.heat_ns:.0f} width",
                np.percentile(l.width_ns, [10, 50, 90]).round(),
                "floor",
                np.percentile(l.terms_ns, [10, 50, 90]).round(),
                "sq",
                np.sqrt(np.percentile(state.stiffness.roughness, [10, 50, 90])).round(1),
                "kmax",
                state.stiffness.kinks.max().round(),
                "viol",
                (state.slack_ns < 0).sum(),
                "spread",
                l.kind_spread_ns[0].round(),
                "chg",
                _change(step.state, state),
            )
        if not finer and _settled(step.state, state, least_ns):
            break
        if finer or _stale(state, swept_ns):
            state = _swept(problem, state, 2 * pieces if finer else pieces)
            swept_ns = state.bend_ns
    return state


def _first_state(problem: Problem, bounds: Rows) -> State:
    axis, clocks = problem.axis, len(problem.base)
    knots_s = axis.knots_s(FIRST_PIECES)
    bend_ns = np.zeros((len(knots_s), clocks))
    rows = Constraints.of(bounds, problem.anchors, axis, knots_s, bend_ns)
    least_ns = rows.least_by_lane(rows.unbent_ns[: rows.bounds])
    guessed = problem.unanchored[rows.lanes.source] | problem.unanchored[rows.lanes.target]
    wander_ns = np.sqrt(problem.roughness.max() * axis.length_s**3 / 48)
    drift_ns = problem.drift_sigma_ns_per_s[problem.unanchored].max(initial=0) * axis.length_s
    heat_ns = max(np.where(guessed, np.abs(least_ns), -least_ns).max(), wander_ns, drift_ns, 2000.0, 2 * axis.tick_ns)
    pinned = ~problem.reached | (np.arange(clocks) == 0)
    kinks = np.ones((FIRST_PIECES - 1, clocks))
    roughness = problem.roughness
    stiffness = Stiffness(
        knots_s, roughness, T.ceil * roughness, roughness, kinks, problem.drift_sigma_ns_per_s, pinned, heat_ns
    )
    latencies = Latencies.unknown().regrouped(rows.lanes, heat_ns)
    return State(rows, bend_ns, latencies, stiffness, problem.anchors.sigma_ns, heat_ns)


def _doubt_ns(state: State) -> Floats:
    """For each anchor, the worst violation near it. It is trusted no further than that until the fit has cooled."""
    rows, bounds = state.rows, state.rows.bounds
    first_s, last_s = rows.time_s[:bounds].min(), rows.time_s[:bounds].max()
    part = np.searchsorted(np.linspace(first_s, last_s, 17)[1:-1], rows.time_s)
    wander_ns = state.stiffness.wander_ns()
    steady = rows.steady(state.slack_ns, np.full(bounds, T.steady + wander_ns / 100), int(T.run))
    steady &= (np.bincount(rows.lane, steady) > 0.5 * np.bincount(rows.lane))[rows.lane]
    risen_ns = steady * (state.slack_ns - rows.least_by_lane(state.slack_ns)[rows.lane] - T.reach * wander_ns)
    worst_ns = np.zeros((16, state.bend_ns.shape[1]))
    for clock in (rows.source, rows.target):
        np.maximum.at(worst_ns, (part[:bounds], clock[:bounds]), np.maximum(-state.slack_ns, risen_ns))
    return worst_ns[part[bounds:], rows.target[bounds:]]


def _most_pieces(problem: Problem, bounds: Rows) -> int:
    """No more knots than a clock has bounds, and no more in all than the trace's size pays for."""
    orderings, clocks = int(bounds["count"].sum()), len(problem.base)
    return min(MOST_PIECES, orderings // clocks, max(2**16, orderings // 16) // clocks)


def _learnt(step: Step, least_ns: float, most_ns: float) -> State:
    state, rows = step.taken(), step.state.rows
    random = np.random.default_rng(0)
    _, slack_errors_ns, turns = zip(
        *(step.draw_error(random) for _ in range(int(np.clip(200 // len(state.bend_ns.T) // 8, 1, 4)))), strict=True
    )
    heat_ns = max(state.heat_ns / T.cool, least_ns)
    latencies = state.latencies.learnt(rows, state.slack_ns, slack_errors_ns, heat_ns, most_ns)
    noise_ns = float(np.median(latencies.width_ns))
    stiffness = state.stiffness.learnt(
        state.bend_ns, list(turns), _violating(state), noise_ns, T.hot if heat_ns > noise_ns / 2 else 0
    )
    return replace(state, latencies=latencies, stiffness=stiffness, heat_ns=heat_ns)


def _violating(state: State) -> Bools:
    """The clocks with more violations than a few odd messages explain."""
    rows, clocks = state.rows, state.bend_ns.shape[1]
    violated = np.flatnonzero(state.slack_ns < -state.heat_ns / 2)
    return np.bincount(np.append(rows.source[violated], rows.target[violated]), minlength=clocks) >= np.maximum(
        3, 0.01 * np.bincount(rows.target, minlength=clocks)
    )


def _too_coarse(state: State) -> bool:
    used = np.isfinite(state.sharpest_ns)
    missed = state.stiffness.between_knots_ns()[used] / state.sharpest_ns[used]
    stuck = state.heat_ns < np.median(state.sharpest_ns[used]) / 10 and _violating(state).any()
    return bool(stuck or np.quantile(missed, 0.9) > T.refine)


def _stale(state: State, swept_ns: Floats) -> bool:
    """Whether the bend has moved so far that other bounds may now be the tightest."""
    moved_ns = state.rows.design.gaps((state.bend_ns - swept_ns).ravel())[: state.rows.bounds]
    return bool(np.mean(np.abs(moved_ns) > 3 * state.latencies.width_ns[state.rows.group]) > 0.02)


def _change(before, after):
    width = np.mean(np.abs(np.log(after.latencies.width_ns / before.latencies.width_ns)))
    roughness = np.mean(np.abs(np.log(after.stiffness.roughness / before.stiffness.roughness)))
    moved = np.abs(after.slack_ns - before.slack_ns) / after.latencies.width_ns[after.rows.group]
    return round(width, 3), round(roughness, 3), round(float(np.quantile(moved, 0.99)), 3)


def _settled(before: State, after: State, least_ns: float) -> bool:
    width, roughness, moved = _change(before, after)
    cold = before.heat_ns <= max(least_ns, after.latencies.width_ns.min() / 2)
    return bool(cold and width < 0.05 and roughness < 0.15 and moved < 0.3)


def _swept(problem: Problem, state: State, pieces: int) -> State:
    axis, stiffness = problem.axis, state.stiffness
    bounds = problem.tightest(problem.maps(state), axis.edges_ticks(max(int(T.win) * pieces, FIRST_WINDOWS)))
    knots_s = axis.knots_s(pieces)
    bend_ns = resampled(stiffness.knots_s, state.bend_ns, knots_s)
    rows = Constraints.of(bounds, problem.anchors, axis, knots_s, bend_ns)
    latencies = state.latencies.regrouped(rows.lanes, float(state.latencies.width_ns.max()))
    return replace(state, rows=rows, bend_ns=bend_ns, latencies=latencies, stiffness=stiffness.refined(knots_s))
