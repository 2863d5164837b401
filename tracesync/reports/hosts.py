"""The figures of each host's clock, in nanoseconds."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from tracesync.clocks.models import ClockModel
from tracesync.record.measurement import PROBE
from tracesync.reports import words
from tracesync.reports.screen import Column
from tracesync.results.analysis import Analysis, Member


@dataclass(frozen=True)
class Host:
    """The processes of one host that share a clock: all of them, unless the tracer gives each its own origin."""

    label: str
    """The host's name, with the process added where that alone does not tell it from the others."""
    name: str | None
    clock: int
    members: tuple[Member, ...]
    offset_start_ns: int | None = None
    """None, like the other figures, for a clock without evidence."""
    offset_end_ns: int | None = None
    drift_ppm: float | None = None
    error_ns: float | None = None
    span_ns: int = 0
    bend_ns: int | None = None
    """The farthest that the offset leaves the straight line. Only a full report works out this and the next."""
    disagreement_ns: int | None = None
    """The farthest that the median algorithm's offsets lie from the tree's."""

    @property
    def ranks(self) -> list[int]:
        return sorted(member.rank for member in self.members if member.rank is not None)


def to_ns(ticks: int, ticks_per_second: int) -> int:
    """Rounded, and exact beyond 2^53."""
    return (2 * int(ticks) * 10**9 + ticks_per_second) // (2 * ticks_per_second)


def hosts_of(analysis: Analysis) -> list[Host]:
    groups: dict[tuple[str | None, int], list[Member]] = defaultdict(list)
    for member in analysis.members:
        groups[member.host, member.clock].append(member)
    clocks_on = Counter(name for name, _ in groups)
    hosts = []
    for (name, _), members in groups.items():
        if name and clocks_on[name] == 1:
            label = name
        else:
            ranks = [member.rank for member in members if member.rank is not None]
            processes = f"ranks {words.ranges(ranks)}" if len(ranks) > 1 else members[0].label
            label = f"{name} ({processes})" if name else processes
        hosts.append(_measure(analysis, label, members))
    return hosts


def _measure(analysis: Analysis, label: str, members: list[Member]) -> Host:
    name, clock, rate = members[0].host, members[0].clock, analysis.ticks_per_second
    model = analysis.clocks[clock]
    if model is None:
        return Host(label, name, clock, tuple(members))
    first, last = int(model.error_local_ticks[0]), int(model.error_local_ticks[-1])
    global_first, global_last = model.clock_map([first, last]).tolist()
    span = global_last - global_first
    drift_ppm = None if clock else 0.0
    if span > 0 and _shows_rate(analysis, model):
        drift_ppm = (last - first - span) / span * 1e6
    error_ns = float(model.error_ticks.max()) * 1e9 / rate
    return Host(
        label,
        name,
        clock,
        tuple(members),
        offset_start_ns=to_ns(global_first - first - analysis.shift_ticks, rate),
        offset_end_ns=to_ns(global_last - last - analysis.shift_ticks, rate),
        drift_ppm=drift_ppm,
        error_ns=round(error_ns, 1) if math.isfinite(error_ns) else None,
        span_ns=to_ns(span, rate),
    )


def _shows_rate(analysis: Analysis, model: ClockModel) -> bool:
    """One measurement, or a constant shift, does not, unless messages or probes confirm it."""
    if len(model.clock_map.local_ticks) == 1:
        return saw_traffic(analysis)
    return len(model.used) != 1 or saw_traffic(analysis) or was_probed(analysis)


def was_probed(analysis: Analysis) -> bool:
    return analysis.measurement is not None and PROBE in analysis.measurement.offsets


def saw_traffic(analysis: Analysis) -> bool:
    return analysis.before is not None and analysis.before.messages + analysis.before.collectives > 0


def noun_for(hosts: Sequence[Host]) -> str:
    """What to call these in a sentence."""
    return "host" if all(host.label == host.name for host in hosts) else "clock"


def figure_columns(hosts: Sequence[Host]) -> list[Column]:
    return [
        Column("offset at start", [words.offset(host.offset_start_ns) for host in hosts], spare=1),
        Column("offset at end", [words.offset(host.offset_end_ns) for host in hosts], spare=2),
        Column("drift", [words.drift(host.drift_ppm) for host in hosts]),
        Column("error", [words.duration(host.error_ns) for host in hosts]),
    ]


def name_columns(hosts: Sequence[Host]) -> list[Column]:
    return [
        Column("host", [host.name or words.UNKNOWN for host in hosts], left=True),
        Column("ranks", [words.ranges(host.ranks) or words.UNKNOWN for host in hosts], left=True),
    ]


def figures_json(host: Host) -> dict[str, object]:
    return {
        "offset_start_ns": host.offset_start_ns,
        "offset_end_ns": host.offset_end_ns,
        "drift_ppm": host.drift_ppm,
        "error_ns": host.error_ns,
    }
