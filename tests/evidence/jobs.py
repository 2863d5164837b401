"""Real jobs under `tracesync run` on pretend hosts, and how far `fix` leaves their events from the true time."""

import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import tracesync
from tests import otf2_writer, ovni_writer
from tests.mpi import TRACESYNC, Cluster, find_mpi, kill, launch, started
from tests.truth.reader import read
from tracesync.results.analysis import Analysis

STAMPING = Path(__file__).with_name("stamping.c")
STEPS_PER_SECOND = 20


@dataclass(frozen=True)
class Fixed:
    analysis: Analysis
    errors_ns: np.ndarray
    """Of every event of the ranks that do not share rank 0's clock."""

    @property
    def stated_ns(self):
        return max(clock.error_ticks.max() for clock in self.analysis.clocks)

    def drift_ppm(self, rank):
        return tracesync.report(self.analysis).ranks[rank].drift_ppm


@dataclass(frozen=True)
class Stamped:
    """A job that has run in `folder`."""

    folder: Path
    cluster: Cluster
    output: str = ""

    @property
    def hosts(self):
        return self.cluster.host_of_rank or list(range(len(self.cluster.hosts)))

    def brackets_ns(self, rank):
        """CLOCK_MONOTONIC before and after each send."""
        return np.loadtxt(self.folder / f"times.{rank}", np.int64, ndmin=2)

    def fixed(self, trace_format="ovni", **options):
        """Writes the stamps as a trace beside the record, fixes it, and reads it back."""
        times = [self.brackets_ns(rank)[:, 0] for rank in range(len(self.hosts))]
        names = [self.cluster.hosts[host].name for host in self.hosts]
        trace = self.folder / "-".join([trace_format, *map(str, options.values())])
        out = trace.with_name(f"{trace.name}-synced")
        if trace_format == "ovni":
            files = ovni_writer.write_trace(trace, names, times)
            analysis = tracesync.fix(trace, out, **options)
            written = [ovni_writer.read_clocks(out / file.relative_to(trace)) for file in files]
        else:
            events = [[(ticks, "Enter", "step") for ticks in own.tolist()] for own in times]
            anchor = otf2_writer.write_trace(trace, events, hosts=names)
            analysis = tracesync.fix(anchor, out, **options)
            written = list(read(out / anchor.name).times.values())
        rows = zip(self.hosts, times, written, strict=True)
        errors = [new - self.cluster.global_ns(host, old) for host, old, new in rows if host != self.hosts[0]]
        return Fixed(analysis, np.abs(np.concatenate(errors)))


def stamp(folder, cluster, seconds, *options, killed=False, mpi=None, program=None, environment=None):
    """`options` are those of `tracesync run`, and `program` the words that start stamping.c on a rank."""
    mpi, job = mpi or find_mpi(), Stamped(folder, cluster)
    folder.mkdir(exist_ok=True)
    command = [TRACESYNC, "run", *options, "--", *mpi.launcher(len(job.hosts)), *(program or [mpi.compile(STAMPING)])]
    if not killed:
        done = launch([*command, seconds], folder, mpi, cluster, environment)
        assert done.returncode == 0, done.stderr
        return replace(job, output=done.stdout)
    with started([*command, 120], folder, mpi, cluster, environment) as process:
        progress = folder / "times.1"
        while not progress.exists() or progress.read_text().count("\n") < seconds * STEPS_PER_SECOND:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.1)
        kill(process)
    return job
