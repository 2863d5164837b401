"""Rewrites markers, each by the clock of the stream that its scope stands for."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from tracesync.clocks.arrays import Ints
from tracesync.traces.files import Output
from tracesync.traces.limits import MAX_TICKS
from tracesync.traces.otf2.chunks import Chunk, Record, RecordFile, compressed, framed, write_edited
from tracesync.traces.otf2.definitions import Definitions
from tracesync.traces.otf2.hosts import path_to_root
from tracesync.traces.otf2.processes import Members, lay_out
from tracesync.traces.otf2.records import MARKER, MARKER_LAYOUTS, UNDEFINED_32, UNDEFINED_64

LOCATION, LOCATION_GROUP, NODE, GROUP, COMM = 1, 2, 3, 4, 5
"""Scopes. 0 is the whole trace."""


def write_markers(
    file: RecordFile, definitions: Callable[[], Definitions], correct: Callable[[int, Ints], Ints], output: Output
) -> None:
    """`correct` takes a stream and global times to the new ones."""
    scopes = cache(lambda: _Scopes(definitions()))

    def retimed(chunk: Chunk) -> Chunk:
        by_stream = defaultdict(list)
        for *_, values in chunk.records:
            if values[0] <= MAX_TICKS:
                by_stream[scopes().stream(*values[3:5]) if values[3] else 0].append(values)
        for stream, markers in by_stream.items():
            spans = np.array([(time, min(time + duration, MAX_TICKS)) for time, duration, *_ in markers], np.int64)
            for values, (start, stop) in zip(
                markers, correct(stream, spans.ravel()).reshape(-1, 2).tolist(), strict=True
            ):
                values[:2] = start, values[1] if values[0] + values[1] > MAX_TICKS else max(stop - start, 0)
        return chunk

    write_edited(map(retimed, file.chunks(MARKER_LAYOUTS)), _encode, file.chunk_bytes, output)


def _encode(record: Record, big: bool) -> bytes:
    time, duration, definition, scope, target, rest = record[-1]
    numbers = (time, duration, UNDEFINED_64 if definition == UNDEFINED_32 else definition)
    fields = b"".join(compressed(number, big) for number in numbers) + bytes([scope]) + compressed(target, big)
    return framed(MARKER, fields + rest, big)


class _Scopes:
    """A scope of several streams stands for its first, and one of none for stream 0."""

    def __init__(self, definitions: Definitions) -> None:
        layout = lay_out(definitions)
        self._comms = definitions.comms
        self._members = Members(definitions, layout)
        self._mains: dict[int, int] = {}
        self._streams: dict[tuple[int, int], int] = {}
        for stream, (key, process) in enumerate(layout.process_of_location.items()):
            self._mains.setdefault(process, stream)
            for scope in _scopes_of(definitions, key):
                self._streams.setdefault(scope, stream)

    def stream(self, scope: int, target: int) -> int:
        if scope not in (GROUP, COMM):
            return self._streams.get((scope, target), 0)
        processes = self._members.of_group(self._comms.get(target, (UNDEFINED_32,))[0] if scope == COMM else target)
        return self._mains.get(int(processes[0]), 0) if len(processes) else 0


def _scopes_of(definitions: Definitions, location: int) -> Iterator[tuple[int, int]]:
    group = definitions.locations[location].group
    yield LOCATION, location
    yield LOCATION_GROUP, group
    if group in definitions.location_groups:
        yield from ((NODE, node) for node in path_to_root(definitions, definitions.location_groups[group].node))
