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
