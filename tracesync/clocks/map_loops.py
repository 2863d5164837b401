# mypy: disable-error-code="valid-type"
"""Passes arrays of times through a piecewise-linear map."""

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.libc.stdlib import free, malloc
from cython.cimports.tracesync.clocks.cursor import Cursor, cursor_map, cursor_on


def map_times(
    local: cython.const[int64_t][::1],
    offset: cython.const[int64_t][::1],
    times: cython.const[int64_t][::1],
    mapped: int64_t[::1],
) -> None:
    # Each stretch of time has its own cursor, so that unsorted times seldom search for their segment.
    knots: cython.Py_ssize_t = local.shape[0]
    first: uint64_t = local[0]
    span: uint64_t = cython.cast(uint64_t, local[knots - 1]) - first
    wanted: uint64_t = max(1, min(16 * (knots - 2), times.shape[0] // 64))  # few knots to a cursor, but many times
    shift: cython.int = 0
    while shift < 63 and span >> shift >= wanted:
        shift += 1
    last: uint64_t = span >> shift
    cursors: cython.pointer[Cursor] = cython.cast(cython.pointer[Cursor], malloc((last + 1) * cython.sizeof(Cursor)))
    if not cursors:
        raise MemoryError
    i: cython.Py_ssize_t
    with cython.nogil:
        for i in range(last + 1):
            cursors[i] = cursor_on(cython.address(local[0]), cython.address(offset[0]), knots)
        for i in range(times.shape[0]):
            stretch: uint64_t = min((cython.cast(uint64_t, times[i]) - first) >> shift, last)
            mapped[i] = cursor_map(cursors + stretch, times[i])
        free(cursors)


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
