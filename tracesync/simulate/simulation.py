"""A simulation from end to end: play each algorithm, and hold its timeline against the truth."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tracesync.errors import TracesyncError
from tracesync.record.cells import SUFFIX
from tracesync.record.files import write_record
from tracesync.record.stamps import Record
from tracesync.simulate.job import Cluster, Job
from tracesync.simulate.scenario import ALGORITHMS, Scenario
from tracesync.simulate.scoring import Errors, timeline_errors


@dataclass(frozen=True)
class Outcome:
    hosts: int
    network: str
    algorithm: str
    round_ns: int
    at_round: Errors
    mid_job: Errors
    scored_hosts: int
    probed_s: float | None
    """For how long around the middle of the job the probes were played."""


def simulate(
    scenario: Scenario,
    algorithms: Sequence[str] = ALGORITHMS,
    folder: Path | None = None,
    begin: Callable[[str], object] = lambda algorithm: None,
) -> list[Outcome]:
    """An outcome for each algorithm. `folder` gets the record of them all, and `begin` hears of each as it starts."""
    cluster = Cluster(scenario)
    outcomes, kept = [], []
    for algorithm in algorithms:
        begin(algorithm)
        job = cluster.play(algorithm)
        outcomes.append(_outcome(algorithm, cluster, job))
        if folder:
            kept.append(job)
        del job  # up to a gigabyte
    if folder:
        _save(cluster.record(kept), folder)
    return outcomes


def check_record_folder(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise TracesyncError(f"{folder}: exists and is not an empty folder; choose a new one with -o")


def _outcome(algorithm: str, cluster: Cluster, job: Job) -> Outcome:
    return Outcome(
        cluster.scenario.hosts,
        str(cluster.machine.network),
        algorithm,
        round(job.round_ns),
        *timeline_errors(cluster, job),
        scored_hosts=len(job.scored),
        probed_s=job.probes.span_ns / 1e9 if job.probes else None,
    )


def _save(record: Record, folder: Path) -> None:
    check_record_folder(folder)
    try:
        write_record(record, folder)
    except (OSError, KeyboardInterrupt) as error:
        for file in folder.glob(f"*{SUFFIX}"):  # a part would pass for a job whose other hosts could not write
            file.unlink()
        if isinstance(error, OSError):
            raise TracesyncError(f"{folder}: {error.strerror}; make room, or choose another place with -o") from error
        raise
