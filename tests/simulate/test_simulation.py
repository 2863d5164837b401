"""What the algorithms cost and achieve on simulated machines."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tracesync.clocks.lines import measured_model
from tracesync.record.local_clocks import RAW
from tracesync.record.measure import clock_evidence, round_estimates
from tracesync.simulate.job import Cluster
from tracesync.simulate.scenario import ALGORITHMS, OPTIONS, Scenario
from tracesync.simulate.simulation import simulate

EXACT = {"jitter_ns": 0, "asymmetry_ns": 0, "wander_ppb": 0, "probe_jitter_ns": 0, "bookkeeping_ns": 0}
FLAT = EXACT | {"latency_ns": 1000, "hop_ns": 0, "bandwidth_gb_per_s": 1e4}
EDGE_NS = 101 * 2000  # nothing beats the first exchange, so the hundredth announces the last
LAST_WORD_NS = 1000


def outcome(algorithm, **changes):
    [result] = simulate(Scenario(**changes), [algorithm])
    return result


@pytest.mark.parametrize(("hosts", "steps"), [(2, 1), (4, 2), (16, 4), (256, 8), (1024, 10)])
def test_the_trees_duration_grows_with_the_logarithm_of_the_hosts(hosts, steps):
    assert outcome("tree", hosts=hosts, **FLAT).round_ns == pytest.approx(steps * (EDGE_NS + LAST_WORD_NS), abs=100)


@pytest.mark.parametrize("hosts", [2, 16, 256, 1500])
def test_the_linear_algorithms_duration_grows_with_the_hosts(hosts):
    expected_ns = (hosts - 1) * EDGE_NS + LAST_WORD_NS
    assert outcome("linear", hosts=hosts, **FLAT).round_ns == pytest.approx(expected_ns, rel=2e-3)  # rounding


@pytest.mark.parametrize(("network", "hops"), [("torus", 1), ("dragonfly", 3)])
def test_a_message_takes_the_hosts_latency_and_for_each_hop_its_latency_and_its_bytes(network, hops):
    message_ns = 700 + hops * (110 + 64 / 12.5)
    assert outcome("tree", hosts=2, network=network, **EXACT).round_ns == pytest.approx(203 * message_ns, abs=1)


def test_bookkeeping_adds_to_a_round():
    assert outcome("tree", hosts=2, **FLAT | {"bookkeeping_ns": 7000}).round_ns == pytest.approx(210_000, abs=10)


def test_the_median_algorithm_takes_the_roots_early_release_for_an_offset_of_6_7_microseconds():
    assert outcome("median", hosts=5).at_round.bias_ns == pytest.approx(-(5700 + 1000 + 20 * np.log(2)), abs=6)
    deep = outcome("median", hosts=341).at_round  # three more levels for most hosts
    assert deep.bias_ns == pytest.approx(-(6720 + 3 * 22), abs=10)
    assert 6700 < deep.p50_ns <= deep.p99_ns <= deep.worst_ns < 6820


def test_the_wrappers_own_barrier_has_no_such_bias():
    assert outcome("median", hosts=341, barrier="dissemination").at_round.worst_ns < 1000


@pytest.mark.parametrize("algorithm", ["tree", "linear", "probe"])
@pytest.mark.parametrize("network", ["torus", "dragonfly"])
def test_without_noise_the_timeline_is_right_to_the_rounding(algorithm, network):
    result = outcome(algorithm, hosts=40, network=network, length_s=20, drift_ppm=100, **EXACT)
    assert max(result.at_round.worst_ns, result.mid_job.worst_ns) <= 4


@pytest.mark.parametrize("seed", range(3))
def test_adversarial_traffic_hurts_more_than_uniform_on_the_dragonfly(seed):
    idle, uniform, adversarial = (
        outcome("tree", hosts=256, traffic=traffic, length_s=1, seed=seed)
        for traffic in ("none", "uniform", "nearest-group")
    )
    assert idle.at_round.p99_ns < uniform.at_round.p99_ns < adversarial.at_round.p99_ns / 10
    assert idle.round_ns < uniform.round_ns < adversarial.round_ns


def test_a_link_that_is_full_one_way_biases_a_host_by_half_its_queue():
    result = outcome("linear", hosts=16, group_routers=4, traffic="nearest-group", load=0.2, length_s=1)
    assert result.at_round.worst_ns == pytest.approx(31 * 2048 / 12.5 / 2, rel=0.03)


def test_in_mid_job_wander_dwarfs_a_rounds_error_and_probes_follow_it():
    tree, probe = simulate(Scenario(hosts=64), ["tree", "probe"])
    assert tree.at_round.p99_ns < 50
    assert 10_000 < tree.mid_job.p99_ns < 200_000
    assert probe.mid_job.p99_ns < 300


def test_on_a_large_machine_a_sample_of_the_hosts_probes_in_mid_job():
    result = outcome("probe", hosts=5000, probe_s=1)
    assert (result.scored_hosts, result.probed_s < 3600) == (4096, True)
    assert result.mid_job.worst_ns < 2000  # a host without probes would be tens of microseconds off


def test_an_algorithms_result_does_not_depend_on_the_others():
    scenario = Scenario(hosts=20, traffic="uniform", length_s=30)
    assert simulate(scenario) == [simulate(scenario, [algorithm])[0] for algorithm in ALGORITHMS]


scenarios = st.builds(
    Scenario,
    hosts=st.integers(2, 40),
    length_s=st.sampled_from([0.01, 1, 30]),
    seed=st.integers(0, 2**32),
    load=st.floats(0, 1),
    jitter_ns=st.floats(0, 5000),
    asymmetry_ns=st.floats(0, 100),
    drift_ppm=st.floats(0, 50),
    **{name: st.sampled_from(OPTIONS[name].choices) for name in ("network", "traffic", "barrier")},
)


@given(scenarios, st.sampled_from(["tree", "linear"]))
def test_the_true_offset_is_inside_the_hard_interval(scenario, algorithm):
    cluster = Cluster(scenario)
    job, hosts = cluster.play(algorithm), np.arange(scenario.hosts)
    for rows, done_ns in zip(round_estimates(cluster.record([job]), algorithm), job.done_ns.T, strict=True):
        true_ns = done_ns[:, None]
        for _ in range(3):  # find when each clock showed the estimate's time
            true_ns = true_ns + rows["local_ns"][:, None] - cluster.clocks.read(hosts, true_ns)
        errors_ns = rows["local_ns"] + rows["offset_ns"] - cluster.clocks.read(0 * hosts, true_ns).ravel()
        assert (errors_ns <= rows["below_ns"] + 1).all()
        assert (-errors_ns <= rows["above_ns"] + 1).all()


def reported_errors_ns(scenario, algorithm):
    cluster = Cluster(scenario)
    job, hosts = cluster.play(algorithm), np.arange(scenario.hosts)
    ends_ns = cluster.clocks.read(hosts, job.done_ns).tolist()
    evidence = clock_evidence(cluster.record([job]), RAW)
    return [measured_model(evidence[host], *ends_ns[host], 10**9).error_ticks.max() for host in hosts[1:]]


@settings(max_examples=25)
@given(scenarios, st.sampled_from(ALGORITHMS))
def test_the_reported_error_covers_the_true_one(scenario, algorithm):
    [result] = simulate(scenario, [algorithm])
    assert max(result.at_round.p99_ns, result.mid_job.p99_ns) <= max(reported_errors_ns(scenario, algorithm))


def test_the_reported_error_covers_what_the_tree_inherits_from_full_links():
    scenario = Scenario(hosts=4096, traffic="nearest-group", length_s=3)
    [result] = simulate(scenario, ["tree"])
    assert 5000 < result.at_round.worst_ns <= max(reported_errors_ns(scenario, "tree"))
