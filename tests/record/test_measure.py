from dataclasses import replace

import numpy as np
import pytest

from tests.clusters import SECOND, Host, Job, some_hosts, steady
from tracesync.clocks.lines import measured_model
from tracesync.errors import TracesyncError
from tracesync.record.measure import clock_evidence, measure, round_estimates
from tracesync.record.stamps import Exchanges

CLOCKS = ["monotonic", "monotonic_raw", "realtime", "tsc"]


def errors(job, clock_name="monotonic", algorithm=None, *, record=None, true_s=None, world=None):
    """The worst error over all hosts, and the worst stated bound, in ticks. No error may exceed its bound."""
    true_ns = (np.linspace(-0.2, job.seconds, 2001) if true_s is None else true_s) * SECOND
    clocks = clock_evidence(record or job.record(), clock_name, algorithm)
    worst = stated = 0
    for host, evidence in zip(job.hosts, clocks, strict=True):
        local = host.read(clock_name, true_ns)
        model = measured_model(evidence, int(local.min()), int(local.max()), SECOND)
        if model is None:
            assert host is job.hosts[0]
            continue
        error = np.abs(model.clock_map(local) - (world or job.hosts[0]).read(clock_name, true_ns))
        assert model.clock_map.increasing
        assert error.max() <= model.error_ticks.max() + 2
        worst, stated = max(worst, error.max()), max(stated, model.error_ticks.max())
    return worst, stated


def ntp(seed):
    """A rate that changes by 2 ppm each second."""
    rates = np.cumsum(np.random.default_rng(seed).choice([-2e-6, 2e-6], 40))
    return lambda true_ns: np.interp(true_ns, (np.arange(40) - 1.37 - seed / 7) * SECOND, np.cumsum(rates) * SECOND)


@pytest.mark.parametrize("clock_name", CLOCKS)
@pytest.mark.parametrize(("algorithm", "limit_ns"), [("tree", 60), ("linear", 90), ("median", 400)])
def test_each_algorithm_recovers_the_true_time_in_each_clock(clock_name, algorithm, limit_ns):
    job = Job(some_hosts(12), algorithms=(algorithm,))
    assert errors(job, clock_name, algorithm)[0] < limit_ns * (2.5 if clock_name == "tsc" else 1)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("algorithm", ["tree", "linear", "median"])
def test_the_true_offset_lies_inside_the_hard_interval(algorithm, seed):
    hosts = some_hosts(9, seed)
    job = Job(hosts, algorithms=(algorithm,), killed=seed % 2, latency_ns=100, jitter_ns=10 ** (seed % 5), seed=seed)
    for rows in round_estimates(job.record(), algorithm):
        assert len(rows) == len(hosts)
        for row, host in zip(rows, hosts, strict=True):
            true_ns = (row["local_ns"] - host.boot_ns) / (1 + host.drift_ppm * 1e-6)
            error_ns = row["offset_ns"] - (hosts[0].raw(true_ns) - row["local_ns"])
            assert -row["above_ns"] <= error_ns <= row["below_ns"]


def test_edges_measured_far_apart_in_time_are_summed_as_lines():
    assert errors(Job(some_hosts(16), pause_ns=50e6), "monotonic_raw")[0] < 40


def test_exchanges_that_waited_do_not_move_the_envelope():
    job = Job(some_hosts(2))
    record = job.record()
    for one in record.rounds:
        one.tree.stamps[np.arange(100) % 20 > 0, 3] += 3_000_000
    assert errors(job, record=record)[0] < 100


@pytest.mark.parametrize("clock_name", ["monotonic", "realtime"])
def test_ntp_slews_drop_out(clock_name):
    hosts = [replace(host, slew=ntp(seed)) for seed, host in enumerate(some_hosts(4))]
    worst, stated = errors(Job(hosts, seconds=30), clock_name)
    assert worst < 400
    assert stated < 3000


