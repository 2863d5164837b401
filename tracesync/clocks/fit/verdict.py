"""From the fit's last step to a model of each clock: its error, and whether the straight line was right all along."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tracesync.clocks.arrays import Floats, Rows
from tracesync.clocks.evidence import Offsets
from tracesync.clocks.fit.annealing import Problem
from tracesync.clocks.fit.step import State, Step
from tracesync.clocks.fit.tune import T
from tracesync.clocks.lines import SIGMAS_99
from tracesync.clocks.maps import ClockMap, MapTable
from tracesync.clocks.measured import Span
from tracesync.clocks.models import ClockModel

WILD_SIGMAS = 6.0
FEW_TIGHT = 4
LATENCY_DOUBT = 0.7
"""Where nothing measures a latency, the usual one may be off by this share."""


@dataclass(frozen=True, eq=False)
class Errors:
    """99% bounds against clock 0, at each knot."""

    whole_ns: Floats
    shape_ns: Floats
    """Without the part that a straight line explains."""


def conclude(
    problem: Problem, state: State, lines: Sequence[ClockModel | None], spans: Sequence[Span], first_bounds: Rows
) -> tuple[list[ClockModel | None], int]:
    """The models, and the number of bounds that contradict them."""
    axis, knots_s, clocks = problem.axis, state.stiffness.knots_s, len(lines)
    errors, fitted = _errors(problem, state), problem.maps(state)
    plain = MapTable.of([line.clock_map if line else ClockMap.constant() for line in lines])
    which, knots_ticks = np.repeat(np.arange(clocks), len(knots_s)), np.tile(axis.ticks(knots_s), clocks)
    local_ticks = fitted.inverse()(which, knots_ticks)
    apart_ns = (plain(which, local_ticks) - knots_ticks).reshape(clocks, -1).T * axis.tick_ns
    apart_ns[:, ~problem.reached] = 0
    keep = _agrees(problem, state, errors, apart_ns)
    if keep:  # the first bounds were found under these very maps, unless a clock had none
        bounds = first_bounds if all(lines) else problem.tightest(plain, np.empty(0, np.int64))
        keep = bounds["slack_ticks"].min() >= 0

    error_ticks = (errors.whole_ns + keep * np.abs(apart_ns)) / axis.tick_ns
    set_aside = {} if keep else _set_aside(problem, state, errors)
    models = list(lines)
    for clock in np.flatnonzero(np.isfinite(state.sharpest_ns)).tolist():
        line, local = lines[clock], local_ticks.reshape(clocks, -1)[clock]
        if clock == 0 or (span := spans[clock]) is None:
            continue
        times = np.array(
            [span[0], *local[(local > span[0]) & (local < span[1])].tolist(), *span[1:] * (span[1] > span[0])]
        )
        error = np.interp(times - local[0], local - local[0], error_ticks[:, clock])
        if keep and line and line.error_ticks.max() < error.max():
            continue
        used, aside = line.used if line else Offsets(), set_aside.get(clock, Offsets())
        if aside:
            used = used.take(~np.isin(used.local_ticks, aside.local_ticks))
        models[clock] = ClockModel((plain if keep else fitted)[clock], times, error, used, aside)
    return models, 0 if keep else int(np.sum(state.slack_ns < -WILD_SIGMAS * state.widths_ns))


def _set_aside(problem: Problem, state: State, errors: Errors) -> dict[int, Offsets]:
    anchors = problem.anchors
    allowed_ns = WILD_SIGMAS * anchors.sigma_ns + 3 * np.median(errors.whole_ns, axis=0)[anchors.clock]
    return anchors.by_clock(np.abs(state.values_ns[state.rows.bounds :]) > allowed_ns)


def _errors(problem: Problem, state: State) -> Errors:
    # Where no message looks, a clock may be rougher than where they do.
    stiffness = replace(state.stiffness, roughness=np.maximum(state.stiffness.roughness, T.errq * problem.roughness))
    step, random = Step(replace(state, stiffness=stiffness)), np.random.default_rng(1)
    draws = int(np.clip(2**19 // (state.bend_ns.size + state.rows.bounds), 6, 32))
    whole, shape = np.zeros((2, *state.bend_ns.shape))
    for _ in range(draws):
        error_ns = step.draw_error(random, LATENCY_DOUBT * problem.unanchored.any(), True)[0]
        error_ns = error_ns - error_ns[:, :1]
        whole += error_ns**2
        shape += _shape(stiffness.knots_s, error_ns) ** 2
    unseen = stiffness.between_knots_ns() ** 2
    unseen = unseen + unseen[0] + problem.axis.tick_ns**2 / 6
    whole_ns, shape_ns = (T.safety * SIGMAS_99 * np.sqrt(total / draws + unseen) for total in (whole, shape))
    return Errors(np.maximum(whole_ns + state.unrest_ns, problem.unanchored * _play_ns(state)), shape_ns)


def _play_ns(state: State) -> Floats:
    """How far a clock with only a few tight bounds could move without a violation: they may be tight by chance."""
    rows, clocks = state.rows, state.bend_ns.shape[1]
    weights = state.latencies.weights(state.slack_ns - rows.floors_ns(state.latencies.terms_ns), state.widths_ns)
    tight = sum(np.bincount(clock[: rows.bounds], weights, clocks) for clock in (rows.source, rows.target))
    room_ns, least_ns = np.full((2, clocks), np.inf), rows.least_by_lane(state.slack_ns)
    np.minimum.at(room_ns[0], rows.lanes.source, least_ns)
    np.minimum.at(room_ns[1], rows.lanes.target, least_ns)
    return np.where(tight < FEW_TIGHT, np.nan_to_num(room_ns.max(axis=0), posinf=0), 0)


def _agrees(problem: Problem, state: State, errors: Errors, apart_ns: Floats) -> bool:
    """Whether the measured maps, or the times as they stand where there are none, lie within the fit's noise.

    It is also enough that they do so for most of the run: a clock does not leave its line and come back to it, but
    latency does rise and fall.
    """
    sigma_ns = np.zeros(apart_ns.shape[1])
    np.maximum.at(sigma_ns, problem.anchors.clock, problem.anchors.sigma_ns)
    shape = np.abs(_shape(state.stiffness.knots_s, apart_ns)) / (errors.shape_ns + state.sharpest_ns)
    whole = np.abs(apart_ns) / (errors.whole_ns + state.sharpest_ns + SIGMAS_99 * sigma_ns)
    mostly = (np.median(np.abs(apart_ns) / (errors.whole_ns + state.sharpest_ns), axis=0) < 0.5) & (
        whole.max(axis=0) > 2
    )
    return bool(np.all(mostly | (np.maximum(shape, whole).max(axis=0) <= T.shape)))


def _shape(knots_s: Floats, curves: Floats) -> Floats:
    centred_s = (knots_s - knots_s.mean())[:, None]
    return curves - curves.mean(axis=0) - centred_s * (centred_s * curves).sum(axis=0) / (centred_s**2).sum()
