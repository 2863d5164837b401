"""A job on a simulated machine: the record that it leaves, and the truth to hold against it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tracesync.clocks.arrays import Ints
from tracesync.record.stamps import LOG, Moment, Record, Round
from tracesync.simulate.machine import Machine
from tracesync.simulate.oscillators import Oscillators
from tracesync.simulate.probes import Probes, play_probes
from tracesync.simulate.rounds import PATIENCE, play_round
from tracesync.simulate.scenario import Scenario

_WALL_CLOCK_NS = 1_800_000_000 * 10**9  # any date will do, if it is the same in each run
_MIDDLE = 0.1  # the share of the job that counts as its middle
_MIDDLE_SAMPLES = 8


@dataclass(frozen=True, eq=False)
class Job:
    """One algorithm's stamps. The times beside them are true."""

    rounds: tuple[Round, ...]
    probes: Probes | None
    round_ns: float
    """How long a round took: the mean of the two."""
    done_ns: Ints
    """When each host (rows) had done its part in each round (columns)."""
    middle_ns: Ints

    @property
    def scored(self) -> Ints:
        """The first host is never among them, for its clock is the global one."""
        return self.probes.sample if self.probes else np.arange(1, len(self.done_ns))


class Cluster:
    """Each algorithm has the machine and its clocks to itself, so its result does not depend on the others."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.machine = Machine(scenario)
        # Roughly what the two linear rounds add to the job. No others take long.
        message_ns = scenario.latency_ns + scenario.jitter_ns + scenario.hop_ns * self.machine.network.diameter
        self.clocks = Oscillators(scenario, scenario.length_s * 1e9 + 8 * PATIENCE * message_ns * scenario.hosts)

    def play(self, algorithm: str) -> Job:
        """A job that probes has the tree's rounds as well."""
        in_rounds, length_ns = "tree" if algorithm == "probe" else algorithm, self.scenario.length_s * 1e9
        start = play_round(in_rounds, Moment.START, 0.0, self.machine, self.clocks)
        began_ns = float(start.done_ns.max())
        end = play_round(in_rounds, Moment.END, began_ns + length_ns, self.machine, self.clocks)

        probes = play_probes(began_ns, self.machine, self.clocks) if algorithm == "probe" else None
        middle_ns = min(length_ns * _MIDDLE, probes.span_ns / 2 if probes else length_ns)
        samples_ns = began_ns + length_ns / 2 + middle_ns * np.linspace(-0.5, 0.5, _MIDDLE_SAMPLES)
        return Job(
            (start.stamps, end.stamps),
            probes,
            round_ns=(float(end.done_ns.max()) - length_ns) / 2 + self.scenario.bookkeeping_ns,
            done_ns=np.stack([start.done_ns, end.done_ns], axis=1).astype(np.int64),
            middle_ns=samples_ns.astype(np.int64),
        )

    def record(self, jobs: Sequence[Job]) -> Record:
        """The record of one launch that holds the stamps of all these jobs."""
        hosts = np.arange(self.scenario.hosts)
        # No NTP steers these clocks, so two rows say all that a log could.
        end_ns = max(int(job.done_ns.max()) for job in jobs) + 1
        raw_ns = self.clocks.read(hosts, np.array([0, end_ns]))
        logs = np.zeros(raw_ns.shape, LOG)
        logs["raw_ns"] = logs["monotonic_ns"] = raw_ns
        logs["realtime_ns"] = raw_ns - raw_ns[:, :1] + _WALL_CLOCK_NS
        digits = len(str(hosts[-1]))
        return Record(
            hosts=tuple(f"sim{host:0{digits}}" for host in range(len(hosts))),
            clock_of_rank=hosts,
            rounds=tuple(_merged(parts) for parts in zip(*(job.rounds for job in jobs), strict=True)),
            logs=tuple(logs),
            log_interval_ns=10**9,
            probes=next((job.probes.exchanges for job in jobs if job.probes), None),
        )


def _merged(parts: Sequence[Round]) -> Round:
    return Round(
        parts[0].moment,
        tree=next((part.tree for part in parts if part.tree), None),
        linear=next((part.linear for part in parts if part.linear), None),
        barriers=next((part.barriers for part in parts if part.barriers is not None), None),
    )
