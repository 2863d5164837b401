cimport cython
from libc.stdint cimport int64_t

from tracesync.causality.rows cimport End, Gathering, Link, Member, Ordering
from tracesync.clocks.cursor cimport Cursor


cdef struct Caller:
    Cursor cursor
    const End* call
    int64_t process
    int64_t group
    int64_t entered_ticks
    int64_t left_ticks


@cython.final
cdef class Sweep:
    cdef const Link[::1] links
    cdef const Gathering[::1] gatherings
    cdef const Member[::1] members
    cdef const int64_t[::1] starts
    cdef const int64_t[::1] local
    cdef const int64_t[::1] offset
    cdef const int64_t[::1] map_of_process
    cdef bint hubs
    cdef bint fitting
    cdef object memory
    cdef Caller* callers
    cdef Ordering* block
    cdef Py_ssize_t filled
    cdef Py_ssize_t part
    cdef int64_t done
    cdef Py_ssize_t next_block(self) noexcept nogil
    cdef Cursor _cursor(self, int64_t process) noexcept nogil
    cdef void _messages(self, const Link* link) noexcept nogil
    cdef void _collectives(self, const Gathering* gathering) noexcept nogil
    cdef void _order(self, const Gathering* gathering, int64_t giving, int64_t needing) noexcept nogil
    cdef Caller* _really_last(self, Caller* latest, int64_t members) noexcept nogil
    cdef void _order_any(self, const Gathering* gathering, int64_t giving, int64_t needing) noexcept nogil
    cdef Ordering* _emit(self, const Caller* giver, const Caller* needer) noexcept nogil
