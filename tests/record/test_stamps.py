"""The stamps of real jobs, against the truth that their pretend hosts were given."""

import re
import shutil
import sys
from collections import defaultdict

import numpy as np
import pytest

from tests.mpi import Cluster, Host, find_mpi, launch, true_ns
from tests.places import TRACESYNC
from tests.record.jobs import (
    READING_NS,
    RECORDS,
    RUN,
    assert_true_stamps,
    hosts,
    job,
    legs_ns,
    recorded,
    ring,
    unshared,
    warnings,
)
from tracesync.record.files import read_record


@pytest.fixture(scope="module")
def seven_hosts(tmp_path_factory):
    cluster = Cluster(hosts(7).hosts, [0, 0, 1, 2, 1, 3, 4, 5, 6, 0])
    command = [TRACESYNC, "run", "--algorithm", "tree,linear", "--algorithm", "median", "--", *job("plain", ranks=10)]
    return cluster, recorded(command, tmp_path_factory.mktemp("seven"), None, cluster)[1]


def test_ranks_of_one_host_share_one_clock(seven_hosts):
    cluster, record = seven_hosts
    assert record.hosts == tuple(host.name for host in cluster.hosts)
    assert record.clock_of_rank.tolist() == cluster.host_of_rank


def test_the_tree_is_binomial_and_linear_is_a_star(seven_hosts):
    for taken in seven_hosts[1].rounds:
        assert taken.tree.edges[["parent", "child"]].tolist() == [(0, 1), (0, 2), (1, 3), (0, 4), (1, 5), (2, 6)]
        assert taken.linear.edges[["parent", "child"]].tolist() == [(0, child) for child in range(1, 7)]


def test_the_true_offset_is_inside_the_bounds_of_every_exchange(seven_hosts):
    cluster, record = seven_hosts
    for taken in record.rounds:
        assert_true_stamps(cluster, taken.tree)
        assert_true_stamps(cluster, taken.linear)


def test_both_ways_take_equally_long_with_more_ranks_than_cores(seven_hosts):
    cluster, record = seven_hosts
    edges = [legs for taken in record.rounds for legs in legs_ns(cluster, taken.tree)]
    errors_ns = [abs(np.diff(np.quantile(legs, 0.1, axis=0))[0]) / 2 for legs in edges]
    assert np.median(errors_ns) < 1000


def test_no_host_leaves_a_barrier_before_all_have_left_the_one_before(seven_hosts):
    cluster, record = seven_hosts
    for taken in record.rounds:
        left_ns = np.array([cluster.true_ns(host, row, "raw") for host, row in enumerate(taken.barriers)])
        assert left_ns.shape == (7, 100)
        assert (left_ns.min(axis=0)[1:] > left_ns.max(axis=0)[:-1] - READING_NS).all()


def test_a_linear_edge_ends_100_exchanges_after_its_smallest_round_trip(seven_hosts):
    for taken in seven_hosts[1].rounds:
        for _, _, start, count in taken.linear.edges.tolist():
            stamps = taken.linear.stamps[start : start + count]
            round_trips_ns = (stamps[:, 3] - stamps[:, 0])[:-1]  # the last is under way when the parent decides
            cut_short = stamps[-1, 3] - stamps[0, 0] > 200_000_000 or count == 1000
            assert len(round_trips_ns) - np.argmin(round_trips_ns) == 100 or cut_short
            assert 10 <= count <= 1000


def test_one_host_has_rounds_without_exchanges(tmp_path):
    _, record = recorded([*RUN, *job("plain", ranks=3)], tmp_path)
    assert (record.clock_of_rank.tolist(), [taken.tree for taken in record.rounds]) == ([0, 0, 0], [None, None])


def test_a_time_namespace_is_a_clock_of_its_own_under_the_same_name(tmp_path):
    *launcher, program, mode = job("plain", ranks=1)
    shifted = ["unshare", "--time", "--fork", "--monotonic", "3600"]
    command = [*unshared("--time", "--fork"), *RUN, *launcher, program, mode, ":", "-n", 1, *shifted, program, mode]
    _, record = recorded(command, tmp_path)
    assert record.hosts[0] == record.hosts[1]
    sent, received, _, back = record.rounds[0].tree.stamps.T
    assert (received - back).max() <= 3600 * 10**9 <= (received - sent).min()


