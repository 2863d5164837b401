"""Waiting behind background packets, against queueing theory."""

import numpy as np
import pytest

from tracesync.simulate.machine import Machine
from tracesync.simulate.scenario import Scenario

PACKET_NS = 100


def waits_ns(load, gap_ns, buffer_packets=1024, count=100_000):
    """Of messages, `gap_ns` apart, over a link of a ring that carries twice each node's load."""
    ring = {"network": "torus", "dimensions": 1, "radix": 8, "traffic": "nearest-neighbour", "load": load / 2}
    links = {"packet_bytes": PACKET_NS, "bandwidth_gb_per_s": 1, "buffer_packets": buffer_packets}
    machine = Machine(Scenario(hosts=2, hop_ns=0, asymmetry_ns=0, **ring, **links))
    first, second = np.array([0]), np.array([1])
    paths = machine.paths(first, second), machine.paths(second, first)
    stamps, rows = np.empty((1, count, 4), np.int64), np.arange(count)
    machine.wire("test", 0, 0).probe(*paths, np.zeros(1), rows * float(gap_ns), rows, 1, stamps)
    return stamps[0, :, 1] - stamps[0, :, 0] - 64  # the message's own bytes


@pytest.mark.parametrize("load", [0.2, 0.5, 0.8])
def test_the_wait_is_that_of_an_md1_queue(load):
    waits = waits_ns(load, 10**6)
    assert waits.mean() == pytest.approx(PACKET_NS * load / (2 * (1 - load)), rel=0.08)
    assert (waits == 0).mean() == pytest.approx(1 - load, abs=0.02)


def test_messages_close_in_time_meet_the_same_queue():
    def likeness(waits):
        return np.corrcoef(waits[1:], waits[:-1])[0, 1]

    assert likeness(waits_ns(0.8, 100)) > 0.8
    assert abs(likeness(waits_ns(0.8, 10**6))) < 0.02


def test_a_queue_does_not_recur_with_the_length_of_its_history():
    assert len(np.unique(waits_ns(0.8, PACKET_NS * 2**19, count=1000))) > 100


def test_the_buffer_limits_the_wait():
    assert waits_ns(0.9, 1000, buffer_packets=4).max() == 4 * PACKET_NS


def test_a_saturated_link_is_always_full():
    waits = waits_ns(1.5, 1000, buffer_packets=32)
    assert (waits.min(), waits.max()) == (31 * PACKET_NS, 32 * PACKET_NS)
