"""Whether a launcher started this command as several tasks, and starting the MPI that goes with it."""

import os
import time
import warnings
from typing import Any

from tracesync.errors import TracesyncError

SIZE_AND_RANK = (
    ("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"),
    ("PMI_SIZE", "PMI_RANK"),  # MPICH, Intel MPI, MVAPICH, and Slurm's pmi2
    ("SLURM_STEP_NUM_TASKS", "SLURM_PROCID"),  # only srun sets it; a batch script or salloc has SLURM_NTASKS alone
)


def launched_as() -> tuple[int, int]:
    """The number of tasks, and this one's rank. The innermost launcher counts. This loads no MPI."""
    for size, rank in SIZE_AND_RANK:
        if os.environ.get(size, "").isdecimal() and os.environ.get(rank, "").isdecimal():
            return int(os.environ[size]), int(os.environ[rank])
    return 1, 0


def start_mpi(arguments: object) -> Any:
    """The world communicator. Refuses unless MPI sees the launcher's tasks, and all of them have equal `arguments`."""
    size, rank = launched_as()
    try:
        import mpi4py

        mpi4py.rc(initialize=False, finalize=True)
        with warnings.catch_warnings(action="ignore"):  # of a launcher that does not match, which we refuse below
            from mpi4py import MPI
        from mpi4py.util import pkl5
    except (ImportError, RuntimeError) as error:
        raise _once(rank, f"mpi4py cannot load MPI ({str(error).splitlines()[0]}); load your MPI's module") from error
    vendor = MPI.get_vendor()[0]
    mismatch = f"the launcher started {size} tasks, but mpi4py loaded {vendor}, which"
    remedy = "use that MPI's launcher, or name the launcher's library in MPI4PY_LIBMPI"
    if "OMPI_COMM_WORLD_SIZE" in os.environ and vendor in ("MPICH", "Intel MPI", "MVAPICH"):  # it would abort
        raise _once(rank, f"{mismatch} does not run under Open MPI; {remedy}")
    MPI.Init_thread(MPI.THREAD_FUNNELED)
    world = pkl5.Intracomm(MPI.COMM_WORLD)  # no limit of 2 GB, and no copy of an array
    if size > 1 and world.Get_size() != size:
        raise _once(rank, f"{mismatch} sees {world.Get_size()}; {remedy}")
    everyones = world.allgather(arguments)
    if differing := [task for task, theirs in enumerate(everyones) if theirs != everyones[0]]:
        cause = f"task {differing[0]} has other arguments or another current folder than task 0"
        raise _once(world.Get_rank(), f"{cause}; all tasks do one job, so start them alike")
    return world


def _once(rank: int, message: str) -> TracesyncError:
    """Every task fails, and the first says why. A launcher may kill it as soon as another ends, so those wait."""
    if rank:
        time.sleep(1)
    return TracesyncError("" if rank else message)
