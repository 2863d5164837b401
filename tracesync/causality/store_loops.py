# mypy: disable-error-code="valid-type, no-any-return, attr-defined, has-type, untyped-decorator"
"""Two containers that grow without the GIL."""

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.libc.stdlib import free, malloc, realloc
from cython.cimports.tracesync.causality.store_loops import Entry

from tracesync.clocks.arrays import Rows

VACANT = cython.declare(int64_t, -2)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _home(key: uint64_t) -> uint64_t:
    key *= cython.cast(uint64_t, 0x1E3779B97F4A7C15)
    key = (key ^ (key >> 32)) * cython.cast(uint64_t, 0x1E3779B97F4A7C15)
    return key >> 24


class Table:
    """A hash table from 64-bit keys to values that are not negative."""

    def __cinit__(self) -> None:
        self.reset(16)

    def __dealloc__(self) -> None:
        free(self.entries)

    def reset(self, capacity: uint64_t) -> cython.int:
        """Forget all. The capacity is a power of two."""
        free(self.entries)
        self.entries = cython.cast(cython.pointer[Entry], malloc(capacity * cython.sizeof(Entry)))
        if not self.entries:
            with cython.gil:
                raise MemoryError
        self.mask, self.used = capacity - 1, 0
        i: uint64_t
        for i in range(capacity):
            self.entries[i].value = VACANT
        return 0

    def find(self, key: uint64_t) -> uint64_t:
        i: uint64_t = _home(key) & self.mask
        while self.entries[i].value != VACANT and self.entries[i].key != key:
            i = (i + 1) & self.mask
        return i

    def slot(self, key: uint64_t) -> cython.pointer[int64_t]:
        """Where the key's value stands, until the next call. A new key's value is -1."""
        i: uint64_t = self.find(key)
        if self.entries[i].value == VACANT:
            if 2 * self.used > self.mask:
                old: cython.pointer[Entry] = self.entries
                size: uint64_t = self.mask + 1
                self.entries = cython.NULL
                self.reset(2 * size)
                for i in range(size):
                    if old[i].value != VACANT:
                        self.entries[self.find(old[i].key)] = old[i]
                        self.used += 1
                free(old)
                i = self.find(key)
            self.entries[i] = Entry(key, -1)
            self.used += 1
        return cython.address(self.entries[i].value)

    def take(self, key: uint64_t) -> int64_t:
        """Remove a key. Returns its value, or -1."""
        hole: uint64_t = self.find(key)
        value: int64_t = self.entries[hole].value
        if value == VACANT:
            return -1
        i: uint64_t = (hole + 1) & self.mask
        while self.entries[i].value != VACANT:
            if (i - _home(self.entries[i].key)) & self.mask >= (i - hole) & self.mask:
                self.entries[hole] = self.entries[i]
                hole = i
            i = (i + 1) & self.mask
        self.entries[hole].value = VACANT
        self.used -= 1
        return value


class Pile:
    """Rows of one dtype. They move when it grows."""

    def __init__(self, dtype: "np.dtype[np.void]") -> None:
        self.dtype = dtype
        self.width = self.dtype.itemsize

    def __dealloc__(self) -> None:
        free(self.data)

    def add(self, rows: cython.Py_ssize_t) -> cython.p_void:
        """Room for more rows, not yet filled."""
        if self.count + rows >= self.capacity:
            grown: cython.p_void = realloc(self.data, (2 * (self.count + rows) + 16) * self.width)
            if not grown:
                with cython.gil:
                    raise MemoryError
            self.data, self.capacity = cython.cast(cython.p_char, grown), 2 * (self.count + rows) + 16
        self.count += rows
        return self.data + (self.count - rows) * self.width

    def rows(self) -> Rows:
        return np.frombuffer(bytearray(self.data[: self.count * self.width] if self.count else b""), self.dtype)
