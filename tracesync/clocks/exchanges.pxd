# What one ping-pong says about offset = parent − child. A row is: parent sent, child received, child sent, parent received.
from libc.stdint cimport int64_t


cdef struct Bounds:
    double at      # the child's time, after `origin`
    double lower   # the offset lies between these two, above `base`
    double upper


cdef inline Bounds bounds_of(const int64_t* row, int64_t origin, int64_t base) noexcept nogil:
    return Bounds((row[1] - origin) + 0.5 * (row[2] - row[1]), row[0] - row[1] - base, row[3] - row[2] - base)