def test_clocks_that_nobody_steers_need_no_path():
    assert all(clock.path is None for clock in clock_evidence(Job(some_hosts(4), seconds=100).record(), "monotonic"))


@pytest.mark.parametrize("size_s", [-0.8, 0.8, 3600])
@pytest.mark.parametrize("stepped", [0, 1])
def test_a_step_of_the_wall_clock_is_reported_and_drops_out(stepped, size_s):
    hosts = some_hosts(3)
    hosts[stepped].step = lambda true_ns: (true_ns > 4.1 * SECOND) * size_s * SECOND
    job = Job(hosts)
    ((clock, elapsed_ns, size_ns),) = measure(job.record()).steps.tolist()
    assert clock == stepped
    assert elapsed_ns == pytest.approx(4.1 * SECOND, abs=0.13 * SECOND)
    assert size_ns == pytest.approx(size_s * SECOND, abs=50)
    assert errors(job, "monotonic")[0] < 60
    unset = replace(hosts[0], step=steady)
    errors(job, "realtime", world=unset)
    assert errors(job, "realtime", world=unset, true_s=np.r_[0:3:0.1, 5.3:10:0.1])[0] < 80


def test_a_killed_job_has_a_constant_offset_and_an_error_that_covers_its_drift():
    job = Job(some_hosts(3), killed=True)
    record = job.record()
    assert not measure(record).has_end
    assert all(len(clock.offsets) == 1 and clock.path is None for clock in clock_evidence(record, "monotonic")[1:])
    assert errors(job)[0] > 100_000


@pytest.mark.parametrize("clock_name", ["monotonic_raw", "tsc"])
def test_after_a_kill_the_raw_clocks_borrow_the_rate_that_ntp_found(clock_name):
    hosts = some_hosts(3)
    for host in hosts:
        host.slew = lambda true_ns, host=host: -host.drift_ppm * 1e-6 * true_ns
    hosts[2].tsc_hz = 1.9e9
    assert errors(Job(hosts, killed=True), clock_name)[0] < 3000


def wandering(count):
    hosts = some_hosts(count)
    for index, host in enumerate(hosts[1:]):
        host.wander = lambda true_ns, index=index: 100_000 * np.sin(2 * np.pi * true_ns / (20 * SECOND) + index)
    return hosts


@pytest.mark.parametrize("killed", [False, True])
def test_probes_follow_wander_down_the_tree_to_the_last_moment(killed):
    job = Job(wandering(15), seconds=20, probe_s=0.1, jitter_ns=200, killed=killed)
    worst, stated = errors(job, true_s=np.linspace(0, 20, 2001))
    assert worst < 3000
    assert stated < 20_000


def test_a_congested_spell_of_probes_is_bridged():
    job = Job(wandering(2), seconds=20, probe_s=0.1)
    record = job.record()
    record.probes.stamps[100:106, 3] += 500_000
    assert errors(job, record=record)[0] < 1500


def test_the_error_grows_where_probes_were_lost():
    job = Job(wandering(6), seconds=20, probe_s=0.1)
    record = job.record()
    edges = record.probes.edges.copy()
    edges["count"][0] //= 2
    assert errors(job, record=replace(record, probes=Exchanges(edges, record.probes.stamps)))[0] > 50_000


def test_extra_rounds_bend_the_path():
    job = Job(wandering(3), seconds=20, extra_rounds_s=(0.03, *range(1, 20)))
    assert errors(job)[0] < 2000


def test_hosts_behind_one_that_could_not_write_fall_back_to_the_median():
    job = Job(some_hosts(4))
    record = job.record()
    rounds = []
    for one in record.rounds:
        one.barriers[1] = 0
        rounds.append(replace(one, tree=Exchanges(one.tree.edges[1:], one.tree.stamps)))
    logs = (record.logs[0], record.logs[1][:0], *record.logs[2:])
    _, silent, beside, behind = clock_evidence(replace(record, rounds=tuple(rounds), logs=logs), "monotonic")
    assert not len(silent.offsets)
    assert len(beside.offsets) == len(behind.offsets) == 2
    assert behind.offsets.sigma_ticks.min() > 2 * beside.offsets.sigma_ticks.max()


