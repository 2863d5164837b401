"""Routes and link loads, against values worked out by hand and against counting every pair."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracesync.simulate.networks import Dragonfly, Torus
from tracesync.simulate.traffic import link_loads

SMALL = [Torus(2, 3), Torus(3, 2), Torus(4, 3), Torus(7, 1), Dragonfly(2), Dragonfly(4), Dragonfly(6)]


def all_routes(network):
    sources, targets = np.divmod(np.arange(network.nodes**2), network.nodes)
    return network.routes(sources, targets)


@pytest.mark.parametrize(
    ("source", "target", "hops"),
    [
        ((0, 0, 0), (0, 0, 0), 0),
        ((0, 0, 0), (1, 0, 0), 1),
        ((0, 0, 0), (7, 0, 0), 1),
        ((0, 0, 0), (4, 4, 4), 12),
        ((1, 2, 3), (6, 2, 5), 3 + 0 + 2),
        ((7, 7, 7), (0, 1, 2), 1 + 2 + 3),
    ],
)
def test_a_torus_goes_the_shorter_way_round_each_ring(source, target, hops):
    nodes = [x + 8 * y + 64 * z for x, y, z in (source, target)]
    assert Torus(8, 3).routes(nodes[:1], nodes[1:]).hops.tolist() == [hops]


@given(st.integers(2, 7), st.integers(1, 4), st.data())
def test_a_torus_route_is_a_walk_between_neighbours_in_the_order_of_dimensions(radix, dimensions, data):
    torus, shape = Torus(radix, dimensions), (radix,) * dimensions
    node, target = data.draw(st.tuples(*[st.integers(0, torus.nodes - 1)] * 2))
    owners, axes, downwards = np.unravel_index(torus.routes([node], [target]).links, (torus.nodes, dimensions, 2))
    for owner, axis, down in zip(owners, axes, downwards, strict=True):
        assert owner == node
        place = list(np.unravel_index(node, shape, order="F"))
        place[axis] += -1 if down else 1
        node = np.ravel_multi_index(place, shape, mode="wrap", order="F")
    assert node == target
    assert list(axes) == sorted(axes)


@pytest.mark.parametrize(
    ("source", "target", "hops"),
    [
        (0, 0, 0),
        (0, 1, 2),  # one router
        (0, 7, 3),  # one group
        (0, 14, 3),  # group 0's first router, with nodes 0 and 1, is joined to group 1's last, with 14 and 15
        (0, 8, 4),
        (2, 14, 4),
        (2, 8, 5),
    ],
)
def test_a_dragonfly_takes_at_most_one_global_hop_and_a_local_one_on_each_side(source, target, hops):
    assert Dragonfly(4).routes([source], [target]).hops.tolist() == [hops]


def test_a_network_is_the_smallest_that_holds_the_job():
    assert [Dragonfly.holding(hosts).nodes for hosts in (2, 72, 73, 1024, 100_000)] == [6, 72, 342, 1056, 114_582]
    assert [Torus.holding(hosts, 3).radix for hosts in (2, 8, 9, 4096, 100_000)] == [2, 2, 3, 16, 47]


@pytest.mark.parametrize("network", SMALL, ids=str)
def test_the_formulas_agree_with_routing_every_pair(network):
    routes, flows = all_routes(network), network.uniform_flows()
    assert flows == pytest.approx(np.bincount(routes.links, minlength=len(flows)) / (network.nodes - 1))
    assert routes.hops.max() == network.diameter
    assert (routes.hops.reshape(network.nodes, -1) == routes.hops.reshape(network.nodes, -1).T).all()


def test_nearest_group_traffic_fills_one_global_link_of_each_group_and_slows_its_sources():
    dragonfly = Dragonfly(4)
    loads = link_loads(dragonfly, "nearest-group", 0.2)  # 8 nodes offer 1.6 links' worth
    assert np.isclose(loads, 1).sum() == dragonfly.groups
    assert loads[dragonfly.routes([2], [10]).links] == pytest.approx([1 / 8, 2 / 8, 1, 2 / 8, 1 / 8])


def test_nearest_neighbour_traffic_puts_two_nodes_on_each_upward_link_of_a_ring():
    ring = Torus(8, 1)
    loads = link_loads(ring, "nearest-neighbour", 0.2)
    assert loads[ring.routes([0], [3]).links] == pytest.approx([0.4] * 3)
    assert loads[ring.routes([3], [0]).links] == pytest.approx([0.0] * 3)


@pytest.mark.parametrize("network", SMALL, ids=str)
@pytest.mark.parametrize("traffic", ["uniform", "nearest-group", "nearest-neighbour"])
def test_no_link_carries_more_than_its_bandwidth(network, traffic):
    assert link_loads(network, traffic, 1.0).max() <= 1
    assert not link_loads(network, traffic, 0.0).any()
