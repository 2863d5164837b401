"""Whether a launcher started this command as several tasks. It costs nothing to ask: MPI is not loaded."""

import os

SIZE_AND_RANK = (
    ("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"),
    ("PMI_SIZE", "PMI_RANK"),  # MPICH, Intel MPI, MVAPICH, and Slurm's pmi2
    ("SLURM_STEP_NUM_TASKS", "SLURM_PROCID"),  # only srun sets it; a batch script or salloc has SLURM_NTASKS alone
)


def launched_as() -> tuple[int, int]:
    """The number of tasks, and this one's rank. The innermost launcher counts."""
    for size, rank in SIZE_AND_RANK:
        if os.environ.get(size, "").isdecimal() and os.environ.get(rank, "").isdecimal():
            return int(os.environ[size]), int(os.environ[rank])
    return 1, 0
