# Steps through the events of one file, a window at a time. Every pass uses it, so all agree on positions.
from libc.stdint cimport int64_t, uint8_t, uint64_t

from tracesync.traces.otf2.values cimport (
    ATTRIBUTES, BIG_ENDIAN_MARK, END_OF_CHUNK, END_OF_FILE, HEADER_BYTES, LEAVE, LONG_OR_UNDEFINED, TIMESTAMP,
    TIMESTAMP_BYTES, frame, is_header, likely, load, unlikely,
)
from tracesync.traces.syscalls cimport read_at


cdef enum Step:
    EVENT
    PAUSE  # A new window was read. Nothing else happened.
    CHUNK  # A new chunk begins.
    DONE


cdef enum Fault:  # events.FAULTS words them.
    SOUND
    CUT
    NO_HEADER
    BAD_RECORD
    BAD_TIME
    EVENTS_MISSING


cdef enum:
    BRIEF_BYTES = 48  # More than a timestamp and the longest record that events.EventFile.BRIEF admits.


cdef struct Walk:
    int fd
    int64_t size
    int64_t chunk_bytes
    int64_t window_bytes
    bint salvage
    const uint8_t* bare  # By id: records.BARE_EVENTS, or 0.
    const uint8_t* brief  # By id: the most that a record's second byte may be for `brief_event`, or 0.
    uint8_t* buffer  # Has room for a chunk.
    int64_t base  # Where in the file the buffer's contents begin.
    const uint8_t* at
    const uint8_t* end
    int64_t chunk_end
    bint in_chunk
    bint big
    uint64_t promised  # The position at the chunk's end, by its header.
    int64_t position
    int64_t first_ticks
    int64_t ticks  # The running maximum, or -1.
    int64_t fallen
    Fault fault  # The first.
    int64_t fault_byte
    int64_t dropped_bytes
    int failure  # An errno.


cdef struct Event:
    const uint8_t* start  # Behind the timestamp.
    const uint8_t* fields
    const uint8_t* stop
    uint8_t id
    bint stamped


cdef inline Event no_event() noexcept nogil:
    return Event(NULL, NULL, NULL, 0, False)


cdef inline Walk walk_on(object source):
    # `source` is an events.EventFile, which owns the memory.
    cdef uint8_t[::1] buffer = source.buffer
    cdef bytes bare = source.BARE, brief = source.BRIEF
    cdef int64_t start = source.start_byte
    return Walk(
        source.fd, source.size_bytes, source.chunk_bytes, source.window_bytes, source.salvage, bare, brief, &buffer[0],
        start, &buffer[0], &buffer[0], start, False, False, 0, 0, -1, -1, 0, SOUND, 0, 0, 0,
    )


cdef inline tuple outcome(Walk* walk):
    # The fields of events.Walked.
    return (
        walk.position, walk.first_ticks, walk.ticks, walk.fallen, walk.fault, walk.fault_byte, walk.dropped_bytes,
        walk.failure,
    )


cdef inline int64_t byte_of(Walk* walk, const uint8_t* at) noexcept nogil:
    return walk.base + (at - walk.buffer)


cdef inline void note_fault(Walk* walk, Fault fault, int64_t byte) noexcept nogil:
    if walk.fault == SOUND:
        walk.fault = fault
        walk.fault_byte = byte


cdef inline Step give_up_chunk(Walk* walk, Fault fault) noexcept nogil:
    # Chunks stand alone, so salvage goes on with the next.
    note_fault(walk, fault, byte_of(walk, walk.at))
    walk.dropped_bytes += walk.chunk_end - byte_of(walk, walk.at)
    walk.in_chunk = False
    walk.end = walk.at
    return PAUSE if walk.salvage and walk.chunk_end < walk.size else DONE


cdef inline bint fill(Walk* walk, int64_t start, int64_t count) noexcept nogil:
    count = min(count, walk.chunk_end - start)
    cdef int64_t got = read_at(walk.fd, walk.buffer, count, start)
    walk.base = start
    walk.at = walk.buffer
    walk.end = walk.buffer + max(got, 0)
    if got < 0:
        walk.failure = -got
    elif got < count:  # The file has shrunk since it was opened.
        walk.size = walk.chunk_end = start + got
    return got >= 0


cdef inline Step open_chunk(Walk* walk) noexcept nogil:
    cdef int64_t start = walk.chunk_end
    walk.chunk_end = min(start + walk.chunk_bytes, walk.size)
    if not fill(walk, start, walk.window_bytes):
        return DONE
    if walk.end - walk.at < HEADER_BYTES:
        return give_up_chunk(walk, CUT)
    if not is_header(walk.at):
        return give_up_chunk(walk, NO_HEADER)
    walk.big = walk.at[1] == BIG_ENDIAN_MARK
    walk.promised = <uint64_t>walk.position + load(walk.at + 10, walk.big) - load(walk.at + 2, walk.big) + 1
    walk.at += HEADER_BYTES
    walk.in_chunk = True
    return CHUNK


