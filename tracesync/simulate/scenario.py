"""What is simulated: a machine, its traffic, its clocks and a job. Each field is an option of the command."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from tracesync.errors import TracesyncError
from tracesync.record.settings import PROBE_SECONDS

ALGORITHMS = ("tree", "linear", "median", "probe")
MAX_HOSTS = 2**18  # the largest machines have some 160,000
_MAX_DELAY_NS = 1e7
_MONTH_S = 30 * 86400  # true times are floats, which must still resolve a nanosecond


class Option(NamedTuple):
    flag: str
    unit: str
    help: str
    lowest: float = 0
    highest: float = _MAX_DELAY_NS
    choices: Sequence[str] = ()
    whole: bool = False


def _option(default: object, *option: Any, **limits: Any) -> Any:
    return field(default=default, metadata={"option": Option(*option, **limits)})


@dataclass(frozen=True)
class Scenario:
    """The hop and the collective are CODES's. The other defaults stand for a 100 Gbit/s fabric and common quartzes."""

    hosts: int = _option(1024, "--hosts", "N", "hosts of the job, or several such numbers", 2, MAX_HOSTS, whole=True)
    length_s: float = _option(3600.0, "--length", "SECONDS", "the job's time between its rounds", 0.01, _MONTH_S)
    # What a real round takes on a single host, where it sends no message.
    bookkeeping_ns: float = _option(15_000.0, "--bookkeeping", "NS", "the wrapper's own work in each round")
    seed: int = _option(0, "--seed", "N", "the same seed gives the same result", 0, 2**64 - 1, whole=True)

    network: str = _option("dragonfly", "--network", "", "the network's shape", choices=("torus", "dragonfly"))
    dimensions: int | None = _option(None, "--dimensions", "N", "of a torus (default: 3)", 1, 10, whole=True)
    radix: int | None = _option(
        None, "--radix", "K", "nodes along each dimension of a torus (default: as few as fit)", 2, 2048, whole=True
    )
    group_routers: int | None = _option(
        None, "--group-routers", "N", "routers in a dragonfly's group (default: as few as fit)", 2, 52, whole=True
    )
    hop_ns: float = _option(110.0, "--hop", "NS", "the latency of a link and its router")
    asymmetry_ns: float = _option(2.0, "--asymmetry", "NS", "how a link's latency varies by direction, as one sigma")
    bandwidth_gb_per_s: float = _option(12.5, "--bandwidth", "GB/S", "of a link, in gigabytes a second", 0.01, 1e4)
    latency_ns: float = _option(700.0, "--latency", "NS", "the least that two hosts add to an MPI message", 1)
    jitter_ns: float = _option(50.0, "--jitter", "NS", "the mean of an exponential delay on top of that")

    traffic: str = _option(
        "none",
        "--traffic",
        "",
        "what every node of the machine sends meanwhile",
        choices=("none", "uniform", "nearest-group", "nearest-neighbour"),
    )
    load: float = _option(0.3, "--load", "SHARE", "the share of its link's bandwidth that each node offers", 0, 1)
    packet_bytes: int = _option(2048, "--packet", "BYTES", "the size of background packets", 1, 2**16, whole=True)
    buffer_packets: int = _option(32, "--buffer", "PACKETS", "the most that wait for a link", 1, 1024, whole=True)

    barrier: str = _option(
        "collective",
        "--barrier",
        "",
        "the median algorithm's: a fan-in and fan-out, or the barrier of `tracesync run`",
        choices=("collective", "dissemination"),
    )
    degree: int = _option(4, "--degree", "N", "of the collective's tree", 1, MAX_HOSTS, whole=True)
    level_ns: float = _option(1000.0, "--level", "NS", "each level of its fan-in, and the first of its fan-out")
    compute_ns: float = _option(5700.0, "--compute", "NS", "its root's work between the two")
    fan_out_ns: float = _option(20.0, "--fan-out", "NS", "each lower level of its fan-out")

    offset_s: float = _option(86400.0, "--offset", "SECONDS", "the span in which the clocks start", 0, 1e9)
    drift_ppm: float = _option(10.0, "--drift", "PPM", "one sigma of a clock's drift", 0, 100)
    # Two such clocks leave the straight line by the published 2 µs after ten minutes and 31 µs after an hour.
    wander_ppb: float = _option(0.7, "--wander", "PPB", "one sigma of the change of its drift in a second", 0, 1000)

    probe_s: float = _option(0.1, "--probe", "SECONDS", "between bursts of probes", *PROBE_SECONDS)
    probe_latency_ns: float = _option(4000.0, "--probe-latency", "NS", "as --latency, between the kernel's stamps", 1)
    probe_jitter_ns: float = _option(500.0, "--probe-jitter", "NS", "as --jitter, between the kernel's stamps")

    def __post_init__(self) -> None:
        for name, option in OPTIONS.items():
            value = getattr(self, name)
            if option.choices and value not in option.choices:
                raise TracesyncError(f"{option.flag} {value}: choose one of {', '.join(option.choices)}")
            if not option.choices and value is not None and not option.lowest <= value <= option.highest:
                shown, lowest, highest = (f"{x:,}".removesuffix(".0") for x in (value, option.lowest, option.highest))
                raise TracesyncError(f"{option.flag} {shown}: must be from {lowest} to {highest}")
        for name, network in (("dimensions", "torus"), ("radix", "torus"), ("group_routers", "dragonfly")):
            if getattr(self, name) is not None and self.network != network:
                raise TracesyncError(f"{OPTIONS[name].flag} shapes a {network}; drop it, or add --network {network}")
        if self.group_routers and self.group_routers % 2:
            raise TracesyncError(f"--group-routers {self.group_routers}: a balanced dragonfly needs an even number")


OPTIONS: dict[str, Option] = {entry.name: entry.metadata["option"] for entry in fields(Scenario)}
