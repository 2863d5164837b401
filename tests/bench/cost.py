"""What the wrapper costs a job on 2 pretend hosts."""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.mpi import descendants, find_mpi, launch, started
from tests.places import TRACESYNC
from tests.record.jobs import PROGRAMS, RECORDS, RUN, hosts, job

RUNS = 15
WATCHED_SECONDS = 10
_TIMED_ROUNDS = """
import statistics, timeit, tracesync
from mpi4py import MPI
seconds = timeit.repeat(tracesync.Recorder().round, number=1, repeat=51)
MPI.COMM_WORLD.rank or print(statistics.median(seconds))
"""


def pinned(mpi):
    return [mpi.mpirun[0], "--bind-to", "hwthread", "--use-hwthread-cpus", "-n", 2]


def round_ms(folder, mpi, variables):
    return 1e3 * float(
        launch([*pinned(mpi), sys.executable, "-c", _TIMED_ROUNDS], folder, mpi, hosts(2), variables).stdout
    )


def round_trips_ns(folder, mpi):
    """Without the wrapper and with it, in alternation."""
    command = [*pinned(mpi), mpi.compile(PROGRAMS / "latency.c")]
    runs = [[int(launch([*start, *command], folder, mpi, hosts(2)).stdout) for start in ([], RUN)] for _ in range(RUNS)]
    return map(median, zip(*runs, strict=True))


def background(folder, options):
    """The busier host's share of a core, in percent, and the bytes that it adds to its file in a second."""

    def spent():
        threads = [task for pid in descendants(running.pid) for task in Path(f"/proc/{pid}/task").iterdir()]
        ours = [
            task for task in threads if (task / "comm").read_text() == "tracesync\n" and task.name != str(running.pid)
        ]
        busiest_ns = max(int((task / "schedstat").read_text().split()[0]) for task in ours)
        return busiest_ns / 1e7, max(file.stat().st_size for file in (folder / RECORDS).glob("*/*"))

    folder.mkdir()
    with started([TRACESYNC, "run", *options, "--", *job("wait")], folder, None, hosts(2)) as running:
        running.stdout.readline()
        time.sleep(1)
        before = spent()
        time.sleep(WATCHED_SECONDS)
        after = spent()
        (folder / "stop").touch()
        running.wait()
    return [(last - first) / WATCHED_SECONDS for first, last in zip(before, after, strict=True)]


def _print_costs(folder):
    mpi = find_mpi("openmpi4")
    print(f"a round, shared memory: {round_ms(folder, mpi, {}):.2f} ms")
    print(f"a round, TCP on loopback: {round_ms(folder, mpi, mpi.over_tcp):.2f} ms")
    print("the program's round trip: {} ns without the wrapper, {} ns with it".format(*round_trips_ns(folder, mpi)))
    for name, options in [("the log", []), ("the log and --probe 0.1", ["--probe", "0.1"])]:
        print("{}: {:.3f}% of a core, {:.0f} bytes a second".format(name, *background(folder / name, options)))


def run(quick):
    print("\n### What the wrapper costs\n")
    with tempfile.TemporaryDirectory() as scratch:
        _print_costs(Path(scratch))
