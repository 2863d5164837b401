"""The wrapper never harms the job, whatever the job does or meets."""

import os
import sys

import pytest

from tests.mpi import build, find_mpi, kill, launch, started
from tests.places import TRACESYNC
from tests.record.jobs import PROGRAMS, RECORDS, RUN, WHOLE, hosts, job, moments, recorded, unshared, wait_for, warnings
from tracesync.record.files import find_records, read_record
from tracesync.record.launch import LIBRARY
from tracesync.record.stamps import Moment


@pytest.mark.parametrize("order", ["tool first", "wrapper first", "tool linked in"])
@pytest.mark.parametrize("name", ["mpich5", "openmpi4"])
def test_another_pmpi_tool_works_and_sees_nothing_of_the_rounds(name, order, tmp_path):
    mpi = find_mpi(name)
    if order == "tool linked in":
        program, preloads = mpi.compile(PROGRAMS / "job.c", PROGRAMS / "tool.c"), [LIBRARY]
    else:
        program, tool = mpi.compile(PROGRAMS / "job.c"), mpi.compile(PROGRAMS / "tool.c", "-shared", "-fPIC")
        preloads = [tool, LIBRARY] if order == "tool first" else [LIBRARY, tool]
    cluster = hosts(2)
    preload = ":".join(map(str, [cluster.environment["LD_PRELOAD"], *preloads]))
    command = [*mpi.launcher(2), "env", f"LD_PRELOAD={preload}", program, "plain"]
    printed, record = recorded(command, tmp_path, mpi, cluster)
    assert (printed.count("tool: init"), printed.count("tool: 1 calls")) == (2, 2)
    assert moments(record) == WHOLE


def test_the_program_sees_no_message_of_the_wrapper(tmp_path):
    printed, record = recorded([*RUN, *job("wildcard")], tmp_path, None, hosts(2))
    assert (printed, moments(record)) == ("done\n", WHOLE)


@pytest.mark.parametrize("mode", ["plain", "dup"])
@pytest.mark.parametrize("name", ["mpich5", "openmpi4"])
def test_a_job_where_some_ranks_lack_the_wrapper_ends_with_one_message(name, mode, tmp_path):
    mpi = find_mpi(name)
    program = mpi.compile(PROGRAMS / "job.c")
    command = [*mpi.launcher(1), program, mode, ":", "-n", 2, "env", f"LD_PRELOAD={LIBRARY}", program, mode]
    done = launch(command, tmp_path, mpi, None, {"TRACESYNC_TIMEOUT": 1}, timeout=40)
    assert done.returncode != 0
    (message,) = warnings(done)
    assert "ranks that do not have the wrapper" in message
    assert "tracesync run" in message


def test_an_unknown_mpi_gets_one_warning_and_the_job_runs(tmp_path):
    library = build(("cc",), PROGRAMS / "stranger.c", "-shared", "-fPIC")
    program = build(("cc",), PROGRAMS / "stranger.c", "-DPROGRAM", library)
    done = launch([*RUN, *find_mpi().launcher(3), program], tmp_path)
    assert (done.returncode, done.stdout) == (0, "done\n" * 3)
    (message,) = done.stderr.splitlines()
    assert "runs unrecorded" in message
    assert str(library) in message
    assert not list((tmp_path / RECORDS).iterdir())


def test_children_behave_as_without_the_wrapper(tmp_path):
    printed, record = recorded([*RUN, *job("children")], tmp_path, None, hosts(2))
    assert printed == "shell\n0\nchild 7, then -1\ndone\n"
    assert moments(record) == WHOLE


def test_a_program_without_mpi_is_left_alone(tmp_path):
    script = "import os; print(len(os.listdir('/proc/self/task')), sorted(os.listdir('/proc/self/fd')))"
    wrapped = launch([sys.executable, "-c", script], tmp_path, None, None, {"LD_PRELOAD": LIBRARY})
    assert (wrapped.stdout, wrapped.stderr) == (launch([sys.executable, "-c", script], tmp_path).stdout, "")
    assert not list(tmp_path.iterdir())


def test_a_killed_job_keeps_its_start_round_and_its_log(tmp_path, cli):
    with started([*RUN, *job("wait")], tmp_path, None, hosts(2)) as running:
        assert running.stdout.readline() == "ready\n"
        wait_for(lambda: min(map(len, read_record(tmp_path / RECORDS).logs)) > 2)
        kill(running)
    record = read_record(tmp_path / RECORDS)
    assert moments(record) == [Moment.START]
    assert len(record.rounds[0].tree.edges) == 1
    assert cli("report", RECORDS).returncode == 0


