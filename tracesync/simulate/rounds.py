"""The algorithms of a round, played as record/wrapper/rounds.c plays them."""

from typing import NamedTuple

import numpy as np

from tracesync.clocks.arrays import Floats, Ints
from tracesync.record.stamps import EDGE, Exchanges, Moment, Round
from tracesync.simulate.barriers import BARRIERS
from tracesync.simulate.machine import Machine
from tracesync.simulate.oscillators import Oscillators
from tracesync.simulate.wire_loops import Wire

# The wrapper's numbers, under its names. A test holds the two together.
PATIENCE = 100
MIN_EXCHANGES = 10
MAX_EXCHANGES = 1000
TREE_GAIN = 16
MAX_EDGE_NS = 200_000_000
WARM_UP = 20
DEFAULT_BARRIERS = 100

_EDGES_AT_ONCE = 1024


class Played(NamedTuple):
    stamps: Round
    done_ns: Floats
    """The true time at which each host had done its part."""


def play_round(algorithm: str, moment: Moment, start_ns: float, machine: Machine, clocks: Oscillators) -> Played:
    """One algorithm's round, which all hosts enter at `start_ns`."""
    scenario = machine.scenario
    wire = machine.wire(f"{algorithm} {moment.name}", scenario.latency_ns, scenario.jitter_ns)
    free_ns = np.full(scenario.hosts, float(start_ns))
    children = np.arange(1, scenario.hosts)
    if algorithm == "median":
        return Played(Round(moment, barriers=_barriers(machine, wire, clocks, free_ns)), free_ns)
    if algorithm == "linear":
        linear = _rallies(np.zeros_like(children), 0, machine, wire, clocks, free_ns)
        return Played(Round(moment, linear=linear), free_ns)
    highest_bits = np.left_shift(1, np.frexp(children)[1] - 1, dtype=np.int64)
    tree = _rallies(children - highest_bits, TREE_GAIN, machine, wire, clocks, free_ns)
    return Played(Round(moment, tree=tree), free_ns)


def as_read(parents: Ints, children: Ints, counts: Ints, true_ns: Ints, clocks: Oscillators) -> Exchanges:
    """Turns true times, in place, into the hosts' stamps. An edge's rows follow those of the edge before."""
    edges = np.empty(len(parents), EDGE)
    edges["parent"], edges["child"] = parents, children
    edges["start"], edges["count"] = np.cumsum(counts) - counts, counts
    clocks.restamp(parents, edges["start"], counts, true_ns[:, ::3])
    clocks.restamp(children, edges["start"], counts, true_ns[:, 1:3])
    return Exchanges(edges, true_ns)


def _rallies(parents: Ints, gain: int, machine: Machine, wire: Wire, clocks: Oscillators, free_ns: Floats) -> Exchanges:
    """In the order of the children, each edge comes after all that either of its hosts must finish first."""
    children = np.arange(1, len(parents) + 1)
    counts, stamps, used = np.empty_like(parents), np.empty((0, 4), np.int64), 0
    rule = gain, PATIENCE, MIN_EXCHANGES, MAX_EXCHANGES, MAX_EDGE_NS
    for first in range(0, len(parents), _EDGES_AT_ONCE):
        part = slice(first, first + _EDGES_AT_ONCE)
        ends = parents[part], children[part]
        # Growing in place keeps the stamps, a gigabyte on the largest machines, in memory only once.
        stamps.resize((max(len(stamps), used + len(ends[0]) * MAX_EXCHANGES), 4), refcheck=False)
        paths = machine.paths(*ends), machine.paths(*ends[::-1])
        wire.rallies(*ends, *paths, free_ns, *rule, stamps[used:], counts[part])
        used += int(counts[part].sum())
    stamps.resize((used, 4), refcheck=False)
    return as_read(parents, children, counts, stamps, clocks)


def _barriers(machine: Machine, wire: Wire, clocks: Oscillators, free_ns: Floats) -> Ints:
    barrier = BARRIERS[machine.scenario.barrier](machine, wire)
    left_ns = np.empty((DEFAULT_BARRIERS, len(free_ns)), np.int64)
    for number in range(-1 - WARM_UP, DEFAULT_BARRIERS):  # the very first gathers the hosts
        free_ns[:] = barrier(free_ns)
        left_ns[max(number, 0)] = np.rint(free_ns)
    return clocks.read(np.arange(len(free_ns)), left_ns.T)
