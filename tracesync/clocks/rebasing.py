"""The evidence about a clock, restated for another global clock or for other origins."""

from dataclasses import replace

import numpy as np

from tracesync.clocks.arrays import Ints
from tracesync.clocks.evidence import ClockEvidence, Offsets
from tracesync.clocks.maps import ClockMap
from tracesync.clocks.paths import chained
from tracesync.clocks.pooling import rebased


def identity(times: Ints) -> ClockEvidence:
    """The global clock, as offsets of zero at these rising times."""
    return ClockEvidence(Offsets(times, np.zeros_like(times), np.zeros(len(times))))


def course(evidence: ClockEvidence) -> ClockMap:
    """The best map of a clock that has offsets."""
    return evidence.path or evidence.offsets.joined()


def against(evidence: ClockEvidence, reference: ClockEvidence, ticks_per_second: int) -> ClockEvidence:
    """Makes `reference` the global clock. It must have offsets."""
    if not len(evidence.offsets):
        return evidence
    to_reference = course(reference).inverse()
    offsets = rebased(evidence.offsets, to_reference)
    sigma_ticks = np.hypot(offsets.sigma_ticks, np.median(reference.offsets.sigma_ticks))
    bent = evidence.path is not None or reference.path is not None
    return ClockEvidence(
        replace(offsets, sigma_ticks=sigma_ticks),
        chained(course(evidence), to_reference, ticks_per_second) if bent else None,
        wander=float(np.hypot(evidence.wander, reference.wander)),
        path_error_ticks=evidence.path_error_ticks + reference.path_error_ticks,
    )


def from_origins(evidence: ClockEvidence, local_origin: int, global_origin: int, sigma_ticks: float) -> ClockEvidence:
    """For a clock and a global timeline that count from these ticks, which are known to `sigma_ticks`."""
    offsets, path, shift = evidence.offsets, evidence.path, local_origin - global_origin
    return replace(
        evidence,
        offsets=Offsets(
            offsets.local_ticks - local_origin, offsets.offset_ticks + shift, np.hypot(offsets.sigma_ticks, sigma_ticks)
        ),
        path=path and ClockMap(path.local_ticks - local_origin, path.offset_ticks + shift),
    )


def drift_only(evidence: ClockEvidence) -> ClockEvidence:
    """What is left when nothing tells where the clock's origin lies: its mean rate."""
    if len(evidence.offsets) < 2:
        return ClockEvidence()
    ends = evidence.offsets.take([0, -1])
    ran, lost = int(np.diff(ends.local_ticks)[0]), int(np.diff(ends.offset_ticks)[0])
    return (
        ClockEvidence(drift_ppm=-lost / (ran + lost) * 1e6, wander=evidence.wander)
        if ran + lost > 0
        else ClockEvidence()
    )
