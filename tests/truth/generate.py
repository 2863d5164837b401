"""Makes the OTF2 trace of a modelled run, and the true time of each of its events."""

import hashlib
import tempfile
from pathlib import Path

import numpy as np

from tests.truth.archive import write_archive
from tests.truth.clocks import Clock, clock_offsets
from tests.truth.job import Job
from tests.truth.patterns import PATTERNS, steps_of

ANCHOR, TRUTH = "traces.otf2", "truth.npz"


def play(run):
    job = Job(run)
    for rank in job.ranks:
        job.enter(rank, "main")
        job.enter(rank, "MPI_Init")
        job.leave(rank, "MPI_Init")
    PATTERNS[run.pattern](job, steps_of(job))
    end_ns = max(job.now_ns)
    for rank in job.ranks:
        job.enter(rank, "MPI_Finalize")
        job.now_ns[rank] = end_ns + job.random.randrange(1000, 3000)
        job.leave(rank, "MPI_Finalize")
        job.leave(rank, "main")
    return job


def generate(run, folder):
    """Writes `folder`/traces.otf2 and truth.npz, which has each location's true nanoseconds under its id."""
    job, random = play(run), np.random.default_rng(run.seed)
    true_ns = [np.array(times, np.int64) for times in job.times_ns]
    clocks = [Clock(run, random, max(job.now_ns)) for _ in range(run.hosts)]
    local_ticks = [clocks[run.host_of(rank)].local_ticks(true_ns[rank]) for rank in job.ranks]
    offsets = [clock_offsets(run, random, clocks, rank, *true_ns[rank][[0, -1]]) for rank in job.ranks]
    write_archive(folder, job, local_ticks, offsets)
    np.savez(Path(folder) / TRUTH, **{str(rank): times for rank, times in enumerate(true_ns)})
    return Path(folder) / ANCHOR


def cached(run, cache):
    """Like `generate`, into a folder of `cache` that is kept until the run or the generator changes."""
    here = Path(__file__).parent
    sources = (here / f"{name}.py" for name in ("archive", "clocks", "generate", "job", "network", "patterns"))
    digest = hashlib.sha256(repr(run).encode() + b"".join(source.read_bytes() for source in sources))
    folder = Path(cache) / f"{run.pattern}-{digest.hexdigest()[:12]}"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as unfinished:
            generate(run, Path(unfinished) / "trace").parent.rename(folder)
    return folder / ANCHOR
