"""The cost and the error of real rounds and probes, against the known truth of pretend hosts."""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.bench.programs import BenchError
from tests.bench.tables import Table
from tests.evidence.jobs import stamp
from tests.mpi import Cluster, Host, find_mpi, launch
from tests.places import PROJECT
from tracesync import Recorder
from tracesync.clocks.pingpong import QUICKEST, estimate_rounds
from tracesync.record.files import read_record
from tracesync.record.measure import round_estimates

ALPHA, BETA = Host("alpha"), Host("beta", offset_s=7200, drift_ppm=200)
WANDERING = replace(BETA, wander_us=100)
PROBED = ("--probe", "0.1")
SCOREP_EXCHANGES = 10
PAUSE_SECONDS = 0.01


def _take_rounds(folder, count, algorithm):
    """On each rank."""
    from mpi4py import MPI

    with Recorder(folder, algorithm=algorithm) as recorder:
        durations = []
        for _ in range(int(count) - 2):
            time.sleep(PAUSE_SECONDS)
            began = time.perf_counter()
            recorder.round()
            durations.append(time.perf_counter() - began)
    if MPI.COMM_WORLD.rank == 0:
        print(np.median(durations))


def _recorded(folder, count, algorithm, over_tcp):
    """The record, its cluster, and how many seconds a round took."""
    mpi, cluster = find_mpi("openmpi4"), Cluster([ALPHA, BETA])
    launcher = [mpi.mpirun[0], "--bind-to", "hwthread", "--use-hwthread-cpus", "-n", 2]  # hosts do not share a core
    command = [*launcher, sys.executable, "-m", __spec__.name, folder, count, algorithm]
    done = launch(command, PROJECT, mpi, cluster, mpi.over_tcp if over_tcp else {})
    if done.returncode:
        raise BenchError(done.stderr)
    return read_record(folder), cluster, float(done.stdout)


def _first_exchanges(burst):
    edges = burst.edges.copy()
    edges["count"] = SCOREP_EXCHANGES
    return replace(burst, edges=edges)


def estimators(folder, count, over_tcp):
    record, cluster, _ = _recorded(folder / f"all-{over_tcp}", count, "tree,median,linear", over_tcp)
    default_s = _recorded(folder / f"default-{over_tcp}", count, "tree,median", over_tcp)[2]
    ten = estimate_rounds([_first_exchanges(one.tree) for one in record.rounds], 2, QUICKEST)
    ways = {
        "tree (the default)": round_estimates(record, "tree"),
        "linear": round_estimates(record, "linear"),
        "smallest of 10 round trips": ten,
        "median after barriers": round_estimates(record, "median"),
    }
    trip_ns = np.median([(one.tree.stamps[:, 3] - one.tree.stamps[:, 0]).min() for one in record.rounds])
    network = "TCP on loopback" if over_tcp else "shared memory"
    title = f"{count} rounds over {network}: round trip {trip_ns:,.0f} ns, default round {default_s * 1e3:.1f} ms"
    table = Table(title, "estimator", "median ns", "worst ns", "÷ default", "inside the hard interval", first_width=28)
    default_ns = None
    for name, rounds in ways.items():
        rows = np.array([one[1] for one in rounds])
        errors_ns = rows["local_ns"] + rows["offset_ns"] - cluster.global_ns(1, rows["local_ns"], "raw")
        inside = ((-rows["above_ns"] <= errors_ns) & (errors_ns <= rows["below_ns"])).sum()
        usual_ns = np.median(np.abs(errors_ns))
        default_ns = default_ns or max(usual_ns, 0.5)
        worst_ns = np.abs(errors_ns).max()
        table.row(name, f"{usual_ns:,.0f}", f"{worst_ns:,}", f"{usual_ns / default_ns:.1f}", f"{inside} of {len(rows)}")


def jobs(folder, scale):
    columns = ("job", "p99 ns", "worst ns", "stated ns", "goal ns", "drift error ppm")
    table = Table("Events after `fix`, against their true time", *columns, first_width=52)
    numbers = iter(range(100))

    def run_job(hosts, seconds, *options, ranks=None, killed=False):
        return stamp(folder / str(next(numbers)), Cluster(hosts, ranks), seconds * scale, *options, killed=killed)

    def row(name, fixed, goal_ns, drift_ppm=None):
        figures = (np.percentile(fixed.errors_ns, 99), fixed.errors_ns.max(), fixed.stated_ns)
        drift = "" if drift_ppm is None else f"{abs(fixed.drift_ppm(1) - drift_ppm):.3f}"
        table.row(name, *(f"{ns:,.0f}" for ns in figures), f"{goal_ns:,}" if goal_ns else "", drift)

    two = run_job([ALPHA, BETA], 3)
    row("2 hosts, 3 s, OTF2", two.fixed("otf2"), 1000, BETA.drift_ppm)
    row("the same, ovni", two.fixed(), 1000, BETA.drift_ppm)
    row("the same, --algorithm median", two.fixed(algorithm="median"), 5000, BETA.drift_ppm)
    five = run_job([ALPHA, BETA, Host("gamma", 86_400, -70)], 3, ranks=[0, 1, 2, 1, 0])
    row("5 ranks on 3 hosts, 3 s", five.fixed(), 50_000, BETA.drift_ppm)
    steered = run_job([ALPHA, replace(BETA, ntp_ppm=2)], 10)
    row("NTP changes the rate by 2 ppm each second, 10 s", steered.fixed(), 1000)
    row("the same, --model linear", steered.fixed(model="linear"), None)

    unprobed = run_job([ALPHA, WANDERING], 20)
    probed = run_job([ALPHA, WANDERING], 20, *PROBED)
    row("wander of ±100 µs, 20 s, not probed", unprobed.fixed(), None)
    row("the same, --probe 0.1", probed.fixed(), 5000)
    row("the same, up to a SIGKILL", run_job([ALPHA, WANDERING], 20, *PROBED, killed=True).fixed(), 5000)
    skewed = run_job([ALPHA, replace(WANDERING, realtime_offset_s=-3.5)], 20, *PROBED)
    row("the same, REALTIME and packet stamps skewed", skewed.fixed(), 5000)
    share = max(map(int, probed.output.split())) / (20e9 * scale)
    print(f"\nThe thread that probes and logs took at most {share:.2%} of one core; the goal is 1%.")


def run(quick):
    with tempfile.TemporaryDirectory(prefix="tracesync-rounds-") as folder:
        try:
            jobs(Path(folder), 0.05 if quick else 1)
            for over_tcp in (True, False):
                estimators(Path(folder), 10 if quick else 200, over_tcp)
        except pytest.skip.Exception as absent:
            print(f"\nSkipped the rest: {absent}")


def main():
    if len(sys.argv) == 4:
        _take_rounds(*sys.argv[1:])
    else:
        run(quick=sys.argv[1:] == ["--quick"])


if __name__ == "__main__":
    main()
