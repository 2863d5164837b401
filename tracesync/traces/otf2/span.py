"""The new ClockProperties: the span of the trace, and the date of its start."""

from collections.abc import Sequence

import numpy as np

from tracesync.traces.limits import MAX_TICKS
from tracesync.traces.otf2.chunks import Record, compressed, framed
from tracesync.traces.otf2.global_times import corrected, readers_map
from tracesync.traces.otf2.records import UNDEFINED_64, Global
from tracesync.traces.trace import Correction, Extent, Stream


def new_clock_properties(
    record: Record, big: bool, streams: Sequence[Stream], corrections: Sequence[Correction], written: Sequence[Extent]
) -> bytes | None:
    """None where the old ones are still right."""
    ticks_per_second, offset, length, realtime_ns, rest = record[-1]
    spans = {
        index: (extent.first_ticks, extent.last_ticks)
        for index, extent in enumerate(written)
        if extent.first_ticks is not None and extent.last_ticks is not None
    }
    if not spans:
        return None
    first, last = min(span[0] for span in spans.values()), max(span[1] for span in spans.values())
    if offset <= first and last <= offset + length and all(_shown(streams[i]) == span for i, span in spans.items()):
        return None
    if realtime_ns not in (None, UNDEFINED_64) and offset <= MAX_TICKS:
        # The old start is a time on rank 0's clock, unless the clocks were far apart and it lay near another's.
        distances = {index: abs(_shown(streams[index])[0] - offset) for index in spans}
        index = min(spans, key=lambda index: max(distances[index], last - first))
        (old_start,) = corrected(streams[index].offsets, corrections[index], np.array([offset], np.int64)).tolist()
        moved_ns = ((first - old_start) * 10**9 + ticks_per_second // 2) // max(ticks_per_second, 1)
        realtime_ns = min(max(realtime_ns + moved_ns, 0), UNDEFINED_64)
    numbers = (ticks_per_second, first, last - first, realtime_ns)
    fields = b"".join(compressed(number, big) for number in numbers if number is not None)
    return framed(Global.CLOCK_PROPERTIES, fields + (rest or b""), big)


def _shown(stream: Stream) -> tuple[int, ...]:
    """The stream's span as the official reader showed it."""
    return tuple(readers_map(stream.offsets)([stream.first_ticks or 0, stream.last_ticks or 0]).tolist())
