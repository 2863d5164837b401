"""Removes the violations that a timeline leaves, by pushing receives later.

A push warps the time of a whole process, so its threads keep their order. Only the orderings near a violation are
replayed; the spans grow until every event that moved stays inside them, which shows that nothing else can be violated.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from tracesync.causality.census import PAIR, Census, latency_edges_ticks
from tracesync.causality.merging import merge_pairs
from tracesync.causality.repair_loops import HUB, replay
from tracesync.clocks.arrays import Bools, Ints, Rows
from tracesync.clocks.maps import LONGEST_RUN_TICKS
from tracesync.errors import TooLongError

LATEST_TICKS = 0.99 * 2**63

Endangered = Callable[[Ints, Ints], Rows]
"""Given the starts and ends of disjoint spans: the ORDERING rows, through hubs, that moves in them could violate."""


@dataclass(frozen=True, eq=False)
class Repaired:
    pushes: dict[int, Rows]
    """PUSH rows for each process that has any, with positions that count through all its streams."""
    census: Census
    """What is left: violations on causal cycles."""


def repair(census: Census, endangered: Endangered, threaded: Bools) -> Repaired:
    """`census` is that of the timeline. `threaded` tells the processes with more than one stream."""
    if not census.violations:
        return Repaired({}, census)
    starts = ends = np.empty(0, np.int64)
    while True:
        orderings = endangered(starts, ends)
        processes, pushes, slack_ticks = _replay(orderings, threaded)
        first, shift = pushes["from_ticks"], pushes["to_ticks"] - pushes["from_ticks"]
        if np.any((shift < 0) | (shift > LONGEST_RUN_TICKS) | (first + 4.0 * shift > LATEST_TICKS)):
            raise TooLongError
        # A shift is used up after twice its size. The spans get as much again, for the pushes that it causes.
        if np.all(
            first + 2 * shift <= np.append(np.iinfo(np.int64).min, ends)[np.searchsorted(starts, first, "right")]
        ):
            break
        starts, ends = _union(np.append(starts, first), np.append(ends, first + 4 * shift))
    moved, firsts = np.unique(processes, return_index=True)
    by_process = dict(zip(moved.tolist(), np.split(pushes, firsts)[1:], strict=True))
    return Repaired(by_process, _left_over(census, orderings, slack_ticks, len(threaded)))


def _replay(orderings: Rows, threaded: Bools) -> tuple[Ints, Rows, Ints]:
    """The process of each push, the pushes, and each ordering's slack after them."""
    lane = np.concatenate([orderings["source"], orderings["target"]])
    ticks = np.concatenate([orderings["sent_ticks"], orderings["received_ticks"]])
    position = np.concatenate([orderings["send_position"], orderings["receive_position"]]).astype(np.int64)
    partner = np.roll(lane, len(orderings))  # breaks ties, so that the order of the rows does not matter
    order = np.lexsort((partner, position, ticks, lane))
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    sends, receives = np.split(place, 2)
    send_of = np.full(len(order), -1)
    send_of[receives] = sends
    lanes, starts, lane_of = np.unique(lane[order], return_index=True, return_inverse=True)
    styles = np.append(threaded, HUB).astype(np.uint8)[np.minimum(lanes, len(threaded))]
    moved, pushes, applies = replay(
        np.append(starts, len(order)), styles, lane_of, ticks[order], position[order], send_of
    )
    return lanes[lane_of[applies]], pushes[applies], moved[receives] - moved[sends]


def _union(starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    order = np.argsort(starts)
    starts, ends = starts[order], np.maximum.accumulate(ends[order])
    gaps = np.flatnonzero(starts[1:] > ends[:-1])
    return starts[np.append(0, gaps + 1)], ends[np.append(gaps, -1)]


def _left_over(census: Census, orderings: Rows, slack_ticks: Ints, processes: int) -> Census:
    unit = np.cumsum(orderings["opens"], dtype=np.int64)
    still = np.flatnonzero(slack_ticks < 0)
    still = still[np.lexsort((orderings["target"][still], slack_ticks[still]))]
    worst = still[np.unique(unit[still], return_index=True)[1]]
    pairs = np.zeros(len(worst), PAIR)
    pairs["reversed"], pairs["broken"] = orderings["kind"][worst] == 0, orderings["kind"][worst] != 0
    pairs["worst_ticks"] = -slack_ticks[worst]
    for pair, index in enumerate(worst.tolist()):
        rows = orderings[np.searchsorted(unit, unit[index]) : np.searchsorted(unit, unit[index], "right")]
        source, target = orderings["source"][index], orderings["target"][index]
        # A hub stands for the rank that entered last, or left first.
        givers, needers = rows[rows["source"] < processes], rows[rows["target"] < processes]
        pairs["source"][pair] = source if source < processes else givers["source"][givers["sent_ticks"].argmax()]
        pairs["target"][pair] = target if target < processes else needers["target"][needers["received_ticks"].argmin()]
    latencies = census.latencies.copy()
    reversed_count = int(pairs["reversed"].sum())
    latencies[0, 0] += census.reversed - reversed_count  # a pushed receive lands on its send
    bins = np.searchsorted(latency_edges_ticks(), pairs["worst_ticks"][pairs["reversed"] > 0], "right") - 1
    latencies[1] = np.bincount(bins, minlength=len(latencies[1]))
    return replace(
        census,
        reversed=reversed_count,
        broken=len(pairs) - reversed_count,
        pairs=merge_pairs(pairs),
        latencies=latencies,
    )
