"""Where the fit starts: a base map for every clock, and which clocks the evidence reaches at all."""

from collections.abc import Sequence

import numpy as np

from tracesync.clocks.arrays import Bools, Floats, Ints
from tracesync.clocks.evidence import ClockEvidence
from tracesync.clocks.fit.axis import Axis
from tracesync.clocks.lines import UNKNOWN_DRIFT, WANDER_PER_ROOT_SECOND
from tracesync.clocks.maps import ClockMap, MapTable
from tracesync.clocks.measured import Span
from tracesync.clocks.models import ClockModel

ANY_DRIFT = 0.01
"""Between two offsets the drift needs no prior, and one of them may be wild."""
RECORDED_DRIFT_ERROR = 0.1e-6


def base_maps(evidence: Sequence[ClockEvidence], spans: Sequence[Span], lines: Sequence[ClockModel | None]) -> MapTable:
    """The measured map, or else the guess that the clock's first event came with that of clock 0."""
    start_ticks = int(lines[0].clock_map(spans[0][0])) if lines[0] and spans[0] else 0
    maps = []
    for known, span, line in zip(evidence, spans, lines, strict=True):
        first, last = span or (0, 0)
        gained = round((last - first) * (1 - 1 / (1 + (known.drift_ppm or 0) * 1e-6)))
        offset = start_ticks - first
        if line and line.clock_map.increasing:  # else one of its offsets is wild by more than the run is long
            maps.append(line.clock_map)
        else:
            maps.append(ClockMap.through([first, last], [offset, offset - gained]))
    return MapTable.of(maps)


def axis_of(base: MapTable, spans: Sequence[Span], ticks_per_second: int) -> Axis:
    ends = np.array([(clock, end) for clock, span in enumerate(spans) for end in span or ()], np.int64).reshape(-1, 2)
    ticks = base(ends[:, 0], ends[:, 1]).tolist() or [0]
    return Axis.even(min(ticks), max(ticks), ticks_per_second)


def drift_sigma_ns_per_s(evidence: Sequence[ClockEvidence], length_s: float) -> Floats:
    recorded = RECORDED_DRIFT_ERROR + WANDER_PER_ROOT_SECOND * length_s**0.5
    sigmas = [
        ANY_DRIFT if len(known.offsets) > 1 else UNKNOWN_DRIFT if known.drift_ppm is None else recorded
        for known in evidence
    ]
    return 1e9 * np.array(sigmas, np.float64)


def reached(measured: Bools, source: Ints, target: Ints) -> Bools:
    """The clocks that a chain of bounds ties to a measured one."""
    label = np.where(measured, 0, np.arange(len(measured)))
    while not np.array_equal(label[source], label[target]):
        low, high = np.minimum(label[source], label[target]), np.maximum(label[source], label[target])
        np.minimum.at(label, high, low)
        while not np.array_equal(label, jumped := label[label]):
            label = jumped
    return np.equal(label, 0)
