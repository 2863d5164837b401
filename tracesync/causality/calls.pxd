from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t


cdef struct Call:  # calls.CALL
    int64_t ticks
    uint64_t request
    uint64_t message
    uint32_t position
    uint32_t comm
    uint32_t peer
    uint32_t tag
    uint8_t kind
    uint8_t op
    uint8_t sent
    uint8_t received
