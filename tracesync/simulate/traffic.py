"""Background traffic: how busy it keeps each link."""

import numpy as np

from tracesync.clocks.arrays import Floats
from tracesync.simulate.networks import Network


def link_loads(network: Network, traffic: str, load: float) -> Floats:
    """Each link's busy share, when every node of the machine offers `load` times its link's bandwidth.

    A link that is offered more than it carries has the share 1, and slows the sources that use it.
    """
    uniform = network.uniform_flows()
    if traffic == "none":
        return np.zeros_like(uniform)
    if traffic == "uniform":
        return uniform * min(load, 1 / float(uniform.max()))

    sources = np.arange(network.nodes)
    distance = {"nearest-group": network.group_size, "nearest-neighbour": 2}[traffic]
    routes = network.routes(sources, (sources + distance) % network.nodes)
    source_of_hop = np.repeat(sources, routes.hops)
    offered = load * np.bincount(routes.links, minlength=len(uniform))
    bottleneck = np.ones(network.nodes)
    np.maximum.at(bottleneck, source_of_hop, offered[routes.links])
    carried = np.bincount(routes.links, (load / bottleneck)[source_of_hop], minlength=len(uniform))
    return np.minimum(carried, 1.0)
