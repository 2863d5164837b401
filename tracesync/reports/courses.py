"""How a clock's offset runs between its two ends, and how far the algorithms disagree about it."""

from dataclasses import replace

import numpy as np

from tracesync.clocks.arrays import Floats, Ints
from tracesync.clocks.models import ClockModel
from tracesync.record.measurement import Measurement
from tracesync.reports.hosts import Host, to_ns
from tracesync.results.analysis import Analysis


def corners(model: ClockModel) -> Ints:
    """The local times within the run at which the offset or its error changes course."""
    times, knots = model.error_local_ticks, model.clock_map.local_ticks
    return np.union1d(times, knots[(knots > times[0]) & (knots < times[-1])])


def off_line_ticks(model: ClockModel, local_ticks: Ints) -> Floats:
    """The offset at rising times, less the straight line through the first and the last."""
    offsets = model.clock_map(local_ticks) - local_ticks
    change, elapsed = (offsets - offsets[0]).astype(float), (local_ticks - local_ticks[0]).astype(float)
    off_line: Floats = change - elapsed * (change[-1] / max(elapsed[-1], 1))
    return off_line


def with_course(host: Host, analysis: Analysis) -> Host:
    model = analysis.clocks[host.clock]
    if model is None:
        return host
    bend_ticks = int(np.abs(off_line_ticks(model, corners(model))).max())
    disagreement_ns = _disagreement_ns(analysis.measurement, host) if analysis.measurement else None
    return replace(host, bend_ns=to_ns(bend_ticks, analysis.ticks_per_second), disagreement_ns=disagreement_ns)


def measured_clock(measurement: Measurement, host: Host) -> int | None:
    """A record numbers its clocks in its own way."""
    for rank in host.ranks:
        if rank < len(measurement.clock_of_rank) and measurement.clock_of_rank[rank] >= 0:
            return int(measurement.clock_of_rank[rank])
    return measurement.hosts.index(host.name) if host.name in measurement.hosts else None


def _disagreement_ns(measurement: Measurement, host: Host) -> int | None:
    trees, medians = measurement.offsets.get("tree"), measurement.offsets.get("median")
    clock = measured_clock(measurement, host) if trees and medians else None
    if trees is None or medians is None or clock is None:
        return None
    tree, median = trees[clock], medians[clock]
    if not len(tree) or not len(median):
        return None if clock else 0
    # The two run one after the other, and the clock drifts meanwhile.
    by_tree = tree.joined()(median.local_ticks)
    return int(np.abs(by_tree - median.local_ticks - median.offset_ticks).max())
