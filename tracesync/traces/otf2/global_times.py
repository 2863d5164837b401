"""Corrects times that are stored as global ones already: those of snapshots and markers, and the trace's span."""

import numpy as np

from tracesync.clocks.arrays import Ints
from tracesync.clocks.evidence import Offsets
from tracesync.clocks.maps import ClockMap
from tracesync.traces.retime_loops import retime_all
from tracesync.traces.trace import Correction


def readers_map(offsets: Offsets) -> ClockMap:
    """How the official reader takes a stream's stored times to global ones."""
    return ClockMap(offsets.local_ticks, offsets.offset_ticks) if len(offsets) else ClockMap.constant()


def stored_times(offsets: Offsets, global_ticks: Ints) -> Ints:
    """Stored times that the official reader shows as these, where there are such, else ones a tick away."""
    own = readers_map(offsets)
    near = own.inverse()(global_ticks)
    stored = near
    for step in range(-2, 3):  # Of two the later wins, so that a push at the earlier one is not missed.
        stored = np.where(own(near + step) == global_ticks, near + step, stored)
    return stored


def corrected(offsets: Offsets, correction: Correction, global_ticks: Ints, positions: Ints | None = None) -> Ints:
    """Where these times go. Without `positions`, each counts as earlier than the events at that very tick."""
    stored = stored_times(offsets, global_ticks)
    written = np.empty_like(stored)
    retime_all(correction, stored, np.full_like(stored, -1) if positions is None else positions, written)
    return np.maximum(written + (global_ticks - readers_map(offsets)(stored)), 0)
