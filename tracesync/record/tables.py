"""Offset tables in the formats of ovnisync and mpisync."""

import math
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import numpy as np

from tracesync.clocks.arrays import Floats, Ints
from tracesync.record.hostnames import first_mentions
from tracesync.record.table_lines import Line, looks_numeric, read_lines

OVNI_TABLE_NAME = "clock-offsets.txt"
"""ovniemu applies the file of this name in a trace's folder."""
OVNI_COLUMNS = ("rank", "hostname", "offset_median", "offset_mean", "offset_std")
WALL_COLUMN = "wallclock"

_SECONDS = 9  # the power of ten that turns seconds into nanoseconds
# mpisync reads whole microseconds at both ends of an exchange and rounds again to print, for each of two rows.
_MPISYNC_ROUNDING_NS = 6_000
# Ranks of one host leave a barrier up to a few scheduler slices apart, but never as far as this.
_BARRIER_SKEW_NS = 10**9


class Format(StrEnum):
    OVNI = "ovni"
    OVNI_DRIFT = "ovni drift"
    MPISYNC = "mpisync"

    @property
    def clock_name(self) -> str:
        return "realtime" if self is Format.MPISYNC else "monotonic"


@dataclass(frozen=True, eq=False)
class Table:
    """Each host appears once. Offsets are global − local, in nanoseconds of `clock_name`."""

    format: Format
    hosts: tuple[str, ...]
    ranks: tuple[int | None, ...]
    """The rank that measured each host, in the job that made the table."""
    offset_ns: Ints
    """A row for each measurement and a column for each host. Only a drift table has several rows."""
    wall_ns: Ints | None = None
    """Drift table: the reference host's CLOCK_REALTIME at each row, rising."""
    mean_ns: Floats | None = None
    """Plain ovni table: the mean of each host's samples, where the offset is their median. NaN if not given."""
    std_ns: Floats | None = None
    """Plain ovni table: their standard deviation. NaN if not given."""
    round_trip_ns: Ints | None = None
    """mpisync: the round trip of the exchange behind each offset."""

    @property
    def clock_name(self) -> str:
        return self.format.clock_name


def read_table(path: Path) -> Table:
    """Read a table of any of the formats, which its content tells apart."""
    lines = read_lines(Path(path))
    titles = next((index for index, line in enumerate(lines) if _is_header(line) or _is_row(line)), None)
    if titles is None:
        raise lines[0].error(
            f"this is no offset table; it needs the header of ovnisync (`{' '.join(OVNI_COLUMNS)}`, or "
            f"`{WALL_COLUMN}` and the hosts) or the rows of mpisync (host, round trip, offset)"
        )
    first, *rest = lines[titles:]
    if not _is_header(first):
        for line in lines[:titles]:
            if any(letter.isdigit() for field in line.fields[1:] for letter in field):
                raise line.error("this is neither a header nor a whole row; mend it, or start it with #")
        rows = [first, *rest]
        return _mpisync(rows) if len(first.fields) == 3 else _plain(list(OVNI_COLUMNS), rows)
    rows = [line for line in rest if line.fields != first.fields]  # joined files repeat the header
    if not rows:
        raise first.error("the table has a header but no rows; measure again with `tracesync sync`")
    return _drift(first, rows) if _names(first)[0] == WALL_COLUMN else _plain(_names(first), rows)


def _names(header: Line) -> list[str]:
    return [field.lower().replace(" ", "_") for field in header.fields]


def _is_header(line: Line) -> bool:
    names = _names(line)
    return (names[0] == WALL_COLUMN and len(names) > 1) or {"hostname", "offset_median"} <= set(names)


def _is_row(line: Line) -> bool:
    """Whether the line is whole for mpisync, or for an ovni table whose header is missing or in other words."""
    numbers = [looks_numeric(field) for field in line.fields[:3]]
    if len(line.fields) == 3:
        return numbers[1] and numbers[2]
    return len(line.fields) == len(OVNI_COLUMNS) and numbers == [True, False, True]


