"""The collective and the dissemination barrier, against durations worked out by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracesync.simulate.barriers import BARRIERS
from tracesync.simulate.machine import Machine
from tracesync.simulate.scenario import OPTIONS, Scenario


def barrier_of(**settings):
    machine = Machine(Scenario(**settings))
    wire = machine.wire("test", machine.scenario.latency_ns, machine.scenario.jitter_ns)
    return BARRIERS[machine.scenario.barrier](machine, wire)


def mean_leaving_ns(hosts, **settings):
    barrier = barrier_of(hosts=hosts, **settings)
    return np.mean([barrier(np.zeros(hosts)) for _ in range(2000)], axis=0)


@pytest.mark.parametrize(("hosts", "degree", "levels"), [(2, 4, 1), (5, 4, 1), (21, 4, 2), (22, 4, 3), (15, 2, 3)])
def test_an_idle_collective_lasts_its_fan_in_its_computation_and_its_fan_out(hosts, degree, levels):
    left_ns = mean_leaving_ns(hosts, degree=degree)
    assert left_ns[0] == 1000 * levels
    assert left_ns[-1] == pytest.approx(1000 * levels + 5700 + (1000 + 20) + (levels - 1) * (20 + 2), abs=2)


def test_the_delays_of_a_collective_can_be_chosen():
    left_ns = mean_leaving_ns(21, level_ns=500, compute_ns=0, fan_out_ns=100)
    assert left_ns[[0, 1, 20]] == pytest.approx([1000, 1510, 1620], abs=2)


def test_traffic_slows_a_collective():
    assert mean_leaving_ns(64, traffic="uniform", load=0.7).max() > mean_leaving_ns(64).max() + 1000


def test_a_dissemination_barrier_takes_a_message_for_each_doubling():
    flat = {"latency_ns": 1000, "jitter_ns": 0, "hop_ns": 0, "asymmetry_ns": 0, "bandwidth_gb_per_s": 1e4}
    for hosts, steps in ((2, 1), (8, 3), (9, 4)):
        barrier = barrier_of(hosts=hosts, barrier="dissemination", **flat)
        assert barrier(np.zeros(hosts)) == pytest.approx([1000 * steps] * hosts, abs=1)


@given(st.lists(st.floats(0, 1e6), min_size=2, max_size=40), st.sampled_from(OPTIONS["barrier"].choices))
def test_no_host_leaves_a_barrier_before_the_last_has_entered(entered_ns, kind):
    barrier = barrier_of(hosts=len(entered_ns), barrier=kind, traffic="uniform")
    assert barrier(np.array(entered_ns)).min() >= max(entered_ns)
