"""The course of one clock against the global timeline, and how well it is known."""

from dataclasses import dataclass, field

from tracesync.clocks.arrays import Floats, Ints
from tracesync.clocks.evidence import Offsets
from tracesync.clocks.maps import ClockMap


@dataclass(frozen=True, eq=False)
class ClockModel:
    clock_map: ClockMap
    error_local_ticks: Ints
    """Rising times of this clock. The first and the last are the start and the end of the run."""
    error_ticks: Floats
    """The 99% bound on the map's error at those times, linear between them."""
    used: Offsets = field(default_factory=Offsets)
    set_aside: Offsets = field(default_factory=Offsets)
    """Measurements that contradict the rest."""