def _plain(names: list[str], rows: list[Line]) -> Table:
    column = {name: index for index, name in enumerate(names)}
    for row in rows:
        row.expect(names)
    hosts = [row.host(column["hostname"]) for row in rows]
    offsets = [row.integer(column["offset_median"]) for row in rows]
    firsts = first_mentions(hosts)
    for row, host, offset, first in zip(rows, hosts, offsets, firsts, strict=True):
        if offset != offsets[first]:
            raise _two_values(row, rows[first], host)
    kept = sorted(set(firsts))

    def statistic(name: str) -> Floats:
        return np.array([rows[index].real(column[name]) if name in column else math.nan for index in kept])

    return Table(
        Format.OVNI,
        tuple(hosts[index] for index in kept),
        tuple(rows[index].rank(column["rank"]) if "rank" in column else None for index in kept),
        np.array([offsets], np.int64)[:, kept],
        mean_ns=statistic("offset_mean"),
        std_ns=np.abs(statistic("offset_std")),
    )


def _mpisync(rows: list[Line]) -> Table:
    """mpisync writes a row for each rank, so one host may have several that differ by their noise."""
    for row in rows:
        row.expect(["host", "round trip", "offset"])
    hosts = [row.host(0) for row in rows]
    trips = [row.integer(1, _SECONDS) for row in rows]
    offsets = [row.integer(2, _SECONDS) for row in rows]
    best: dict[int, int] = {}
    for index, first in enumerate(first_mentions(hosts)):
        if trips[index] < 0:
            raise rows[index].error("the round trip is negative; the columns are host, round trip and offset")
        if abs(offsets[index] - offsets[first]) > (trips[index] + trips[first]) / 2 + _MPISYNC_ROUNDING_NS:
            raise _two_values(rows[index], rows[first], hosts[index])
        if first not in best or trips[index] < trips[best[first]]:
            best[first] = index
    chosen = list(best.values())
    return Table(
        Format.MPISYNC,
        tuple(hosts[first] for first in best),
        tuple(best),
        np.array([offsets], np.int64)[:, chosen],
        round_trip_ns=np.array(trips, np.int64)[chosen],
    )


def _drift(header: Line, rows: list[Line]) -> Table:
    """ovnisync writes a column for each rank. As in its plain table, a host's first rank counts."""
    hosts = [header.host(index) for index in range(1, len(header.fields))]
    firsts = first_mentions(hosts)
    kept = sorted(set(firsts))
    walls: list[int] = []
    offsets = []
    for previous, row in zip([header, *rows], rows, strict=False):
        fields = row.fields
        if fields == previous.fields:
            continue
        row.expect(header.fields)
        if not row.ended and previous is not header and len(fields[-1]) < len(previous.fields[-1]):
            raise row.error("the file seems to be cut short here; delete this line, or end it with a line break")
        walls.append(row.integer(0, _SECONDS))
        if len(walls) > 1 and walls[-1] <= walls[-2]:
            raise row.error(
                f"{WALL_COLUMN} does not rise from line {previous.number}; keep the rows of one run, in order"
            )
        values = np.array([row.integer(index) for index in range(1, len(fields))], np.int64)
        apart = np.abs(values - values[firsts]) > _BARRIER_SKEW_NS
        if apart.any():
            raise row.error(f"the columns of host {hosts[int(apart.argmax())]} disagree; keep the right one")
        offsets.append(values[kept])
    return Table(
        Format.OVNI_DRIFT,
        tuple(hosts[index] for index in kept),
        tuple(kept),
        np.array(offsets),
        wall_ns=np.array(walls, np.int64),
    )


def _two_values(row: Line, earlier: Line, host: str) -> Exception:
    return row.error(f"host {host} already has another offset in line {earlier.number}; keep only the right one")
