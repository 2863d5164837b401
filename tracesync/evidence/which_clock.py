"""Which of the clocks that a record logs a trace's times were read from."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

from tracesync.evidence.evidence import Evidence
from tracesync.evidence.placing import MismatchError
from tracesync.evidence.recorded import Pairing
from tracesync.evidence.spans import Span, overlap, seconds_from_init
from tracesync.evidence.witnesses import Violated, seconds_from_own_offsets
from tracesync.record.local_clocks import COLUMNS, RAW
from tracesync.record.wording import CLOCK_NAMES

_TWINS = {"monotonic": RAW, RAW: "monotonic"}
"""These two can differ by mere milliseconds, so the range of a trace's times seldom tells them apart."""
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


class Choice(NamedTuple):
    name: str
    evidence: Evidence
    overlap: float
    assumed: bool
    """Nothing spoke for this clock rather than its twin."""


def choose_clock(pairing: Pairing, spans: dict[int, Span], clock: str | None, violated: Violated | None) -> Choice:
    """`clock` is the user's word, and final. It is a mismatch if the trace's times fit no clock that it may be in."""
    stated = clock or pairing.trace.clock_name
    names = [stated] if stated else list(COLUMNS)
    if clock is None and stated in _TWINS:
        names.append(_TWINS[stated])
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
        raise MismatchError(refusals[0] + ("" if stated else ", and no other clock fits"))
    name, *rivals = _narrowed(pairing, list(overlaps), in_clock, None if stated else violated)
    return Choice(name, in_clock(name), overlaps[name], assumed=bool(rivals) and not stated and name == "monotonic")


def _own_offsets_agree(pairing: Pairing, evidence: Evidence) -> bool:
    apart_s = seconds_from_own_offsets(evidence, pairing.trace.ticks_per_second)
    return apart_s is not None and apart_s < _AGREE_SECONDS


def _narrowed(
    pairing: Pairing, names: list[str], in_clock: Callable[[str], Evidence], violated: Violated | None
) -> list[str]:
    """Those of `names` that no witness clearly speaks against, in their order."""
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
    return names
