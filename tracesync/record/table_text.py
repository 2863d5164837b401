"""Writing offset tables, column for column as ovnisync and mpisync do."""

import math
from collections.abc import Iterable
from decimal import Decimal

from tracesync.record.tables import OVNI_COLUMNS, WALL_COLUMN, Format, Table

_WIDTH = 20
_RANK_WIDTH = 10


def format_table(table: Table) -> list[str]:
    """The lines of the table's file, each with its line break."""
    if table.wall_ns is not None:
        rows = zip(table.wall_ns.tolist(), table.offset_ns.tolist(), strict=True)
        return [_columns([WALL_COLUMN, *table.hosts]), *(_columns([_seconds(wall, 6), *row]) for wall, row in rows)]
    offsets = table.offset_ns[0].tolist()
    if table.format is Format.MPISYNC:
        trips = [0] * len(offsets) if table.round_trip_ns is None else table.round_trip_ns.tolist()
        # mpisync prints six decimals. Its readers take any number, and nine keep the nanoseconds.
        return [
            f"{host} {_seconds(trip, 9)} {_seconds(offset, 9)}\n"
            for host, trip, offset in zip(table.hosts, trips, offsets, strict=True)
        ]
    lines = [_columns(OVNI_COLUMNS, _RANK_WIDTH)]
    for index, (host, rank, offset) in enumerate(zip(table.hosts, table.ranks, offsets, strict=True)):
        mean = offset if table.mean_ns is None else table.mean_ns[index]
        std = math.nan if table.std_ns is None else table.std_ns[index]
        lines.append(_columns([index if rank is None else rank, host, offset, f"{mean:f}", f"{std:f}"], _RANK_WIDTH))
    return lines


def _columns(values: Iterable[object], first_width: int = _WIDTH) -> str:
    first, *rest = map(str, values)
    return " ".join([first.ljust(first_width), *(value.ljust(_WIDTH) for value in rest)]) + "\n"


def _seconds(nanoseconds: int, decimals: int) -> str:
    return f"{Decimal(nanoseconds).scaleb(-9):.{decimals}f}"
