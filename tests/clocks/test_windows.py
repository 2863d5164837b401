from itertools import combinations

import numpy as np
import pytest

from tracesync.clocks.barriers import estimate_median, spread_of_deltas
from tracesync.clocks.window_loops import widest_margins


@pytest.mark.parametrize("seed", range(50))
def test_a_windows_point_lies_on_the_widest_margin_line_that_trying_all_slopes_finds(seed):
    random = np.random.default_rng(seed)
    count = int(random.integers(3, 12))
    at = np.cumsum(random.integers(5 * 10**7, 10**8, count + 2))
    true = 5000 + (at * random.uniform(-1e-4, 1e-4)).astype(np.int64)
    lower, upper = true - random.integers(1000, 3000, len(at)), true + random.integers(1000, 3000, len(at))
    local, offset, margin = np.empty(len(at), np.int64), np.empty(len(at), np.int64), np.empty(len(at))
    stamps = np.stack([at + lower, at, at, at + upper], axis=1)
    assert widest_margins(stamps, count, 10**12, 5e-4, 0.0, local, offset, margin) == 3

    at, lower, upper = at[1:-1], lower[1:-1], upper[1:-1]
    slopes = [
        (side[j] - side[i]) / (at[j] - at[i]) for side in (lower, upper) for i, j in combinations(range(count), 2)
    ]
    slope = max(slopes, key=lambda slope: (upper - slope * at).min() - (lower - slope * at).max())
    floor, ceiling = (lower - slope * at).max(), (upper - slope * at).min()
    assert margin[1] == pytest.approx((ceiling - floor) / 2, abs=0.01)
    assert offset[1] == pytest.approx((floor + ceiling) / 2 + slope * local[1], abs=1)


def test_the_median_is_the_middle_delta_as_in_ovnisync():
    deltas = np.array([40, 10, 1000, 20])
    root = 10**15 + np.arange(4) * 10_000
    readings = np.array([root, root - deltas])
    assert estimate_median(readings)["offset_ns"].tolist() == [0, 40]
    above_median, deviation = spread_of_deltas(readings)
    assert above_median.tolist() == [0, 267.5 - 40]
    assert deviation[1] == pytest.approx(488.493, abs=0.001)
