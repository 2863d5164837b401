"""Matches runs into messages and collectives, in parts that threads can sweep side by side."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from tracesync.causality.match_loops import assign_roles, pair_up
from tracesync.causality.rows import COLLECTIVES, END, GATHERING, LINK, MEMBER, OTHER_GROUP, RECEIVES, SENDS, Purpose
from tracesync.causality.sweep_loops import Sweep
from tracesync.clocks.arrays import Bools, Ints, Rows
from tracesync.clocks.maps import MapTable

Result = TypeVar("Result")
Spread = Callable[[Callable[[Any], Result], Iterable[Any]], list[Result]]
"""Like `map`, on several threads."""

PIECE_ROWS = 1 << 18
"""Longer links and gatherings are cut, so that even one of them keeps all threads busy."""


@dataclass(frozen=True, eq=False)
class Matched:
    links: Rows
    gatherings: Rows
    members: Rows
    unmatched: int
    unmatched_collectives: int
    ends: Sequence[Rows]
    """The arrays that the rows above point into."""

    def sweeps(self, parts: int, maps: MapTable, map_of_process: Ints, purpose: Purpose) -> list[Sweep]:
        """At most `parts` sweeps that cover all. The fit has no use for messages that stay on one map."""
        links, gatherings = self.links, self.gatherings
        if purpose is Purpose.FIT:
            links = links[map_of_process[links["source"]] != map_of_process[links["target"]]]
        call_rows = gatherings["count"] * gatherings["members"]
        parts = min(parts, 1 + int(links["count"].sum() + call_rows.sum()) // 16384)
        shares = zip(_shares(links["count"], parts), _shares(call_rows, parts), strict=True)
        return [Sweep(links[a], gatherings[b], self.members, maps, map_of_process, purpose) for a, b in shares]


def match(runs: Rows, ends: Sequence[Rows], cut: Bools, spread: Spread[Any], parts: int) -> Matched:
    """`runs` must hold both sides of each link, and equally many calls from each member of a communicator."""
    links, receives = _links(runs[runs["side"] == SENDS], runs[runs["side"] == RECEIVES])
    spread(lambda part: pair_up(links[part], receives[part], cut.view(np.uint8)), _shares(links["count"], parts))
    unmatched = runs["count"][runs["side"] != COLLECTIVES].sum() - 2 * links["count"].sum()
    links, skipped = _pieces(links, np.full(len(links), PIECE_ROWS))
    links["sends"] += skipped * END.itemsize
    links["receives"] += skipped * END.itemsize

    gatherings, members = _gatherings(runs[runs["side"] == COLLECTIVES])
    gatherings, gatherings["first"] = _pieces(gatherings, PIECE_ROWS // gatherings["members"] + 1)
    shares = _shares(gatherings["count"] * gatherings["members"], parts)
    disputed = spread(lambda part: assign_roles(gatherings[part], members), shares)
    return Matched(links, gatherings, members, int(unmatched), sum(disputed), ends)


def _links(sends: Rows, receives: Rows) -> tuple[Rows, Ints]:
    """LINK rows that still count their sends, and the count of each one's receives."""
    source = np.concatenate([sends["process"], receives["peer"]])
    target = np.concatenate([sends["peer"], receives["process"]])
    both = np.concatenate([sends, receives])
    order = np.lexsort((both["side"], both["comm"], target, source))
    source, target, both = source[order], target[order], both[order]
    opens = np.flatnonzero(
        np.diff(source, prepend=-1) | np.diff(target, prepend=-1) | np.diff(both["comm"], prepend=-1)
    )
    first = opens[np.diff(opens, append=len(both)) == 2]
    first = first[both["side"][first] != both["side"][first + 1]]
    links = np.empty(len(first), LINK)
    links["source"], links["target"], links["count"] = source[first], target[first], both["count"][first]
    links["sends"], links["receives"] = both["address"][first], both["address"][first + 1]
    return links, both["count"][first + 1]


def _gatherings(runs: Rows) -> tuple[Rows, Rows]:
    runs = runs[np.lexsort((runs["peer"], runs["comm"]))]
    members = np.empty(len(runs), MEMBER)
    members["process"], members["address"] = runs["process"], runs["address"]
    members["group"], members["rank"] = np.divmod(runs["peer"], OTHER_GROUP)
    _, first, count = np.unique(runs["comm"], return_index=True, return_counts=True)
    gatherings = np.zeros(len(first), GATHERING)
    gatherings["first_member"], gatherings["members"], gatherings["count"] = first, count, runs["count"][first] // 2
    gatherings["inter"] = members["group"][first + count - 1]
    return gatherings[count > 1], members


def _pieces(rows: Rows, most: Ints) -> tuple[Rows, Ints]:
    """Rows whose counts are at most `most`, and how far into its old row each starts."""
    pieces = -(-rows["count"] // most)
    cut, most = np.repeat(rows, pieces), np.repeat(most, pieces)
    skipped = (np.arange(len(cut)) - np.repeat(np.cumsum(pieces) - pieces, pieces)) * most
    cut["count"] = np.minimum(cut["count"] - skipped, most)
    return cut, skipped


def _shares(sizes: Ints, parts: int) -> list[slice]:
    middles = np.cumsum(sizes) - sizes / 2
    edges = [0, *np.searchsorted(middles, np.arange(1, parts) * sizes.sum() / parts).tolist(), len(sizes)]
    return list(map(slice, edges, edges[1:]))
