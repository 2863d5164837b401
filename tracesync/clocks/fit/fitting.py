"""Fits all clocks to their offsets and to the bounds that messages and collectives give."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tracesync.clocks.arrays import Bools, Ints, Rows
from tracesync.clocks.bounds import Tightest
from tracesync.clocks.evidence import ClockEvidence, Offsets
from tracesync.clocks.fit import start
from tracesync.clocks.fit.anchors import Anchors
from tracesync.clocks.fit.annealing import WINDOWS_PER_PIECE, anneal
from tracesync.clocks.fit.latencies import USUAL_LATENCY_NS
from tracesync.clocks.fit.problem import FIRST_PIECES, Problem
from tracesync.clocks.fit.state import State
from tracesync.clocks.fit.verdict import WILD_SIGMAS, conclude
from tracesync.clocks.lines import WANDER_PER_ROOT_SECOND
from tracesync.clocks.maps import MapTable
from tracesync.clocks.measured import Span, measured_models
from tracesync.clocks.models import ClockModel

REFUTING_SHARE = 0.1
MOST_REFITS = 3
APART_NS = 20e6
"""A mismatched message is not wrong by more than the run is long, and sound offsets not by more than this."""


@dataclass(frozen=True, eq=False)
class Fit:
    models: list[ClockModel | None]
    """None for a clock that neither offsets nor bounds tie to the global one."""
    used_bounds: bool = False
    contradictions: int = 0
    refuted: frozenset[int] = frozenset()


def fit_clocks(
    evidence: Sequence[ClockEvidence],
    spans: Sequence[Span],
    ticks_per_second: int,
    clock_of_process: Ints,
    tightest: Callable[[Ints, MapTable, Ints], Rows],
) -> Fit:
    """`tightest` is a `Tightest` that first takes the clock of each process."""
    # The fit draws random numbers clock by clock. In order of their spans' lengths, the ranks' numbers cannot matter.
    lengths = [span[1] - span[0] if span else 0 for span in spans]
    order = [0, *sorted(range(1, len(spans)), key=lengths.__getitem__)]
    place = np.argsort(order)
    evidence, spans = [evidence[clock] for clock in order], [spans[clock] for clock in order]
    attempt = partial(
        _fit, spans=spans, ticks_per_second=ticks_per_second, tightest=partial(tightest, place[clock_of_process])
    )

    fit = trial = attempt(evidence)
    freed: set[int] = set()
    for _ in range(MOST_REFITS):
        more = {clock for clock in trial.refuted - freed if clock and evidence[clock].offsets}
        if not more:
            break
        freed |= more
        trial = attempt([ClockEvidence() if clock in freed else known for clock, known in enumerate(evidence)])
        if len(trial.refuted) < len(fit.refuted) and sum(map(bool, trial.models)) == sum(map(bool, fit.models)):
            models = [
                _with_offsets(model, evidence[clock].offsets) if model and clock in freed else model
                for clock, model in enumerate(trial.models)
            ]
            fit = replace(trial, models=models)
    return replace(fit, models=[fit.models[clock] for clock in place])


def _with_offsets(model: ClockModel, offsets: Offsets) -> ClockModel:
    """Sorts the offsets that the model was made without into those that agree with it and those that do not."""
    off_ticks = np.abs(model.clock_map(offsets.local_ticks) - offsets.local_ticks - offsets.offset_ticks)
    wild = off_ticks > 3 * model.error_ticks.max() + WILD_SIGMAS * np.nan_to_num(offsets.sigma_ticks)
    return replace(model, used=offsets.take(~wild), set_aside=offsets.take(wild))


def _fit(evidence: Sequence[ClockEvidence], spans: Sequence[Span], ticks_per_second: int, tightest: Tightest) -> Fit:
    lines = measured_models(evidence, spans, ticks_per_second, "auto")
    if len(lines) < 2:
        return Fit(lines)
    base = start.base_maps(evidence, spans, lines)
    axis = start.axis_of(base, spans, ticks_per_second)
    bounds = tightest(base, axis.edges_ticks(WINDOWS_PER_PIECE * FIRST_PIECES))
    reached = start.reached(np.array([line is not None for line in lines]), bounds["source"], bounds["target"])
    bounds = _within(reached, bounds)
    if not len(bounds):
        return Fit(lines)

    def tightest_within(maps: MapTable, edges_ticks: Ints) -> Rows:
        return _within(reached, tightest(maps, edges_ticks))

    axis = axis.following(bounds["time_ticks"])
    problem = Problem(
        axis,
        base,
        Anchors.of(evidence, base, axis),
        tightest_within,
        reached,
        unanchored=np.array([clock > 0 and len(known.offsets) < 2 for clock, known in enumerate(evidence)]) & reached,
        roughness=np.array([1e9 * max(WANDER_PER_ROOT_SECOND, known.wander) for known in evidence]) ** 2,
        drift_sigma_ns_per_s=start.drift_sigma_ns_per_s(evidence, axis.length_s),
    )
    state = anneal(problem, bounds)
    models, contradictions = conclude(problem, state, lines, spans, bounds)
    longest_ns = max(span[1] - span[0] for span in spans if span) * axis.tick_ns
    return Fit(models, True, contradictions, _refuted(state, longest_ns, models))


def _refuted(state: State, longest_ns: float, models: Sequence[ClockModel | None]) -> frozenset[int]:
    """The clocks whose offsets the bounds contradict as a whole, which no odd message or single wild offset does."""
    rows, clocks = state.rows, len(models)
    ends = np.append(rows.source[: rows.bounds], rows.target[: rows.bounds])
    backwards_ns = np.tile(-state.slack_ns, 2)
    violated = np.bincount(ends, backwards_ns > 10 * USUAL_LATENCY_NS + 2 * state.heat_ns, clocks)
    often = (violated >= 2) & (violated >= REFUTING_SHARE * np.bincount(ends, minlength=clocks))
    outlasting = np.bincount(ends, backwards_ns > longest_ns + APART_NS, clocks) > 0
    unheard = [bool(model and len(model.set_aside) > 1 and not model.used) for model in models]
    return frozenset(np.flatnonzero(often | outlasting | unheard).tolist())


def _within(reached: Bools, bounds: Rows) -> Rows:
    return bounds if reached.all() else bounds[reached[bounds["source"]]]
