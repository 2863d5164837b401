"""Runs a whole trace through the scan or the rewrite."""

import numpy as np

from tracesync.causality.calls import CALL
from tracesync.causality.pushes import PUSH
from tracesync.traces.opening import open_trace
from tracesync.traces.otf2.global_times import readers_map
from tracesync.traces.trace import Correction


def calls(trace, stream):
    blocks = [np.empty(0, CALL)]
    trace.scan(stream, lambda rows: blocks.append(rows.copy()), int)
    return np.concatenate(blocks)


def rewrite(anchor, out, shifts=None, pushes=None, salvage=False):
    """Folds in the trace's ClockOffsets; `shifts` and `pushes` are by stream. Returns anchor and extents."""
    trace = open_trace(anchor, salvage=salvage)
    corrections = [
        Correction(
            readers_map(stream.offsets).shifted((shifts or {}).get(index, 0)),
            np.array((pushes or {}).get(index, []), PUSH),
        )
        for index, stream in enumerate(trace.streams)
    ]
    out.mkdir()
    trace.begin_rewrite(out)
    written = [trace.rewrite(index, correction, out, int) for index, correction in enumerate(corrections)]
    trace.finish_rewrite(corrections, written, out)
    return out / trace.path.name, written


def pushed(times, pushes):
    """The rule of causality/pushes.py, event by event."""
    moved, rows, obeyed = [], sorted(pushes, reverse=True), None
    for position, ticks in enumerate(times):
        while rows and rows[-1][:2] <= (ticks, position):
            obeyed = rows.pop()
        new = max(ticks, obeyed[2] + (ticks - obeyed[0] + 1) // 2) if obeyed else ticks
        moved.append(max([new, *moved[-1:]]))
    return moved


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
