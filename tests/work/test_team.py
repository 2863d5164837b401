"""Threads and MPI workers write what one thread writes."""

import json
import os
import resource

import pytest

from tests.causality.programs import SUBSET, random_program
from tests.mishaps.folders import contents, names
from tests.mpi import VENV, find_mpi, launch
from tests.otf2_writer import write_trace
from tests.places import TRACESYNC
from tests.truth.generate import generate
from tests.truth.run import Run


def under_mpirun(folder, *words, mpi="mpich5"):
    return launch([*find_mpi(mpi).mpirun, *words], folder, find_mpi(mpi))


@pytest.fixture(params=["fitted", "repaired"])
def anchor(request, tmp_path):
    if request.param == "fitted":
        return generate(Run("subcommunicators", hosts=5, steps=1500, mismatch_ns=10**7), tmp_path / "in")
    program = random_program(1, 5, 8000, 300, 100)
    return write_trace(tmp_path / "in", program.events, hosts="aaabb", comms={SUBSET: program.subset})


def test_the_output_is_the_same_for_any_threads_and_workers(cli, anchor, tmp_path):
    assert cli("fix", anchor, "-o", "alone", "--jobs", 1).returncode == 0
    assert cli("fix", anchor, "-o", "threads", "--jobs", 5).returncode == 0
    for workers in (2, 7):
        done = under_mpirun(tmp_path, "-n", workers, TRACESYNC, "fix", anchor, "-o", workers)
        assert (done.returncode, done.stdout.count("Wrote"), done.stderr) == (0, 1, "")
    assert [name for name in ("threads", "2", "7") if contents(tmp_path / name) != contents(tmp_path / "alone")] == []
    checked = under_mpirun(tmp_path, "-n", 3, TRACESYNC, "check", anchor, "--json")
    assert (checked.returncode, json.loads(checked.stdout)) == (1, json.loads(cli("check", anchor, "--json").stdout))


@pytest.fixture
def small(tmp_path):
    return generate(Run(hosts=2, steps=300), tmp_path / "in")


def refused(done, folder, cause):
    assert (done.returncode, done.stderr.count("tracesync: error"), "Traceback" in done.stderr) == (2, 1, False)
    assert cause in done.stderr
    return names(folder) == ["in"]


def test_a_failure_in_one_worker_ends_all_with_one_message(small, tmp_path):
    last = small.parent / "traces/3.evt"
    data = bytearray(last.read_bytes())
    data[9000:9100] = b"\xff" * 100
    last.write_bytes(data)
    assert refused(under_mpirun(tmp_path, "-n", 2, TRACESYNC, "fix", small), tmp_path, "3.evt")


def test_workers_with_different_arguments_are_refused(small, tmp_path):
    command = ["-n", 1, TRACESYNC, "fix", small, "-o"]
    assert refused(under_mpirun(tmp_path, *command, "a", ":", *command, "b"), tmp_path, "other arguments")


@pytest.mark.parametrize(("launcher", "library"), [("openmpi4", VENV / "lib/libmpi.so.12"), ("mpich5", "libmpi.so.40")])
def test_a_launcher_of_another_mpi_is_refused(small, tmp_path, launcher, library):
    find_mpi("openmpi4")
    done = under_mpirun(tmp_path, "-n", 2, "env", f"MPI4PY_LIBMPI={library}", TRACESYNC, "fix", small, mpi=launcher)
    assert refused(done, tmp_path, "started 2 tasks")


def test_a_shell_in_a_slurm_allocation_loads_no_mpi(cli, small):
    allocation = {"SLURM_NTASKS": "64", "SLURM_PROCID": "0", "SLURM_JOB_ID": "7", "MPI4PY_LIBMPI": "/absent"}
    assert cli("fix", small, env=os.environ | allocation).returncode == 0


def test_more_locations_than_open_files_are_fixed(cli, tmp_path):
    anchor = generate(Run(hosts=40, ranks_per_host=4, steps=5, seconds=5), tmp_path / "in")
    done = cli("fix", anchor, "--jobs", 4, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)))
    assert (done.returncode, done.stderr) == (0, "")
