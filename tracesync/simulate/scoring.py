"""How far the timeline that the product makes of a simulated record lies from the truth."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tracesync.clocks.arrays import Ints
from tracesync.clocks.lines import measured_model
from tracesync.record.conversion import NS_PER_SECOND
from tracesync.record.local_clocks import RAW
from tracesync.record.measure import clock_evidence
from tracesync.simulate.job import Cluster, Job


@dataclass(frozen=True)
class Errors:
    p50_ns: int
    p99_ns: int
    worst_ns: int
    bias_ns: int
    """The median with its sign: negative where the timeline puts the hosts' events too early."""

    @classmethod
    def of(cls, errors_ns: Ints) -> Self:
        sizes = np.percentile(np.abs(errors_ns), [50, 99, 100])
        return cls(*(round(float(value)) for value in (*sizes, np.median(errors_ns))))


def timeline_errors(cluster: Cluster, job: Job) -> tuple[Errors, Errors]:
    """The errors at the rounds, and in mid-job."""
    hosts = job.scored
    true_ns = np.hstack([job.done_ns[hosts], np.broadcast_to(job.middle_ns, (len(hosts), len(job.middle_ns)))])
    local_ns = cluster.clocks.read(hosts, true_ns)
    errors_ns = -cluster.clocks.read(np.zeros_like(hosts), true_ns)
    evidence = clock_evidence(cluster.record([job]), RAW)
    for host, local, error in zip(hosts.tolist(), local_ns, errors_ns, strict=True):
        model = measured_model(evidence[host], int(local[0]), int(local[1]), NS_PER_SECOND)
        assert model is not None, "no simulated message is lost"
        error += model.clock_map(local)
    rounds = job.done_ns.shape[1]
    return Errors.of(errors_ns[:, :rounds]), Errors.of(errors_ns[:, rounds:])
