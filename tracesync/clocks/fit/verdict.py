"""From the fit's last state to a model of each clock, which is the straight line if that was right all along."""

from collections.abc import Sequence

import numpy as np

from tracesync.clocks.arrays import Floats, Ints, Rows
from tracesync.clocks.evidence import Offsets
from tracesync.clocks.fit.problem import Problem
from tracesync.clocks.fit.state import State
from tracesync.clocks.fit.uncertainty import Errors, shape_of
from tracesync.clocks.lines import SIGMAS_99
from tracesync.clocks.maps import ClockMap, MapTable
from tracesync.clocks.measured import Span
from tracesync.clocks.models import ClockModel

WILD_SIGMAS = 6.0
AGREEING_BOUNDS = 2.0
"""In 99% bounds. Thousands of knots are compared, so some always pass one."""


def conclude(
    problem: Problem, state: State, lines: Sequence[ClockModel | None], spans: Sequence[Span], first_bounds: Rows
) -> tuple[list[ClockModel | None], int]:
    """The models, and the number of bounds that contradict them."""
    axis, knots_s, clocks = problem.axis, state.stiffness.knots_s, len(lines)
    errors, fitted = Errors.of(problem, state), problem.maps(state)
    plain = MapTable.of([line.clock_map if line else ClockMap.constant() for line in lines])
    which, knots_ticks = np.repeat(np.arange(clocks), len(knots_s)), np.tile(axis.ticks(knots_s), clocks)
    local_ticks = fitted.inverse()(which, knots_ticks)
    apart_ns = (plain(which, local_ticks) - knots_ticks).reshape(clocks, -1).T * axis.tick_ns * problem.reached
    keep = _agrees(problem, state, errors, apart_ns)
    if keep:  # the first bounds were found under these very maps, unless a clock had none
        bounds = first_bounds if all(lines) else problem.tightest(plain, np.empty(0, np.int64))
        keep = bool(np.all(bounds["slack_ticks"] >= 0))

    error_ticks = (errors.whole_ns + keep * np.abs(apart_ns)) / axis.tick_ns
    set_aside = {} if keep else _set_aside(problem, state, errors)
    touched = np.union1d(first_bounds["source"], first_bounds["target"])
    models = list(lines)
    for clock in np.union1d(touched[touched > 0], np.flatnonzero(np.isfinite(state.sharpest_ns))).tolist():
        line, local, span = lines[clock], local_ticks.reshape(clocks, -1)[clock], spans[clock]
        if clock == 0 or span is None:
            continue
        times = _within(local, *span)
        error = np.interp(times - local[0], local - local[0], error_ticks[:, clock])
        if keep and line and line.error_ticks.max() < error.max():
            continue
        used, aside = line.used if line else Offsets(), set_aside.get(clock, Offsets())
        if aside:
            used = used.take(~np.isin(used.local_ticks, aside.local_ticks))
        models[clock] = ClockModel((plain if keep else fitted)[clock], times, error, used, aside)
    return models, 0 if keep else int(np.sum(state.slack_ns < -WILD_SIGMAS * state.widths_ns))


def _within(ticks: Ints, first: int, last: int) -> Ints:
    times = np.concatenate([[first], ticks.clip(first, last), [last]])
    return np.compress(np.append(True, times[1:] > times[:-1]), times)


def _set_aside(problem: Problem, state: State, errors: Errors) -> dict[int, Offsets]:
    anchors = problem.anchors
    allowed_ns = WILD_SIGMAS * anchors.sigma_ns + 3 * np.median(errors.whole_ns, axis=0)[anchors.clock]
    return anchors.by_clock(np.abs(state.values_ns[state.rows.bounds :]) > allowed_ns)


def _agrees(problem: Problem, state: State, errors: Errors, apart_ns: Floats) -> bool:
    """Whether the measured maps, or the times as they stand where there are none, lie within the fit's noise.

    It is also enough that they do so closely for most of the run: a clock does not leave its line and come back to
    it, but latency does rise and fall.
    """
    sigma_ns = np.zeros(apart_ns.shape[1])
    np.maximum.at(sigma_ns, problem.anchors.clock, problem.anchors.sigma_ns)
    noise_ns = errors.whole_ns + state.sharpest_ns
    shape = np.abs(shape_of(state.stiffness.knots_s, apart_ns)) / (errors.shape_ns + state.sharpest_ns)
    whole = np.abs(apart_ns) / (noise_ns + SIGMAS_99 * sigma_ns)
    mostly = (np.median(np.abs(apart_ns) / noise_ns, axis=0) < 0.5) & (whole.max(axis=0) > AGREEING_BOUNDS)
    return bool(np.all(mostly | (np.maximum(shape, whole).max(axis=0) <= AGREEING_BOUNDS)))
