# mypy: disable-error-code="valid-type, untyped-decorator, no-any-return, index"
"""The offset between the two clocks of an edge, from one burst of ping-pongs, and its sum along a tree."""

import cython
from cython.cimports.libc.math import INFINITY, fabs, hypot, llrint
from cython.cimports.libc.stdint import int64_t
from cython.cimports.tracesync.clocks.exchanges import Bounds, bounds_of

_MOST_KEPT = cython.declare(cython.Py_ssize_t, 64)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _keep_if_least(least: cython.p_double, size: cython.Py_ssize_t, value: float) -> cython.void:
    """`least` holds the smallest values so far, rising."""
    place: cython.Py_ssize_t = size - 1
    if value < least[place]:
        while place > 0 and least[place - 1] > value:
            least[place] = least[place - 1]
            place -= 1
        least[place] = value


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _mean_near_least(least: cython.p_double, size: cython.Py_ssize_t, reach: float) -> float:
    total: float = least[0]
    count: cython.Py_ssize_t = 1
    while count < size and least[count] <= least[0] + reach:
        total += least[count]
        count += 1
    return total / count


def estimate_edges(
    stamps: cython.const[int64_t][:, ::1],
    starts: cython.const[int64_t][:],
    counts: cython.const[int64_t][:],
    slopes: cython.const[cython.double][:],
    kept_share: float,
    most_drift: float,
    local: int64_t[::1],
    offset: int64_t[::1],
    below: cython.double[::1],
    above: cython.double[::1],
    round_trip: cython.double[::1],
) -> None:
    """Estimate each edge, whose offset changes by about `slopes`, at the child's time `local`.

    The estimate is midway between the tightest `kept_share` of each side's bounds or, if that share is 0, the middle
    of the quickest exchange. The true offset is at most `below` under it and `above` over it.
    """
    uppers = cython.declare(cython.double[64])
    lowers = cython.declare(cython.double[64])  # negated, so that the tightest are the least
    edge: cython.Py_ssize_t
    row: cython.Py_ssize_t
    one: Bounds
    with cython.nogil:
        for edge in range(starts.shape[0]):
            first: cython.Py_ssize_t = starts[edge]
            end: cython.Py_ssize_t = first + counts[edge]
            base: int64_t = stamps[first, 0] - stamps[first, 1]
            quickest: cython.Py_ssize_t = first
            trip: float = INFINITY
            for row in range(first, end):
                one = bounds_of(cython.address(stamps[row, 0]), 0, base)
                if one.upper - one.lower < trip:
                    quickest, trip = row, one.upper - one.lower
            origin: int64_t = stamps[quickest, 1] + (stamps[quickest, 2] - stamps[quickest, 1]) // 2

            kept: cython.Py_ssize_t = max(1, min(_MOST_KEPT, llrint(kept_share * counts[edge])))
            for row in range(kept):
                uppers[row] = lowers[row] = INFINITY
            upper: float = INFINITY
            lower: float = -INFINITY
            for row in range(first, end):
                one = bounds_of(cython.address(stamps[row, 0]), origin, base)
                upper = min(upper, one.upper + most_drift * fabs(one.at))
                lower = max(lower, one.lower - most_drift * fabs(one.at))
                if kept_share > 0 or row == quickest:
                    _keep_if_least(uppers, kept, one.upper - slopes[edge] * one.at)
                    _keep_if_least(lowers, kept, slopes[edge] * one.at - one.lower)
            # In a disturbed burst even the best tenth holds exchanges that waited; leave those out.
            middle: float = (_mean_near_least(uppers, kept, trip / 4) - _mean_near_least(lowers, kept, trip / 4)) / 2
            middle = llrint(min(max(middle, lower), upper))

            local[edge] = origin
            offset[edge] = base + llrint(middle)
            below[edge] = fabs(middle - lower) + 1  # stamps are whole nanoseconds
            above[edge] = fabs(upper - middle) + 1
            round_trip[edge] = max(trip, 0)


def sum_from_root(
    parent_rows: cython.const[int64_t][:],
    parent_slopes: cython.const[cython.double][:],
    slope_sigma: float,
    most_drift: float,
    waited: cython.double[::1],
    local: cython.const[int64_t][::1],
    offset: int64_t[::1],
    sigma: cython.double[::1],
    below: cython.double[::1],
    above: cython.double[::1],
) -> None:
    """Turn offsets against parents into offsets against the root. A parent's row comes earlier; the root's is −1."""
    row: cython.Py_ssize_t
    with cython.nogil:
        for row in range(parent_rows.shape[0]):
            parent: cython.Py_ssize_t = parent_rows[row]
            if parent >= 0:
                later: float = local[row] + offset[row] - local[parent]
                carried: int64_t = llrint(parent_slopes[row] * later)
                offset[row] += offset[parent] + carried
                sigma[row] = hypot(hypot(sigma[row], sigma[parent]), slope_sigma * later)
                waited[row] += waited[parent]  # a full link delays all edges that cross it the same way
                below[row] += below[parent] + max(most_drift * fabs(later) + carried, 0)
                above[row] += above[parent] + max(most_drift * fabs(later) - carried, 0)
