"""Shows that a record belongs to a trace, and which of the record's clocks the trace is in."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

from tracesync.evidence.evidence import Evidence
from tracesync.evidence.placing import MismatchError
from tracesync.evidence.recorded import Pairing
from tracesync.evidence.spans import Span, overlap, recorded_span, seconds_from_init
from tracesync.evidence.witnesses import Violated, cross_examine, seconds_from_own_offsets
from tracesync.record.conversion import has_end
from tracesync.record.local_clocks import COLUMNS, RAW
from tracesync.record.wording import CLOCK_NAMES

PER_PROCESS = "per_process"
CLOCK_CHOICES = (*COLUMNS, PER_PROCESS)
ASSUMED_MONOTONIC = "Nothing shows which clock the trace is in, so CLOCK_MONOTONIC is assumed; --clock overrides that."
_TWINS = {"monotonic": RAW, RAW: "monotonic"}
"""These two can differ by mere milliseconds, so the range of a trace's times seldom tells them apart."""

TIED_IN_TIME_SECONDS = 1e-3
"""A record whose span fits on every host is refuted only by this much: its drift may be curved beyond all usual."""
TIED_BY_ORIGINS_SECONDS = 20e-6
"""Any two traces that count from zero overlap, so there the messages must decide. Origins vary more between runs."""
START_UP_SECONDS = 1.0
LENGTH_SHARE = 0.1
"""A trace without absolute times must last as long as the record, within this share and START_UP_SECONDS."""
_SAME_SECONDS = 2e-6
"""A tracer's own offsets are off by up to this, so a smaller difference speaks for neither clock."""
_AGREE_SECONDS = 20e-6
"""On a busy host they are off by milliseconds, and may lie nearer the wrong clock, though hardly this near."""
_NEAR_INIT_SECONDS = 5e-3
"""A wrapper that is loaded before the tracer starts just after the tracer's MPI_Init has ended."""


class _Witness(NamedTuple):
    misfit: Callable[[str], float | None]
    """How badly the clock of this name fits."""
    noise: float
    credible: float
    """If even the best clock fits worse than this, the witness is unsound."""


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
    if stated == PER_PROCESS:
        return (
            _by_origins(pairing, spans, violated, named)
            if pairing.record.origins
            else _by_length(pairing, spans, named)
        )
    names = [clock] if clock else [stated, *filter(None, [_TWINS.get(stated)])] if stated else list(COLUMNS)
    overlaps: dict[str, float] = {}
    refusals = []
    for name in names:
        try:
            overlaps[name] = overlap(pairing.trace, spans, pairing.record, pairing.places, name)
        except MismatchError as refusal:
            refusals.append(f"{refusal}, by {CLOCK_NAMES[name]}")
    in_clock = cache(pairing.in_clock)
    if stated and stated not in overlaps:
        # Only the tracer's own offsets can outweigh what is known of the tracer.
        overlaps = {name: share for name, share in overlaps.items() if _own_offsets_agree(pairing, in_clock(name))}
    if not overlaps:
        if stated is None and _counts_from_zero(pairing, spans):
            return _by_length(pairing, spans, named)
        raise MismatchError(refusals[0] + ("" if stated else ", and no other clock fits"))

    name, sure = _choose(pairing, list(overlaps), in_clock, None if stated else violated)
    evidence = in_clock(name)
    cross_examine(pairing.trace, evidence, spans, violated, TIED_IN_TIME_SECONDS)

    def doubt() -> float:
        from_init_s = seconds_from_init(pairing.trace, pairing.record, pairing.places, name) or 0.0
        return max(2 * (1 - overlaps[name]), from_init_s / START_UP_SECONDS)

    return Tie(
        pairing,
        name,
        evidence,
        doubt,
        () if sure or stated or name != "monotonic" or len(evidence.clocks) == 1 else (ASSUMED_MONOTONIC,),
    )


def _own_offsets_agree(pairing: Pairing, evidence: Evidence) -> bool:
    apart_s = seconds_from_own_offsets(evidence, pairing.trace.ticks_per_second)
    return apart_s is not None and apart_s < _AGREE_SECONDS


def _choose(
    pairing: Pairing, names: list[str], in_clock: Callable[[str], Evidence], violated: Violated | None
) -> tuple[str, bool]:
    """The first of `names`, unless a witness clearly prefers another, and whether anything spoke for the result."""
    trace = pairing.trace
    witnesses = []
    if any(len(clock.offsets) for clock in pairing.own.clocks):
        witnesses.append(
            _Witness(
                lambda name: seconds_from_own_offsets(in_clock(name), trace.ticks_per_second),
                _SAME_SECONDS,
                _AGREE_SECONDS,
            )
        )
    if violated:
        witnesses.append(_Witness(lambda name: violated(in_clock(name), 0), 0.01, 1.0))
    if trace.clock_name is None:
        from_init = partial(seconds_from_init, trace, pairing.record, pairing.places)
        witnesses.append(_Witness(from_init, _NEAR_INIT_SECONDS, _NEAR_INIT_SECONDS))
    for witness in witnesses:
        if len(names) > 1:
            misfits = [witness.misfit(name) or 0.0 for name in names]
            if (best := min(misfits)) <= witness.credible:
                names = [
                    name for name, misfit in zip(names, misfits, strict=True) if misfit <= 2 * best + witness.noise
                ]
    return names[0], len(names) == 1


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
    if excess > 1 or (excess < -1 and not named and has_end(record)):
        raise MismatchError(f"it lasts {recorded_s:,.1f} s, and the trace {traced_s:,.1f} s")
    return excess
