"""Records an MPI job on four pretend hosts with wrong clocks, fixes its trace, and compares that with the truth."""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import otf2

import tracesync

SAMPLES = Path(__file__).resolve().parent
# Each host's clock: how many seconds it is ahead, and its drift in ppm. Rank 0's, the global timeline, is right.
HOSTS = {"node1": (0, 0), "node2": (0.004, 35), "node3": (-0.003, -20), "node4": (0.007, 200)}
PRODUCTS = ("tracesync-records", "trace", "fixed")
MARKS = ("demo_job.py", "libskew.so")  # by which the folder of an earlier demo is known


def show_and_run(line, statuses=(0,), **environment):
    print(f"\n$ {line}", flush=True)
    tools = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])}
    status = subprocess.run(shlex.split(line), env=os.environ | tools | environment).returncode
    if status not in statuses:
        sys.exit(f"demo: that command ended with status {status}")


def pretend_cluster():
    """The environment in which each rank has the name and the clock of one of HOSTS."""
    compiler = shlex.split(os.environ.get("CC", "cc"))
    subprocess.run(
        [*compiler, "-O2", "-shared", "-fPIC", SAMPLES / "skew.c", "-o", "libskew.so", "-ldl", "-lm"], check=True
    )
    return {
        "LD_PRELOAD": "./libskew.so",  # an absolute path might hold a space, at which the loader would split it
        "SKEW_HOSTS": ";".join(f"{host},offset_s={ahead},drift_ppm={ppm}" for host, (ahead, ppm) in HOSTS.items()),
        "SKEW_EPOCH_NS": str(time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW)),
    }


def times_in(trace):
    times = [[] for _ in HOSTS]
    with otf2.reader.open(f"{trace}/traces.otf2") as reader:
        rank_of = {location: rank for rank, location in enumerate(reader.definitions.locations)}
        for location, event in reader.events:
            times[rank_of[location]].append(event.time)
    return np.array(times)


def compare_with_truth():
    truth = np.load("truth.npz")
    true_ns = np.array([truth[str(rank)] for rank in range(len(HOSTS))])
    before_ns, after_ns = (np.abs(times_in(trace) - true_ns).max(axis=1) for trace in ("trace", "fixed"))
    row = "{:>4}  {:<6}{:>12}{:>12}{:>16}{:>13}{:>13}".format
    print("\nThe result beside the injected truth:\n")
    print(f"{'':12}{'drift, ppm':>24}{'worst error of an event, µs':>42}")
    print(row("rank", "host", "injected", "found", "before", "after", "reported"))
    for found in tracesync.report("fixed").ranks:
        drifts = (f"{ppm:+.2f}" for ppm in (HOSTS[found.host][1], found.drift_ppm))
        errors = (f"{ns / 1e3:,.2f}" for ns in (before_ns[found.rank], after_ns[found.rank], found.error_ns))
        print(row(found.rank, found.host, *drifts, *errors))


def main():
    parser = argparse.ArgumentParser("bin/demo", description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=SAMPLES.parent / "demo-output", help="a folder of its own")
    output = parser.parse_args().output.resolve()
    if output.exists() and any(output.iterdir()) and not all((output / name).exists() for name in MARKS):
        parser.error(f"{output} holds something else than an earlier demo; name a new folder")
    for name in PRODUCTS:
        shutil.rmtree(output / name, ignore_errors=True)
    output.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(SAMPLES / "demo_job.py", output / "demo_job.py")
    os.chdir(output)

    print(f"{len(HOSTS)} ranks on pretend hosts, whose clocks are milliseconds apart and drift. Working in {output}.")
    cluster = pretend_cluster()
    show_and_run(f"tracesync run -- mpiexec -n {len(HOSTS)} python demo_job.py", **cluster)
    show_and_run("tracesync check trace", statuses=(0, 1))
    show_and_run("tracesync fix trace -o fixed")
    show_and_run("tracesync check fixed")
    show_and_run("tracesync report fixed --html report.html")
    compare_with_truth()
    print(f"\nOpen {output / 'report.html'} in a browser for the plots.")


if __name__ == "__main__":
    main()
