"""One series of offsets for a clock that a tracer measured from each of its processes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tracesync.clocks.arrays import Floats, Ints
from tracesync.clocks.evidence import ClockEvidence, Offsets
from tracesync.clocks.maps import ClockMap

LEAST_SIGMA_SECONDS = 100e-9
"""Processes of one host share a path, so they can agree exactly and still share its asymmetry."""
UNKNOWN_SIGMA_SECONDS = 500e-9
"""For the best of ten ping-pongs, which is off by 0.05 to 1.7 µs in real traces."""
WILD_SIGMAS = 10
SIGMAS_PER_MAD = 1.4826
"""The standard deviation of a normal distribution, over its median absolute deviation."""


def pool_offsets(series: Sequence[Sequence[Offsets]], ticks_per_second: int) -> list[ClockEvidence]:
    """For each clock, the median of its series at each moment. Their scatter stands in for a missing sigma."""
    by_shape: dict[tuple[int, int], list[tuple[int, list[Offsets]]]] = {}
    for clock, of_clock in enumerate(series):
        if moments := max(map(len, of_clock), default=0):
            whole = [offsets for offsets in of_clock if len(offsets) == moments]
            by_shape.setdefault((len(whole), moments), []).append((clock, whole))
    pools = {shape: _pool([whole for _, whole in group]) for shape, group in by_shape.items()}
    scatters = [scatter.ravel() for (count, _), (*_, scatter) in pools.items() if count > 1]
    usual = float(np.median(np.concatenate(scatters))) if scatters else UNKNOWN_SIGMA_SECONDS * ticks_per_second
    usual = max(usual, LEAST_SIGMA_SECONDS * ticks_per_second, 0.5)

    pooled = [ClockEvidence()] * len(series)
    for shape, (local, offset, stated, scatter) in pools.items():
        sigma = np.fmax(np.where(np.isnan(stated), usual, stated), scatter)
        undecided = (scatter.max(axis=1) > WILD_SIGMAS * usual).tolist()
        for row, (clock, whole) in enumerate(by_shape[shape]):
            # Of two that disagree, a median cannot tell which is wild. Messages can, so the fit gets them all.
            others = Offsets.merged(whole) if undecided[row] else Offsets()
            pooled[clock] = ClockEvidence(Offsets(local[row], offset[row], sigma[row]), other_offsets=others)
    return pooled


def rebased(offsets: Offsets, to_new: ClockMap) -> Offsets:
    """The same measurements against another global timeline."""
    return replace(offsets, offset_ticks=to_new(offsets.local_ticks + offsets.offset_ticks) - offsets.local_ticks)


def _pool(clocks: Sequence[Sequence[Offsets]]) -> tuple[Ints, Ints, Floats, Floats]:
    """Time, offset, stated sigma and scatter, by clock and moment."""
    local = np.array([[offsets.local_ticks for offsets in whole] for whole in clocks])
    offset = np.array([[offsets.offset_ticks for offsets in whole] for whole in clocks])
    stated = np.array([[offsets.sigma_ticks for offsets in whole] for whole in clocks]).max(axis=1)
    slope = (offset[..., -1] - offset[..., 0]) / np.maximum(local[..., -1] - local[..., 0], 1)
    # Processes are measured in turn, so carry each value to the first one's time.
    values = (offset - offset[:, :1]) - np.median(slope, axis=1)[:, None, None] * (local - local[:, :1])
    middle = np.median(values, axis=1)
    scatter = SIGMAS_PER_MAD * np.median(np.abs(values - middle[:, None]), axis=1)
    return local[:, 0], offset[:, 0] + np.rint(middle.clip(-(2**62), 2**62)).astype(np.int64), stated, scatter
