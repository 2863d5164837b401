# What the local ids in a location's events mean.
from libc.stdint cimport UINT64_MAX, uint64_t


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


cdef struct Meanings:
    IdTable to_global
    IdTable of_global
    uint64_t unknown
    # Events mostly repeat the id before them.
    uint64_t last_id
    uint64_t last_meaning


cdef inline Meanings meanings(object to_global, object of_global, uint64_t unknown):
    return Meanings(id_table(to_global), id_table(of_global), unknown, UINT64_MAX, unknown)


cdef inline uint64_t meaning(Meanings* known, uint64_t local_id) noexcept nogil:
    if local_id != known.last_id:
        known.last_id = local_id
        known.last_meaning = look_up(&known.of_global, look_up(&known.to_global, local_id, local_id), known.unknown)
    return known.last_meaning
