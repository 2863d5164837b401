"""One wrapper binary, with every MPI library and language."""

import re
import subprocess
import sys

import pytest

from tests.mpi import MPIS, find_mpi, launch
from tests.places import SAMPLES
from tests.record.jobs import PROGRAMS, RUN, WHOLE, assert_true_stamps, hosts, job, moments, recorded
from tracesync.record.launch import LIBRARY


def assert_records(mpi, program, folder, output):
    cluster = hosts(2)
    printed, record = recorded([*RUN, *mpi.launcher(2), *program], folder, mpi, cluster)
    assert printed == output
    assert (record.hosts, moments(record)) == (("node0", "node1"), WHOLE)
    for taken in record.rounds:
        assert_true_stamps(cluster, taken.tree)


@pytest.mark.parametrize("name", MPIS)
def test_a_c_program_is_recorded(name, tmp_path):
    mpi = find_mpi(name)
    assert_records(mpi, [mpi.compile(SAMPLES / "ring.c")], tmp_path, "2 ranks, 2 hops\n")


@pytest.mark.parametrize("arguments", [[], ["threaded"]], ids=["init", "init_thread"])
@pytest.mark.parametrize("binding", ["HEADER", "MODULE", "F08"])
@pytest.mark.parametrize("name", ["mpich4", "openmpi4", "intel"])  # the other wheels have no Fortran library
def test_a_fortran_program_is_recorded(name, binding, arguments, tmp_path):
    if (name, binding) == ("intel", "F08"):
        pytest.skip("Intel MPI has mpi_f08 for Intel's compiler only")
    mpi = find_mpi(name)
    assert_records(mpi, [mpi.compile(PROGRAMS / "job.F90", f"-D{binding}"), *arguments], tmp_path, "done\n")


@pytest.mark.parametrize(
    ("name", "vendor"),
    [("mpich5", "MPICH"), ("openmpi4", "Open MPI"), ("openmpi5", "Open MPI"), ("intel", "Intel MPI")],
)
def test_an_mpi4py_program_is_recorded(name, vendor, tmp_path):
    script = "from mpi4py import MPI; MPI.COMM_WORLD.rank or print(MPI.Get_library_version()[:5])"
    assert_records(find_mpi(name), [sys.executable, "-c", script], tmp_path, f"{vendor[:5]}\n")


@pytest.mark.parametrize("name", ["abi", "mpich4"])  # mpi4py's wheel has no module for these
def test_a_library_loaded_with_local_scope_is_recorded(name, tmp_path):
    mpi = find_mpi(name)
    plugin = mpi.compile(SAMPLES / "ring.c", "-shared", "-fPIC")
    script = "import ctypes, sys; ctypes.CDLL(sys.argv[1]).main(0, (ctypes.c_char_p * 1)())"
    assert_records(mpi, [sys.executable, "-c", script, plugin], tmp_path, "2 ranks, 2 hops\n")


@pytest.mark.parametrize("multiple", [0, 1])
@pytest.mark.parametrize("name", ["mpich5", "openmpi4"])
def test_the_thread_level_is_not_changed(name, multiple, tmp_path):
    command = job("thread", multiple, mpi=name)
    printed, record = recorded([*RUN, *command], tmp_path, find_mpi(name))
    assert printed == launch(command, tmp_path, find_mpi(name)).stdout
    assert moments(record) == WHOLE


@pytest.mark.parametrize("name", MPIS)
def test_a_callback_in_finalize_may_still_talk_to_a_rank_outside_it(name, tmp_path):
    printed, record = recorded([*RUN, *job("farewell", mpi=name)], tmp_path, find_mpi(name), hosts(2))
    assert (printed, moments(record)) == ("done\n", WHOLE)


def test_no_mpi_call_but_init_passes_through_the_wrapper():
    symbols = subprocess.run(["nm", "-D", LIBRARY], capture_output=True, text=True, check=True).stdout
    assert set(re.findall(r"\w*MPI\w*", symbols)) == {"MPI_Init", "MPI_Init_thread", "PMPI_Init", "PMPI_Init_thread"}
    assert all(re.match("P?MPI_|tracesync_|_init$|_fini$", name) for name in re.findall(r" T (\w+)", symbols))
