from libc.stdint cimport int64_t


cdef struct Push:  # pushes.PUSH
    int64_t from_ticks
    int64_t position
    int64_t to_ticks


cdef inline bint push_governs(const Push* push, int64_t ticks, int64_t position) noexcept nogil:
    return ticks > push.from_ticks or (ticks == push.from_ticks and position >= push.position)


cdef inline int64_t pushed(const Push* push, int64_t ticks) noexcept nogil:
    # Intervals behind a pushed event shrink to half until the shift is used up: few events move, and none collapse.
    cdef int64_t moved = push.to_ticks + ((ticks - push.from_ticks + 1) >> 1)
    return moved if moved > ticks else ticks
