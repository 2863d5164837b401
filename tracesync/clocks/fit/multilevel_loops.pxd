cimport cython
from libc.stdint cimport int32_t, int64_t


@cython.final
cdef class Multilevel:
    cdef Py_ssize_t knots
    cdef Py_ssize_t last
    cdef Py_ssize_t width
    cdef int64_t[::1] starts
    cdef int32_t[::1] parent
    cdef double[:, :, ::1] bands
    cdef double[:, ::1] direct
    cdef double[:, ::1] work
    cdef double[::1] coarse
    cdef Py_ssize_t _group(self, Py_ssize_t first, Py_ssize_t count, int32_t[::1] a, int32_t[::1] b, const double[::1] weight, double[::1] strongest, int32_t[::1] friend) noexcept nogil
    cdef void _factor_bands(self) noexcept nogil
    cdef void _factor_direct(self) noexcept nogil
    cdef void _solve_bands(self) noexcept nogil
    cdef void _solve_direct(self) noexcept nogil
    cdef void apply(self, const double* residual, double* step) noexcept nogil
