"""Limits here hold on a loaded machine. tests/bench/rounds.py measures the same jobs at full length."""

import numpy as np
import pytest

from tests.evidence.jobs import stamp
from tests.mpi import Cluster, Host
from tracesync.record.files import read_record
from tracesync.record.measure import round_estimates

BETA = Host("beta", offset_s=7200, drift_ppm=200)
LOADED_NS = 50_000


@pytest.fixture(scope="module")
def two_hosts(tmp_path_factory):
    cluster = Cluster([Host("alpha"), BETA])
    return stamp(tmp_path_factory.mktemp("job"), cluster, 1, "--algorithm", "tree,median,linear")


def assert_close(fixed, limit_ns):
    """On a loaded machine a round may be slow. Then the stated error must own up to it."""
    assert fixed.errors_ns.max() <= fixed.stated_ns
    assert fixed.errors_ns.max() <= max(limit_ns, max(fixed.analysis.measurement.links["round_trip_ns"]))


@pytest.mark.parametrize("trace_format", ["otf2", "ovni"])
@pytest.mark.parametrize(("algorithm", "limit_ns"), [(None, 1000), ("linear", 1000), ("median", LOADED_NS * 100)])
def test_events_of_clocks_hours_apart_land_on_their_true_time(two_hosts, trace_format, algorithm, limit_ns):
    fixed = two_hosts.fixed(trace_format, algorithm=algorithm)
    assert_close(fixed, limit_ns)
    assert fixed.drift_ppm(1) == pytest.approx(200, abs=0.1 + 2e-3 * fixed.errors_ns.max())


@pytest.mark.parametrize("algorithm", ["tree", "linear", "median"])
def test_the_true_offset_of_a_real_round_is_inside_its_hard_interval(two_hosts, algorithm):
    for _, row in round_estimates(read_record(two_hosts.folder / "tracesync-records"), algorithm):
        error_ns = row["local_ns"] + row["offset_ns"] - two_hosts.cluster.global_ns(1, row["local_ns"], "raw")
        assert -row["above_ns"] <= error_ns <= row["below_ns"]


def test_five_ranks_on_three_hosts_share_their_hosts_corrections(tmp_path):
    hosts = [Host("alpha.cluster.example"), BETA, Host("GAMMA", offset_s=86_400, drift_ppm=-70)]
    fixed = stamp(tmp_path, Cluster(hosts, [0, 1, 2, 1, 0]), 0.5).fixed()
    assert [member.clock for member in fixed.analysis.members] == [0, 1, 2, 1, 0]
    assert_close(fixed, LOADED_NS)


def test_the_local_log_removes_ntp_from_the_monotonic_clock(tmp_path):
    steered = Host("beta", offset_s=7200, drift_ppm=20, ntp_ppm=100, monotonic_offset_s=0.003)
    job = stamp(tmp_path, Cluster([Host("alpha"), steered]), 3)
    followed, straight = job.fixed(), job.fixed(model="linear")
    assert followed.errors_ns.max() <= followed.stated_ns
    assert np.median(followed.errors_ns) < np.median(straight.errors_ns) / 3


@pytest.mark.parametrize(("killed", "realtime_offset_s"), [(False, 0), (True, 0), (True, -3.5)])
def test_probes_follow_a_wandering_clock(tmp_path, killed, realtime_offset_s):
    wandering = Host("beta", 7200, 50, wander_us=300, wander_period_s=5, realtime_offset_s=realtime_offset_s)
    job = stamp(tmp_path, Cluster([Host("alpha"), wandering]), 2, "--probe", "0.1", killed=killed)
    fixed = job.fixed()
    assert np.median(fixed.errors_ns) < 5000 < np.median(job.fixed(algorithm="tree").errors_ns)
    assert any("end round is missing" in note for note in fixed.analysis.notes) == killed


def test_a_killed_job_is_fixed_from_its_start_round(tmp_path):
    fixed = stamp(tmp_path, Cluster([Host("alpha"), Host("beta", 7200, 20)]), 0.5, killed=True).fixed()
    assert fixed.errors_ns.max() <= fixed.stated_ns
    assert fixed.errors_ns.min() < LOADED_NS
    assert any("end round is missing" in note for note in fixed.analysis.notes)


def test_a_step_of_the_wall_clock_is_reported_and_leaves_a_monotonic_trace_alone(tmp_path):
    cluster = Cluster([Host("alpha"), Host("beta", 7200, 20, step_s=-2, step_at_s=1.5)])
    job = stamp(tmp_path, cluster, 2)
    fixed = job.fixed()
    assert_close(fixed, 1000)
    if cluster.true_ns(1, job.brackets_ns(1)[0, 0]) > cluster.epoch_ns + 1.4e9:
        pytest.skip("the job started too slowly to see the step")
    assert fixed.analysis.measurement.steps["size_ns"] == pytest.approx([-2e9], abs=1e5)
