"""`tracesync run` and `tracesync preload`."""

import os
import pty
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import tracesync
from tests.mpi import build, descendants, find_mpi, launch, living_processes, started
from tests.places import TRACESYNC
from tests.record.jobs import (
    PRIVATE_NETWORK,
    PROGRAMS,
    RECORDS,
    RUN,
    WHOLE,
    hosts,
    job,
    moments,
    recorded,
    unshared,
    wait_for,
    warnings,
)
from tracesync.record.files import read_record
from tracesync.record.launch import LIBRARY

AS_RANK_0 = {"PMI_RANK": "0"}


@pytest.mark.parametrize("name", ["mpich5", "openmpi4"])
def test_run_around_each_rank_makes_one_record(name, tmp_path):
    mpi = find_mpi(name)
    command = [*mpi.launcher(3), *RUN, mpi.compile(PROGRAMS / "job.c"), "plain"]
    printed, record = recorded(command, tmp_path, mpi, hosts(2))
    assert (printed, moments(record), record.clock_of_rank.tolist()) == ("done\n", WHOLE, [0, 1, 0])


def test_the_path_that_preload_prints_records_a_job(tmp_path, cli):
    variables = {"LD_PRELOAD": cli("preload").stdout.strip(), "TRACESYNC_RECORD": tmp_path / "a b/é"}
    assert launch(job("plain"), tmp_path, None, hosts(2), variables).stderr == ""
    assert moments(read_record(tmp_path / "a b/é")) == WHOLE


def test_an_install_whose_path_has_a_space_still_records(tmp_path):
    home = tmp_path / "my tools"
    shutil.copytree(Path(tracesync.__file__).parent, home / "tracesync", ignore=shutil.ignore_patterns("*_loops*"))
    variables = {"PYTHONPATH": home, "XDG_CACHE_HOME": tmp_path / "cache"}
    command = [sys.executable, "-m", "tracesync", "run", "--", *job("plain")]
    assert moments(recorded(command, tmp_path, None, None, variables)[1]) == WHOLE
    (link,) = (tmp_path / "cache").rglob("*.so")
    assert link.resolve().is_relative_to(home)


def test_run_adds_to_the_users_preload_once(tmp_path):
    done = launch([*RUN, *RUN, "printenv", "LD_PRELOAD"], tmp_path, None, None, {"LD_PRELOAD": "libm.so.6 libdl.so.2"})
    assert done.stdout == f"libm.so.6:libdl.so.2:{LIBRARY}\n"


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("openmpi4", ["-x", "LD_PRELOAD=libm.so.6"]),
        ("mpich5", ["-genv", "LD_PRELOAD", "libm.so.6"]),
        ("mpich5", ["env", "LD_PRELOAD=libm.so.6"]),
    ],
)
def test_a_preload_on_the_launchers_line_does_not_drop_the_wrapper(name, words, tmp_path):
    *launcher, program, mode = job("plain", mpi=name)
    assert moments(recorded([*RUN, *launcher, *words, program, mode], tmp_path, find_mpi(name))[1]) == WHOLE


@pytest.mark.parametrize("own", [[], ["-x", "HOME"]], ids=["alone", "beside -x"])
@pytest.mark.parametrize("name", ["openmpi4", "openmpi5"])
def test_open_mpi_brings_the_wrapper_to_other_hosts(name, own, tmp_path):
    mpi = find_mpi(name)
    remote = [*mpi.launcher(2), "--leave-session-attached", "-H", "127.0.0.2:2", *own]
    network = unshared("--net", setup=PRIVATE_NETWORK)
    agent = {"OMPI_MCA_plm_rsh_agent" if name == "openmpi4" else "PRTE_MCA_plm_ssh_agent": PROGRAMS / "ssh.sh"}
    agent["OMPI_MCA_oob_tcp_if_include"] = "v0"
    agent["TMPDIR"] = tmp_path  # any user is uid 0 here, and the real root may own Open MPI's folder for that uid
    unforwarded = launch([*network, *remote, "printenv", "LD_PRELOAD"], tmp_path, mpi, hosts(1), agent)
    assert (unforwarded.returncode, unforwarded.stdout) == (1, "")
    command = [*network, TRACESYNC, "run", "-o", "mine", "--", "nice", *remote, *job("plain", mpi=name)[-2:]]
    done = launch(command, tmp_path, mpi, None, agent)
    assert (done.returncode, warnings(done)) == (0, [])
    assert moments(read_record(tmp_path / "mine")) == WHOLE


@pytest.mark.parametrize("variables", [{}, AS_RANK_0], ids=["as launcher", "as rank"])
def test_run_says_so_when_the_command_never_calls_mpi_init(variables, tmp_path):
    assert launch([*RUN, *job("plain")], tmp_path).returncode == 0  # another job's record must not deceive it
    done = launch([*RUN, "sh", "-c", "exit 3"], tmp_path, None, None, variables)
    (message,) = done.stderr.splitlines()
    assert done.returncode == 3
    assert "nothing was recorded" in message
    assert "MPI_Init" in message


