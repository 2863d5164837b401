# How a stream's stored times become written ones: through its ClockMap, then its pushes.
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t

from tracesync.causality.pushes cimport Push, push_governs, pushed
from tracesync.clocks.cursor cimport Cursor, cursor_map, cursor_on


cdef struct Retimer:
    Cursor cursor
    const Push* pushes
    Py_ssize_t count
    Py_ssize_t reached  # How many pushes lie at or before the last event.
    int64_t calm_below  # No push moves a coming event whose global time is below this.


cdef inline Retimer retimer_of(object correction):
    # `correction` is a trace.Correction, and must outlive the result.
    cdef const int64_t[::1] local = correction.clock_map.local_ticks
    cdef const int64_t[::1] offset = correction.clock_map.offset_ticks
    cdef const Push[::1] pushes = correction.pushes
    return Retimer(cursor_on(&local[0], &offset[0], local.shape[0]), &pushes[0], pushes.shape[0], 0, INT64_MIN)


cdef inline int64_t apply_pushes(Retimer* retimer, int64_t global_ticks, int64_t position) noexcept nogil:
    cdef int64_t moved = global_ticks
    while retimer.reached < retimer.count and push_governs(retimer.pushes + retimer.reached, global_ticks, position):
        retimer.reached += 1
    if retimer.reached:
        moved = pushed(retimer.pushes + retimer.reached - 1, global_ticks)
    if moved > global_ticks:
        retimer.calm_below = INT64_MIN
    elif retimer.reached < retimer.count:
        retimer.calm_below = retimer.pushes[retimer.reached].from_ticks
    else:
        retimer.calm_below = INT64_MAX
    return moved


cdef inline int64_t retime(Retimer* retimer, int64_t ticks, int64_t position) noexcept nogil:
    # Events must come in order of time and position.
    cdef int64_t global_ticks = cursor_map(&retimer.cursor, ticks)
    if global_ticks < retimer.calm_below:
        return global_ticks
    return apply_pushes(retimer, global_ticks, position)


cdef inline int64_t retime_anywhere(Retimer* retimer, int64_t ticks, int64_t position) noexcept nogil:
    # For a time that is out of the stream's order. It leaves the course of `retime` alone.
    cdef Cursor cursor = retimer.cursor
    cdef int64_t global_ticks = cursor_map(&cursor, ticks)
    cdef Py_ssize_t low = 0, high = retimer.count, middle
    while low < high:
        middle = (low + high) >> 1
        if push_governs(retimer.pushes + middle, global_ticks, position):
            low = middle + 1
        else:
            high = middle
    return pushed(retimer.pushes + low - 1, global_ticks) if low else global_ticks
