"""What a trace's own offsets and messages say of the evidence that a record offers."""

from collections.abc import Callable

import numpy as np

from tracesync.clocks.lines import measured_model
from tracesync.clocks.rebasing import course
from tracesync.evidence.evidence import Evidence
from tracesync.evidence.own import APART_SECONDS
from tracesync.evidence.placing import MismatchError
from tracesync.evidence.spans import Span, hulls
from tracesync.traces.trace import Trace

Violated = Callable[[Evidence, int], float | None]
"""The share of messages and collectives that run backwards by more than so many ticks. None if there are none."""

CONTRADICTING_SHARE = 0.2
"""Wrong offsets reverse about half of all messages and most collectives. Mismatched messages are far fewer."""


def seconds_from_own_offsets(evidence: Evidence, ticks_per_second: int) -> float | None:
    """How far the trace's own offsets usually lie from the record's. None if it has none."""
    distances = []
    for clock in evidence.clocks[1:]:
        own = clock.other_offsets
        if len(clock.offsets) and len(own):
            # A killed job's record says little about the end, and one wild offset little about the record.
            distances.append(np.abs(course(clock)(own.local_ticks) - own.local_ticks - own.offset_ticks).min())
    return float(np.median(distances)) / ticks_per_second if distances else None


def cross_examine(
    trace: Trace, evidence: Evidence, spans: dict[int, Span], violated: Violated | None, allowed_s: float
) -> None:
    """It is a mismatch if the trace contradicts the evidence by more than its error and `allowed_s`."""
    per_second = trace.ticks_per_second
    if not any(len(clock.offsets) for clock in evidence.clocks[1:]):
        return
    apart_s = seconds_from_own_offsets(evidence, per_second)
    if apart_s is not None and apart_s < allowed_s:
        return
    tolerance_ticks = round(2 * _largest_error_ticks(trace, evidence, spans) + allowed_s * per_second)
    share = violated(evidence, tolerance_ticks) if violated else None
    if share is not None and share > CONTRADICTING_SHARE:
        raise MismatchError(f"under it, {share:.0%} of the trace's messages and collectives would run backwards")
    if share is None and apart_s is not None and apart_s > APART_SECONDS:
        raise MismatchError(f"its offsets differ from the trace's own by {apart_s:,.3f} s")


def _largest_error_ticks(trace: Trace, evidence: Evidence, spans: dict[int, Span]) -> float:
    streams = zip(trace.streams, evidence.clock_of_stream.tolist(), strict=True)
    traced = hulls((clock, spans[stream.process]) for stream, clock in streams if stream.process in spans)
    models = (measured_model(evidence.clocks[clock], *span, trace.ticks_per_second) for clock, span in traced.items())
    return max((float(model.error_ticks.max()) for model in models if model), default=0.0)
