"""One fit of all clocks to their offsets and to the bounds that messages and collectives give."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tracesync.clocks.arrays import Bools, Ints, Rows
from tracesync.clocks.bounds import Tightest
from tracesync.clocks.evidence import ClockEvidence
from tracesync.clocks.fit import start
from tracesync.clocks.fit.anchors import Anchors
from tracesync.clocks.fit.annealing import WINDOWS_PER_PIECE, anneal
from tracesync.clocks.fit.latencies import USUAL_LATENCY_NS
from tracesync.clocks.fit.problem import FIRST_PIECES, Problem
from tracesync.clocks.fit.state import State
from tracesync.clocks.fit.verdict import conclude
from tracesync.clocks.lines import WANDER_PER_ROOT_SECOND
from tracesync.clocks.maps import MapTable
from tracesync.clocks.measured import Span, measured_models
from tracesync.clocks.models import ClockModel

REFUTING_SHARE = 0.1
APART_NS = 20e6
"""A mismatched message is not wrong by more than the run is long, and sound offsets not by more than this."""


@dataclass(frozen=True, eq=False)
class Fit:
    models: list[ClockModel | None]
    """None for a clock that neither offsets nor bounds tie to the global one."""
    used_bounds: bool = False
    contradictions: int = 0
    refuted: frozenset[int] = frozenset()
    """The clocks whose offsets the bounds contradict as a whole."""


def fit_once(
    evidence: Sequence[ClockEvidence], spans: Sequence[Span], ticks_per_second: int, tightest: Tightest
) -> Fit:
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
    """No odd message or single wild offset meets any of these three tests."""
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
