# mypy: disable-error-code="valid-type, untyped-decorator, no-any-return, attr-defined"
"""What is kept of a sweep: counts of violations, the tightest orderings, or those that repair must look at."""

import cython
import numpy as np
from cython.cimports.libc.stdint import INT64_MAX, INT64_MIN, int64_t, uint64_t
from cython.cimports.libc.string import memcpy
from cython.cimports.tracesync.causality.rows import TO_ROOT, Ordering
from cython.cimports.tracesync.causality.store_loops import Pile, Table
from cython.cimports.tracesync.causality.sweep_loops import Sweep

from tracesync.causality.census import LATENCY_BINS, PAIR, Census
from tracesync.causality.rows import ORDERING
from tracesync.clocks.arrays import Rows
from tracesync.clocks.bounds import BOUND

Pair = cython.struct(source=int64_t, target=int64_t, reversed=int64_t, broken=int64_t, worst_ticks=int64_t)
Bound = cython.struct(
    key=int64_t, source=int64_t, target=int64_t, kind=int64_t, time_ticks=int64_t, slack_ticks=int64_t, count=int64_t
)
Window = cython.struct(index=int64_t, low=int64_t, high=int64_t)


def count_violations(sweep: Sweep) -> Census:
    latencies = np.zeros((2, LATENCY_BINS), np.int64)
    bins: int64_t[:, ::1] = latencies
    index: Table = Table()
    pairs: Pile = Pile(PAIR)
    collectives: int64_t = 0
    i: cython.Py_ssize_t
    with cython.nogil:
        while sweep.next_block():
            block: cython.pointer[Ordering] = sweep.block
            if block.kind == 0:
                for i in range(sweep.filled):
                    slack: int64_t = _slack(block + i)
                    if slack >= 0:
                        bins[0, _latency_bin(slack)] += 1
                    else:
                        bins[1, _latency_bin(-cython.cast(uint64_t, slack))] += 1
                        _blame(block + i, index, pairs)
                continue
            worst: cython.pointer[Ordering] = block
            for i in range(sweep.filled):
                if block[i].opens or _slack(block + i) < _slack(worst):
                    worst = block + i
                if i + 1 == sweep.filled or block[i + 1].opens:
                    collectives += 1
                    if _slack(worst) < 0:
                        _blame(worst, index, pairs)
    found = pairs.rows()
    return Census(
        messages=int(latencies.sum()),
        reversed=int(found["reversed"].sum()),
        collectives=collectives,
        broken=int(found["broken"].sum()),
        pairs=found,
        latencies=latencies,
    )


def keep_tightest(sweep: Sweep, edges: cython.const[int64_t][::1]) -> Rows:
    """BOUND rows: the least slack between two maps, for each kind and each window between the edges."""
    index: Table = Table()
    bounds: Pile = Pile(BOUND)
    window: Window = Window(0, INT64_MAX, INT64_MIN)
    best: cython.pointer[Bound] = cython.NULL
    i: cython.Py_ssize_t
    with cython.nogil:
        while sweep.next_block():
            for i in range(sweep.filled):
                row: cython.pointer[Ordering] = sweep.block + i
                source: int64_t = sweep.map_of_process[row.source]
                target: int64_t = sweep.map_of_process[row.target]
                if source == target:
                    continue
                _locate(cython.address(window), edges, row.sent_ticks)
                # Where many ranks need one, a bound for each of them is enough, whoever came last.
                key: int64_t = source if row.kind == 0 or row.kind & TO_ROOT else 0
                key |= window.index << 48 | cython.cast(int64_t, row.kind) << 40 | target << 20
                if not best or best.key != key:
                    place: cython.pointer[int64_t] = index.slot(key)
                    if place[0] < 0:
                        place[0] = bounds.count
                        cython.cast(cython.pointer[Bound], bounds.add(1))[0] = Bound(
                            key, source, target, row.kind, row.sent_ticks, _slack(row), 0
                        )
                    best = cython.cast(cython.pointer[Bound], bounds.data) + place[0]
                best.count += 1
                slack: int64_t = _slack(row)
                if slack <= best.slack_ticks and (
                    slack < best.slack_ticks
                    or row.sent_ticks < best.time_ticks
                    or (row.sent_ticks == best.time_ticks and source < best.source)
                ):
                    best.source, best.time_ticks, best.slack_ticks = source, row.sent_ticks, slack
    return bounds.rows()


def keep_endangered(sweep: Sweep, starts: cython.const[int64_t][::1], ends: cython.const[int64_t][::1]) -> Rows:
    """ORDERING rows of all that is violated, or could be if events moved later within these spans."""
    kept: Pile = Pile(ORDERING)
    window: Window = Window(0, INT64_MAX, INT64_MIN)
    processes: int64_t = sweep.map_of_process.shape[0]
    first: cython.Py_ssize_t = 0
    wanted: cython.bint = False
    i: cython.Py_ssize_t
    with cython.nogil:
        while sweep.next_block():
            for i in range(sweep.filled):
                row: cython.pointer[Ordering] = sweep.block + i
                if row.opens:
                    first, wanted = i, False
                if row.target < processes:
                    _locate(cython.address(window), starts, row.sent_ticks)
                    wanted |= _slack(row) < 0 or (window.index > 0 and row.received_ticks <= ends[window.index - 1])
                if wanted and (i + 1 == sweep.filled or row[1].opens):
                    memcpy(kept.add(i + 1 - first), sweep.block + first, (i + 1 - first) * cython.sizeof(Ordering))
    return kept.rows()


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _slack(row: cython.pointer[Ordering]) -> int64_t:
    return cython.cast(uint64_t, row.received_ticks) - cython.cast(uint64_t, row.sent_ticks)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _latency_bin(ticks: uint64_t) -> cython.int:
    """The exponent and the two leading bits of the number as a double."""
    number: cython.double = cython.cast(int64_t, ticks >> 1 if ticks >> 63 else ticks)
    bits: uint64_t = 0
    memcpy(cython.address(bits), cython.address(number), 8)
    return ticks if ticks < 4 else (bits >> 50) - 4 * 1024


@cython.cfunc
@cython.nogil
@cython.exceptval(-1)
def _blame(row: cython.pointer[Ordering], index: Table, pairs: Pile) -> cython.int:
    place: cython.pointer[int64_t] = index.slot(row.source << 32 | row.target)
    if place[0] < 0:
        place[0] = pairs.count
        cython.cast(cython.pointer[Pair], pairs.add(1))[0] = Pair(row.source, row.target, 0, 0, 0)
    pair: cython.pointer[Pair] = cython.cast(cython.pointer[Pair], pairs.data) + place[0]
    pair.worst_ticks = max(pair.worst_ticks, -_slack(row))
    pair.reversed += row.kind == 0
    pair.broken += row.kind != 0
    return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _locate(window: cython.pointer[Window], edges: cython.const[int64_t][::1], ticks: int64_t) -> cython.void:
    """Make `index` the number of edges that are not after this time."""
    if window.low <= ticks < window.high:
        return
    low: cython.Py_ssize_t = 0
    high: cython.Py_ssize_t = edges.shape[0]
    while low < high:
        middle: cython.Py_ssize_t = (low + high) >> 1
        if edges[middle] <= ticks:
            low = middle + 1
        else:
            high = middle
    window.index = low
    window.low = edges[low - 1] if low else INT64_MIN
    window.high = edges[low] if low < edges.shape[0] else INT64_MAX
