"""The official OTF2 library's event functions, called directly: its Python classes are 20 times slower."""

from ctypes import CDLL, c_int, c_uint8, c_uint32, c_uint64, c_void_p

from _otf2.Config import lib_path

_ENVELOPE = (c_uint32, c_uint32, c_uint32, c_uint64)  # peer, communicator, tag, bytes
_COLLECTIVE = (c_uint8, c_uint32, c_uint32, c_uint64, c_uint64)  # operation, communicator, root, sent, received
FIELDS = {
    "Enter": (c_uint32,),
    "Leave": (c_uint32,),
    "MpiSend": _ENVELOPE,
    "MpiRecv": _ENVELOPE,
    "MpiIsend": (*_ENVELOPE, c_uint64),
    "MpiIrecv": (*_ENVELOPE, c_uint64),
    "MpiIsendComplete": (c_uint64,),
    "MpiIrecvRequest": (c_uint64,),
    "MpiCollectiveBegin": (),
    "MpiCollectiveEnd": _COLLECTIVE,
    "NonBlockingCollectiveRequest": (c_uint64,),
    "NonBlockingCollectiveComplete": (*_COLLECTIVE, c_uint64),
}
_LIBRARY = CDLL(lib_path())


def function(name, *argument_types):
    """It returns an OTF2 error code, which is 0 for success."""
    found = _LIBRARY[f"OTF2_{name}"]
    found.argtypes, found.restype = argument_types, c_int
    return found


EVENT_WRITERS = {
    name: function(f"EvtWriter_{name}", c_void_p, c_void_p, c_uint64, *fields) for name, fields in FIELDS.items()
}
