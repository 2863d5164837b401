# mypy: disable-error-code="valid-type, no-any-return"
"""Drops the knots of a piecewise-linear map that change it by less than a tolerance."""

import cython
from cython.cimports.libc.math import INFINITY
from cython.cimports.libc.stdint import int64_t


def needed_knots(
    local: cython.const[int64_t][:], offset: cython.const[int64_t][:], tolerance: float, kept: int64_t[::1]
) -> int:
    """Fill `kept` with the knots to keep, the first and the last among them. Returns how many."""
    count: cython.Py_ssize_t = 1
    anchor: cython.Py_ssize_t = 0
    knot: cython.Py_ssize_t = 1
    # The slopes from the anchor that pass near enough to every knot since.
    least: float = -INFINITY
    most: float = INFINITY
    kept[0] = 0
    with cython.nogil:
        while knot < local.shape[0]:
            run: float = local[knot] - local[anchor]
            rise: float = offset[knot] - offset[anchor]
            if least <= rise / run <= most or knot == anchor + 1:
                least = max(least, (rise - tolerance) / run)
                most = min(most, (rise + tolerance) / run)
                knot += 1
            else:
                anchor = kept[count] = knot - 1
                count += 1
                least, most = -INFINITY, INFINITY
        if anchor < local.shape[0] - 1:
            kept[count] = local.shape[0] - 1
            count += 1
    return count
