"""Which bounds share a latency.

A lane is a (kind, target, source). Its latency is the sum of two unknown terms: its group's, which belongs to the
target, and its lead's, which belongs to the source. A busy lane of messages is a group of its own and needs no lead.
Other lanes share both: a collective's latency depends on where each end sits in its tree.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tracesync.clocks.arrays import Bools, Ints, Rows
from tracesync.clocks.bounds import MOST_CLOCKS

OWN_LATENCY_MESSAGES = 16

# A term's key is (kind, clock, other). `other` is the source of a group of one lane, or one of these.
_SHARED, _LEAD, _OTHERS = MOST_CLOCKS, MOST_CLOCKS + 1, 2 * MOST_CLOCKS
NO_LEAD = 0
"""The term that stays zero. Its key would be that of messages from clock 0 to itself."""


@dataclass(frozen=True, eq=False)
class Terms:
    key: Ints
    """Rising. It names a term from one sweep to the next."""

    @cached_property
    def kind(self) -> Ints:
        return self.key // (MOST_CLOCKS * _OTHERS)

    @cached_property
    def clock(self) -> Ints:
        return self.key // _OTHERS % MOST_CLOCKS

    @cached_property
    def is_lead(self) -> Bools:
        return np.equal(self.key % _OTHERS, _LEAD) | np.equal(self.key, 0)

    @cached_property
    def reverse(self) -> Ints:
        """The group of the same two clocks' messages the other way, or else the term itself."""
        other = self.key % _OTHERS
        found = find(self.key, _key(0, other % MOST_CLOCKS, self.clock))
        return np.where((other < _SHARED) & (found >= 0), found, np.arange(len(other)))


@dataclass(frozen=True, eq=False)
class Lanes:
    source: Ints
    target: Ints
    group: Ints
    lead: Ints
    terms: Terms

    @classmethod
    def of(cls, bounds: Rows) -> tuple["Lanes", Ints]:
        """Also returns the lane of each bound."""
        keys, lane = np.unique(_key(bounds["kind"], bounds["target"], bounds["source"]), return_inverse=True)
        named, source = Terms(keys), keys % _OTHERS
        own = (named.kind == 0) & (np.bincount(lane, bounds["count"]) >= OWN_LATENCY_MESSAGES)
        groups = np.where(own, keys, _key(named.kind, named.clock, _SHARED))
        leads = np.where(own, 0, _key(named.kind, source, _LEAD))
        term_key, term = np.unique(np.concatenate([groups, leads, [0]]), return_inverse=True)
        return cls(source, named.clock, term[: len(keys)], term[len(keys) : -1], Terms(term_key)), lane

    @cached_property
    def pair(self) -> tuple[Ints, Ints]:
        """For each lane, a number for its (source, target), and that of the other way or -1."""
        pairs, pair = np.unique(self.source * MOST_CLOCKS + self.target, return_inverse=True)
        return pair, find(pairs, self.target * MOST_CLOCKS + self.source)


def find(keys: Ints, wanted: Ints) -> Ints:
    """Where each stands among the rising keys, or -1."""
    place = np.searchsorted(keys, wanted)
    return np.where(np.append(keys, -1)[place] == wanted, place, -1)


def _key(kind: Ints | int, clock: Ints, other: Ints | int) -> Ints:
    return np.asarray((kind * MOST_CLOCKS + clock) * _OTHERS + other, np.int64)
