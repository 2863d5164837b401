"""From the fit's last step to a model of each clock: its error, and whether the straight line was right all along."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tracesync.clocks.arrays import Floats, Rows
from tracesync.clocks.evidence import Offsets
from tracesync.clocks.fit.annealing import Problem
from tracesync.clocks.fit.step import Step
from tracesync.clocks.fit.tune import T
from tracesync.clocks.lines import SIGMAS_99
from tracesync.clocks.maps import ClockMap, MapTable
from tracesync.clocks.measured import Span
from tracesync.clocks.models import ClockModel

WILD_SIGMAS = 6.0
LATENCY_DOUBT = 0.7
"""Where nothing measures a latency, the usual one may be off by this share."""


@dataclass(frozen=True, eq=False)
class Errors:
    """99% bounds against clock 0, at each knot."""

    whole_ns: Floats
    shape_ns: Floats
    """Without the part that a straight line explains."""


def conclude(
    problem: Problem, step: Step, lines: Sequence[ClockModel | None], spans: Sequence[Span], first_bounds: Rows
) -> tuple[list[ClockModel | None], int]:
    """The models, and the number of bounds that contradict them."""
    state, axis = step.state, problem.axis
    knots_s, clocks = state.stiffness.knots_s, len(lines)
    errors, fitted = _errors(problem, step), problem.maps(state)
    plain = MapTable.of([line.clock_map if line else ClockMap.constant() for line in lines])
    which, knots_ticks = np.repeat(np.arange(clocks), len(knots_s)), np.tile(axis.ticks(knots_s), clocks)
    local_ticks = fitted.inverse()(which, knots_ticks)
    apart_ns = (plain(which, local_ticks) - knots_ticks).reshape(clocks, -1).T * axis.tick_ns
    apart_ns[:, ~problem.reached] = 0
    keep = _agrees(problem, step, errors, apart_ns)
    if keep:  # the first bounds were found under these very maps, unless a clock had none
        bounds = first_bounds if all(lines) else problem.tightest(plain, np.empty(0, np.int64))
        keep = bounds["slack_ticks"].min() >= 0

    error_ticks = (errors.whole_ns + keep * np.abs(apart_ns)) / axis.tick_ns
    wild = np.abs(state.values_ns[state.rows.bounds :]) > WILD_SIGMAS * problem.anchors.sigma_ns
    set_aside = problem.anchors.by_clock(wild) if not keep else {}
    models = list(lines)
    for clock in np.flatnonzero(np.isfinite(state.sharpest_ns)).tolist():
        line, local = lines[clock], local_ticks.reshape(clocks, -1)[clock]
        if clock == 0 or (span := spans[clock]) is None:
            continue
        times = np.concatenate(
            [span[:1], local[(local > span[0]) & (local < span[1])], span[1:] * (span[1] > span[0])]
        ).astype(np.int64)
        error = np.interp(times - local[0], local - local[0], error_ticks[:, clock])
        used, aside = line.used if line else Offsets(), set_aside.get(clock, Offsets())
        if aside:
            used = used.take(~np.isin(used.local_ticks, aside.local_ticks))
        models[clock] = ClockModel((plain if keep else fitted)[clock], times, error, used, aside)
    widths_ns = state.latencies.width_ns[state.rows.group]
    return models, 0 if keep else int(np.sum(state.slack_ns < -WILD_SIGMAS * widths_ns))


def _errors(problem: Problem, step: Step) -> Errors:
    state, random = step.state, np.random.default_rng(1)
    draws = int(np.clip(2**19 // (state.bend_ns.size + state.rows.bounds), 6, 32))
    whole, shape = np.zeros((2, *state.bend_ns.shape))
    for _ in range(draws):
        error_ns = step.draw_error(random, LATENCY_DOUBT * problem.unanchored.any())[0]
        error_ns = error_ns - error_ns[:, :1]
        whole += error_ns**2
        shape += _shape(state.stiffness.knots_s, error_ns) ** 2
    unseen = state.stiffness.between_knots_ns() ** 2
    unseen = unseen + unseen[0] + problem.axis.tick_ns**2 / 6
    return Errors(SIGMAS_99 * np.sqrt(whole / draws + unseen), SIGMAS_99 * np.sqrt(shape / draws + unseen))


def _agrees(problem: Problem, step: Step, errors: Errors, apart_ns: Floats) -> bool:
    """Whether the measured maps, or the times as they stand where there are none, lie within the fit's noise."""
    state = step.state
    shape_ns = _shape(state.stiffness.knots_s, apart_ns)
    noise_ns = state.sharpest_ns
    sigma_ns = np.zeros(len(noise_ns))
    np.maximum.at(sigma_ns, problem.anchors.clock, problem.anchors.sigma_ns)
    if T.log:
        print(
            "agree",
            (np.abs(shape_ns) / (errors.shape_ns + noise_ns)).max(),
            (np.abs(apart_ns) / (errors.whole_ns + noise_ns + SIGMAS_99 * sigma_ns)).max(),
        )
    return bool(
        np.all(np.abs(shape_ns) <= T.shape * (errors.shape_ns + noise_ns))
        and np.all(np.abs(apart_ns) <= T.shape * (errors.whole_ns + noise_ns + SIGMAS_99 * sigma_ns))
    )


def _shape(knots_s: Floats, curves: Floats) -> Floats:
    centred_s = (knots_s - knots_s.mean())[:, None]
    return curves - curves.mean(axis=0) - centred_s * (centred_s * curves).sum(axis=0) / (centred_s**2).sum()
