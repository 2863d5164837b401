"""The median algorithm: all clocks are read after each of a series of barriers."""

import numpy as np

from tracesync.clocks.arrays import Floats, Ints, Rows
from tracesync.clocks.estimates import ESTIMATE, MOST_DRIFT
from tracesync.clocks.lines import SIGMAS_99


def estimate_median(readings: Ints) -> Rows:
    """ESTIMATE rows, from each clock's readings (rows) after each barrier (columns). A missing clock's are 0."""
    clocks = np.flatnonzero(readings.any(axis=1) & readings[0].any())
    rows = np.zeros(len(clocks), ESTIMATE)
    if not len(clocks):
        return rows
    local = readings if len(clocks) == len(readings) else readings[clocks]
    deltas = local[0] - local
    middle = readings.shape[1] // 2
    chosen = np.arange(len(clocks)), np.argpartition(deltas, middle, axis=1)[:, middle]
    rows["clock"], rows["local_ns"], rows["offset_ns"] = clocks, local[chosen], deltas[chosen]

    # Nobody leaves a barrier before all have taken their reading after the one before, which bounds the offset.
    deltas -= rows["offset_ns"][:, None]
    slack_ns = MOST_DRIFT * np.abs(local - rows["local_ns"][:, None]) + 1
    periods_ns = np.diff(local[0])
    rows["below_ns"] = (slack_ns[:, 1:] + periods_ns - deltas[:, 1:]).min(axis=1, initial=np.inf)
    rows["above_ns"] = (slack_ns[:, :-1] + periods_ns + deltas[:, :-1]).min(axis=1, initial=np.inf)
    # The order in which a barrier releases its ranks can put the truth anywhere between those bounds.
    widest_ns = np.maximum(rows["below_ns"], rows["above_ns"])
    rows["sigma_ns"] = np.where(np.isfinite(widest_ns), widest_ns / SIGMAS_99, np.nan)
    rows[0] = (0, local[0, middle], 0, 0.0, 0.0, 0.0)
    return rows


def spread_of_deltas(readings: Ints) -> tuple[Floats, Floats]:
    """For each clock: how far the mean of its deltas lies above their median, and their sample standard deviation."""
    deltas = np.sort(readings[0] - readings, axis=1)
    deltas = deltas - deltas[:, [readings.shape[1] // 2]]
    return deltas.mean(axis=1), deltas.std(axis=1, ddof=min(1, readings.shape[1] - 1))
