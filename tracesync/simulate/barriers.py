"""Barriers among all hosts. Each turns the true times at which they enter into those at which they leave."""

import numpy as np

from tracesync.clocks.arrays import Floats
from tracesync.simulate.machine import Machine
from tracesync.simulate.wire_loops import Wire

# In CODES an exponential of mean 20 ns comes on top of the 1,000 ns below the root, and one of 2 ns on the lower 20 ns.
_LEVEL_JITTER = 20 / 1000
_FAN_OUT_JITTER = 2 / 20


class Collective:
    """A fan-in and a fan-out over a tree, after CODES. The root leaves first, and only then computes.

    The delay of a level covers its hops. The queues on the way come on top.
    """

    def __init__(self, machine: Machine, wire: Wire) -> None:
        children = np.arange(1, machine.scenario.hosts)
        self._parents = (children - 1) // machine.scenario.degree
        self._paths = machine.paths(self._parents, children), machine.paths(children, self._parents)
        self._scenario, self._wire = machine.scenario, wire

    def __call__(self, entered_ns: Floats) -> Floats:
        level_ns, fan_out_ns = self._scenario.level_ns, self._scenario.fan_out_ns
        delays_ns = level_ns, self._scenario.compute_ns, fan_out_ns
        jitters_ns = level_ns * _LEVEL_JITTER, fan_out_ns * _FAN_OUT_JITTER
        times_ns = entered_ns.copy()
        self._wire.fan_in_and_out(self._parents, *self._paths, times_ns, *delays_ns, *jitters_ns)
        return times_ns


class Dissemination:
    """The wrapper's barrier: in step k, each host sends to the one 2^k further on, and waits for a message itself."""

    def __init__(self, machine: Machine, wire: Wire) -> None:
        count = machine.scenario.hosts
        hosts = np.arange(count)
        targets = [(hosts + 2**step) % count for step in range((count - 1).bit_length())]
        self._steps = [(target, machine.paths(hosts, target)) for target in targets]
        self._wire = wire

    def __call__(self, entered_ns: Floats) -> Floats:
        times_ns = entered_ns
        for targets, paths in self._steps:
            before_ns, times_ns = times_ns, np.empty_like(times_ns)
            self._wire.pass_on(targets, paths, before_ns, times_ns)
        return times_ns


BARRIERS: dict[str, type[Collective | Dissemination]] = {"collective": Collective, "dissemination": Dissemination}
