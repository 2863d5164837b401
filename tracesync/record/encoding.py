"""Turns a Record into the files that the wrapper would have written."""

import zlib
from collections.abc import Iterator

import numpy as np

from tracesync.clocks.arrays import Ints, Rows
from tracesync.record.cells import CELL, ORIGIN_CLOCKS, VALUES, Kind, Launch, checks, pack_header, places
from tracesync.record.stamps import EDGE, Exchanges, Record

_BATCH_CLOCKS = 256  # keeps the cells in hand to a few megabytes

_Part = tuple[Ints, Rows]
"""Cells, and the clock of each."""


def encode(record: Record) -> Iterator[tuple[int, bytes]]:
    """Each clock with the contents of its file. The same record gives the same bytes."""
    clocks = len(record.hosts)
    token = zlib.crc32(record.logs[0].tobytes())
    launch = Launch(token, clocks, len(record.clock_of_rank), record.log_interval_ns)
    ranks = np.argsort(record.clock_of_rank, kind="stable")
    first_rank = np.searchsorted(record.clock_of_rank[ranks], np.arange(clocks + 1))
    for first in range(0, clocks, _BATCH_CLOCKS):
        batch = np.arange(first, min(first + _BATCH_CLOCKS, clocks))
        members = ranks[first_rank[first] : first_rank[batch[-1] + 1]]
        parts = [_lists(Kind.RANKS, batch, first_rank[batch + 1] - first_rank[batch], members), *_parts(record, batch)]
        owners = np.concatenate([owner for owner, _ in parts])
        order = np.argsort(owners, kind="stable")
        cells = np.concatenate([part.view(np.uint8) for _, part in parts]).view(CELL).take(order)
        cells["check"] = checks(cells)
        for clock, mine in zip(batch.tolist(), np.split(cells, np.searchsorted(owners[order], batch[1:])), strict=True):
            yield clock, pack_header(launch, clock) + mine.tobytes()


def _parts(record: Record, batch: Ints) -> Iterator[_Part]:
    names = [record.hosts[clock].encode() for clock in batch]
    names = [name + bytes(-len(name) % 8) for name in names]
    yield _lists(Kind.HOST, batch, np.array([len(name) // 8 for name in names]), np.frombuffer(b"".join(names), "<i8"))
    logs = [record.logs[clock] for clock in batch]
    rows = np.frombuffer(b"".join(log.tobytes() for log in logs), np.int64).reshape(-1, VALUES)
    yield _rows(Kind.LOG, np.repeat(batch, [len(log) for log in logs]), 0, rows)
    for taken in record.rounds:
        yield _edges(Kind.TREE, taken.tree, batch)
        yield _edges(Kind.LINEAR, taken.linear, batch)
        if taken.barriers is not None:
            counts = np.full(len(batch), taken.barriers.shape[1])
            yield _lists(Kind.BARRIERS, batch, counts, taken.barriers[batch].ravel())
        yield _rows(Kind.ROUND, batch, 0, np.full((len(batch), 1), taken.moment))
    yield _edges(Kind.PROBE, record.probes, batch)
    if batch[0] == 0 and record.origins:
        rows = np.array([(origin, ORIGIN_CLOCKS.index(record.origin_clock)) for origin in record.origins.values()])
        yield _rows(Kind.ORIGIN, np.zeros(len(rows), np.int64), np.array(list(record.origins)), rows)


def _rows(kind: Kind, clocks: Ints, peers: Ints | int, rows: Ints) -> _Part:
    cells = np.zeros(len(rows), CELL)
    cells["kind"], cells["used"], cells["peer"] = kind, rows.shape[1], peers
    cells["values"][:, : rows.shape[1]] = rows
    return clocks, cells


def _lists(kind: Kind, batch: Ints, counts: Ints, values: Ints) -> _Part:
    """`counts` of the `values` for each clock in turn, packed into as few cells as hold them."""
    needed = -(-counts // VALUES)
    used = np.minimum(np.repeat(counts, needed) - VALUES * places(needed), VALUES)
    rows = np.zeros((len(used), VALUES), np.int64)
    rows[np.arange(VALUES) < used[:, None]] = values
    clocks, cells = _rows(kind, np.repeat(batch, needed), 0, rows)
    cells["used"] = used
    return clocks, cells


def _edges(kind: Kind, exchanges: Exchanges | None, batch: Ints) -> _Part:
    exchanges = exchanges or Exchanges(np.empty(0, EDGE), np.empty((0, VALUES), np.int64))
    children = exchanges.edges["child"]
    edges = exchanges.edges[(children >= batch[0]) & (children <= batch[-1])]
    counts = edges["count"]
    stamps = exchanges.stamps[np.repeat(edges["start"], counts) + places(counts)]
    return _rows(kind, np.repeat(edges["child"], counts), np.repeat(edges["parent"], counts), stamps)
