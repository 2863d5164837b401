"""Maps through measured points, made safe to extend, to chain and to keep by the thousand."""

import numpy as np

from tracesync.clocks.arrays import Bools, Ints
from tracesync.clocks.maps import ClockMap
from tracesync.clocks.path_loops import needed_knots

BASELINE_NS = 250_000_000
"""A trace begins well before its start round. A slope taken over less than this would carry its noise that far."""


def joined_path(local_ns: Ints, offset_ticks: Ints, baseline_ns: int = BASELINE_NS) -> ClockMap:
    """A strictly increasing map through the points, which goes on beyond them with the slope of `baseline_ns`."""
    kept = in_order(local_ns)
    kept[kept] = in_order(local_ns[kept] + offset_ticks[kept])
    kept[0] |= not kept.any()
    local, offset = local_ns[kept], offset_ticks[kept]
    inner = ClockMap(local, offset)
    if len(local) < 3 or min(local[1] - local[0], local[-1] - local[-2]) >= baseline_ns:
        return inner
    reach = min(baseline_ns, int(local[-1] - local[0]))
    inside = np.array([local[0] + reach, local[-1] - reach])
    before, after = 2 * offset[[0, -1]] - (inner(inside) - inside)
    extended = ClockMap(
        np.concatenate([[local[0] - reach], local, [local[-1] + reach]]), np.concatenate([[before], offset, [after]])
    )
    return extended if extended.increasing else inner


def in_order(times: Ints) -> Bools:
    """Which of the times come after all earlier ones and before all later ones."""
    ordered = np.ones(len(times), bool)
    ordered[1:] = times[1:] > np.maximum.accumulate(times)[:-1]
    ordered[:-1] &= times[:-1] <= np.minimum.accumulate(times[::-1])[::-1][1:]
    return ordered


def simplified(path: ClockMap, tolerance_ticks: float) -> ClockMap:
    """A map with fewer knots that stays within the tolerance between its first and its last."""
    kept = np.empty(len(path.local_ticks), np.int64)
    kept = kept[: needed_knots(path.local_ticks, path.offset_ticks, tolerance_ticks, kept)]
    return ClockMap(path.local_ticks[kept], path.offset_ticks[kept])


def chained(first: ClockMap, second: ClockMap, baseline_ticks: int = BASELINE_NS) -> ClockMap:
    """`first` followed by `second`, at all times: the outer knots lie beyond the last bend of either."""
    knots = [first.local_ticks] if len(first.local_ticks) > 1 else []
    if len(second.local_ticks) > 1:
        knots.append(first.inverse()(second.local_ticks))
    if not knots:
        return first.shifted(int(second.offset_ticks[0]))
    times = np.concatenate(knots)
    return first.then(second, int(times.min()) - baseline_ticks, int(times.max()) + baseline_ticks)