cdef inline Step past_events(Walk* walk) noexcept nogil:
    # No whole event lies at `at`: the window, the chunk or the file has ended.
    cdef int64_t start = byte_of(walk, walk.at)
    if not walk.in_chunk:
        return open_chunk(walk)
    if walk.at < walk.end and (walk.at[0] == END_OF_CHUNK or walk.at[0] == END_OF_FILE):
        if <int64_t>(walk.promised - <uint64_t>walk.position) > 0:
            return give_up_chunk(walk, EVENTS_MISSING)
        if walk.at[0] == END_OF_FILE:
            return DONE if walk.chunk_end == walk.size else give_up_chunk(walk, BAD_RECORD)
        walk.in_chunk = False
        walk.end = walk.at
        return open_chunk(walk)
    if byte_of(walk, walk.end) == walk.chunk_end:
        return give_up_chunk(walk, CUT if walk.chunk_end == walk.size else BAD_RECORD)
    # An event longer than the window gets the rest of its chunk.
    return PAUSE if fill(walk, start, walk.window_bytes if start > walk.base else walk.chunk_bytes) else DONE


cdef inline Step next_event(Walk* walk, Event* event) noexcept nogil:
    # After EVENT, `walk.ticks` is its time and `walk.position` counts it.
    cdef const uint8_t* at = walk.at
    cdef const uint8_t* end = walk.end
    cdef int64_t ticks = walk.ticks
    cdef int width, count
    if unlikely(at == end):
        return past_events(walk)
    event.stamped = at[0] == TIMESTAMP
    if event.stamped:
        if unlikely(end - at <= TIMESTAMP_BYTES):
            return past_events(walk)
        ticks = <int64_t>load(at + 1, walk.big)
        at += TIMESTAMP_BYTES
    event.start = at
    if unlikely(at[0] <= ATTRIBUTES):
        if at[0] == ATTRIBUTES:
            at = frame(at, end, walk.big, &event.fields)
            if at == NULL or at == end:
                return past_events(walk)
        if at[0] <= ATTRIBUTES:
            if at == walk.at and (at[0] == END_OF_CHUNK or at[0] == END_OF_FILE):
                return past_events(walk)
            return give_up_chunk(walk, BAD_RECORD)
    event.id = at[0]
    width = walk.bare[event.id]
    if width:
        if unlikely(end - at < 2):
            return past_events(walk)
        event.fields = at + 1
        count = at[1]
        if unlikely(count > width):
            if count != LONG_OR_UNDEFINED:
                return give_up_chunk(walk, BAD_RECORD)
            count = 0
        if unlikely(end - at < 2 + count):
            return past_events(walk)
        at += 2 + count
    else:
        at = frame(at, end, walk.big, &event.fields)
        if unlikely(at == NULL):
            return past_events(walk)
    if unlikely(at - event.start >= walk.chunk_bytes - HEADER_BYTES - TIMESTAMP_BYTES):
        return give_up_chunk(walk, BAD_RECORD)
    if unlikely(ticks < walk.ticks or walk.position == 0):
        if ticks < 0:
            return give_up_chunk(walk, BAD_TIME)
        if walk.position == 0:
            walk.first_ticks = ticks
        else:
            walk.fallen += 1
            ticks = walk.ticks
    walk.ticks = ticks
    walk.position += 1
    walk.at = event.stop = at
    return EVENT


cdef inline bint may_hurry(Walk* walk) noexcept nogil:
    # Whether `is_visit` and `brief_event` may be used.
    return not walk.big and walk.position > 0


cdef inline bint stamped_since(const uint8_t* at, int64_t last_ticks) noexcept nogil:
    return at[0] == TIMESTAMP and <int64_t>load(at + 1, False) >= last_ticks


cdef inline bint is_visit(const uint8_t* at, int region_bytes, int64_t last_ticks) noexcept nogil:
    # A timestamp and an Enter or a Leave. Asking for each common length in turn lets the processor run ahead, while
    # a computed length has to wait for its load.
    return (at[9] | at[10] << 8 | 1) == (LEAVE | region_bytes << 8) and stamped_since(at, last_ticks)


cdef inline int brief_event(const uint8_t* at, const uint8_t* brief, int64_t last_ticks) noexcept nogil:
    # The length of a timestamp and a short record, which is nearly all of a trace; 0 for anything else. BRIEF_BYTES
    # must be left. The second byte of a record counts the bytes behind it, whether it is a length or not.
    cdef int most = brief[at[9]]
    if unlikely(not most or at[10] > most or not stamped_since(at, last_ticks)):
        return 0
    return 11 + at[10]


cdef inline Step next_wanted(Walk* walk, Event* event, const uint8_t* wanted) noexcept nogil:
    # As `next_event`, but it may pass over Enter, Leave, and any event whose id is not wanted.
    cdef const uint8_t* at = walk.at
    cdef const uint8_t* last
    cdef int64_t ticks = walk.ticks, position = walk.position
    cdef int length
    cdef bint found = False
    if likely(may_hurry(walk) and walk.end - at >= BRIEF_BYTES):
        last = walk.end - BRIEF_BYTES
        while likely(at <= last):
            if likely(is_visit(at, 1, ticks)):
                length = 12
            elif is_visit(at, 2, ticks):
                length = 13
            else:
                length = brief_event(at, walk.brief, ticks)
                if unlikely(not length):
                    break
                found = wanted[at[9]]
                if found:
                    event[0] = Event(at + 9, at + 11 - (walk.bare[at[9]] != 0), at + length, at[9], True)
            ticks = <int64_t>load(at + 1, False)
            position += 1
            at += length
            if found:
                break
        walk.at = at
        walk.ticks = ticks
        walk.position = position
    return EVENT if likely(found) else next_event(walk, event)
