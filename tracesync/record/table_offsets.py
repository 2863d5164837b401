"""An offset table as measurements of clocks."""

import numpy as np

from tracesync.clocks.arrays import Floats, Ints
from tracesync.clocks.evidence import Offsets
from tracesync.clocks.lines import SIGMAS_99
from tracesync.record.measurement import TABLE, Measurement
from tracesync.record.tables import Table

BARRIER_SIGMA_NS = 3_000
"""A barrier releases its ranks in a fixed order. That biased real ovnisync tables by 1 to 3 µs, and a modelled
network by 7 µs, and the table's own standard deviation does not show it."""
MPISYNC_SIGMA_NS = 500
"""mpisync reads and prints whole microseconds."""
_USUAL_SAMPLES = 100


def measure_table(table: Table, global_ns: Ints | None = None) -> Measurement:
    """`global_ns` is when each row was measured. No table says that, so by default the first row is at 0."""
    if global_ns is None:
        global_ns = np.zeros(1, np.int64) if table.wall_ns is None else table.wall_ns - table.wall_ns[0]
    sigma_ns = _sigma_ns(table)
    offsets = tuple(
        Offsets(global_ns - column, np.ascontiguousarray(column), np.full(len(column), sigma))
        for column, sigma in zip(table.offset_ns.T, sigma_ns, strict=True)
    )
    ranked = {rank: host for host, rank in enumerate(table.ranks) if rank is not None}
    clock_of_rank = np.full(max(ranked, default=-1) + 1, -1, np.int64)
    clock_of_rank[list(ranked)] = list(ranked.values())
    return Measurement(table.hosts, clock_of_rank, table.clock_name, {TABLE: offsets}, has_end=len(global_ns) > 1)


def _sigma_ns(table: Table) -> Floats:
    if table.round_trip_ns is not None:
        sigma_ns = np.hypot(table.round_trip_ns / 2 / SIGMAS_99, MPISYNC_SIGMA_NS)
    else:
        scatter_ns = np.zeros(len(table.hosts)) if table.std_ns is None else np.nan_to_num(table.std_ns)
        sigma_ns = np.hypot(scatter_ns / _USUAL_SAMPLES**0.5, BARRIER_SIGMA_NS)
    if not table.offset_ns[:, 0].any():
        sigma_ns[0] = 0.0  # the reference
    return np.asarray(sigma_ns, np.float64)
