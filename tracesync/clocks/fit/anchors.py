"""Measured offsets as the fit sees them: what each says of a clock's bend against its base map."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tracesync.clocks.arrays import Bools, Floats, Ints
from tracesync.clocks.evidence import ClockEvidence, Offsets
from tracesync.clocks.fit.axis import Axis
from tracesync.clocks.maps import MapTable
from tracesync.clocks.pooling import UNKNOWN_SIGMA_SECONDS

MOST_PER_CLOCK = 256
"""Dense probes are in the base map already. Here they only have to hold it in place."""


@dataclass(frozen=True, eq=False)
class Anchors:
    clock: Ints
    offsets: Offsets
    time_s: Floats
    bend_ns: Floats
    sigma_ns: Floats

    @classmethod
    def of(cls, evidence: Sequence[ClockEvidence], base: MapTable, axis: Axis) -> "Anchors":
        series = [(0, Offsets())]
        for clock, known in enumerate(evidence[1:], 1):
            for offsets in filter(None, (known.offsets, known.other_offsets)):
                if len(offsets) > MOST_PER_CLOCK:
                    offsets = offsets.take(np.linspace(0, len(offsets) - 1, MOST_PER_CLOCK).astype(np.int64))
                series.append((clock, offsets))
        clocks = np.repeat([clock for clock, _ in series], [len(offsets) for _, offsets in series])
        local = np.concatenate([offsets.local_ticks for _, offsets in series])
        offset = np.concatenate([offsets.offset_ticks for _, offsets in series])
        sigma = np.concatenate([offsets.sigma_ticks for _, offsets in series])
        bend_ns = (local + offset - base(clocks, local)).astype(np.float64) * axis.tick_ns
        sigma_ns = np.hypot(np.nan_to_num(sigma * axis.tick_ns, nan=UNKNOWN_SIGMA_SECONDS * 1e9), axis.tick_ns / 2)
        return cls(clocks, Offsets(local, offset, sigma), axis.seconds(local + offset), bend_ns, sigma_ns)

    def by_clock(self, chosen: Bools) -> dict[int, Offsets]:
        return {
            clock: Offsets.merged([self.offsets.take(chosen & (self.clock == clock))])
            for clock in np.unique(self.clock[chosen]).tolist()
        }
