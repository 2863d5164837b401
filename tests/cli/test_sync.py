"""`tracesync sync` under real launchers, on pretend hosts whose true offsets are known."""

import re
import shutil
import subprocess
import time

import numpy as np
import pytest

from tests.mpi import TRACESYNC, Cluster, Host, find_mpi, kill, launch, started, true_ns
from tests.ovni_writer import read_clocks, write_trace
from tracesync.record.tables import read_table

# Each clock has an offset of its own, so that a table in the wrong one is off by minutes.
BETA = Host("beta.example.org", offset_s=7200, monotonic_offset_s=-300, realtime_offset_s=-90)
GAMMA = Host("Gamma", offset_s=50, realtime_offset_s=120)
TWO = [Host("alpha"), BETA]
BETA_NS = -6900 * 10**9
LOADED_NS = 20_000_000
"""On a loaded machine a ping-pong may never find both ranks running."""


@pytest.fixture
def sync(tmp_path):
    def run(*arguments, hosts=TWO, ranks=None, mpi="mpich5", environment=None, status=0):
        mpi, cluster = find_mpi(mpi), hosts if isinstance(hosts, Cluster) else Cluster(hosts, ranks)
        command = [*mpi.launcher(len(ranks or cluster.hosts)), TRACESYNC, "sync", *arguments]
        done = launch(command, tmp_path, mpi, cluster, environment)
        assert done.returncode == status, done.stderr
        return done

    return run


def rows(file):
    return [line.split() for line in file.read_text().splitlines()]


@pytest.mark.parametrize("mpi", ["mpich5", "openmpi4"])
def test_the_plain_table_has_each_host_once_by_its_short_name(sync, tmp_path, mpi):
    done = sync("-n", "10", hosts=[*TWO, GAMMA], ranks=[0, 0, 1, 2], mpi=mpi)
    header, *table = rows(tmp_path / "ovni" / "clock-offsets.txt")
    assert header == ["rank", "hostname", "offset_median", "offset_mean", "offset_std"]
    assert [row[:2] for row in table] == [["0", "alpha"], ["2", "beta"], ["3", "Gamma"]]
    assert [int(row[2]) for row in table] == pytest.approx([0, BETA_NS, -50 * 10**9], abs=LOADED_NS)
    assert [float(row[3]) for row in table] == pytest.approx([0, BETA_NS, -50 * 10**9], abs=10**9)
    assert "tracesync" not in done.stdout + done.stderr
    assert [entry.name for entry in tmp_path.iterdir()] == ["ovni"]


@pytest.mark.parametrize("algorithm", ["tree", "linear", "median"])
def test_mpisync_offsets_are_in_seconds_of_the_wall_clock_and_within_half_the_round_trip(sync, tmp_path, algorithm):
    sync("--format", "mpisync", "--algorithm", algorithm, "-n", "21")
    root, (host, trip_s, offset_s) = rows(tmp_path / "mpisync.txt")
    assert root == ["alpha", "0.000000000", "0.000000000"]
    assert host == "beta.example.org"
    assert 0 < float(trip_s) < 1
    # mpisync's offset is the root's time less the peer's.
    assert float(offset_s) == pytest.approx(90, abs=0.02 if algorithm == "median" else float(trip_s) / 2 + 1e-6)


def test_a_drift_table_shows_the_drift_against_the_wall_clock(sync, tmp_path):
    cluster = Cluster([Host("alpha"), Host("beta", offset_s=7200, drift_ppm=50_000)])
    wall_lead_ns = time.time_ns() - true_ns()
    done = sync("-d", "3", "-w", "0.5", hosts=cluster, environment={"OVNI_TRACEDIR": "deep/trace"})
    header, *table = rows(tmp_path / "deep" / "trace" / "clock-offsets.txt")
    assert header == ["wallclock", "alpha", "beta"]
    when_ns = np.array([round(float(row[0]) * 1e9) for row in table]) - wall_lead_ns
    assert len(when_ns) == 3
    assert np.diff(when_ns).min() > 0.5e9
    truth_ns = cluster.local_ns(0, when_ns) - cluster.local_ns(1, when_ns)
    assert [int(row[2]) for row in table] == pytest.approx(truth_ns, abs=LOADED_NS / 2)
    assert done.stderr.count("ovniemu cannot read") == 1


def test_a_killed_drift_run_leaves_its_rows(tmp_path):
    mpi, file = find_mpi(), tmp_path / "drift.txt"
    command = [*mpi.launcher(2), TRACESYNC, "sync", "-d", "2", "-w", "600", "-o", file]
    with started(command, tmp_path, mpi, Cluster(TWO)) as job:
        while job.poll() is None and not (file.exists() and file.stat().st_size):
            time.sleep(0.05)
        kill(job)
    assert read_table(file).offset_ns.tolist() == [[0, pytest.approx(BETA_NS, abs=LOADED_NS)]]


def test_many_measurements_need_few_descriptors(tmp_path):
    done = launch(["sh", "-c", f"ulimit -n 64; exec {TRACESYNC} sync -d 100 -w 0 -o drift.txt"], tmp_path, find_mpi())
    assert done.returncode == 0, done.stderr
    assert len(rows(tmp_path / "drift.txt")) == 101
    assert "all ranks ran on one host" in done.stderr


