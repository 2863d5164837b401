# The bytes of an event: flags, a code of three letters (model, category, value), the clock, and a payload.
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

cdef extern from "<byteswap.h>" nogil:
    uint32_t bswap_32(uint32_t)
    uint64_t bswap_64(uint64_t)

cdef enum:
    CLOCK_AT = 4
    PAYLOAD_AT = 12
    HEAD_BYTES = 16  # As far as the functions below read: through a jumbo's length, or a CPU number.
    JUMBO = 0x10


cdef inline uint64_t event_clock(const uint8_t* event, bint swapped) noexcept nogil:
    cdef uint64_t clock
    memcpy(&clock, event + CLOCK_AT, 8)
    return bswap_64(clock) if swapped else clock


cdef inline void set_event_clock(uint8_t* event, uint64_t clock, bint swapped) noexcept nogil:
    if swapped:
        clock = bswap_64(clock)
    memcpy(event + CLOCK_AT, &clock, 8)


cdef inline uint32_t payload_word(const uint8_t* event, bint swapped) noexcept nogil:
    cdef uint32_t word
    memcpy(&word, event + PAYLOAD_AT, 4)
    return bswap_32(word) if swapped else word


cdef inline int64_t event_bytes(const uint8_t* event, bint swapped) noexcept nogil:
    cdef int64_t nibble = event[0] & 0x0F
    if event[0] & JUMBO:
        return HEAD_BYTES + <int64_t>payload_word(event, swapped)
    return PAYLOAD_AT + nibble + (nibble != 0)


cdef inline bint has_printable_code(const uint8_t* event) noexcept nogil:
    # All three letters at once: one below 0x20 leaves its top bit clear in the sum, and one above 0x7F has it set.
    cdef uint32_t letters = event[1] | event[2] << 8 | event[3] << 16
    return (letters + 0x606060U) & ~letters & 0x808080U == 0x808080U
