"""Real MPI jobs for tests: finding the libraries, compiling programs, and launching them on pretend hosts.

cluster = Cluster([Host("alpha"), Host("beta", offset_s=7200, drift_ppm=200)])
mpi = find_mpi()
done = launch([TRACESYNC, "run", "--", *mpi.launcher(2), mpi.compile(SAMPLES / "ring.c")], tmp_path, mpi, cluster)
"""

import atexit
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from tests.places import SAMPLES
from tests.places import TRACESYNC as TRACESYNC

VENV = Path(sys.prefix)
OTHER_MPIS = Path(os.environ.get("TRACESYNC_TEST_MPIS", VENV / "mpis"))
"""Holds openmpi5/ and intel/, each the --prefix of a pip install: they cannot share one with PyPI's mpich."""

_OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}


@cache
def _build_folder():
    folder = tempfile.mkdtemp(prefix="tracesync-tests-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


@cache
def build(compiler, source, *flags):
    """Compiles once a session. `compiler` is a tuple of words."""
    folder = Path(tempfile.mkdtemp(dir=_build_folder()))
    target = folder / (f"lib{Path(source).stem}.so" if "-shared" in flags else Path(source).stem)
    done = subprocess.run([*compiler, "-O2", source, "-o", target, *flags], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return target


def skew_library():
    """Link a program to it, or load it with ctypes, for skew_true_ns()."""
    return build(("cc",), SAMPLES / "skew.c", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-ldl", "-lm")


@dataclass(frozen=True)
class Mpi:
    name: str
    mpirun: tuple
    cc: tuple
    fortran: tuple = ()
    link: tuple = ()
    environment: dict = field(default_factory=dict)
    over_tcp: dict = field(default_factory=dict)
    """Add these variables to send messages through TCP on loopback."""

    def launcher(self, ranks):
        return [*self.mpirun, "-n", str(ranks)]

    def compile(self, source, *flags):
        """C or Fortran, by the suffix. Skips the test if this MPI has no such compiler here."""
        in_c = Path(source).suffix == ".c"
        if not in_c and not (self.fortran and shutil.which(self.fortran[0]) and shutil.which("gfortran")):
            pytest.skip(f"{self.name} has no Fortran compiler here")
        compiler = (*self.cc, "-Wall", "-Werror") if in_c else self.fortran
        return build(compiler, source, *flags, *self.link)


def _open_mpi(name, mpirun, library, **compilers):
    return Mpi(
        name,
        (mpirun, "--oversubscribe", "--bind-to", "none"),
        environment=_OPEN_MPI | {"MPI4PY_LIBMPI": str(library)},
        over_tcp={"OMPI_MCA_btl": "self,tcp"},
        **compilers,
    )


def _from_wheel(prefix, *libraries):
    """The wheels' own compiler scripts hold the paths of the machine that built them."""
    link = (f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-Wl,--as-needed", *libraries)
    return {"cc": ("cc", f"-I{prefix}/include"), "link": link}


def _intel(prefix):
    library = f"{prefix}/lib/libmpi.so.12"
    return Mpi(
        "intel",
        (prefix / "bin/mpiexec.hydra",),
        fortran=("gfortran", f"-I{prefix}/include/mpi/gfortran/11.1.0", f"-I{prefix}/include"),
        environment={"I_MPI_ROOT": str(prefix), "I_MPI_FABRICS": "shm", "I_MPI_PIN": "0", "MPI4PY_LIBMPI": library},
        **_from_wheel(prefix, "-lmpifort", "-lmpi"),
    )


def _known_mpis():
    prefix = OTHER_MPIS / "openmpi5"
    return [
        Mpi("mpich5", (VENV / "bin/mpiexec",), (VENV / "bin/mpicc",)),
        Mpi("abi", (VENV / "bin/mpiexec",), (VENV / "bin/mpicc_abi",)),
        Mpi("mpich4", ("mpirun.mpich",), ("mpicc.mpich",), ("mpifort.mpich",)),
        _open_mpi("openmpi4", "mpirun.openmpi", "libmpi.so.40", cc=("mpicc.openmpi",), fortran=("mpifort.openmpi",)),
        _open_mpi("openmpi5", prefix / "bin/mpirun", prefix / "lib/libmpi.so.40", **_from_wheel(prefix, "-lmpi")),
        _intel(OTHER_MPIS / "intel"),
    ]


MPIS = {mpi.name: mpi for mpi in _known_mpis()}


def find_mpi(name="mpich5"):
    """Skips the test where that MPI is absent. The default, PyPI's MPICH, comes with the `dev` extra."""
    mpi = MPIS[name]
    for program in (mpi.mpirun[0], mpi.cc[0]):
        if not shutil.which(program):
            pytest.skip(f"{name} is not installed: no {program}")
    return mpi


@dataclass(frozen=True)
class Host:
    """A pretend host. samples/skew.c says what the settings mean."""

    name: str
    offset_s: float = 0
    drift_ppm: float = 0
    wander_us: float = 0
    wander_period_s: float = 20
    monotonic_offset_s: float = 0
    ntp_ppm: float = 0
    realtime_offset_s: float = 0
    step_s: float = 0
    step_at_s: float = 0


def true_ns():
    return time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW)


@dataclass(frozen=True)
class Cluster:
    """Pretend hosts, and the truth about their clocks. Drift, wander and steps count from when it is made."""

    hosts: list
    host_of_rank: list | None = None
    """By default the ranks go round the hosts."""
    epoch_ns: int = field(default_factory=true_ns)

    @property
    def environment(self):
        def described(host):
            return ",".join([host.name, *(f"{key}={value!r}" for key, value in asdict(host).items() if key != "name")])

        layout = {"SKEW_RANKS": ",".join(map(str, self.host_of_rank))} if self.host_of_rank else {}
        hosts = ";".join(map(described, self.hosts))
        return {"LD_PRELOAD": str(skew_library()), "SKEW_HOSTS": hosts, "SKEW_EPOCH_NS": str(self.epoch_ns), **layout}

    def local_ns(self, host, true_ns, clock="monotonic"):
        """What the `clock` ("monotonic" or "raw") of host number `host` reads at these true times."""
        it, true_ns = self.hosts[host], np.asarray(true_ns, np.int64)
        age_s = (true_ns - self.epoch_ns) / 1e9
        gain_us = (
            it.offset_s * 1e6 + it.drift_ppm * age_s + it.wander_us * np.sin(2 * np.pi * age_s / it.wander_period_s)
        )
        if {"monotonic": True, "raw": False}[clock]:
            gain_us += it.monotonic_offset_s * 1e6 + it.ntp_ppm * np.interp(age_s % 4, [1, 2, 3, 4], [0, 1, 1, 0])
        return true_ns + np.rint(gain_us * 1e3).astype(np.int64)

    def true_ns(self, host, local_ns, clock="monotonic"):
        """The inverse of local_ns."""
        local_ns = np.asarray(local_ns, np.int64)
        guess_ns = np.full_like(local_ns, self.epoch_ns)
        for _ in range(8):  # each step gains as many digits as the drift is small
            guess_ns = guess_ns + (local_ns - self.local_ns(host, guess_ns, clock))
        return guess_ns

    def global_ns(self, host, local_ns, clock="monotonic"):
        """What rank 0's clock read when this host's read `local_ns`."""
        first = self.host_of_rank[0] if self.host_of_rank else 0
        return self.local_ns(first, self.true_ns(host, local_ns, clock), clock)


@contextmanager
def started(command, folder, mpi=None, cluster=None, environment=None, **options):
    """A job in a session of its own, with text pipes. `environment` adds to LD_PRELOAD, and overrides the rest."""
    layers = [mpi.environment if mpi else {}, cluster.environment if cluster else {}, environment or {}]
    variables = {name: value for name, value in os.environ.items() if not name.startswith("TRACESYNC_")}
    variables |= {name: str(value) for layer in layers for name, value in layer.items()}
    if preloads := [str(layer["LD_PRELOAD"]) for layer in layers if "LD_PRELOAD" in layer]:
        variables["LD_PRELOAD"] = ":".join(preloads)
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    words = list(map(str, command))
    with subprocess.Popen(words, cwd=folder, env=variables, start_new_session=True, **pipes | options) as job:
        try:
            yield job
        finally:
            if job.poll() is None:
                kill(job)


def launch(command, folder, mpi=None, cluster=None, environment=None, timeout=120, **options):
    """Runs a job to its end, and returns the CompletedProcess."""
    with started(command, folder, mpi, cluster, environment, **options) as job:
        output, errors = job.communicate(timeout=timeout)
    return subprocess.CompletedProcess(job.args, job.returncode, output, errors)


def living_processes():
    """The id, the parent and the process group of each."""
    for process in filter(str.isdecimal, os.listdir("/proc")):  # noqa: PTH208
        with suppress(OSError):
            state, parent, group = Path("/proc", process, "stat").read_bytes().rpartition(b")")[2].split()[:3]
            if state != b"Z":
                yield int(process), int(parent), int(group)


def descendants(pid):
    """The process and all below it, parents first."""
    children = defaultdict(list)
    for process, parent, _ in living_processes():
        children[parent].append(process)
    found = [pid]
    for parent in found:
        found += children[parent]
    return found


def kill(job):
    """SIGKILL for the launcher and every rank at once, as at a time limit. Ranks have process groups of their own."""
    for pid in reversed(descendants(job.pid)):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
