# mypy: disable-error-code="valid-type, untyped-decorator, no-any-return"
"""The widest-margin line between the upper and the lower bounds of each window of probes."""

import cython
from cython.cimports.libc.math import INFINITY, llrint
from cython.cimports.libc.stdint import int64_t
from cython.cimports.tracesync.clocks.exchanges import Bounds, bounds_of

_MOST_STEPS = cython.declare(cython.int, 40)  # each step finds a new corner of the hulls; five are usual


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _supports(
    rows: cython.pointer[cython.const[int64_t]], count: cython.Py_ssize_t, slope: float
) -> tuple[Bounds, Bounds]:
    """The exchanges that a line of this slope touches first when it moves down, and when it moves up."""
    floor: Bounds = Bounds(0, -INFINITY, 0)
    ceiling: Bounds = Bounds(0, 0, INFINITY)
    row: cython.Py_ssize_t
    for row in range(count):
        one: Bounds = bounds_of(rows + 4 * row, rows[1], rows[0] - rows[1])
        if one.lower - slope * one.at > floor.lower - slope * floor.at:
            floor = one
        if one.upper - slope * one.at < ceiling.upper - slope * ceiling.at:
            ceiling = one
    return floor, ceiling


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _widest(rows: cython.pointer[cython.const[int64_t]], count: cython.Py_ssize_t, most_slope: float) -> Bounds:
    """The gap around the widest-margin line, at the time where the bounds hold that line most firmly.

    The gap is concave in the slope, and each pair of supports is a tangent to it. Its top lies where the last
    rising tangent meets the last falling one.
    """
    floor: Bounds
    ceiling: Bounds
    rising_floor: Bounds
    rising_ceiling: Bounds
    falling_floor: Bounds
    falling_ceiling: Bounds
    rising_floor, rising_ceiling = _supports(rows, count, -most_slope)
    falling_floor, falling_ceiling = _supports(rows, count, most_slope)
    slope: float = 0
    _step: cython.int
    floor, ceiling = _supports(rows, count, slope)
    for _step in range(_MOST_STEPS):
        if floor.at == ceiling.at:  # one exchange is tighter than all others, on both sides
            return floor
        if floor.at > ceiling.at:
            rising_floor, rising_ceiling = floor, ceiling
        else:
            falling_floor, falling_ceiling = floor, ceiling
        turn: float = (rising_floor.at - rising_ceiling.at) - (falling_floor.at - falling_ceiling.at)
        lead: float = (falling_ceiling.upper - falling_floor.lower) - (rising_ceiling.upper - rising_floor.lower)
        meeting: float = min(max(lead / turn, -most_slope), most_slope) if turn > 0 else slope
        if meeting == slope:
            break
        slope = meeting
        floor, ceiling = _supports(rows, count, slope)

    # Two supports on one side hold the line's tilt, and one on the other side lies between them.
    after: float = max(min(rising_floor.at, falling_floor.at), min(rising_ceiling.at, falling_ceiling.at))
    before: float = min(max(rising_floor.at, falling_floor.at), max(rising_ceiling.at, falling_ceiling.at))
    at: float = (after + before) / 2
    return Bounds(at, floor.lower + slope * (at - floor.at), ceiling.upper + slope * (at - ceiling.at))


def widest_margins(
    stamps: cython.const[int64_t][:, ::1],
    most_probes: cython.Py_ssize_t,
    most_ns: int64_t,
    most_slope: float,
    least_margin: float,
    local: int64_t[::1],
    offset: int64_t[::1],
    margin: cython.double[::1],
) -> int:
    """Cut one edge's probes into windows and give a point of each window's line. Returns how many.

    A window whose margin is under `least_margin` is curved, and its first probe stands alone. So do the first and the
    last of all, to pin the ends.
    """
    windows: cython.Py_ssize_t = 0
    first: cython.Py_ssize_t = 0
    last: cython.Py_ssize_t = stamps.shape[0] - 1
    count: cython.Py_ssize_t
    gap: Bounds
    with cython.nogil:
        while first <= last:
            count = 1
            while (
                first
                and count < min(most_probes, last - first)
                and stamps[first + count, 1] - stamps[first, 1] < most_ns
            ):
                count += 1
            gap = _widest(cython.address(stamps[first, 0]), count, most_slope)
            if count > 1 and gap.upper - gap.lower < 2 * least_margin:
                count = 1
                gap = _widest(cython.address(stamps[first, 0]), count, most_slope)
            local[windows] = stamps[first, 1] + llrint(gap.at)
            offset[windows] = stamps[first, 0] - stamps[first, 1] + llrint((gap.lower + gap.upper) / 2)
            margin[windows] = (gap.upper - gap.lower) / 2
            windows += 1
            first += count
    return windows
