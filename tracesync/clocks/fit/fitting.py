"""The drift fit as the pipeline calls it: in a fixed order of clocks, and again without offsets that it refutes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tracesync.clocks.arrays import Ints, Rows
from tracesync.clocks.evidence import ClockEvidence, Offsets
from tracesync.clocks.fit.attempt import Fit, fit_once
from tracesync.clocks.fit.verdict import WILD_SIGMAS
from tracesync.clocks.maps import MapTable
from tracesync.clocks.measured import Span
from tracesync.clocks.models import ClockModel

MOST_REFITS = 3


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
        fit_once, spans=spans, ticks_per_second=ticks_per_second, tightest=partial(tightest, place[clock_of_process])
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
