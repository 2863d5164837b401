"""Rewrites a location's snapshots, in which no length changes."""

import numpy as np

from tracesync.clocks.arrays import Ints
from tracesync.traces.files import Output
from tracesync.traces.otf2.chunks import Chunk, RecordFile
from tracesync.traces.otf2.records import RESTATED_EVENTS, TIMESTAMP

LAYOUTS = dict.fromkeys((TIMESTAMP, *RESTATED_EVENTS), b"Q")


def snapshot_times(file: RecordFile) -> tuple[Ints, Ints]:
    """Every time in the file, and the id of the event that it restates, or 0."""
    found = [np.empty((0, 2), np.uint64)]
    for chunk in file.chunks(LAYOUTS):
        rows = [(values[0], RESTATED_EVENTS.get(id_, 0)) for id_, _, _, _, values in chunk.records]
        found.append(np.array(rows, np.uint64).reshape(-1, 2))
    ticks, ids = np.concatenate(found).astype(np.int64).T.copy()
    return ticks, ids


def write_snapshots(file: RecordFile, ticks: Ints, output: Output) -> None:
    """Copy the file with these times in place of those that `snapshot_times` gave."""
    for chunk in file.chunks(LAYOUTS):
        output.write(_patched(chunk, ticks[: len(chunk.records)]))
        ticks = ticks[len(chunk.records) :]


def _patched(chunk: Chunk, ticks: Ints) -> bytes:
    data = np.frombuffer(chunk.data, np.uint8).copy()
    starts = np.array([record[2] for record in chunk.records], np.int64)
    data[starts[:, None] + np.arange(8)] = ticks.astype(">i8" if chunk.big else "<i8").view(np.uint8).reshape(-1, 8)
    return data.tobytes()
