cimport cython
from libc.stdint cimport int64_t, uint64_t


cdef struct Entry:
    uint64_t key
    int64_t value


@cython.final
cdef class Table:
    cdef Entry* entries
    cdef uint64_t mask
    cdef uint64_t used
    cdef int reset(self, uint64_t capacity) except -1 nogil
    cdef uint64_t find(self, uint64_t key) noexcept nogil
    cdef int64_t* slot(self, uint64_t key) except NULL nogil
    cdef int64_t take(self, uint64_t key) noexcept nogil


@cython.final
cdef class Pile:
    cdef char* data
    cdef Py_ssize_t count
    cdef Py_ssize_t capacity
    cdef Py_ssize_t width
    cdef object dtype
    cdef void* add(self, Py_ssize_t rows) except NULL nogil