def test_run_says_so_when_the_program_is_static(tmp_path):
    library = build(("cc",), PROGRAMS / "stranger.c", "-c")
    program = build(("cc",), PROGRAMS / "stranger.c", "-DPROGRAM", "-static", library)
    done = launch([*find_mpi().launcher(3), *RUN, program], tmp_path)
    (message,) = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (0, "done\n" * 3)
    assert "linked statically" in message
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1])
def test_a_signal_to_run_reaches_the_ranks(number, tmp_path):
    with started([*RUN, *job("wait")], tmp_path) as running:
        assert running.stdout.readline() == "ready\n"
        running.send_signal(number)
        heard = next(line for line in running.stdout if line.startswith("got"))
        (tmp_path / "stop").touch()
        assert (heard, "got" in running.stdout.read()) == (f"got {number.name[3:]}\n", False)


def test_ctrl_c_reaches_the_command_once(tmp_path):
    keyboard, terminal = pty.openpty()
    command = ["setsid", "--ctty", "--wait", *RUN, *job("wait")[-2:]]
    with subprocess.Popen(command, cwd=tmp_path, stdin=terminal, stdout=subprocess.PIPE, text=True) as running:
        assert running.stdout.readline() == "ready\n"
        os.write(keyboard, b"\x03")
        assert running.stdout.readline() == "got INT\n"
        (tmp_path / "stop").touch()
        assert running.stdout.read() == "done\n"
    os.close(keyboard)
    os.close(terminal)


def test_killing_run_kills_the_command(tmp_path):
    with started([*RUN, "sh", "-c", "echo ready; exec sleep 600"], tmp_path) as running:
        assert running.stdout.readline() == "ready\n"
        assert len(descendants(running.pid)) == 2
        running.kill()
        assert running.communicate(timeout=60) == ("", "")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL, signal.SIGSEGV, signal.SIGPIPE])
def test_run_dies_as_its_command_did(number, tmp_path):
    assert launch([*RUN, "sh", "-c", f"ulimit -c 0; kill -{number} $$"], tmp_path).returncode == -number


@pytest.mark.parametrize("variables", [{}, AS_RANK_0], ids=["as launcher", "as rank"])
def test_the_command_inherits_what_it_would_without_run(variables, tmp_path):
    script = tmp_path / "no shebang"
    script.write_text('grep -E "^Sig(Ign|Blk)" /proc/self/status; ls /proc/self/fd; echo "[$LC_CTYPE] $*"; cat')
    script.chmod(0o755)
    settings = (tmp_path, None, None, {"LANG": "C", "LC_ALL": "", "LC_CTYPE": "", **variables})
    with script.open() as first, script.open() as second:
        wrapped = launch([*RUN, script, "-o", "--", "a b"], *settings, stdin=first)
        assert wrapped.stdout == launch(["env", script, "-o", "--", "a b"], *settings, stdin=second).stdout


def test_the_watcher_of_a_rank_leaves_once_the_record_appears(tmp_path):
    def watchers():
        family = descendants(running.pid)
        groups = set(map(os.getpgid, family))
        return [process for process, _, group in living_processes() if group in groups and process not in family]

    with started([*find_mpi().launcher(2), *RUN, *job("wait")[-2:]], tmp_path) as running:
        assert running.stdout.readline() == "ready\n"
        wait_for(lambda: not watchers())
        (tmp_path / "stop").touch()
        assert running.communicate(timeout=60) == ("done\n", "")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "no command"),
        (["--"], "no command"),
        (["--", "no-such-launcher"], "no such command"),
        (["--", "app"], "write ./app"),
        (["--", "./app"], "not executable"),
        (["--algorithm", "fast", "--", "true"], "tree, median or linear"),
        (["--probe", "0", "--", "true"], "cannot probe every"),
        (["--probe", "nan", "--", "true"], "cannot probe every"),
        (["--probe-interface", "lo", "--", "true"], "add --probe"),
        (["--probe", "1", "--probe-interface", "x" * 16, "--", "true"], "no name of a network interface"),
    ],
)
def test_bad_usage_is_one_line_and_status_2(arguments, cause, cli, tmp_path):
    (tmp_path / "app").touch()
    done = cli("run", *arguments)
    (message,) = done.stderr.splitlines()
    assert done.returncode == 2
    assert cause in message
    assert not (tmp_path / RECORDS).exists()


@pytest.mark.parametrize("arguments", [["preload"], ["run", "--", "true"]])
def test_run_and_preload_load_no_heavy_module(arguments, tmp_path):
    done = launch([sys.executable, "-X", "importtime", "-m", "tracesync", *arguments], tmp_path)
    assert done.returncode == 0
    assert not {line.split()[-1] for line in done.stderr.splitlines()} & {"numpy", "rich", "mpi4py", "h5py"}
