"""From the last round of a record to an offset table."""

from collections.abc import Iterator

import numpy as np

from tracesync.clocks.arrays import Ints
from tracesync.clocks.barriers import spread_of_deltas
from tracesync.errors import TracesyncError
from tracesync.record.hostnames import first_mentions, short_names
from tracesync.record.local_clocks import local_clock
from tracesync.record.measure import measure
from tracesync.record.measurement import Measurement
from tracesync.record.stamps import Record
from tracesync.record.tables import Format, Table


def algorithms_needed(kind: Format, algorithm: str, readings: bool) -> list[str]:
    """The chosen algorithm gives the offsets. Some formats have further columns, which it may not fill."""
    with_barriers = kind is Format.OVNI or readings
    with_round_trips = kind is Format.MPISYNC and algorithm == "median"
    return sorted({algorithm, *["median"] * with_barriers, *["tree"] * with_round_trips})


def tabulate(record: Record, kind: Format, algorithm: str) -> Table:
    """The table has one row of offsets, in the clock of its format."""
    if (record.clock_of_rank < 0).any() or not record.has_end:
        raise TracesyncError("not every host was measured, so no table is written; the warning above says why")
    _refuse_shared_names(record.hosts)
    measurement = measure(record, kind.clock_name)
    count = len(record.hosts)
    last = [offsets.take([-1]) for offsets in measurement.offsets[algorithm][1:]] if count > 1 else []
    offset_ns = np.array([[0, *(int(one.offset_ticks[0]) for one in last)]], np.int64)
    ranks = tuple(np.unique(record.clock_of_rank, return_index=True)[1].tolist())
    if kind is Format.MPISYNC:
        return Table(kind, record.hosts, ranks, offset_ns, round_trip_ns=_round_trips_ns(measurement))
    if kind is Format.OVNI_DRIFT:
        now = record.logs[0][-1]
        since_ns = [int(one.local_ticks[0] + one.offset_ticks[0] - now["monotonic_ns"]) for one in last]
        wall_ns = np.array([now["realtime_ns"] + int(np.median(since_ns or [0]))], np.int64)
        return Table(kind, record.hosts, ranks, offset_ns, wall_ns=wall_ns)
    mean_ns, std_ns = np.zeros(count), np.zeros(count)
    if count > 1 and (barriers := record.rounds[-1].barriers) is not None:
        mean_ns, std_ns = spread_of_deltas(barriers)
        mean_ns[1:] += [offsets.offset_ticks[-1] for offsets in measurement.offsets["median"][1:]]
    return Table(kind, short_names(record.hosts), ranks, offset_ns, mean_ns=mean_ns, std_ns=std_ns)


def barrier_readings(record: Record, table: Table) -> Iterator[str]:
    """A line for each host and barrier, in the words of `ovnisync -v`."""
    barriers = record.rounds[-1].barriers
    if barriers is None:
        return
    clocks = (local_clock(log, table.clock_name) for log in record.logs)
    readings = [clock.from_raw(raw_ns).tolist() for clock, raw_ns in zip(clocks, barriers, strict=True) if clock]
    for rank, own in zip(table.ranks, readings, strict=True):
        for sample, (reference_ns, own_ns) in enumerate(zip(readings[0], own, strict=True)):
            yield f"rank={rank}  sample={sample}  delta={reference_ns - own_ns}  ref={reference_ns}  cur={own_ns}"


def _round_trips_ns(measurement: Measurement) -> Ints:
    """Summed over the edges from rank 0's host, so that half of it still bounds an offset's error."""
    edges = {int(link["child"]): (int(link["parent"]), int(link["round_trip_ns"])) for link in measurement.links}
    trips_ns = np.zeros(len(measurement.hosts), np.int64)
    for host in edges:
        clock = host
        while clock in edges:
            clock, trip_ns = edges[clock]
            trips_ns[host] += trip_ns
    return trips_ns


def _refuse_shared_names(hosts: tuple[str, ...]) -> None:
    for clock, first in enumerate(first_mentions(hosts)):
        if clock != first:
            raise TracesyncError(
                f"two clocks go by the host name {hosts[clock]}, and a table cannot tell them apart; "
                "give the hosts or containers names of their own, or record the job with `tracesync run`"
            )
