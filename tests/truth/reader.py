"""An OTF2 trace as the official reader shows it, with its ClockOffsets applied."""

from ctypes import CFUNCTYPE, c_int, c_uint64, c_void_p
from dataclasses import dataclass

import _otf2
import numpy as np
import otf2
from otf2.enums import GroupType

from tests.truth.library import FIELDS, function

MPI_EVENTS = [name for name in FIELDS if name.startswith("Mpi")]
_PREFIX, _SUFFIX = "EvtReaderCallbacks_Set", "Callback"
_ALL_EVENTS = [name[len(_PREFIX) : -len(_SUFFIX)] for name in dir(_otf2) if name.startswith(_PREFIX)]


@dataclass(frozen=True)
class Shown:
    ticks_per_second: int
    first_ticks: int
    last_ticks: int
    times: dict
    """For each location with events, their int64 ticks."""
    calls: dict
    """For each location, its MPI events as (name, ticks, number, fields)."""
    process_of: dict
    members: dict
    """For each communicator, the processes in the order of their ranks; None for MPI_COMM_SELF."""


def _members(comm):
    if comm.group.group_type == GroupType.COMM_SELF:
        return None
    return [location.group._ref for location in comm.group.members]


def read(anchor):
    with otf2.reader.open(str(anchor)) as reader:
        definitions = reader.definitions
        process_of = {location._ref: location.group._ref for location in definitions.locations}
        times, calls = _read_events(reader._handle, list(process_of))
    clock = definitions.clock_properties
    return Shown(
        clock.timer_resolution,
        clock.global_offset,
        clock.global_offset + clock.trace_length,
        {location: np.array(ticks, np.uint64).view(np.int64) for location, ticks in times.items() if ticks},
        calls,
        process_of,
        {comm._ref: _members(comm) for comm in definitions.comms},
    )


def _read_events(reader, locations):
    times, calls = {location: [] for location in locations}, {location: [] for location in locations}

    @CFUNCTYPE(c_int, c_uint64, c_uint64)  # C lets a callback ignore its further arguments
    def on_event(location, ticks):
        times[location].append(ticks)
        return 0

    def on_call(name):
        @CFUNCTYPE(c_int, c_uint64, c_uint64, c_uint64, c_void_p, c_void_p, *FIELDS[name])
        def callback(location, ticks, number, _data, _attributes, *fields):
            times[location].append(ticks)
            calls[location].append((name, ticks, number, fields))
            return 0

        return callback

    handlers = {name: on_call(name) if name in MPI_EVENTS else on_event for name in _ALL_EVENTS}
    callbacks = _otf2.EvtReaderCallbacks_New()
    for name, handler in handlers.items():
        function(f"{_PREFIX}{name}{_SUFFIX}", c_void_p, c_void_p)(callbacks, handler)
    for location in locations:
        _otf2.Reader_SelectLocation(reader, location)
    _otf2.Reader_OpenDefFiles(reader)
    _otf2.Reader_OpenEvtFiles(reader)
    for location in locations:
        events = _otf2.Reader_GetEvtReader(reader, location)
        if local_definitions := _otf2.Reader_GetDefReader(reader, location):
            _otf2.Reader_ReadAllLocalDefinitions(reader, local_definitions)
            _otf2.Reader_CloseDefReader(reader, local_definitions)
        _otf2.Reader_RegisterEvtCallbacks(reader, events, callbacks, None)
        _otf2.Reader_ReadAllLocalEvents(reader, events)
        _otf2.Reader_CloseEvtReader(reader, events)
    _otf2.EvtReaderCallbacks_Delete(callbacks)
    return times, calls
