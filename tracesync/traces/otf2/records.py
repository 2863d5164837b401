"""The OTF2 records that tracesync looks into. All others are skipped by their length, and kept."""

from enum import IntEnum

from tracesync.causality.calls import Kind

UNDEFINED_32 = 2**32 - 1
UNDEFINED_64 = 2**64 - 1


class Global(IntEnum):
    CLOCK_PROPERTIES = 5
    STRING = 10
    NODE = 12
    LOCATION_GROUP = 13
    LOCATION = 14
    REGION = 15
    GROUP = 18
    COMM = 22
    NODE_DOMAIN = 27
    INTER_COMM = 43


class Local(IntEnum):
    MAPPING_TABLE = 5
    CLOCK_OFFSET = 6


MARKER = 6
TIMESTAMP = 5
BUFFER_FLUSH = 10

# A layout has a letter for each field, up to the last that is needed:
#   b one byte    Q eight bytes    d a double    z a string    * the remaining bytes
#   i compressed, 32 bits    l compressed, 64 bits    s the same, signed    L a count, then as many l
# Fields behind a / are None in a trace that is older than they are.
GLOBAL_LAYOUTS: dict[int, bytes] = {
    Global.CLOCK_PROPERTIES: b"lll/l*",  # ticks per second, offset, length, realtime
    Global.STRING: b"iz",  # id, text
    Global.NODE: b"iiii",  # id, name, class, parent
    Global.LOCATION_GROUP: b"iibi/i",  # id, name, type, node, creator
    Global.LOCATION: b"libli*",  # id, name, type, events, location group
    Global.REGION: b"ii",  # id, name
    Global.GROUP: b"iibL/bbi",  # id, name, type before OTF2 1.2, members, type, paradigm, flags
    Global.COMM: b"iii",  # id, name, group
    Global.NODE_DOMAIN: b"ib",  # node, domain
    Global.INTER_COMM: b"iiii",  # id, name, one group, the other
}
LOCAL_LAYOUTS: dict[int, bytes] = {
    Local.MAPPING_TABLE: b"blb*",  # what it maps, entries, whether sparse, the entries
    Local.CLOCK_OFFSET: b"Qsd",  # time, offset, standard deviation
}
MARKER_LAYOUTS: dict[int, bytes] = {MARKER: b"llibl*"}  # time, duration, definition, scope, target

MAPS_REGIONS = 3
MAPS_COMMS = 6

BARE_EVENTS = {12: 4, 13: 4, 16: 8, 17: 8, 20: 8, 21: 8, 24: 4, 28: 8, 29: 8, 30: 8}
"""The events without a length, and the most bytes in the one compressed integer that each holds."""

# The fields of an MPI event always come in this order.
ENVELOPE = 1  # peer, comm, tag
COLLECTIVE = 2  # op, comm, root, sent, received
MESSAGE = 4
LENGTH = 8
REQUEST = 16

MPI_EVENTS = {
    14: (Kind.SEND, ENVELOPE),
    15: (Kind.ISEND, ENVELOPE | LENGTH | REQUEST),
    16: (Kind.ISEND_DONE, REQUEST),
    17: (Kind.IRECV_POST, REQUEST),
    18: (Kind.RECV, ENVELOPE),
    19: (Kind.IRECV_DONE, ENVELOPE | LENGTH | REQUEST),
    21: (Kind.CANCELLED, REQUEST),
    22: (Kind.COLLECTIVE_BEGIN, 0),
    23: (Kind.COLLECTIVE_END, COLLECTIVE),
    85: (Kind.ICOLLECTIVE_POST, REQUEST),
    86: (Kind.ICOLLECTIVE_DONE, COLLECTIVE | REQUEST),
    89: (Kind.MPROBE, ENVELOPE | MESSAGE),
    90: (Kind.MRECV, MESSAGE),
    91: (Kind.IMRECV_POST, MESSAGE | REQUEST),
    92: (Kind.IMRECV_DONE, REQUEST),
}
"""What each does, and its fields up to the last that matching needs."""

RESTATED_EVENTS = dict(enumerate((11, 12, 14, 15, 16, 18, 17, 19, 22, 23, 24, 26, 28, 29, 31, 32, 33, 34), start=12))
"""The snapshot records that begin with the time of an earlier event, and that event's id."""
