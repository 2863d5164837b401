"""The numbers behind the page's plots. templates/plots.js draws them."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from tracesync.causality.census import Census, latency_edges_ticks
from tracesync.clocks.arrays import Floats
from tracesync.clocks.models import ClockModel
from tracesync.reports import words
from tracesync.reports.courses import corners, off_line_ticks
from tracesync.reports.report import Report
from tracesync.reports.violations import Pair
from tracesync.results.analysis import Analysis

_CURVE_POINTS = 100_000  # of all clocks together: about 1.5 MB of the page
_POINTS_A_CURVE = range(8, 1001)  # the most is about the plot's width in pixels
_MAP_SIDE = 64  # smaller cells cannot be pointed at
_CHOSEN = 7  # the page has eight colours, and one is left for the reader to pick

Plot = dict[str, object]


def plots_of(report: Report, pairs: Sequence[Pair]) -> dict[str, object]:
    """None for a plot with nothing to show."""
    analysis = report.analysis
    return {
        "hosts": [words.printable(host.label) for host in report.hosts],
        "curves": _curves(report),
        "drifts": _drifts(report),
        "latencies": _latencies(analysis),
        "pairs": _pair_map(analysis, pairs),
        "tree": _tree(analysis),
    }


def _curves(report: Report) -> Plot | None:
    analysis, hosts = report.analysis, report.hosts
    drawn = [number for number, host in enumerate(hosts) if host.clock and host.span_ns > 0]
    if not drawn:
        return None
    points = min(max(_CURVE_POINTS // len(drawn), _POINTS_A_CURVE[0]), _POINTS_A_CURVE[-1])
    models = {number: model for number, host in enumerate(hosts) if (model := analysis.clocks[host.clock])}
    start_ticks = min(int(model.clock_map(model.error_local_ticks[:1])[0]) for model in models.values())
    lines = [_curve(models[n], points, start_ticks, analysis.ticks_per_second) | {"host": n} for n in drawn]
    drawn.sort(key=lambda number: -(hosts[number].bend_ns or 0) - (hosts[number].error_ns or 0))
    least_sure = max(drawn, key=lambda number: hosts[number].error_ns or 0)
    return {"lines": lines, "chosen": list(dict.fromkeys([least_sure, *drawn]))[:_CHOSEN]}


def _curve(model: ClockModel, points: int, start_ticks: int, ticks_per_second: int) -> Plot:
    local = corners(model)
    first = local[0]
    # Even a straight line needs points, for the pointer to find.
    even = first + np.linspace(0, local[-1] - first, points).astype(np.int64)
    local = np.union1d(local, even[::4]) if len(local) < points // 2 else even
    error_ticks = np.interp(local - first, model.error_local_ticks - first, model.error_ticks)
    nearest = np.searchsorted(local[:-1] + np.diff(local) // 2, model.error_local_ticks)
    np.maximum.at(error_ticks, nearest, model.error_ticks)  # thinning must not hide a peak of the error
    elapsed_s = (model.clock_map(local) - start_ticks) / ticks_per_second
    # Whole steps of a hundredth of the curve's resolution keep the page small.
    step_s = max(float(elapsed_s[-1]), 1e-9) / points / 100
    return {
        "step_s": float(f"{step_s:.7g}"),
        "steps": _whole(elapsed_s / step_s),
        "off_line_ns": _whole(off_line_ticks(model, local) * 1e9 / ticks_per_second),
        "error_ns": _whole(error_ticks * 1e9 / ticks_per_second),
    }


def _whole(values: Floats) -> list[int | None]:
    if not np.isfinite(values).all():
        return [None] * len(values)
    return list(map(round, values.tolist()))


def _drifts(report: Report) -> Plot | None:
    known = {number: host for number, host in enumerate(report.hosts) if host.drift_ppm is not None}
    if len(known) < 2:
        return None
    odd = {label for finding in report.findings if finding.kind == "drift" for label in finding.hosts}
    return {
        "hosts": list(known),
        "drift_ppm": [round(host.drift_ppm or 0, 3) for host in known.values()],
        "odd": [number for number, host in known.items() if host.label in odd],
    }


def _latencies(analysis: Analysis) -> Plot | None:
    def bins(census: Census | None) -> list[list[int]] | None:
        return census.latencies.tolist() if census and census.latencies.any() else None

    if not bins(analysis.before):
        return None
    edges_ns = latency_edges_ticks() * (1e9 / analysis.ticks_per_second)
    return {"edges_ns": edges_ns.tolist(), "before": bins(analysis.before), "after": bins(analysis.after)}


def _pair_map(analysis: Analysis, pairs: Sequence[Pair]) -> Plot | None:
    """Of many hosts, neighbours share a cell."""
    if not pairs:
        return None
    places = list(dict.fromkeys(member.place for member in analysis.members))
    size = -(-len(places) // _MAP_SIDE)
    cell = {place: number // size for number, place in enumerate(places)}
    blocks = [places[first : first + size] for first in range(0, len(places), size)]
    counts, worst_ns = np.zeros((2, len(blocks), len(blocks)), np.int64)
    at = [cell[pair.source] for pair in pairs], [cell[pair.target] for pair in pairs]
    np.add.at(counts, at, [pair.reversed + pair.broken for pair in pairs])
    np.maximum.at(worst_ns, at, [pair.worst_ns for pair in pairs])
    return {
        "blocks": [[words.printable(block[0]), words.printable(block[-1])] for block in blocks],
        "size": size,
        "counts": counts.tolist(),
        "worst_ns": worst_ns.tolist(),
    }


def _tree(analysis: Analysis) -> Plot | None:
    """Nodes in depth-first order, as [name, the parent's place in that order, round trip in ns]."""
    measurement = analysis.measurement
    if measurement is None or not len(measurement.links):
        return None
    children = defaultdict(list)
    for parent, child, round_trip_ns in measurement.links.tolist():
        children[parent].append((child, round_trip_ns))
    nodes: list[tuple[str, int | None, int | None]] = []
    waiting: list[tuple[int, int | None, int | None]] = [(0, None, None)]
    while waiting:
        clock, parent, round_trip_ns = waiting.pop()
        waiting += [(child, len(nodes), ns) for child, ns in sorted(children.pop(clock, []), reverse=True)]
        nodes.append((words.printable(measurement.hosts[clock]), parent, round_trip_ns))
    return {"nodes": nodes}
