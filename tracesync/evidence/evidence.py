"""The clocks of a trace, and what was found out about each."""

from dataclasses import dataclass

from tracesync.clocks.arrays import Ints
from tracesync.clocks.evidence import ClockEvidence
from tracesync.record.measurement import Measurement


@dataclass(frozen=True, eq=False)
class Evidence:
    """Clock 0 is the one of the trace's first process, and sets the global timeline."""

    clocks: tuple[ClockEvidence, ...]
    clock_of_stream: Ints
    sources: tuple[str, ...] = ()
    """What was used, in words for the user."""
    notes: tuple[str, ...] = ()
    """What was skipped, assumed or missing."""
    measurement: Measurement | None = None
    """The record or table behind the offsets."""
    hosts: tuple[str, ...] | None = None
    """The host of each process, where a record names what the trace does not."""
