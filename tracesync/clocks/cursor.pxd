# The one definition of how a time passes through a ClockMap. It stands in a .pxd so that every loop inlines it.
from libc.math cimport llrint
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t, uint64_t


cdef struct Cursor:
    const int64_t* local
    const int64_t* offset
    Py_ssize_t knots
    # The segment last used. It serves times in (low, high].
    int64_t low
    int64_t high
    int64_t origin
    int64_t base
    double slope


cdef inline Cursor cursor_on(const int64_t* local, const int64_t* offset, Py_ssize_t knots) noexcept nogil:
    return Cursor(local, offset, knots, INT64_MAX, INT64_MIN, 0, 0, 0.0)


cdef inline void cursor_seek(Cursor* cursor, int64_t ticks) noexcept nogil:
    cdef Py_ssize_t first = 0, last = cursor.knots - 2, middle
    while first < last:
        middle = (first + last) >> 1
        if ticks <= cursor.local[middle + 1]:
            last = middle
        else:
            first = middle + 1
    cursor.origin = cursor.local[first]
    cursor.base = cursor.offset[first]
    cursor.low = cursor.origin if first > 0 else INT64_MIN
    cursor.high = cursor.local[first + 1] if first + 2 < cursor.knots else INT64_MAX
    cursor.slope = 0.0
    if cursor.knots > 1:
        cursor.slope = <double>(cursor.offset[first + 1] - cursor.base) / <double>(cursor.local[first + 1] - cursor.origin)


cdef inline int64_t cursor_map(Cursor* cursor, int64_t ticks) noexcept nogil:
    # The arithmetic of the OTF2 reader's ClockOffset interpolation, so that folding them in agrees to the tick.
    if ticks <= cursor.low or ticks > cursor.high:
        cursor_seek(cursor, ticks)
    cdef int64_t elapsed = <int64_t>(<uint64_t>ticks - <uint64_t>cursor.origin)
    return <int64_t>(<uint64_t>ticks + <uint64_t>cursor.base + <uint64_t>llrint(cursor.slope * <double>elapsed))
