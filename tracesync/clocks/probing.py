"""Continuous probing: a point from each window of an edge's probes, summed from the root down."""

import numpy as np

from tracesync.clocks.arrays import Bools, Floats, Ints
from tracesync.clocks.estimates import MOST_DRIFT
from tracesync.clocks.evidence import Offsets
from tracesync.clocks.lines import SIGMAS_99
from tracesync.clocks.maps import ClockMap
from tracesync.clocks.paths import in_order, joined_path
from tracesync.clocks.pingpong import Burst, joined_edges, path_sigma_ns
from tracesync.clocks.window_loops import widest_margins

WINDOW_PROBES = 4
"""The wrapper keeps the best exchange of a burst, at most ten a second. This makes a window of 0.4 s or more."""
LONGEST_WINDOW_NS = 5 * 10**9
STRAIGHT_SHARE = 0.9
"""A window counts as curved if its line leaves less of the path's latency than this share as a margin."""
_IDLE_ONE_IN = 20
"""At least one probe in so many is taken to meet no queue."""
_CONGESTED = 3
"""A window whose margin is this many times that of the windows around it says less than their line."""
_NEARBY = 3
"""How many windows on each side count as around."""


def estimate_probes(probes: Burst, clocks: int) -> tuple[Offsets, ...]:
    """Each clock's offsets against clock 0. None for clock 0, nor behind an edge whose probes never got through."""
    offsets = [Offsets()] * clocks
    paths: dict[int, ClockMap] = {}
    for parent, child, start, count in joined_edges(probes.edges)[["parent", "child", "start", "count"]].tolist():
        points = window_points(probes.stamps[start : start + count])
        if parent == 0:
            offsets[child] = points
        elif len(above := offsets[parent]):
            if parent not in paths:
                paths[parent] = joined_path(above.local_ticks, above.offset_ticks)
            offsets[child] = _through_parent(points, above, paths[parent])
    return tuple(offsets)


def window_points(stamps: Ints) -> Offsets:
    """The offsets of a child against its parent, one from each window."""
    room = len(stamps)
    local, offset, margin = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room)
    rows = np.ascontiguousarray(stamps)
    latency_ns = _idle_latency_ns(rows)
    count = widest_margins(
        rows, WINDOW_PROBES, LONGEST_WINDOW_NS, MOST_DRIFT, STRAIGHT_SHARE * latency_ns, local, offset, margin
    )
    # A negative round trip means a wrong stamp, as after a step of the wall clock.
    kept = np.flatnonzero((margin[:count] >= 0) & in_order(local[:count]))
    margin = np.maximum(margin[kept], latency_ns) + 1  # stamps are whole nanoseconds
    sigma_ns = path_sigma_ns(np.array([latency_ns])) + (margin - latency_ns) / SIGMAS_99
    points = Offsets(local[kept], offset[kept], sigma_ns)
    return points.take(_uncongested(margin))


def _idle_latency_ns(stamps: Ints) -> float:
    """The margin that a straight stretch leaves. The very smallest round trip may come of a wrong stamp."""
    trips_ns = (stamps[:, 3] - stamps[:, 0]) - (stamps[:, 2] - stamps[:, 1])
    place = (len(trips_ns) + _IDLE_ONE_IN // 2) // _IDLE_ONE_IN
    return max(float(np.partition(trips_ns, place)[place]) / 2, 0.0)


def _uncongested(margin: Floats) -> Bools:
    usual = margin.copy()
    for distance in range(1, _NEARBY + 1):
        usual[distance:] = np.minimum(usual[distance:], margin[:-distance])
        usual[:-distance] = np.minimum(usual[:-distance], margin[distance:])
    calm: Bools = margin <= _CONGESTED * usual
    return calm


def _through_parent(points: Offsets, parent: Offsets, parent_path: ClockMap) -> Offsets:
    """Points that fall where the parent itself went unprobed are dropped: the parent's line is only a guess there."""
    at_parent = points.local_ticks + points.offset_ticks
    known = parent.local_ticks
    after = np.searchsorted(known, at_parent).clip(0, len(known) - 1)
    before = np.maximum(after - 1, 0)
    distance_ns = np.minimum(np.abs(known[after] - at_parent), np.abs(known[before] - at_parent))
    spacing_ns = np.diff(points.local_ticks, prepend=points.local_ticks[:1] - LONGEST_WINDOW_NS)
    near = distance_ns <= WINDOW_PROBES * np.minimum(spacing_ns, np.roll(spacing_ns, -1))
    sigma_ns = np.hypot(points.sigma_ticks, np.maximum(parent.sigma_ticks[before], parent.sigma_ticks[after]))
    return Offsets(points.local_ticks, parent_path(at_parent) - points.local_ticks, sigma_ns).take(near)
