"""One clock's model from its measurements alone: a constant, a straight line, or the measured path."""

import numpy as np

from tracesync.clocks.arrays import Floats, Ints
from tracesync.clocks.evidence import ClockEvidence, Offsets
from tracesync.clocks.maps import ClockMap
from tracesync.clocks.models import ClockModel
from tracesync.clocks.pooling import UNKNOWN_SIGMA_SECONDS
from tracesync.clocks.wander_loops import sigma_along, wander_of

SIGMAS_99 = 2.576
"""99% of a normal distribution lies within this many standard deviations."""
WANDER_PER_ROOT_SECOND = 5e-9
"""The rate of one clock against another, as a random walk. Published residues of the straight line (2 µs after ten
minutes, 31 µs after an hour, 1 ms after ten hours) mean 1e-9 on a steady machine; this leaves room for worse."""
WARM_UP_RATE = 0.2e-6
"""One standard deviation of the change of rate when the load changes: a quartz moves about this much a kelvin."""
WARM_UP_SECONDS = 300.0
UNKNOWN_DRIFT = 100e-6
"""One standard deviation of a drift that nobody measured. Quartzes are sold to within ±100 ppm each."""

_ERROR_PIECES = 16


def measured_model(
    evidence: ClockEvidence, first_ticks: int, last_ticks: int, ticks_per_second: int, model: str = "auto"
) -> ClockModel | None:
    """The model of a clock that runs from `first_ticks` to `last_ticks`. None if it has no offsets."""
    offsets = evidence.offsets
    local = offsets.local_ticks
    if not len(local):
        return None
    if len(local) == 1 or (len(local) == 2 and local[0] < local[1]):  # the usual case, and much the quickest
        joined = ClockMap(np.ascontiguousarray(local), np.ascontiguousarray(offsets.offset_ticks))
    else:
        joined = offsets.joined()
    best = evidence.path or joined
    times, error = _error(evidence, first_ticks, max(first_ticks, last_ticks), ticks_per_second)
    kept = {"auto": None, "linear": [0, -1], "offset": [0]}[model]
    if kept is None or (best is joined and len(local) <= len(kept)):
        return ClockModel(best, times, error, offsets)

    used = offsets.take(kept[: len(local)])
    simpler = used.joined()
    knots = np.union1d(times, best.local_ticks.clip(times[0], times[-1]))
    error = np.interp(knots - times[0], times - times[0], error) + np.abs(simpler(knots) - best(knots))
    return ClockModel(simpler, knots, error, used)


def seen_wander(offsets: Offsets, ticks_per_second: int) -> float:
    """The random walk that explains how far offsets lie off their neighbours' line, beyond their own noise."""
    if len(offsets) < 3:
        return 0.0
    # Temperature bends a clock smoothly, so close offsets understate what a long gap hides: look at its scale too.
    gaps = np.sort(offsets.local_ticks[1:] - offsets.local_ticks[:-1])
    stride = max(min(int(gaps[-1]) // max(2 * int(gaps[len(gaps) // 2]), 1), len(gaps) // 2), 1)
    columns = offsets.local_ticks, offsets.offset_ticks, offsets.sigma_ticks
    return max(wander_of(*columns, step, ticks_per_second) for step in {1, stride})


def _error(evidence: ClockEvidence, first_ticks: int, last_ticks: int, ticks_per_second: int) -> tuple[Ints, Floats]:
    offsets = evidence.offsets
    pieces = max(2, _ERROR_PIECES // max(len(offsets) - 1, 1)) if len(offsets) > 1 else 2
    room = (len(offsets) + 1) * pieces + 1
    times, sigmas = np.empty(room, np.int64), np.empty(room)
    count = sigma_along(
        offsets.local_ticks,
        offsets.sigma_ticks,
        first_ticks,
        last_ticks,
        ticks_per_second,
        UNKNOWN_SIGMA_SECONDS * ticks_per_second,
        UNKNOWN_DRIFT,
        max(WANDER_PER_ROOT_SECOND, evidence.wander),
        WARM_UP_RATE,
        WARM_UP_SECONDS,
        pieces,
        times,
        sigmas,
    )
    return times[:count], SIGMAS_99 * sigmas[:count] + evidence.path_error_ticks
