from libc.stdint cimport int64_t, uint32_t


cdef struct End:
    int64_t ticks
    uint32_t position
    uint32_t tag


cdef struct Run:
    int64_t process
    int64_t side
    int64_t comm
    int64_t peer
    int64_t address
    int64_t count


cdef struct Link:
    int64_t source
    int64_t target
    int64_t sends
    int64_t receives
    int64_t count


cdef struct Member:
    int64_t process
    int64_t rank
    int64_t group
    int64_t address


cdef struct Gathering:
    int64_t first_member
    int64_t members
    int64_t inter
    int64_t first
    int64_t count


cdef struct Ordering:
    int64_t sent_ticks
    int64_t received_ticks
    int64_t source
    int64_t target
    uint32_t send_position
    uint32_t receive_position
    uint32_t kind
    uint32_t opens


cdef enum:
    # The tag of a collective's exit: the operation in its low byte, and these above it.
    SENT = 0x100
    RECEIVED = 0x200
    GIVES = 0x400  # others need its entry
    NEEDS = 0x800  # its exit needs the entries of those that give
    ONLY_LOWER = 0x1000  # ... of lower rank
    ANY_ONE = 0x2000  # ... of at least one of them
    # Set in the kind of an ordering whose target is the root.
    TO_ROOT = 0x80
