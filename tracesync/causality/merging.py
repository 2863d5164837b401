"""Joins what the parts of a sweep kept. The result does not depend on how the work was shared out."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tracesync.causality.census import PAIR, Census
from tracesync.clocks.arrays import Rows


def merge_censuses(parts: Sequence[Census]) -> Census:
    counts = ("messages", "reversed", "unmatched", "collectives", "broken", "unmatched_collectives", "latencies")
    totals: dict[str, Any] = {name: sum(getattr(part, name) for part in parts) for name in counts}
    return Census(**totals, pairs=merge_pairs(np.concatenate([part.pairs for part in parts])))


def merge_pairs(rows: Rows) -> Rows:
    keys, pair_of = np.unique(rows["source"] << 32 | rows["target"], return_inverse=True)
    pairs = np.zeros(len(keys), PAIR)
    pairs["source"], pairs["target"] = np.divmod(keys, 2**32)
    np.add.at(pairs["reversed"], pair_of, rows["reversed"])
    np.add.at(pairs["broken"], pair_of, rows["broken"])
    np.maximum.at(pairs["worst_ticks"], pair_of, rows["worst_ticks"])
    return pairs


def merge_bounds(parts: Sequence[Rows]) -> Rows:
    bounds = np.concatenate(parts)
    order = np.argsort(bounds["key"])
    opens = np.diff(bounds["key"][order], prepend=-1) != 0
    shared = ~(opens & np.append(opens[1:], True))[: len(opens)]
    rivals = bounds.take(order[shared])
    order[shared] = order[shared][np.lexsort([rivals[name] for name in ("source", "time_ticks", "slack_ticks", "key")])]
    merged: Rows = bounds.take(order[opens])
    merged["count"] = np.add.reduceat(bounds["count"][order], np.flatnonzero(opens))
    return merged