def test_the_median_is_that_of_the_readings_that_are_printed(sync, tmp_path):
    done = sync("-v", "-n", "7", "--algorithm", "median", "-o", "table")
    readings = re.findall(r"^rank=1  sample=\d  delta=(\S+)  ref=(\S+)  cur=(\S+)$", done.stdout, re.MULTILINE)
    deltas, reference, own = np.array(readings, np.int64).T
    assert (len(done.stdout.splitlines()), len(deltas)) == (14, 7)
    assert (deltas == reference - own).all()
    statistics = [float(field) for field in rows(tmp_path / "table")[2][2:]]
    assert statistics == pytest.approx([np.median(deltas), deltas.mean(), deltas.std(ddof=1)], rel=0, abs=2000)


def test_the_ranks_need_no_common_folder(tmp_path):
    mpi = find_mpi()
    parts = []
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        parts += [":", "-n", "1", "-wdir", tmp_path / name, TRACESYNC, "sync"]
    done = launch([*mpi.mpirun, *parts[1:]], tmp_path, mpi, Cluster(TWO), {"TMPDIR": tmp_path / "second"})
    assert done.returncode == 0, done.stderr
    assert [file for file in tmp_path.rglob("*") if file.is_file()] == [tmp_path / "first/ovni/clock-offsets.txt"]


@pytest.mark.parametrize(
    ("arguments", "hosts", "complaint"),
    [
        (["-o", "long" * 99, "-d", "9"], TWO, "cannot write longlong"),
        (["-d", "2", "--format", "mpisync"], TWO, "one measurement"),
        ([], [Host("alpha"), Host("ALPHA.example.org", offset_s=5)], "two clocks go by the host name"),
    ],
)
def test_a_failure_ends_all_ranks_with_one_line(sync, tmp_path, arguments, hosts, complaint):
    (line,) = sync(*arguments, hosts=hosts, status=2).stderr.splitlines()
    assert complaint in line
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("arguments", ["-n 0", "-d 0", "-w -1", "-w nan"])
def test_numbers_out_of_range_are_refused(cli, arguments):
    done = cli("sync", *arguments.split())
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)


def test_the_launcher_of_another_mpi_is_refused(cli, tmp_path, monkeypatch):
    find_mpi()
    monkeypatch.setenv("OMPI_COMM_WORLD_SIZE", "4")
    monkeypatch.setenv("OMPI_COMM_WORLD_RANK", "0")
    done = cli("sync")
    assert done.returncode == 2
    assert "the launcher started 4 tasks" in done.stderr
    assert not list(tmp_path.iterdir())


def test_hosts_that_only_their_domains_tell_apart_keep_them(sync, tmp_path):
    done = sync("-o", "table", "-n", "5", hosts=[Host("n1.east"), Host("n1.west", offset_s=5)])
    assert read_table(tmp_path / "table").hosts == ("n1.east", "n1.west")
    assert "up to the first dot" in done.stderr


@pytest.fixture
def synced_trace(sync, tmp_path):
    """Both ranks trace the same true instants."""
    times = np.arange(10**12, 10**12 + 10_000, 100)
    files = write_trace(tmp_path / "ovni", ["alpha.1", "beta.example.org"], [times, times - BETA_NS])
    sync("-n", "5")
    return [file.relative_to(tmp_path / "ovni") for file in files]


def test_fix_takes_the_table(synced_trace, cli, tmp_path):
    done = cli("fix", "ovni")
    assert done.returncode == 0, done.stderr
    first, second = (read_clocks(tmp_path / "ovni-synced" / name) for name in synced_trace)
    assert np.abs(first - second).max() < LOADED_NS


@pytest.mark.skipif(not shutil.which("ovniemu"), reason="ovni's tools are not on PATH")
def test_ovniemu_takes_the_table(synced_trace, tmp_path):
    done = subprocess.run(["ovniemu", "-l", tmp_path / "ovni"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "with 2 entries" in done.stderr


@pytest.mark.skipif(not shutil.which("ovnisync"), reason="ovni's tools are not on PATH")
@pytest.mark.parametrize("arguments", [["-n", "11"], ["-n", "11", "-d", "2", "-w", "0"]], ids=["plain", "drift"])
def test_the_table_agrees_with_that_of_ovnisync_in_columns_and_sign(sync, tmp_path, arguments):
    linked = subprocess.run(["ldd", shutil.which("ovnisync")], capture_output=True, text=True).stdout
    mpi, hosts = find_mpi("mpich4" if "libmpich" in linked else "openmpi4"), [Host("alpha"), GAMMA]
    done = launch([*mpi.launcher(2), "ovnisync", "-o", "./theirs", *arguments], tmp_path, mpi, Cluster(hosts))
    assert done.returncode == 0, done.stderr
    sync("-o", "ours", *arguments, hosts=hosts)
    ours, theirs = ((tmp_path / name).read_text().splitlines() for name in ("ours", "theirs"))
    assert (ours[0], list(map(len, ours))) == (theirs[0], list(map(len, theirs)))
    ours, theirs = (read_table(tmp_path / name).offset_ns for name in ("ours", "theirs"))
    assert np.abs(ours - theirs).max() < LOADED_NS
