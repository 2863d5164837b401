"""Carries offsets between CLOCK_MONOTONIC_RAW clocks over to the clock that a tracer used."""

from dataclasses import replace
from functools import partial

import numpy as np

from tracesync.clocks.arrays import Ints
from tracesync.clocks.evidence import ClockEvidence, Offsets
from tracesync.clocks.maps import ClockMap
from tracesync.clocks.paths import BASELINE_NS, chained, joined_path, simplified
from tracesync.clocks.rebasing import identity
from tracesync.record.local_clocks import LOG_NOISE_NS, RAW, LocalClock, local_clock
from tracesync.record.stamps import Record

NS_PER_SECOND = 10**9


class Conversion:
    """To nanoseconds of `clock_name`, or to cycles of the TSC. A host whose log lacks that clock gets nothing.

    The global timeline is clock 0's clock of that name, as it would have run if nobody had set it.
    """

    def __init__(self, record: Record, clock_name: str) -> None:
        self._logs = record.logs
        self._name = clock_name
        self._unlogged_ns = record.unlogged_ns
        self._global = local_clock(record.logs[0], clock_name, self._unlogged_ns, without_steps=True)
        self._steered = local_clock(record.logs[0], "monotonic")

    def offsets(self, clock: int, raw: Offsets) -> Offsets:
        if self._name == RAW or not len(raw):
            return raw
        own = local_clock(self._logs[clock], self._name)
        return Offsets() if own is None or self._global is None else self._offsets(raw, own, self._global)

    def evidence(self, clock: int, raw: ClockEvidence) -> ClockEvidence:
        if len(raw.offsets) == 1:
            raw = replace(raw, path=self._steered_path(clock, raw.offsets))
        if self._name == RAW or not len(raw.offsets):
            return raw
        own, world = local_clock(self._logs[clock], self._name, self._unlogged_ns), self._global
        if own is None or world is None:
            return ClockEvidence()
        between_raw = raw.path or joined_path(raw.offsets.local_ticks, raw.offsets.offset_ticks)
        path = chained(chained(own.from_raw.inverse(), between_raw), world.from_raw)
        offsets = self._offsets(raw.offsets, own, world)
        error_ticks = own.error_ticks + world.error_ticks
        return replace(raw, offsets=offsets, path=_if_bent(path, offsets), path_error_ticks=error_ticks)

    def global_evidence(self) -> ClockEvidence:
        if self._name != "realtime":
            return ClockEvidence()
        ends = self._logs[0]["raw_ns"][:: max(len(self._logs[0]) - 1, 1)]
        own = self.evidence(0, identity(ends))
        return own if own.offsets.offset_ticks.any() or own.path else ClockEvidence()

    def _steered_path(self, clock: int, offsets: Offsets) -> ClockMap | None:
        """One round shows no drift. NTP keeps the rates of MONOTONIC clocks together, so hold their offset fixed."""
        own, world = local_clock(self._logs[clock], "monotonic"), self._steered
        if own is None or world is None:
            return None
        offset_ns = world.from_raw(offsets.local_ticks + offsets.offset_ticks) - own.from_raw(offsets.local_ticks)
        return chained(own.from_raw.shifted(int(offset_ns[0])), world.from_raw.inverse())

    def _offsets(self, raw: Offsets, own: LocalClock, world: LocalClock) -> Offsets:
        local = own.from_raw(raw.local_ticks)
        offset = world.from_raw(raw.local_ticks + raw.offset_ticks) - local
        return Offsets(local, offset, np.hypot(raw.sigma_ticks, LOG_NOISE_NS / 2) * own.ticks_per_ns)


def _if_bent(path: ClockMap, offsets: Offsets) -> ClockMap | None:
    """The path, unless the line through the offsets says the same."""
    fewer = simplified(path, LOG_NOISE_NS)
    path = joined_path(fewer.local_ticks, fewer.offset_ticks)
    line = offsets.joined()
    bent = len(offsets) > 2 or np.abs(line(path.local_ticks) - path.global_ticks).max() > 2 * LOG_NOISE_NS
    return path if bent else None


def in_ticks(evidence: ClockEvidence, ticks_per_second: int) -> ClockEvidence:
    """The same evidence, from nanoseconds to other ticks."""
    if ticks_per_second == NS_PER_SECOND:
        return evidence
    offsets, path, scale = evidence.offsets, evidence.path, ticks_per_second / NS_PER_SECOND
    ticks = partial(_ticks, ticks_per_second=ticks_per_second)
    sigma_ticks = np.hypot(offsets.sigma_ticks * scale, 0.5)  # a tick hides the rest
    return replace(
        evidence,
        offsets=Offsets(ticks(offsets.local_ticks), ticks(offsets.offset_ticks), sigma_ticks),
        path=path and joined_path(ticks(path.local_ticks), ticks(path.offset_ticks), round(BASELINE_NS * scale)),
        path_error_ticks=evidence.path_error_ticks * scale,
    )


def _ticks(ns: Ints, ticks_per_second: int) -> Ints:
    """To the nearest tick, also beyond 2^53."""
    seconds, rest_ns = np.divmod(ns, NS_PER_SECOND)
    ticks: Ints = seconds * ticks_per_second + np.rint(rest_ns * (ticks_per_second / NS_PER_SECOND)).astype(np.int64)
    return ticks
