"""The parameters of a modelled run. The defaults are an ordinary hour on a small cluster."""

from dataclasses import dataclass
from typing import Literal

MINUTE, HOUR = 60.0, 3600.0


@dataclass(frozen=True)
class Run:
    pattern: str = "halo"
    """A name in `patterns.PATTERNS`."""
    hosts: int = 8
    ranks_per_host: int = 2
    seconds: float = HOUR
    steps: int = 400
    seed: int = 1

    jitter: float = 0.02
    """The relative deviation of the time that a rank computes in one step."""
    imbalance: float = 0.0
    """The fastest rank computes for this share less than the slowest, in every step."""
    late_share: float = 0.0
    """The share of receives that are called up to a tenth of a step late."""
    silences: tuple[tuple[float, float], ...] = ()
    """Parts of the run, as shares from 0 to 1, in which the ranks only compute."""
    mismatch_ns: int = 0
    """If not 0, one send and one receive in mid-run seem a pair, though the receive is earlier by this much."""

    latency_ns: float = 1500.0
    """The least that a message between hosts takes."""
    latency_spread: float = 0.0
    """Each pair of hosts has its own least latency, up to this share higher."""
    asymmetry_ns: float = 0.0
    """One direction of each pair of hosts takes this much longer than the other."""
    congested_share: float = 0.05

    rates: Literal["linear", "wander", "ntp"] = "wander"
    drift_ppm: float = 30.0
    walk_ppb: float = 1.0
    """The deviation of the rate's random walk after one second."""
    warm_up_ppm: float = 0.3
    ntp_poll_seconds: float = 256.0
    ntp_step_ppm: float = 0.2
    ticks_per_second: int = 10**9

    offsets: Literal["both", "start", "none", "wild"] = "both"
    """Which ClockOffsets the trace has. "wild" is both, with the last host's end offset 5 ms wrong."""
    offset_noise_ns: float = 100.0

    @property
    def ranks(self):
        return self.hosts * self.ranks_per_host

    @property
    def step_ns(self):
        return self.seconds * 1e9 / self.steps

    def host_of(self, rank):
        return rank // self.ranks_per_host
