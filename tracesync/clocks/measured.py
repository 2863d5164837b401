"""The models of all clocks of a run, from their measurements alone."""

from collections.abc import Sequence

import numpy as np

from tracesync.clocks.evidence import ClockEvidence
from tracesync.clocks.lines import measured_model
from tracesync.clocks.maps import ClockMap
from tracesync.clocks.models import ClockModel

Span = tuple[int, int] | None
"""The first and the last time that a clock stamped, if any."""


def measured_models(
    evidence: Sequence[ClockEvidence], spans: Sequence[Span], ticks_per_second: int, model: str
) -> list[ClockModel | None]:
    """None for a clock that has events but no offsets. Clock 0 needs none, being the global one."""
    models: list[ClockModel | None] = []
    for clock, (known, span) in enumerate(zip(evidence, spans, strict=True)):
        first, last = span or (known.offsets.local_ticks[[0, -1]].tolist() if known.offsets else (0, 0))
        line = measured_model(known, first, last, ticks_per_second, model)
        if line is None and (clock == 0 or span is None):
            times = np.unique([first, last])
            line = ClockModel(ClockMap.constant(), times, np.zeros(len(times)))
        models.append(line)
    return models
