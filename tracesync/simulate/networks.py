"""The shapes of networks: which links a message crosses between two nodes."""

from dataclasses import dataclass
from itertools import count
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from tracesync.clocks.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Routes:
    """Route i crosses `links[starts[i] : starts[i + 1]]`, in that order. A link carries one direction."""

    starts: Ints
    links: Ints

    @property
    def hops(self) -> Ints:
        return np.diff(self.starts)


@dataclass(frozen=True)
class Torus:
    """A k-ary n-dimensional torus. Each node is its own router.

    A message settles one dimension after the other, the shorter way round, and upwards where both are as short.
    """

    radix: int
    dimensions: int

    @classmethod
    def holding(cls, hosts: int, dimensions: int) -> Self:
        return cls(next(radix for radix in count(2) if radix**dimensions >= hosts), dimensions)

    def __str__(self) -> str:
        return f"torus of {'x'.join([str(self.radix)] * self.dimensions)} nodes"

    @property
    def nodes(self) -> int:
        return int(self.radix**self.dimensions)

    @property
    def group_size(self) -> int:
        """A ring of the first dimension stands in for a group."""
        return self.radix

    @property
    def diameter(self) -> int:
        return self.dimensions * (self.radix // 2)

    def routes(self, sources: ArrayLike, targets: ArrayLike) -> Routes:
        source, target = np.asarray(sources, np.int64)[:, None], np.asarray(targets, np.int64)[:, None]
        radix = self.radix
        stride = radix ** np.arange(self.dimensions)
        # One leg for each route and dimension. Lower dimensions are already the target's when a leg begins.
        digit = source // stride % radix
        ring = target % stride + source - source % (stride * radix)
        ahead = (target // stride - digit) % radix
        down = ahead > radix // 2
        length = np.where(down, radix - ahead, ahead)

        leg = np.repeat(np.arange(length.size), length.ravel())
        step = np.arange(len(leg)) - (np.cumsum(length) - length.ravel())[leg]
        dimension, downwards = leg % self.dimensions, down.ravel()[leg]
        position = (digit.ravel()[leg] + np.where(downwards, -step, step)) % radix
        node = ring.ravel()[leg] + position * stride[dimension]
        return Routes(np.append(0, np.cumsum(length.sum(axis=1))), (node * self.dimensions + dimension) * 2 + downwards)

    def uniform_flows(self) -> Floats:
        """What each link carries when every node spreads one unit over all the others."""
        up, down = self.radix // 2, (self.radix - 1) // 2
        mean_steps = np.array([up * (up + 1), down * (down + 1)]) / (2 * self.radix)
        return np.tile(mean_steps * self.nodes / (self.nodes - 1), self.nodes * self.dimensions)


@dataclass(frozen=True)
class Dragonfly:
    """A balanced dragonfly: a router has half as many nodes, and as many global links, as its group has routers.

    All routers of a group are joined, and one link joins each pair of groups. Routing is minimal.
    """

    group_routers: int

    @classmethod
    def holding(cls, hosts: int) -> Self:
        return next(network for routers in count(2, 2) if (network := cls(routers)).nodes >= hosts)

    def __str__(self) -> str:
        return f"dragonfly of {self.groups} groups of {self.group_routers} routers"

    @property
    def router_nodes(self) -> int:
        return self.group_routers // 2

    @property
    def group_size(self) -> int:
        return self.group_routers * self.router_nodes

    @property
    def groups(self) -> int:
        return self.group_size + 1

    @property
    def nodes(self) -> int:
        return self.groups * self.group_size

    @property
    def diameter(self) -> int:
        return 5

    def routes(self, sources: ArrayLike, targets: ArrayLike) -> Routes:
        """Link numbers: from nodes, to nodes and between groups, `nodes` of each; then within groups."""
        source, target = np.asarray(sources, np.int64), np.asarray(targets, np.int64)
        source_group, target_group = source // self.group_size, target // self.group_size
        source_router, target_router = source // self.router_nodes, target // self.router_nodes
        abroad = source_group != target_group
        # A group's i-th global port leads i + 1 groups ahead. Ports are spread over the routers as nodes are.
        exit_port = source_group * self.group_size + (target_group - source_group) % self.groups - 1
        entry_port = target_group * self.group_size + (source_group - target_group) % self.groups - 1
        exit_router = np.where(abroad, exit_port // self.router_nodes, target_router)
        entry_router = np.where(abroad, entry_port // self.router_nodes, target_router)

        moves = source != target
        legs = [
            (moves, source),
            (source_router != exit_router, self._local_link(source_router, exit_router)),
            (abroad, 2 * self.nodes + exit_port),
            (entry_router != target_router, self._local_link(entry_router, target_router)),
            (moves, self.nodes + target),
        ]
        taken, links = (np.stack(column, axis=1) for column in zip(*legs, strict=True))
        return Routes(np.append(0, np.cumsum(taken.sum(axis=1))), links[taken])

    def _local_link(self, source_router: Ints, target_router: Ints) -> Ints:
        others = self.group_routers - 1
        link: Ints = 3 * self.nodes + source_router * others + (target_router - source_router - 1) % self.group_routers
        return link

    def uniform_flows(self) -> Floats:
        """What each link carries when every node spreads one unit over all the others."""
        others = self.nodes - 1
        # A link within a group joins two routers' nodes, and serves the global ports at each of its ends.
        local_pairs = self.router_nodes**2 * (1 + 2 * self.group_size)
        local_links = self.groups * self.group_routers * (self.group_routers - 1)
        flows = np.array([others, self.group_size**2, local_pairs]) / others
        return np.repeat(flows, [2 * self.nodes, self.nodes, local_links])


Network = Torus | Dragonfly