def test_microsecond_ticks_are_right_to_a_tick_or_two():
    hosts = [Host("a"), Host("b", drift_ppm=40, wall_lead_ns=7_654_321, slew=ntp(1))]
    true_ns = np.linspace(-0.2, 10, 500) * SECOND
    world, local = (host.read("realtime", true_ns) // 1000 for host in hosts)
    evidence = clock_evidence(Job(hosts).record(), "realtime", ticks_per_second=10**6)[1]
    assert np.abs(measured_model(evidence, local[0], local[-1], 10**6).clock_map(local) - world).max() <= 2


def test_an_algorithm_that_did_not_run_is_refused():
    with pytest.raises(TracesyncError, match="no linear rounds, only tree and median"):
        clock_evidence(Job(some_hosts(2)).record(), "monotonic", "linear")


def test_a_round_that_waited_in_one_direction_owns_up_to_it():
    job = Job(some_hosts(2))
    record = job.record()
    record.rounds[-1].tree.stamps[:, 3] += 40_000
    assert errors(job, record=record)[0] > 19_000


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(60))
def test_damaged_stamps_give_increasing_maps_or_none(seed):
    random = np.random.default_rng(seed)
    record = Job(
        some_hosts(5), seconds=1, probe_s=0.1, extra_rounds_s=(0.5,) * (seed % 2), killed=seed % 3 == 0
    ).record()
    arrays = [record.probes.stamps, *(log.view(np.int64).reshape(-1, 4)[:, 1:] for log in record.logs)]
    arrays += [array for one in record.rounds for array in (one.tree.stamps, one.barriers)]
    for array in (arrays[index] for index in random.integers(len(arrays), size=3)):
        rows = slice(*np.sort(random.integers(len(array) + 1, size=2)))
        array[rows, random.integers(array.shape[1]) :] += random.choice([-1, 1]) * 2 ** int(random.integers(10, 61))
    for clock_name in CLOCKS:
        measure(record, clock_name)
        for evidence in clock_evidence(record, clock_name):
            model = measured_model(evidence, 0, 10**15, SECOND)
            assert model is None or (model.clock_map.increasing and np.isfinite(model.error_ticks).all())


@pytest.mark.parametrize("slew_ppm", [0, 30])
def test_two_close_log_rows_of_a_job_killed_early_lend_no_false_rate(slew_ppm):
    hosts = [Host("a"), Host("b", drift_ppm=200, slew=lambda true_ns: slew_ppm * 1e-6 * true_ns)]
    job = Job(hosts, seconds=0.9, probe_s=0.1, killed=True, pause_ns=0, log_s=1)
    assert errors(job)[0] < 500 + 1000 * slew_ppm


def test_one_wrong_stamp_does_not_make_its_neighbours_look_congested():
    job = Job(wandering(2), seconds=20, probe_s=0.1)
    job.hosts[1].wander = lambda true_ns: 100_000 * np.sin(2 * np.pi * true_ns / (5 * SECOND))
    record = job.record()
    record.probes.stamps[60, 3] -= 1950
    assert errors(job, record=record, true_s=np.linspace(0, 20, 2001))[0] < 1500


def test_a_link_that_stays_full_in_one_direction_widens_the_error_behind_it():
    job = Job(some_hosts(8))
    record = job.record()
    for one in record.rounds:
        for edge in one.tree.edges[np.isin(one.tree.edges["child"], [1, 3, 7])]:
            one.tree.stamps[edge["start"] : edge["start"] + edge["count"], 3] += 10_000
    worst, stated = errors(job, record=record)
    assert 14_000 < worst < stated < 1.2 * worst
