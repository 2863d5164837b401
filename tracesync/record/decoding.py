"""Turns the files of one launch into a Record, trusting nothing in them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tracesync.clocks.arrays import Bools, Ints, Rows
from tracesync.errors import TracesyncError
from tracesync.record.cells import (
    CELL,
    MAX_ROUNDS,
    ORIGIN_CLOCKS,
    VALUES,
    Kind,
    Launch,
    checks,
    damaged,
    unpack_header,
)
from tracesync.record.stamps import EDGE, LOG, Exchanges, Moment, Record, Round

_BATCH_BYTES = 2**21  # many small files are decoded at once, yet within the processor's cache
_MAX_NS = 2**62  # so that the difference of any two stamps fits an int64
_MAX_HOST_BYTES = 256  # POSIX limits a host name to 255
_MAX_ABSENT_READINGS = 2**25  # the zeros that stand for missing hosts' barriers take 256 MB at most
_OF_A_ROUND = (Kind.TREE, Kind.LINEAR, Kind.BARRIERS)
_OF_AN_EDGE = (Kind.TREE, Kind.LINEAR, Kind.PROBE)
_Numbers = NDArray[np.integer[Any]]


class _File(NamedTuple):
    name: str
    clock: int
    body: memoryview


class _Cells(NamedTuple):
    """The cells of one kind, as columns, in the order of clock and then of writing."""

    clock: _Numbers
    round: _Numbers
    peer: _Numbers
    used: _Numbers
    values: Ints

    def take(self, rows: Ints | slice) -> "_Cells":
        return _Cells(self.clock[rows], self.round[rows], self.peer[rows], self.used[rows], self.values[rows])

    def listed(self) -> Ints:
        """The values in use."""
        return self.values.ravel()[(np.arange(VALUES, dtype=np.uint8) < self.used[:, None]).ravel()]


def decode(name: str, files: Iterable[tuple[str, bytes]]) -> Record:
    """`files` are (name, contents), in the order of their clocks. `name` stands for them all in errors."""
    launches: list[Launch] = []
    parts: dict[Kind, list[_Cells]] = {kind: [] for kind in Kind}
    for batch in _batches(files, launches):
        for kind, part in _sift(batch, launches[0]):
            parts[kind].append(part)
    if not any(len(part.clock) for part in parts[Kind.ROUND]):
        raise TracesyncError(f"{name}: the record holds no whole round: the job died at its start, or could not write")
    launch = launches[0]
    cells = {kind: _joined(parts.pop(kind)) for kind in Kind if kind not in _OF_A_ROUND}

    ranks, clocks = cells[Kind.RANKS].listed(), np.repeat(cells[Kind.RANKS].clock, cells[Kind.RANKS].used)
    clock_of_rank = np.full(launch.ranks, -1, np.int64)
    clock_of_rank[ranks] = clocks
    if (clock_of_rank[ranks] != clocks).any():
        raise _inconsistent(name, "two hosts claim one rank")
    origins = cells[Kind.ORIGIN]
    return Record(
        hosts=_hosts(name, cells[Kind.HOST], launch),
        clock_of_rank=clock_of_rank,
        rounds=_rounds(name, cells[Kind.ROUND], parts, launch),
        logs=_logs(name, cells[Kind.LOG], launch),
        log_interval_ns=launch.log_interval_ns,
        probes=_exchanges(name, cells[Kind.PROBE]),
        origins=dict(zip(origins.peer.tolist(), origins.values[:, 0].tolist(), strict=True)),
        origin_clock=ORIGIN_CLOCKS[origins.values[0, 1] if len(origins.peer) else 0],
    )


def _joined(parts: list[_Cells]) -> _Cells:
    return _Cells(*map(np.concatenate, zip(*parts, strict=True)))


def _inconsistent(name: str, cause: str) -> TracesyncError:
    return TracesyncError(f"{name}: the record is damaged: {cause}; copy it again")


def _batches(files: Iterable[tuple[str, bytes]], launches: list[Launch]) -> Iterator[list[_File]]:
    """Checks the headers, and leaves the launch that they agree on in `launches`."""
    batch: list[_File] = []
    size, last_clock = 0, -1
    for name, data in files:
        header = unpack_header(name, data)
        if header is None:
            continue
        launch, clock = header
        if not launches:
            launches.append(launch)
        if launch != launches[0] or clock <= last_clock:
            raise TracesyncError(f"{name}: a copy, or a file of another launch; move it out of the record's folder")
        last_clock = clock
        batch.append(_File(name, clock, memoryview(data)[CELL.itemsize : len(data) - len(data) % CELL.itemsize]))
        size += len(data)
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _sift(batch: list[_File], launch: Launch) -> Iterator[tuple[Kind, _Cells]]:
    """Drops torn tails and unfinished rounds, refuses other damage, and sorts the rest by kind."""
    cells = np.frombuffer(b"".join(file.body for file in batch), CELL)
    counts = np.array([len(file.body) // CELL.itemsize for file in batch])
    ends = np.cumsum(counts)
    clock = np.repeat(np.array([file.clock for file in batch], np.int32), counts)
    kinds = np.ascontiguousarray(cells["kind"])

    def refuse(row: int) -> TracesyncError:
        file = int(np.searchsorted(ends, row, "right"))
        return damaged(batch[file].name, int(row - ends[file] + counts[file] + 1) * CELL.itemsize)

    whole = checks(cells) == cells["check"]
    for row in np.flatnonzero(~whole[:-1] & whole[1:] & (clock[:-1] == clock[1:]))[:1]:
        raise refuse(int(np.flatnonzero(~whole & (clock == clock[row]))[0]))

    closed = np.concatenate([[0], np.cumsum(whole & (kinds == Kind.ROUND))])
    number = (closed[:-1] - np.repeat(closed[ends - counts], counts)).astype(np.int32)
    finished = closed[:-1] < np.repeat(closed[ends], counts)
    for kind in Kind:  # a later release may add kinds, which this one passes over
        rows = np.flatnonzero((kinds == kind) & whole & (finished if kind in _OF_A_ROUND else True))
        mine = cells.take(rows)
        part = _Cells(clock[rows], number[rows], mine["peer"].copy(), mine["used"].copy(), mine["values"].copy())
        sound = _sound(kind, part, launch)
        if not sound.all():
            raise refuse(int(rows[np.argmin(sound)]))
        yield kind, part


def _sound(kind: Kind, cells: _Cells, launch: Launch) -> Bools:
    values = cells.values
    sound = cells.used <= VALUES

    def within(columns: slice, low: int, high: int) -> Bools | bool:
        chosen = values[:, columns]
        if not chosen.size or (chosen.min() >= low and chosen.max() < high):
            return True
        return np.asarray(np.all((chosen >= low) & (chosen < high), axis=1))

    if kind == Kind.RANKS:
        sound &= within(slice(VALUES), 0, launch.ranks)
    elif kind == Kind.ROUND:
        sound &= within(slice(1), 0, len(Moment))
    elif kind == Kind.ORIGIN:
        sound &= within(slice(1), -_MAX_NS, _MAX_NS) & within(slice(1, 2), 0, len(ORIGIN_CLOCKS))
        sound &= cells.peer < launch.ranks
    elif kind != Kind.HOST:
        sound &= within(slice(3 if kind == Kind.LOG else VALUES), -_MAX_NS, _MAX_NS)
    if kind in _OF_AN_EDGE:
        # A parent has a lower number than its child, so the edges cannot form a cycle.
        sound &= (cells.peer < cells.clock) & (values[:, 0] <= values[:, 3]) & (values[:, 1] <= values[:, 2])
    return sound


def _bounds(numbers: _Numbers, count: int) -> Iterator[tuple[int, slice]]:
    """Each of the ascending `numbers` that occurs, with its rows."""
    starts = np.searchsorted(numbers, np.arange(count + 1, dtype=numbers.dtype))
    present = np.flatnonzero(np.diff(starts))
    return zip(present.tolist(), map(slice, starts[present].tolist(), starts[present + 1].tolist()), strict=True)


def _hosts(name: str, cells: _Cells, launch: Launch) -> tuple[str, ...]:
    hosts = [""] * launch.clocks
    for clock, rows in _bounds(cells.clock, launch.clocks):
        text = cells.values[rows].tobytes().rstrip(b"\0")
        if len(text) > _MAX_HOST_BYTES:
            raise _inconsistent(name, f"a host name is longer than {_MAX_HOST_BYTES} bytes")
        hosts[clock] = text.decode(errors="replace")
    return tuple(hosts)


def _logs(name: str, cells: _Cells, launch: Launch) -> tuple[Rows, ...]:
    log = cells.values.astype(np.int64, copy=False).view(LOG)[:, 0]
    if ((np.diff(log["raw_ns"]) < 0) & (np.diff(cells.clock) == 0)).any():
        raise _inconsistent(name, "a host's log runs backwards")
    logs = [log[:0]] * launch.clocks
    for clock, rows in _bounds(cells.clock, launch.clocks):
        logs[clock] = log[rows]
    return tuple(logs)


def _first_rows(cells: _Cells) -> Ints:
    """Of each clock."""
    return np.flatnonzero(np.diff(cells.clock, prepend=np.int32(-1)))


def _exchanges(name: str, cells: _Cells) -> Exchanges | None:
    if not len(cells.clock):
        return None
    starts = _first_rows(cells)
    edges = np.empty(len(starts), EDGE)
    edges["parent"], edges["child"] = cells.peer[starts], cells.clock[starts]
    edges["start"], edges["count"] = starts, np.diff(starts, append=len(cells.clock))
    if (np.repeat(edges["parent"], edges["count"]) != cells.peer).any():
        raise _inconsistent(name, "a host has two parents")
    return Exchanges(edges, cells.values.astype(np.int64, copy=False))


def _barriers(name: str, cells: _Cells, launch: Launch) -> Ints | None:
    readings = cells.listed()
    if not len(readings):
        return None
    starts = _first_rows(cells)
    counts = np.add.reduceat(cells.used, starts, dtype=np.int64)
    if (counts != counts[0]).any():
        raise _inconsistent(name, "the hosts passed different numbers of barriers")
    table = np.zeros((launch.clocks, counts[0]), np.int64)
    table[cells.clock[starts]] = readings.reshape(len(starts), -1)
    return table


def _by_round(parts: list[_Cells]) -> dict[int, _Cells]:
    """Empties `parts` as it goes, since the stamps of a large job take gigabytes."""
    rounds = defaultdict(list)
    while parts:
        part = parts.pop()
        order = np.argsort(part.round, kind="stable")
        for number, rows in _bounds(part.round[order], int(part.round.max(initial=-1)) + 1):
            rounds[number].append(part.take(order[rows]))
    return {number: _joined(rounds.pop(number)[::-1]) for number in list(rounds)}


def _rounds(name: str, marks: _Cells, parts: dict[Kind, list[_Cells]], launch: Launch) -> tuple[Round, ...]:
    count = int(marks.round.max()) + 1
    if count > MAX_ROUNDS:
        raise TracesyncError(f"{name}: more than the limit of {MAX_ROUNDS:,} rounds; take fewer, or probe instead")
    moments = np.empty(count, np.int64)
    moments[marks.round] = marks.values[:, 0]
    if (moments[marks.round] != marks.values[:, 0]).any():
        raise _inconsistent(name, "the hosts disagree about the rounds")
    trees, linears = (
        {number: _exchanges(name, cells) for number, cells in _by_round(parts[kind]).items()}
        for kind in (Kind.TREE, Kind.LINEAR)
    )
    readings = _by_round(parts[Kind.BARRIERS])
    absent = sum(int(part.used.sum()) * (launch.clocks / len(_first_rows(part)) - 1) for part in readings.values())
    if absent > _MAX_ABSENT_READINGS:
        raise TracesyncError(f"{name}: most of the record's {launch.clocks:,} files are missing; copy them all here")
    barriers = {number: _barriers(name, readings.pop(number), launch) for number in list(readings)}
    return tuple(
        Round(Moment(moment), trees.get(number), linears.get(number), barriers.get(number))
        for number, moment in enumerate(moments.tolist())
    )