def test_mpi_abort_keeps_its_status_and_the_start_round(tmp_path):
    done = launch([*RUN, *job("abort")], tmp_path, None, hosts(2))
    assert (done.returncode, warnings(done)) == (9, [])
    assert moments(read_record(tmp_path / RECORDS)) == [Moment.START]


def test_an_unwritable_folder_gets_one_warning_and_the_job_its_own_status(tmp_path):
    (tmp_path / "file").touch()
    done = launch([TRACESYNC, "run", "-o", "file/records", "--", *job("fail", ranks=4)], tmp_path, None, hosts(3))
    assert (done.returncode, done.stdout) == (5, "done\n")
    (message,) = warnings(done)
    assert "file/records" in message
    assert "Not a directory" in message


@pytest.mark.parametrize("when", ["before", "during"])
def test_a_full_disk_gets_one_warning(when, tmp_path):
    (tmp_path / "small").mkdir()
    setup = f"mount -t tmpfs -o size=256k none {tmp_path}/small"
    if when == "before":
        setup += f"; fallocate -l 256KiB {tmp_path}/small/filler"
    command = [*unshared("--mount", setup=setup), TRACESYNC, "run", "-o", "small", "--", *job("fill", "small/filler")]
    done = launch(command, tmp_path, None, hosts(2))
    assert (done.returncode, done.stdout) == (0, "done\n")
    (message,) = warnings(done)
    assert "No space left" in message


def test_a_limit_on_file_size_does_not_kill_the_job(tmp_path):
    done = launch([*RUN, *job("limit")], tmp_path, None, hosts(2))
    assert (done.returncode, done.stdout, len(warnings(done))) == (0, "done\n", 1)
    assert moments(read_record(tmp_path / RECORDS)) == [Moment.START]


def test_nothing_is_written_to_a_descriptor_that_the_program_took_over(tmp_path):
    done = launch([*RUN, *job("reuse")], tmp_path, None, hosts(2))
    assert (done.returncode, len(warnings(done))) == (0, 1)
    assert (tmp_path / "results").read_bytes() == b""


def test_jobs_from_one_folder_at_once_and_in_turn_get_a_record_each(tmp_path):
    with started([*RUN, *job("wait")], tmp_path, None, hosts(2)) as first:
        assert first.stdout.readline() == "ready\n"
        for ranks in (3, 4):
            assert launch([*RUN, *job("plain", ranks=ranks)], tmp_path, None, hosts(2)).returncode == 0
        (tmp_path / "stop").touch()
        assert first.wait(60) == 0
    records = [read_record(folder) for folder in find_records(tmp_path / RECORDS)]
    assert [(len(record.clock_of_rank), moments(record)) for record in records] == [(2, WHOLE), (3, WHOLE), (4, WHOLE)]


@pytest.mark.parametrize("how", ["run", "by hand"])
def test_the_record_stays_where_the_job_began(how, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    start = RUN if how == "run" else ["env", f"LD_PRELOAD={LIBRARY}", f"TRACESYNC_RECORD={RECORDS}"]
    assert moments(recorded([*start, *job("chdir", "elsewhere")], tmp_path, None, None, {"LC_ALL": "C"})[1]) == WHOLE
    assert not list((tmp_path / "elsewhere").iterdir())


@pytest.mark.parametrize(
    ("name", "value"), [("ALGORITHM", "tree,fast"), ("PROBE", "0,1"), ("BARRIERS", "nan"), ("TIMEOUT", "-1")]
)
def test_a_bad_setting_by_hand_gets_one_warning_and_the_default(name, value, tmp_path):
    done = launch(job("plain"), tmp_path, None, hosts(2), {"LD_PRELOAD": LIBRARY, f"TRACESYNC_{name}": value})
    (message,) = done.stderr.splitlines()
    assert f"ignoring TRACESYNC_{name}={value}" in message
    record = read_record(tmp_path / RECORDS)
    assert (record.probes, record.rounds[1].barriers.shape) == (None, (2, 100))


def test_ranks_with_different_settings_follow_rank_0(tmp_path):
    mpi, program = find_mpi(), job("plain")[-2:]
    first = [TRACESYNC, "run", "--algorithm", "linear", "--", *program]
    second = [TRACESYNC, "run", "-o", "other", "--probe", "1", "--", *program]
    _, record = recorded([*mpi.launcher(1), *first, ":", "-n", 1, *second], tmp_path, mpi, hosts(2))
    assert [(taken.tree, len(taken.linear.edges)) for taken in record.rounds] == [(None, 1)] * 2
    assert os.listdir(tmp_path) == [RECORDS]  # noqa: PTH208
