"""A modelled cluster whose true time is known, and the record that a job on it would leave."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from tracesync.record.stamps import EDGE, LOG, Exchanges, Moment, Record, Round

SECOND = 10**9
EPOCH_NS = 1_800_000_000 * SECOND


def steady(true_ns):
    return 0 * true_ns


@dataclass
class Host:
    """Each function takes true nanoseconds since the job began, and gives nanoseconds to add."""

    name: str
    boot_ns: int = 1000 * SECOND
    drift_ppm: float = 0.0
    wander: Callable = steady
    slew: Callable = steady
    step: Callable = steady
    monotonic_lead_ns: int = 0
    wall_lead_ns: int = 0
    tsc_hz: float = 2.5e9

    def read(self, clock_name, true_ns):
        true_ns = np.asarray(true_ns, np.float64)
        ran = true_ns * (1 + self.drift_ppm * 1e-6) + self.wander(true_ns)
        base, since = {
            "monotonic_raw": (self.boot_ns, ran),
            "monotonic": (self.boot_ns + self.monotonic_lead_ns, ran + self.slew(true_ns)),
            "realtime": (EPOCH_NS + self.wall_lead_ns, ran + self.slew(true_ns) + self.step(true_ns)),
            "tsc": (3 * self.boot_ns, ran * self.tsc_hz / SECOND),
        }[clock_name]
        return base + np.rint(since).astype(np.int64)

    def raw(self, true_ns):
        return self.read("monotonic_raw", true_ns)


def some_hosts(count, seed=0, **same):
    """Hours apart, and up to 100 ppm off."""
    random = np.random.default_rng(seed)
    return [
        Host(f"node{index}", int(random.integers(10**12, 10**15)), random.uniform(-100, 100), **same)
        for index in range(count)
    ]


@dataclass
class Job:
    hosts: list[Host]
    seconds: float = 10.0
    start_s: float = 0.0
    ranks_per_host: int = 1
    algorithms: tuple[str, ...] = ("tree", "median")
    extra_rounds_s: tuple[float, ...] = ()
    killed: bool = False
    probe_s: float | None = None
    latency_ns: float = 1000.0
    jitter_ns: float = 50.0
    pause_ns: float = 2e6
    """Between the edges of a round, so that drift shows."""
    log_s: float = 0.25
    origins: dict = field(default_factory=dict)
    seed: int = 0

    def record(self):
        self._random = np.random.default_rng(self.seed)
        moments = [(0.0, Moment.START), *((at, Moment.EXTRA) for at in self.extra_rounds_s)]
        moments += [(self.seconds, Moment.END)] * (not self.killed)
        round_s = (len(self.hosts) + 1) * (self.pause_ns + 200 * self.latency_ns) / SECOND
        around = [edge for at, _ in moments for edge in (at - 1e-4, at + round_s)]
        logged_ns = (self.start_s + np.union1d(np.arange(0, self.seconds, self.log_s), around)) * SECOND
        return Record(
            hosts=tuple(host.name for host in self.hosts),
            clock_of_rank=np.repeat(np.arange(len(self.hosts)), self.ranks_per_host),
            rounds=tuple(self._round((self.start_s + at) * SECOND, moment) for at, moment in moments),
            logs=tuple(self._log(host, logged_ns) for host in self.hosts),
            log_interval_ns=int(self.log_s * SECOND),
            probes=self._probes() if self.probe_s else None,
            origins=self.origins,
        )

    def _log(self, host, true_ns):
        log = np.empty(len(true_ns), LOG)
        for column, name in zip(LOG.names, ("monotonic_raw", "monotonic", "realtime", "tsc"), strict=True):
            log[column] = host.read(name, true_ns + self._random.uniform(-5, 5, len(true_ns)))
        return log

    def _round(self, at_ns, moment):
        def bursts(parent_of):
            period_ns = 2 * self.latency_ns + 20 * self.jitter_ns
            return self._exchanges(parent_of, lambda child: at_ns + child * self.pause_ns + np.arange(100) * period_ns)

        left_ns = at_ns + np.arange(100) * 3 * self.latency_ns
        barriers = [host.raw(left_ns + self._random.uniform(0, self.latency_ns, 100)) for host in self.hosts]
        return Round(
            moment,
            bursts(lambda child: child - (1 << child.bit_length() - 1)) if "tree" in self.algorithms else None,
            bursts(lambda child: 0) if "linear" in self.algorithms else None,
            np.array(barriers) if "median" in self.algorithms else None,
        )

    def _probes(self):
        ticks_ns = (self.start_s + np.arange(self.probe_s, self.seconds, self.probe_s)) * SECOND
        return self._exchanges(lambda child: (child - 1) // 3, lambda child: ticks_ns + child * 1e5)

    def _exchanges(self, parent_of, sent_at):
        edges, stamps = [], [np.empty((0, 4), np.int64)]
        for child in range(1, len(self.hosts)):
            sent_ns, parent, own = sent_at(child), self.hosts[parent_of(child)], self.hosts[child]
            there_ns, back_ns = self.latency_ns + self._random.exponential(self.jitter_ns, (2, len(sent_ns)))
            edges.append((parent_of(child), child, sum(map(len, stamps)), len(sent_ns)))
            seen = own.raw(sent_ns + there_ns)
            stamps.append(np.stack([parent.raw(sent_ns), seen, seen, parent.raw(sent_ns + there_ns + back_ns)], axis=1))
        return Exchanges(np.array(edges, EDGE), np.concatenate(stamps))
