"""What the official reader shows of a trace: every record, with its ClockOffsets and mapping tables applied."""

from ctypes import CFUNCTYPE, Structure, Union, byref, c_char_p, c_int, c_uint8, c_uint32, c_uint64, c_void_p

import _otf2

from tests.traces.otf2.everything import RESTATED
from tests.truth.library import function


def _call(name, *arguments):
    assert function(name, *[c_void_p] * len(arguments))(*arguments) == 0


def _plain(value):
    if isinstance(value, list | tuple):
        return tuple(map(_plain, value))
    return bytes(value) if isinstance(value, Structure | Union) else getattr(value, "value", value)


def _attributes(attributes):
    count = _otf2.AttributeList_GetNumberOfElements(attributes) if attributes else 0
    return tuple(_plain(_otf2.AttributeList_GetAttributeByIndex(attributes, index)) for index in range(count))


def _callbacks(kind, handle):
    """`handle` gets the name of each record, then the arguments of its callback."""
    prefix = f"{kind}ReaderCallbacks_Set"
    callbacks = getattr(_otf2, f"{kind}ReaderCallbacks_New")()
    handlers = []
    for setter in (name for name in dir(_otf2) if name.startswith(prefix)):
        name = setter.removeprefix(prefix).removesuffix("Callback")
        handlers.append(lambda *args, name=name: handle(name, *args))
        getattr(_otf2, setter)(callbacks, handlers[-1])
    return callbacks, handlers


class Official:
    """`events` holds (ticks, name, fields, attributes) by location, and `snapshots` (ticks, name, first field).
    `definitions` holds (name, *fields), and `markers` their fields.
    """

    def __init__(self, anchor):
        self._reader = reader = _otf2.Reader_Open(str(anchor))
        _otf2.Reader_SetSerialCollectiveCallbacks(reader)
        self.definitions, self.markers = [], []
        callbacks, _alive = _callbacks(
            "GlobalDef", lambda name, _, *rest: self.definitions.append((name, *_plain(rest)))
        )
        definitions = _otf2.Reader_GetGlobalDefReader(reader)
        _otf2.Reader_RegisterGlobalDefCallbacks(reader, definitions, callbacks, None)
        assert _otf2.Reader_ReadAllGlobalDefinitions(reader, definitions) == _otf2.Reader_GetNumberOfGlobalDefinitions(
            reader
        )
        self.declared = {row[1]: row[4] for row in self.definitions if row[0] == "Location"}
        (self.clock,) = (row[1:] for row in self.definitions if row[0] == "ClockProperties")
        for location in self.declared:
            _otf2.Reader_SelectLocation(reader, location)
        _otf2.Reader_OpenDefFiles(reader)
        _otf2.Reader_OpenEvtFiles(reader)
        self.events = {location: self._events(anchor, location) for location in self.declared}
        self.snapshots = self._snapshots() if _otf2.Reader_GetNumberOfSnapshots(reader) else {}
        if anchor.with_suffix(".marker").exists():
            self._markers()
        _otf2.Reader_Close(reader)

    def times(self, location):
        return [event[0] for event in self.events[location]]

    def _events(self, anchor, location):
        found, reader = [], self._reader

        def handle(name, _location, ticks, number, _data, attributes, *fields):
            assert number == len(found) + 1
            found.append((ticks, name, _plain(fields), _attributes(attributes)))

        events = _otf2.Reader_GetEvtReader(reader, location)
        if (anchor.with_suffix("") / f"{location}.def").exists():
            local = _otf2.Reader_GetDefReader(reader, location)
            _otf2.Reader_ReadAllLocalDefinitions(reader, local)
            _otf2.Reader_CloseDefReader(reader, local)
        callbacks, _alive = _callbacks("Evt", handle)
        _otf2.Reader_RegisterEvtCallbacks(reader, events, callbacks, None)
        assert _otf2.Reader_ReadAllLocalEvents(reader, events) == len(found)
        _otf2.Reader_CloseEvtReader(reader, events)
        return found

    # The Python bindings of the snapshot and marker readers do not work, so these two call the library itself.

    def _snapshots(self):
        found = {location: [] for location in self.declared}

        def handler(name):
            @CFUNCTYPE(c_int, c_uint64, c_uint64, c_void_p, c_void_p, c_uint64)
            def handle(location, ticks, _data, _attributes, first_field):
                found[location].append((ticks, name, first_field))
                return 0

            return handle

        handlers = {name: handler(name) for name in ("SnapshotStart", "SnapshotEnd", *dict(RESTATED))}
        callbacks = _otf2.SnapReaderCallbacks_New()
        for name, handle in handlers.items():
            _call(f"SnapReaderCallbacks_Set{name}Callback", callbacks, handle)
        _otf2.Reader_OpenSnapFiles(self._reader)
        for location in found:
            snapshots = _otf2.Reader_GetSnapReader(self._reader, location)
            _call("Reader_RegisterSnapCallbacks", self._reader, snapshots, callbacks, None)
            _call("Reader_ReadAllLocalSnapshots", self._reader, snapshots, byref(c_uint64()))
        return found

    def _markers(self):
        @CFUNCTYPE(c_int, c_void_p, c_uint64, c_uint64, c_uint32, c_uint8, c_uint64, c_char_p)
        def handle(_data, *fields):
            self.markers.append(fields)
            return 0

        callbacks, markers = _otf2.MarkerReaderCallbacks_New(), _otf2.Reader_GetMarkerReader(self._reader)
        _call("MarkerReaderCallbacks_SetMarkerCallback", callbacks, handle)
        _call("Reader_RegisterMarkerCallbacks", self._reader, markers, callbacks, None)
        _call("Reader_ReadAllMarkers", self._reader, markers, byref(c_uint64()))
