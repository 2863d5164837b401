"""A network with its delays and its traffic. The job's hosts are its first nodes."""

import numpy as np

from tracesync.clocks.arrays import Ints
from tracesync.errors import TracesyncError
from tracesync.simulate.networks import Dragonfly, Network, Torus
from tracesync.simulate.queues import queue_histories
from tracesync.simulate.scenario import Scenario
from tracesync.simulate.streams import stream
from tracesync.simulate.traffic import link_loads
from tracesync.simulate.wire_loops import Paths, Wire

MESSAGE_BYTES = 64
"""A stamp with the headers of MPI and of the fabric."""
# Well above the largest machines: some 160,000 nodes, and under a hundred hops across.
MAX_NODES = 2**20
MAX_DIAMETER = 200

_ROUTES_AT_ONCE = 4096


def network_of(scenario: Scenario) -> Network:
    network: Network
    if scenario.network == "dragonfly":
        routers = scenario.group_routers
        network, size = Dragonfly(routers) if routers else Dragonfly.holding(scenario.hosts), "--group-routers"
    else:
        radix, dimensions = scenario.radix, scenario.dimensions or 3
        network, size = Torus(radix, dimensions) if radix else Torus.holding(scenario.hosts, dimensions), "--radix"
    if network.nodes < scenario.hosts:
        raise TracesyncError(f"a {network} holds {network.nodes:,} hosts, not {scenario.hosts:,}; raise {size}")
    if network.nodes > MAX_NODES:
        raise TracesyncError(f"a {network} is past the limit of {MAX_NODES:,} nodes; lower {size}")
    if network.diameter > MAX_DIAMETER:
        raise TracesyncError(
            f"a {network} is more than the limit of {MAX_DIAMETER} hops across; give it more --dimensions, each shorter"
        )
    return network


class Machine:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.network = network_of(scenario)
        self._load = link_loads(self.network, scenario.traffic, scenario.load)
        self._queues = queue_histories(self._load, scenario.buffer_packets, stream(scenario, "traffic"))
        skew_ns = stream(scenario, "links").normal(0, scenario.asymmetry_ns, len(self._load))
        self._crossing_ns = np.maximum(scenario.hop_ns + skew_ns, 0) + MESSAGE_BYTES / scenario.bandwidth_gb_per_s

    def wire(self, use: str, latency_ns: float, jitter_ns: float) -> Wire:
        """The machine's queues, between hosts whose jitter has chance of its own for each use."""
        packet_ns = self.scenario.packet_bytes / self.scenario.bandwidth_gb_per_s
        seed = int(stream(self.scenario, use).integers(2**63))
        return Wire(*self._queues, packet_ns, latency_ns, jitter_ns, seed)

    def paths(self, sources: Ints, targets: Ints) -> Paths:
        """Links without traffic have no queue to visit, so a path keeps only their latency."""
        fixed_ns, queues, links = [], [np.zeros(1, np.int64)], []
        for first in range(0, len(sources), _ROUTES_AT_ONCE):
            part = slice(first, first + _ROUTES_AT_ONCE)
            routes = self.network.routes(sources[part], targets[part])
            busy = self._load[routes.links] > 0
            fixed_ns.append(np.add.reduceat(self._crossing_ns[routes.links], routes.starts[:-1]))
            queues.append(np.add.reduceat(busy, routes.starts[:-1], dtype=np.int64))
            links.append(routes.links[busy])
        return Paths(np.concatenate(fixed_ns), np.cumsum(np.concatenate(queues)), np.concatenate(links))
