# Looks up the ids in events.
from libc.stdint cimport uint64_t


cdef struct IdTable:  # mappings.IdTable: sorted keys, and their values
    const uint64_t* keys
    const uint64_t* values
    Py_ssize_t count


cdef inline IdTable id_table(object table):
    cdef const uint64_t[::1] keys = table.keys
    cdef const uint64_t[::1] values = table.values
    return IdTable(&keys[0], &values[0], keys.shape[0])


cdef inline uint64_t look_up(const IdTable* table, uint64_t key, uint64_t missing) noexcept nogil:
    cdef Py_ssize_t low = 0, high = table.count, middle
    if key < <uint64_t>table.count and table.keys[key] == key:  # Most ids count from 0.
        return table.values[key]
    while low < high:
        middle = (low + high) >> 1
        if table.keys[middle] < key:
            low = middle + 1
        else:
            high = middle
    return table.values[low] if low < table.count and table.keys[low] == key else missing
