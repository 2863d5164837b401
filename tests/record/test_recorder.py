"""tracesync.Recorder in real mpi4py programs."""

import sys
import textwrap

import pytest

import tracesync
from tests.mpi import find_mpi, launch
from tests.record.jobs import RECORDS, RUN, WHOLE, assert_true_stamps, hosts, moments, recorded
from tracesync.record.files import find_records, read_record
from tracesync.record.stamps import Moment

START, EXTRA, END = Moment


def program(body, ranks=2, mpi="mpich5"):
    script = "from mpi4py import MPI\nimport tracesync\nfirst = MPI.COMM_WORLD.rank == 0\n" + textwrap.dedent(body)
    return [*find_mpi(mpi).launcher(ranks), sys.executable, "-c", script]


STEPS = """
    with tracesync.Recorder() as recorder:
        recorder.round()
        recorder.round()
    if first:
        print(recorder.folder)
"""


@pytest.mark.parametrize("name", ["mpich5", "openmpi4"])
def test_a_program_takes_its_own_rounds_with_no_preload(name, tmp_path):
    cluster = hosts(2)
    printed, record = recorded(program(STEPS, 3, name), tmp_path, find_mpi(name), cluster)
    assert moments(record) == [START, EXTRA, EXTRA, END]
    assert [printed.strip()] == list(map(str, find_records(tmp_path / RECORDS)))
    for taken in record.rounds:
        assert_true_stamps(cluster, taken.tree)


def test_under_run_its_rounds_join_the_jobs_record(tmp_path):
    _, record = recorded([*RUN, *program(STEPS)], tmp_path, None, hosts(2))
    assert moments(record) == [START, EXTRA, EXTRA, EXTRA, EXTRA, END]


def test_under_run_another_folder_gets_a_record_of_its_own(tmp_path):
    body = f"""
        tracesync.Recorder("mine", algorithm="linear").close()
        tracesync.Recorder("./{RECORDS}")
    """
    _, record = recorded([*RUN, *program(body)], tmp_path, None, hosts(2))
    assert moments(record) == [START, EXTRA, END]
    mine = read_record(tmp_path / "mine")
    assert (moments(mine), mine.rounds[0].tree) == (WHOLE, None)


def test_finalize_closes_a_recorder_that_was_left_open(tmp_path):
    assert moments(recorded(program("tracesync.Recorder()"), tmp_path, None, hosts(2))[1]) == WHOLE


@pytest.mark.parametrize("in_memory", [True, False])
def test_gather_brings_all_stamps_to_rank_0(in_memory, tmp_path):
    body = f"""
        recorder = tracesync.Recorder(algorithm="median", barriers=7, in_memory={in_memory})
        early = recorder.gather()
        recorder.close()
        late = recorder.gather()
        assert first or (early, late) == (None, None)
        if first:
            print(len(early.rounds), late.hosts, [taken.barriers.shape for taken in late.rounds])
    """
    done = launch(program(body, 3), tmp_path, None, hosts(2))
    assert (done.stdout, done.stderr) == ("1 ('node0', 'node1') [(2, 7), (2, 7)]\n", "")
    assert (tmp_path / RECORDS).exists() != in_memory


@pytest.mark.parametrize("name", ["mpich5", "openmpi4"])
def test_discarded_recorders_hold_nothing(name, tmp_path):
    body = """
        import os
        def held():
            return len(os.listdir("/proc/self/fd")), len(os.listdir("/proc/self/task"))
        tracesync.Recorder(in_memory=True).discard()
        before = held()
        for _ in range(200):
            recorder = tracesync.Recorder(in_memory=True, barriers=1)
            recorder.discard()
        recorder.discard()
        last = tracesync.Recorder(in_memory=True)
        MPI.Finalize()
        last.discard()
        print(held() <= before)
    """
    done = launch(program(body, 1, name), tmp_path, find_mpi(name))
    assert (done.stdout, done.stderr) == ("True\n", "")


def test_an_exception_on_one_rank_is_not_hidden_by_a_round(tmp_path):
    body = """
        try:
            with tracesync.Recorder():
                if first:
                    raise KeyError
                MPI.COMM_WORLD.barrier()
        except KeyError:
            print("seen", flush=True)
            MPI.COMM_WORLD.Abort(4)
    """
    assert launch(program(body), tmp_path, None, hosts(2)).returncode == 4


def test_a_round_after_the_end_is_an_error_and_no_crash(tmp_path):
    body = """
        closed, open = tracesync.Recorder(), tracesync.Recorder()
        closed.close()
        for action in (closed.close, closed.round, MPI.Finalize, open.round, open.close, tracesync.Recorder):
            try:
                action()
            except tracesync.TracesyncError as error:
                print(str(error).split(";")[0])
    """
    done = launch(program(body, 1), tmp_path)
    assert done.stdout.splitlines() == ["this Recorder is closed", "MPI is not running", "MPI is not running"]


@pytest.mark.parametrize("settings", [{"algorithm": "best"}, {"barriers": 0}, {"probe": -1}])
def test_bad_settings_are_refused_before_mpi_starts(settings):
    with pytest.raises(tracesync.TracesyncError, match="choose"):
        tracesync.Recorder(**settings)
