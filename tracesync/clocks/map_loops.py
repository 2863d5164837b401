# mypy: disable-error-code="valid-type"
"""Passes arrays of times through a piecewise-linear map."""

import cython
from cython.cimports.libc.stdint import int64_t
from cython.cimports.tracesync.clocks.cursor import Cursor, cursor_map, cursor_on


def map_times(
    local: cython.const[int64_t][::1],
    offset: cython.const[int64_t][::1],
    times: cython.const[int64_t][::1],
    mapped: int64_t[::1],
) -> None:
    cursor: Cursor = cursor_on(cython.address(local[0]), cython.address(offset[0]), local.shape[0])
    i: cython.Py_ssize_t
    with cython.nogil:
        for i in range(times.shape[0]):
            mapped[i] = cursor_map(cython.address(cursor), times[i])


def map_each(
    starts: cython.const[int64_t][::1],
    local: cython.const[int64_t][::1],
    offset: cython.const[int64_t][::1],
    which: cython.const[int64_t][:],
    times: cython.const[int64_t][:],
    mapped: int64_t[::1],
) -> None:
    cursor: Cursor = cursor_on(cython.NULL, cython.NULL, 0)
    i: cython.Py_ssize_t
    with cython.nogil:
        for i in range(times.shape[0]):
            if i == 0 or which[i] != which[i - 1]:
                first: int64_t = starts[which[i]]
                knots: int64_t = starts[which[i] + 1] - first
                cursor = cursor_on(cython.address(local[first]), cython.address(offset[first]), knots)
            mapped[i] = cursor_map(cython.address(cursor), times[i])
