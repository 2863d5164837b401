"""How a host's other clocks stand against its CLOCK_MONOTONIC_RAW, from the log that it keeps."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tracesync.clocks.arrays import Ints, Rows
from tracesync.clocks.estimates import MOST_DRIFT
from tracesync.clocks.maps import ClockMap
from tracesync.clocks.paths import joined_path, simplified
from tracesync.record.measurement import STEP
from tracesync.record.stamps import LOG

RAW = "monotonic_raw"
COLUMNS = {"monotonic": "monotonic_ns", RAW: "raw_ns", "realtime": "realtime_ns", "tsc": "tsc"}
"""The clocks that a record serves, and where its logs hold them."""

LOG_NOISE_NS = 20
"""The clocks of one row are read in turn, and stand against each other about this well."""
_BATCH_ROWS = 2**16
"""Short logs are looked at together for speed, and long ones apart for memory."""
_LEAST_STEP_NS = 50_000
_MOST_SLEW = 1e-3
"""Linux slews REALTIME and MONOTONIC together, so only a step parts them. Pretend hosts may let them drift apart."""


class LocalClock(NamedTuple):
    from_raw: ClockMap
    error_ticks: float
    """How far the clock can be from that map between the rows of the log."""
    ticks_per_ns: float


def local_clock(log: Rows, clock_name: str, unlogged_ns: int = 0, *, without_steps: bool = False) -> LocalClock | None:
    """None if the log is empty or lacks that clock. The job may have run for `unlogged_ns` after its last row.

    `without_steps` gives the wall clock as if it was never set.
    """
    raw, times = log["raw_ns"], log[COLUMNS[clock_name]]
    if not times.any() or (clock_name == "tsc" and raw[0] == raw[-1]):
        return None
    steps = _jumps(log) if clock_name == "realtime" else np.zeros(len(log), np.int64)
    smooth = times - np.cumsum(steps)
    error_ticks = _roughness(raw, smooth - raw)
    if not without_steps:
        # Nothing tells on which side of a step an event near it lies, and a step back makes some times occur twice.
        error_ticks += float(np.maximum(np.minimum(steps[1:], np.diff(raw)), -steps[1:]).max(initial=0))
    path = joined_path(raw, (smooth if without_steps else times) - raw)
    ticks_per_ns = max((int(smooth[-1]) - int(smooth[0])) / max(int(raw[-1] - raw[0]), 1), 1e-3)
    # A job that is killed in its first second leaves rows too close together to show a rate.
    error_ticks += min(LOG_NOISE_NS / max(int(raw[-1] - raw[0]), 1), MOST_DRIFT) * unlogged_ns * ticks_per_ns
    if np.ptp(path.offset_ticks) <= LOG_NOISE_NS:
        path = ClockMap.constant(int(np.sort(path.offset_ticks)[len(path.offset_ticks) // 2]))
    return LocalClock(simplified(path, LOG_NOISE_NS * ticks_per_ns), error_ticks, ticks_per_ns)


def wall_clock_steps(logs: Sequence[Rows]) -> Rows:
    """STEP rows for all hosts."""
    counts = np.array([len(log) for log in logs], np.int64)
    starts = np.cumsum(counts) - counts
    batches = np.unique(starts // _BATCH_ROWS, return_index=True)[1].tolist()
    found = []
    for first, end in pairwise([*batches, len(logs)]):
        rows = np.frombuffer(b"".join(log.tobytes() for log in logs[first:end]), LOG)
        jumps = _jumps(rows)
        clocks = np.repeat(np.arange(first, end), counts[first:end])
        for row in (np.flatnonzero((jumps[1:] != 0) & (clocks[1:] == clocks[:-1])) + 1).tolist():
            middle_ns = (int(rows["raw_ns"][row - 1]) + int(rows["raw_ns"][row])) // 2
            found.append((clocks[row], middle_ns - int(logs[clocks[row]]["raw_ns"][0]), jumps[row]))
    return np.array(found, STEP)


def _jumps(log: Rows) -> Ints:
    """By how much the wall clock was set just before each row."""
    jumps = np.zeros(len(log), np.int64)
    change_ns = np.diff(log["realtime_ns"] - log["monotonic_ns"])
    jumps[1:] = np.where(np.abs(change_ns) > _LEAST_STEP_NS + _MOST_SLEW * np.diff(log["raw_ns"]), change_ns, 0)
    return jumps


def _roughness(raw_ns: Ints, offset_ticks: Ints) -> float:
    """The most that a row lies off its neighbours' line. A change of rate between two rows hides no more than that."""
    gaps, rises = np.diff(raw_ns), np.diff(offset_ticks)
    share = gaps[:-1] / np.maximum(gaps[:-1] + gaps[1:], 1)
    return float(np.abs(rises[:-1] - share * (rises[:-1] + rises[1:])).max(initial=0))
