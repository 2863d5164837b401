"""The simulator: how near it comes to a real round, given this machine's latency and jitter, and what it costs."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

from tests.bench.tables import Table
from tests.bench.timing import time_side_by_side
from tests.mpi import TRACESYNC, Cluster, Host, find_mpi, launch
from tracesync.reports.words import duration
from tracesync.simulate.scenario import Scenario
from tracesync.simulate.simulation import simulate

ALGORITHMS = ("tree", "linear", "median", "tree,median")
PATHS = (
    ("MPICH, shared memory", "mpich5", False),
    ("Open MPI, shared memory", "openmpi4", False),
    ("Open MPI, TCP", "openmpi4", True),
)
GOAL = 2
SEEDS = 9
LARGE_JOBS = [
    (hosts, f"--network {network} --traffic {traffic}", goal_s)
    for hosts, traffic, goal_s in ((4096, "uniform", 20), (100_000, "none", 60))
    for network in ("dragonfly", "torus")
]


def measured(mpi, over_tcp, rounds):
    command = [*mpi.launcher(2), sys.executable, Path(__file__).with_name("prediction_job.py"), rounds, *ALGORITHMS]
    with tempfile.TemporaryDirectory() as folder:
        done = launch(command, folder, mpi, Cluster([Host("alpha"), Host("beta")]), mpi.over_tcp if over_tcp else {})
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def predicted_ns(algorithms, latency_ns, jitter_ns):
    """The measured latency already holds the whole path, so hops cost nothing."""
    path = {"latency_ns": latency_ns, "jitter_ns": jitter_ns, "hop_ns": 0, "asymmetry_ns": 0, "bandwidth_gb_per_s": 1e4}
    scenarios = [Scenario(hosts=2, barrier="dissemination", seed=seed, **path) for seed in range(SEEDS)]
    names = algorithms.split(",")
    alone_ns = np.median([sum(one.round_ns for one in simulate(scenario, names)) for scenario in scenarios])
    return alone_ns - (len(names) - 1) * Scenario.bookkeeping_ns


def against_real_rounds(quick):
    title = "The simulator against a real round on 2 hosts"
    table = Table(title, "path", "latency", "jitter", " algorithm ", "real", "simulated", "ratio", f"within {GOAL}x")
    for label, name, over_tcp in PATHS:
        try:
            real = measured(find_mpi(name), over_tcp, 10 if quick else 100)
        except pytest.skip.Exception as absent:
            print(f"{label}: skipped, as {absent.msg}", file=sys.stderr)
            continue
        path_ns = real["latency_ns"], real["jitter_ns"]
        for algorithms, real_ns in real["round_ns"].items():
            simulated_ns = predicted_ns(algorithms, *path_ns)
            ratio = simulated_ns / real_ns
            verdict = "yes" if 1 / GOAL <= ratio <= GOAL else "NO"
            times = map(duration, (real_ns, simulated_ns))
            table.row(label, *map(duration, path_ns), algorithms, *times, f"{ratio:.2f}", verdict)


def at_scale(quick):
    table = Table("The cost of a simulation", "tracesync simulate", "seconds", "goal", "peak MB", first_width=50)
    for hosts, options, goal_s in LARGE_JOBS:
        arguments = f"--hosts {hosts // 256 if quick else hosts} {options}"
        with tempfile.TemporaryDirectory() as folder:
            [timing] = time_side_by_side({"": [TRACESYNC, "simulate", *arguments.split()]}, 1, Path(folder)).values()
        table.row(arguments, f"{timing.seconds:.1f}", goal_s, f"{timing.peak_bytes / 1e6:,.0f}")


def run(quick):
    against_real_rounds(quick)
    at_scale(quick)


def main():
    run(quick=False)


if __name__ == "__main__":
    main()
