"""The tree and linear algorithms: ping-pongs along the edges of a tree, summed from the root down."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from tracesync.clocks.arrays import Floats, Ints, Rows
from tracesync.clocks.edge_loops import estimate_edges, sum_from_root
from tracesync.clocks.estimates import ESTIMATE, MOST_DRIFT, slopes
from tracesync.clocks.lines import SIGMAS_99, UNKNOWN_DRIFT

ENVELOPE = 0.1
"""The share of each side's bounds that the envelope averages. tests/bench/rounds.py measures the result."""
QUICKEST = 0.0
"""Instead of the envelope, the one exchange with the smallest round trip."""
ASYMMETRY = 0.15
"""One standard deviation of the error of a two-way measurement, as a share of the most that it can be. No exchange
shows this error; it is a few percent between equal hosts on an idle path, and this leaves room for worse."""
SOFTWARE_SIGMA_NS = 200
"""An MPI library can take another code path in each direction. In shared memory that was most of the latency."""
LONGEST_IDLE = 1.5
"""Idle paths through one network differ by a few hops: none takes more than this many times the usual round trip."""
SURE_EXCHANGES = 8
"""With fewer, all may have been delayed in one direction, and only the hard interval counts."""


class Burst(Protocol):
    """The ping-pongs of one round. A parent has a lower number than its child."""

    @property
    def edges(self) -> Rows:
        """The fields parent, child, and the start and count of the edge's rows in `stamps`."""

    @property
    def stamps(self) -> Ints:
        """The parent sent, the child received, the child sent, the parent received."""


class EdgeEstimates(NamedTuple):
    """Offsets against the parent, as the columns of ESTIMATE."""

    local_ns: Ints
    offset_ns: Ints
    below_ns: Floats
    above_ns: Floats
    round_trip_ns: Floats


def estimate_rounds(bursts: Sequence[Burst], clocks: int, kept_share: float) -> list[Rows]:
    """ESTIMATE rows for each round. Clocks that no chain of edges joins to clock 0 are left out."""
    trees = [(joined_edges(burst.edges), burst.stamps) for burst in bursts]
    least_trip_ns = np.full(clocks, np.inf)
    rounds = [_estimate(*tree, kept_share, least_trip_ns, np.zeros(clocks), UNKNOWN_DRIFT) for tree in trees]
    if len(rounds) < 2:
        return rounds
    # Edges are measured at different moments, so drift counts. It is known only after a first pass.
    found = slopes(rounds, clocks)
    return [_estimate(*tree, kept_share, least_trip_ns, found, 0.0) for tree in trees]


def edge_estimates(edges: Rows, stamps: Ints, edge_slopes: Floats, kept_share: float) -> EdgeEstimates:
    count = len(edges)
    found = EdgeEstimates(np.empty(count, np.int64), np.empty(count, np.int64), *np.empty((3, count)))
    rows = np.ascontiguousarray(stamps)
    estimate_edges(rows, edges["start"], edges["count"], edge_slopes, kept_share, MOST_DRIFT, *found)
    return found


def path_sigma_ns(latency_ns: Floats) -> Floats:
    """The standard deviation of an offset that was measured over an idle path of this latency."""
    sigma_ns: Floats = np.minimum(np.hypot(ASYMMETRY * latency_ns, SOFTWARE_SIGMA_NS), latency_ns / SIGMAS_99)
    return sigma_ns


def joined_edges(edges: Rows) -> Rows:
    """The edges with stamps that lead to clock 0, one for each child, in the children's order."""
    edges = edges[(edges["count"] > 0) & (edges["parent"] < edges["child"])]
    edges = edges[np.unique(edges["child"], return_index=True)[1]]
    if np.isin(edges["parent"][edges["parent"] > 0], edges["child"]).all():
        return edges
    reached = {0}
    for parent, child in zip(edges["parent"].tolist(), edges["child"].tolist(), strict=True):
        if parent in reached:
            reached.add(child)
    joined: Rows = edges[np.isin(edges["child"], list(reached))]
    return joined


def _estimate(
    edges: Rows, stamps: Ints, kept_share: float, least_trip_ns: Floats, clock_slopes: Floats, slope_sigma: float
) -> Rows:
    """Lowers `least_trip_ns`, which holds the smallest round trip that each clock has had to its parent."""
    if not len(edges):
        return np.empty(0, ESTIMATE)
    parent_slopes = clock_slopes[edges["parent"]]
    found = edge_estimates(edges, stamps, (1 + clock_slopes[edges["child"]]) / (1 + parent_slopes) - 1, kept_share)
    widest_ns = np.maximum(found.below_ns, found.above_ns)
    least_trip_ns[edges["child"]] = least_ns = np.minimum(least_trip_ns[edges["child"]], found.round_trip_ns)
    # What a round trip takes beyond the idle path was spent in queues, perhaps all in one direction.
    idle_ns = np.minimum(least_ns, LONGEST_IDLE * np.median(least_ns))
    waited_ns = np.where(edges["count"] < SURE_EXCHANGES, widest_ns, (found.round_trip_ns - idle_ns) / 2)
    sigma_ns = path_sigma_ns(np.maximum(widest_ns - waited_ns, 1))
    parent_rows = np.where(edges["parent"] > 0, np.searchsorted(edges["child"], edges["parent"]), -1)
    root_ns = (found.local_ns + found.offset_ns)[parent_rows < 0].min()
    columns = (found.local_ns, found.offset_ns, sigma_ns, found.below_ns, found.above_ns)
    sum_from_root(parent_rows, parent_slopes, slope_sigma, MOST_DRIFT, waited_ns, *columns)
    sigma_ns += waited_ns / SIGMAS_99

    rows = np.zeros(len(edges) + 1, ESTIMATE)
    rows["local_ns"][0] = root_ns
    for name, column in zip(ESTIMATE.names or (), (edges["child"], *columns), strict=True):
        rows[name][1:] = column
    return rows
