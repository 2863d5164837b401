"""From the raw stamps of a record to each clock's offsets."""

from collections.abc import Sequence

import numpy as np

from tracesync.clocks.arrays import Rows
from tracesync.clocks.barriers import estimate_median
from tracesync.clocks.estimates import by_clock
from tracesync.clocks.evidence import ClockEvidence, Offsets
from tracesync.clocks.lines import seen_wander
from tracesync.clocks.paths import joined_path
from tracesync.clocks.pingpong import ENVELOPE, QUICKEST, edge_estimates, estimate_rounds, joined_edges
from tracesync.clocks.probing import estimate_probes
from tracesync.errors import TracesyncError
from tracesync.record.conversion import NS_PER_SECOND, Conversion, in_ticks
from tracesync.record.local_clocks import RAW, wall_clock_steps
from tracesync.record.measurement import LINK, PROBE, Measurement
from tracesync.record.stamps import Exchanges, Record

_BESIDE_NS = 50_000_000
"""Half the shortest time between two probes that the wrapper keeps."""


def measure(record: Record, clock_name: str = RAW) -> Measurement:
    """The offsets of every algorithm that ran, in nanoseconds of `clock_name`."""
    conversion = Conversion(record, clock_name)
    offsets = {
        name: tuple(conversion.offsets(clock, raw) for clock, raw in enumerate(_raw_offsets(record, name)))
        for name in recorded_algorithms(record)
    }
    return Measurement(
        record.hosts,
        record.clock_of_rank,
        clock_name,
        offsets,
        record.has_end,
        _links(record),
        wall_clock_steps(record.logs),
    )


def clock_evidence(
    record: Record, clock_name: str, algorithm: str | None = None, ticks_per_second: int = NS_PER_SECOND
) -> tuple[ClockEvidence, ...]:
    """What the record shows of each clock, in ticks of `clock_name`. The TSC's ticks are its own.

    With no algorithm named, each clock gets the best one that reached it, and its probes. Clock 0 is empty, which
    means the identity, unless its wall clock was stepped.
    """
    recorded = recorded_algorithms(record)
    if algorithm is not None and algorithm not in recorded and len(record.hosts) > 1:
        raise TracesyncError(
            f"the record holds no {algorithm} rounds, only {' and '.join(recorded) or 'empty ones'}; "
            f"drop --algorithm, or record the job with `tracesync run --algorithm {algorithm}`"
        )
    best = [Offsets()] * len(record.hosts)
    for name in recorded:
        if algorithm in (name, None) and name != PROBE and any(len(offsets) < 2 for offsets in best[1:]):
            found = _raw_offsets(record, name)
            best = [new if len(old) < min(len(new), 2) else old for old, new in zip(best, found, strict=True)]
    if PROBE in recorded and algorithm in (PROBE, None):
        best = [_with_probes(*both) for both in zip(best, _raw_offsets(record, PROBE), strict=True)]
    conversion = Conversion(record, clock_name)
    others = (conversion.evidence(clock, measured_evidence(_possible(best[clock]))) for clock in range(1, len(best)))
    per_second = NS_PER_SECOND if clock_name == "tsc" else ticks_per_second
    return tuple(in_ticks(clock, per_second) for clock in (conversion.global_evidence(), *others))


def recorded_algorithms(record: Record) -> list[str]:
    """Best first."""
    ran = {
        "tree": any(one.tree is not None for one in record.rounds),
        "linear": any(one.linear is not None for one in record.rounds),
        "median": any(one.barriers is not None for one in record.rounds),
        PROBE: record.probes is not None,
    }
    return [name for name, did in ran.items() if did]


def round_estimates(record: Record, algorithm: str) -> list[Rows]:
    """ESTIMATE rows, with their hard intervals, for each round in which tree, linear or median ran."""
    if algorithm == "median":
        return [estimate_median(one.barriers) for one in record.rounds if one.barriers is not None]
    return estimate_rounds(_bursts(record, algorithm), len(record.hosts), ENVELOPE if algorithm == "tree" else QUICKEST)


def _bursts(record: Record, algorithm: str) -> Sequence[Exchanges]:
    bursts = (one.tree if algorithm == "tree" else one.linear for one in record.rounds)
    return [burst for burst in bursts if burst is not None]


def _raw_offsets(record: Record, algorithm: str) -> tuple[Offsets, ...]:
    if algorithm == PROBE and record.probes is not None:
        return estimate_probes(record.probes, len(record.hosts))
    return by_clock(round_estimates(record, algorithm), len(record.hosts))


def _possible(offsets: Offsets) -> Offsets:
    """Time runs forwards on both clocks. Only damaged stamps say otherwise."""
    global_ns = offsets.local_ticks + offsets.offset_ticks
    return offsets if len(offsets) != 2 or global_ns[0] < global_ns[1] else Offsets()


def _with_probes(rounds: Offsets, probes: Offsets) -> Offsets:
    """Probes take another path than MPI, and so have another bias. Right beside a round, that would look like drift."""
    if not len(rounds) or not len(probes):
        return rounds if len(rounds) else probes
    since, until = np.searchsorted(rounds.local_ticks, np.add.outer([-_BESIDE_NS, _BESIDE_NS], probes.local_ticks))
    return Offsets.merged([rounds, probes.take(since == until)])


def measured_evidence(offsets: Offsets) -> ClockEvidence:
    """For offsets in nanoseconds: with more than two, the path through them all and the wander that they show."""
    if len(offsets) < 3:
        return ClockEvidence(offsets)
    path = joined_path(offsets.local_ticks, offsets.offset_ticks)
    return ClockEvidence(offsets, path, wander=seen_wander(offsets, NS_PER_SECOND))


def _links(record: Record) -> Rows:
    bursts = _bursts(record, "tree") or _bursts(record, "linear")
    if not bursts:
        return np.empty(0, LINK)
    edges = joined_edges(bursts[0].edges)
    links = np.empty(len(edges), LINK)
    links["parent"], links["child"] = edges["parent"], edges["child"]
    links["round_trip_ns"] = edge_estimates(edges, bursts[0].stamps, np.zeros(len(edges)), QUICKEST).round_trip_ns
    return links
