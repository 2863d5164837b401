# OTF2's framing and its integers. `big` is whether the chunk is big-endian.
from libc.stdint cimport UINT64_MAX, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy


cdef extern from "<endian.h>" nogil:
    uint64_t le64toh(uint64_t)
    uint64_t be64toh(uint64_t)
    uint64_t htole64(uint64_t)
    uint64_t htobe64(uint64_t)


cdef extern from * nogil:
    bint likely(bint)
    bint unlikely(bint)


cdef enum:
    END_OF_CHUNK = 0
    END_OF_BUFFER = 1
    END_OF_FILE = 2
    CHUNK_HEADER = 3
    TIMESTAMP = 5
    ATTRIBUTES = 6
    BUFFER_FLUSH = 10
    ENTER = 12
    LEAVE = 13
    LITTLE_ENDIAN_MARK = 0x42
    BIG_ENDIAN_MARK = 0x23
    LONG_OR_UNDEFINED = 0xFF
    HEADER_BYTES = 18
    TIMESTAMP_BYTES = 9


cdef struct Fields:
    const uint8_t* at
    const uint8_t* stop  # The record's end.
    const uint8_t* quick_end  # Before it, an integer can be loaded in one piece without leaving the buffer.
    bint big
    bint bad


cdef inline uint64_t load(const uint8_t* at, bint big) noexcept nogil:
    cdef uint64_t value
    memcpy(&value, at, 8)
    return be64toh(value) if unlikely(big) else le64toh(value)


cdef inline void store(uint8_t* at, uint64_t value, bint big) noexcept nogil:
    value = htobe64(value) if unlikely(big) else htole64(value)
    memcpy(at, &value, 8)


cdef inline bint is_header(const uint8_t* at) noexcept nogil:
    return at[0] == CHUNK_HEADER and (at[1] == LITTLE_ENDIAN_MARK or at[1] == BIG_ENDIAN_MARK)


cdef inline const uint8_t* frame(
    const uint8_t* at, const uint8_t* end, bint big, const uint8_t** fields
) noexcept nogil:
    # Where the record that starts at `at` and has a length stops. NULL if that is beyond `end`.
    cdef uint64_t length
    if unlikely(end - at < 2):
        return NULL
    length = at[1]
    at += 2
    if unlikely(length == LONG_OR_UNDEFINED):
        if end - at < 8:
            return NULL
        length = load(at, big)
        at += 8
    if unlikely(length > <uint64_t>(end - at)):
        return NULL
    fields[0] = at
    return at + length


cdef inline Fields fields_in(const uint8_t* at, const uint8_t* stop, const uint8_t* end, bint big) noexcept nogil:
    # `end` is that of the buffer.
    cdef Fields fields = Fields(at, stop, stop, big, False)
    if unlikely(big or end - stop < 8):
        fields.quick_end = at
    return fields


cdef inline bint malformed(Fields* fields) noexcept nogil:
    return fields.bad or fields.at > fields.stop


cdef inline uint8_t take_byte(Fields* fields) noexcept nogil:
    if unlikely(fields.at >= fields.stop):
        fields.bad = True
        return 0
    fields.at += 1
    return (fields.at - 1)[0]


cdef inline uint64_t take_fixed(Fields* fields) noexcept nogil:
    if fields.stop - fields.at < 8:
        fields.bad = True
        return 0
    fields.at += 8
    return load(fields.at - 8, fields.big)


cdef inline uint64_t take_bytewise(Fields* fields, int width) noexcept nogil:
    cdef int count = take_byte(fields), i
    cdef uint64_t value = 0
    if count > width or count > fields.stop - fields.at:
        fields.bad |= count != LONG_OR_UNDEFINED
        return UINT64_MAX >> (64 - 8 * width)
    for i in range(count):
        value = value << 8 | fields.at[i if fields.big else count - 1 - i]
    fields.at += count
    return value


cdef inline uint64_t take_compressed(Fields* fields, int width) noexcept nogil:
    cdef const uint8_t* at = fields.at
    cdef uint64_t count, value
    cdef Fields copy
    if likely(at < fields.quick_end):
        count = at[0]
        if likely(count <= <uint64_t>min(width, 7)):
            fields.at = at + 1 + count  # Perhaps past the record's end, which `malformed` notices.
            return load(at + 1, False) & ((<uint64_t>1 << 8 * count) - 1)
    copy = fields[0]  # The caller's fields can stay in registers if their address is not passed on.
    value = take_bytewise(&copy, width)
    fields.at = copy.at
    fields.bad = copy.bad
    return value