@pytest.fixture(scope="module")
def steered(tmp_path_factory):
    command = [*RUN, *ring(3.5)]
    steady = Host("steady", monotonic_offset_s=0.004)
    cluster = Cluster([steady, Host("steered", 60, 40, ntp_ppm=2, step_s=-5, step_at_s=3)])
    folder = tmp_path_factory.mktemp("steered")
    return cluster, recorded(command, folder, None, cluster)[1], folder


def test_the_log_follows_ntp_between_its_rows(steered):
    cluster, record, _ = steered
    for host, log in enumerate(record.logs):
        raw_ns = np.linspace(log["raw_ns"][0], log["raw_ns"][-1], 1000).astype(np.int64)
        truth_ns = cluster.local_ns(host, cluster.true_ns(host, raw_ns, "raw")) - raw_ns
        assert np.abs(np.interp(raw_ns, log["raw_ns"], log["monotonic_ns"] - log["raw_ns"]) - truth_ns).max() < 400


def test_the_log_has_a_row_a_second_from_before_the_start_to_after_the_end(steered):
    _, record, _ = steered
    for log, readings in zip(record.logs, np.hstack([taken.barriers for taken in record.rounds]), strict=True):
        assert log["raw_ns"][0] < readings.min() < readings.max() < log["raw_ns"][-1]
        assert np.diff(log["raw_ns"]).max() < 1.2 * record.log_interval_ns  # a loaded machine wakes the thread late


def test_a_step_of_the_wall_clock_shows_in_the_log_and_the_report(steered, cli):
    cluster, record, folder = steered
    log = record.logs[1]
    if cluster.true_ns(1, log["raw_ns"][0], "raw") > cluster.epoch_ns + 3 * 10**9:
        pytest.skip("the job started only after the step")
    gains_s = np.round(np.diff(log["realtime_ns"] - log["raw_ns"]) / 1e9)
    assert gains_s[gains_s != 0].tolist() == [-5]
    assert_true_stamps(cluster, record.rounds[-1].tree)
    assert "step" in cli("report", folder / RECORDS).stdout


@pytest.mark.parametrize(("name", "module"), [("mpich4", "mpich"), ("openmpi4", "openmpi")])
def test_the_origin_of_each_eztrace_rank_puts_its_messages_in_order(name, module, tmp_path):
    if not (shutil.which("eztrace") and shutil.which("otf2-print")):
        pytest.skip("EZTrace or otf2-print is not installed")
    *launcher, program, seconds = ring(0.3, mpi=name)
    cluster = Cluster([Host("a"), Host("b", offset_s=100, realtime_offset_s=100)])
    done = launch([*RUN, *launcher, "eztrace", "-t", module, program, seconds], tmp_path, find_mpi(name), cluster)
    assert (done.returncode, warnings(done)) == (0, [])
    record = read_record(tmp_path / RECORDS)
    printed = launch(["otf2-print", "ring_trace/eztrace_log.otf2"], tmp_path).stdout
    times_ns = defaultdict(list)
    for event, location, time in re.findall(r"^MPI_(SEND|RECV) +(\d+) +(\d+)", printed, re.MULTILINE):
        rank = min(int(location), 1)
        times_ns[event, rank].append(int(time) + record.origins[rank] - rank * 100 * 10**9)
    assert np.min([np.subtract(times_ns["RECV", 1 - rank], times_ns["SEND", rank]) for rank in (0, 1)]) > 0
    log = record.logs[0][f"{record.origin_clock}_ns"]
    assert log[0] < times_ns["SEND", 0][0] < log[-1]


def test_a_pretend_host_shows_python_its_name_and_clock_and_lets_it_sleep(tmp_path):
    cluster = Cluster([Host("first"), Host("second", offset_s=7200, drift_ppm=200, wander_us=100, ntp_ppm=2)])
    script = (
        "import ctypes, socket, time; true_ns = ctypes.CDLL(None).skew_true_ns; true_ns.restype = ctypes.c_int64;"
        "time.sleep(0.01); print(socket.gethostname(), true_ns(), time.monotonic_ns(), true_ns())"
    )
    started_ns = true_ns()
    name, *readings = launch([sys.executable, "-c", script], tmp_path, None, cluster, {"PMI_RANK": 1}).stdout.split()
    before_ns, local_ns, after_ns = map(int, readings)
    assert name == "second"
    assert started_ns + 10**7 < before_ns <= cluster.true_ns(1, local_ns) <= after_ns < true_ns()
