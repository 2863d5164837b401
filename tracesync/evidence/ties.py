"""Shows that a record belongs to a trace: by absolute times, by recorded origins, or by length alone."""

from collections.abc import Callable
from dataclasses import dataclass

from tracesync.evidence.evidence import Evidence
from tracesync.evidence.placing import MismatchError
from tracesync.evidence.recorded import Pairing
from tracesync.evidence.spans import Span, overlap, recorded_span, seconds_from_init
from tracesync.evidence.which_clock import choose_clock
from tracesync.evidence.witnesses import Violated, cross_examine
from tracesync.record.local_clocks import COLUMNS
from tracesync.traces.trace import PER_PROCESS

CLOCK_CHOICES = (*COLUMNS, PER_PROCESS)
ASSUMED_MONOTONIC = "Nothing shows which clock the trace is in, so CLOCK_MONOTONIC is assumed; --clock overrides that."

TIED_IN_TIME_SECONDS = 1e-3
"""A record whose span fits on every host is refuted only by this much: its drift may be curved beyond all usual."""
TIED_BY_ORIGINS_SECONDS = 20e-6
"""Any two traces that count from zero overlap, so there the messages must decide. Origins vary more between runs."""
START_UP_SECONDS = 1.0
LENGTH_SHARE = 0.1
"""A trace without absolute times must last as long as the record, within this share and START_UP_SECONDS."""


@dataclass(frozen=True, eq=False)
class Tie:
    pairing: Pairing
    clock_name: str
    evidence: Evidence
    doubt: Callable[[], float]
    """Among several records that fit: 0 for one that fits well, and 1 or more for one that barely does."""
    notes: tuple[str, ...] = ()


def tie(pairing: Pairing, spans: dict[int, Span], clock: str | None, violated: Violated | None, named: bool) -> Tie:
    """`clock` is the user's word, and final. Raises MismatchError."""
    stated = clock or pairing.trace.clock_name
    if stated == PER_PROCESS and pairing.record.origins:
        return _by_origins(pairing, spans, violated, named)
    if stated == PER_PROCESS:
        return _by_length(pairing, spans, named)
    try:
        choice = choose_clock(pairing, spans, clock, violated)
    except MismatchError:
        if stated is None and _counts_from_zero(pairing, spans):
            return _by_length(pairing, spans, named)
        raise
    cross_examine(pairing.trace, choice.evidence, spans, violated, TIED_IN_TIME_SECONDS)

    def doubt() -> float:
        from_init_s = seconds_from_init(pairing.trace, pairing.record, pairing.places, choice.name) or 0.0
        return max(2 * (1 - choice.overlap), from_init_s / START_UP_SECONDS)

    matters = len(choice.evidence.clocks) > 1
    return Tie(pairing, choice.name, choice.evidence, doubt, (ASSUMED_MONOTONIC,) * (choice.assumed and matters))


def _by_origins(pairing: Pairing, spans: dict[int, Span], violated: Violated | None, named: bool) -> Tie:
    trace, record = pairing.trace, pairing.record
    origins = {process: pairing.origin_ticks(process) for process in spans}
    if pairing.origin_ticks(0) is None:
        raise MismatchError("it lacks the origin of the trace's first process")
    absolute = {
        process: Span(span.first_ticks + origin, span.last_ticks + origin)
        for process, span in spans.items()
        if (origin := origins[process]) is not None
    }
    overlap(trace, absolute, record, pairing.places, record.origin_clock)
    excess = _excess_length(pairing, spans, named)
    evidence = pairing.from_origins()
    cross_examine(trace, evidence, spans, violated, TIED_BY_ORIGINS_SECONDS)
    return Tie(pairing, PER_PROCESS, evidence, lambda: 2 * abs(excess))


def _counts_from_zero(pairing: Pairing, spans: dict[int, Span]) -> bool:
    start_up_ticks = START_UP_SECONDS * pairing.trace.ticks_per_second
    return all(span.first_ticks <= span.ticks + start_up_ticks for span in spans.values())


def _by_length(pairing: Pairing, spans: dict[int, Span], named: bool) -> Tie:
    """Without origins, ranks, hosts and length are all that can be compared, and drift is all that can be used."""
    excess = _excess_length(pairing, spans, named)
    note = "The trace's clock cannot be tied to the record, which gives only the drift; messages give the origins."
    return Tie(pairing, PER_PROCESS, pairing.drifts(), lambda: 2 * abs(excess), (note,))


def _excess_length(pairing: Pairing, spans: dict[int, Span], named: bool) -> float:
    """By how much the trace outlasts the record, as a share of what is allowed. More than that is a mismatch."""
    trace, record = pairing.trace, pairing.record
    recorded = recorded_span(record, pairing.places[0] or 0, "monotonic", trace.ticks_per_second)
    recorded_s = recorded.ticks / trace.ticks_per_second if recorded else 0.0
    traced_s = max((span.ticks for span in spans.values()), default=0) / trace.ticks_per_second
    excess = (traced_s - recorded_s) / (START_UP_SECONDS + LENGTH_SHARE * recorded_s)
    # A tracer may be switched on for a part of the job only, but then only the user can tell which job it was.
    if excess > 1 or (excess < -1 and not named and record.has_end):
        raise MismatchError(f"it lasts {recorded_s:,.1f} s, and the trace {traced_s:,.1f} s")
    return excess
