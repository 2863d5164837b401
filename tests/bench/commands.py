"""The commands that are timed. Each writes into the current folder."""

import os
import shutil
import sys
from pathlib import Path

from tests.bench.programs import SOURCES, program
from tests.places import TRACESYNC

TOOLS = TRACESYNC.parent
OUT = "out"
SCALASCA = "clc_synchronize.mpi"
# Scalasca needs a process for each rank. On fewer cores, those that wait must not spin.
SHARE_CORES = [
    "OMPI_MCA_rmaps_base_oversubscribe=1",
    "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe",
    "OMPI_MCA_mpi_yield_when_idle=1",
]
AS_ROOT = ["OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"]


def cp(trace):
    return ["cp", "-r", trace.folder, OUT]


def otf2_copy(trace):
    return [program("otf2_copy"), trace.path, OUT]


def bindings_copy(trace):
    return [sys.executable, SOURCES / "bindings_copy.py", trace.path, OUT]


def fix(trace, *options):
    return [TRACESYNC, "fix", trace.path, "-o", OUT, *options]


def python_fix(trace):
    return [sys.executable, "-c", "import sys, tracesync; tracesync.fix(*sys.argv[1:])", trace.path, OUT]


def check(trace, *options, launcher=()):
    """Status 1 is a result: the inputs have violations."""
    return ["sh", "-c", '"$@" || [ $? = 1 ]', "sh", *launcher, TRACESYNC, "check", trace.path, *options]


def mpirun(workers):
    return [TOOLS / "mpiexec", "-n", workers]


def with_few_files(command):
    return ["sh", "-c", 'ulimit -n 256 && exec "$@"', "sh", *command]


def scalasca(trace):
    """None where it is absent. SCALASCA_MPIRUN names the launcher of the MPI that it was built with."""
    system_path = os.pathsep.join(folder for folder in os.get_exec_path() if Path(folder) != TOOLS)
    names = [os.environ.get("SCALASCA_MPIRUN") or "mpirun.openmpi", "mpirun"]
    launcher = next(filter(None, (shutil.which(name, path=system_path) for name in names)), None)
    if not (launcher and shutil.which(SCALASCA)):
        return None
    settings = SHARE_CORES + AS_ROOT * (os.geteuid() == 0)
    return ["env", *settings, launcher, "-n", trace.ranks, shutil.which(SCALASCA), trace.path]
