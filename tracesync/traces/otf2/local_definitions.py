"""A location's own definitions: its ClockOffsets and its mapping tables."""

import math
from dataclasses import dataclass, field

import numpy as np

from tracesync.clocks.evidence import Offsets
from tracesync.errors import TracesyncError
from tracesync.traces.files import Output
from tracesync.traces.limits import MAX_TICKS
from tracesync.traces.otf2.chunks import RecordFile, write_edited
from tracesync.traces.otf2.mappings import MappingTable
from tracesync.traces.otf2.records import LOCAL_LAYOUTS, MAPS_COMMS, Local

NO_OFFSETS = Offsets()


@dataclass(frozen=True)
class LocalDefinitions:
    offsets: Offsets = NO_OFFSETS
    mappings: dict[int, MappingTable] = field(default_factory=dict)
    """By what they map."""


def read_local_definitions(file: RecordFile) -> LocalDefinitions:
    measured = []
    mappings = {}
    for chunk in file.chunks(LOCAL_LAYOUTS):
        for id_, _, _, _, values in chunk.records:
            if id_ == Local.CLOCK_OFFSET:
                measured.append(values)
            else:
                kind, entries, sparse, data = values
                mappings[kind] = MappingTable(entries, bool(sparse), data, chunk.big)
    path = file.file.path
    if MAPS_COMMS in mappings and mappings[MAPS_COMMS].decoded() is None:
        raise TracesyncError(f"{path}: the table of communicators is malformed; restore the file from a whole copy")
    if len(measured) < 2:  # Readers ignore a lone ClockOffset.
        return LocalDefinitions(NO_OFFSETS, mappings)
    times, offsets, deviations = zip(*measured, strict=True)
    if sorted(set(times)) != list(times) or any(
        max(time, abs(time + offset)) > MAX_TICKS for time, offset, _ in measured
    ):
        raise TracesyncError(
            f"{path}: the times of its ClockOffsets do not rise, or pass 2^63; restore the file from a whole copy"
        )
    sigmas = [deviation if 0 < deviation < MAX_TICKS else math.nan for deviation in deviations]
    return LocalDefinitions(Offsets(np.array(times, np.int64), np.array(offsets, np.int64), np.array(sigmas)), mappings)


def write_without_offsets(file: RecordFile, output: Output) -> None:
    write_edited(file.chunks({Local.CLOCK_OFFSET: b""}), lambda _record, _big: b"", file.chunk_bytes, output)
