"""From a trace and the evidence about it to a model of each clock."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np

from tracesync.causality.census import Census
from tracesync.clocks.arrays import Ints
from tracesync.clocks.bounds import MOST_CLOCKS
from tracesync.clocks.fit.fitting import fit_clocks
from tracesync.clocks.maps import ClockMap, MapTable
from tracesync.clocks.measured import measured_models
from tracesync.clocks.models import ClockModel
from tracesync.errors import TracesyncError
from tracesync.evidence.evidence import Evidence
from tracesync.evidence.gather import gather
from tracesync.evidence.own import evidence_as_read
from tracesync.evidence.spans import Span, hulls
from tracesync.traces.trace import Extent, Stream, Trace
from tracesync.work.earlier import earlier_fix
from tracesync.work.traffic import Traffic, main_streams

MODELS = ("auto", "linear", "offset")
SHARE_WINDOWS = 64
SPLIT_VIOLATIONS, SPLIT_SECONDS = 3, 100e-6
"""Fewer or smaller violations within a host are more likely odd messages than a sign of several clocks."""


@dataclass(frozen=True)
class Choices:
    """The options of `fix` that shape the timeline."""

    record: Path | None = None
    offsets: Path | None = None
    model: str = "auto"
    algorithm: str | None = None
    clock: str | None = None

    @classmethod
    def of(
        cls,
        record: str | PathLike[str] | None,
        offsets: str | PathLike[str] | None,
        model: str = "auto",
        algorithm: str | None = None,
        clock: str | None = None,
    ) -> "Choices":
        if model not in MODELS:
            raise TracesyncError(f"there is no model {model!r}; choose from {', '.join(MODELS)}")
        return cls(
            None if record is None else Path(record),
            None if offsets is None else Path(offsets),
            model,
            algorithm,
            clock,
        )


@dataclass(frozen=True, eq=False)
class Estimate:
    evidence: Evidence
    models: list[ClockModel | None]
    clock_of_process: Ints
    census: Census | None = None
    """Under these models, if the trace has messages and every clock a model."""
    contradictions: int = 0

    def maps(self) -> MapTable:
        return MapTable.of([model.clock_map if model else ClockMap.constant() for model in self.models])


def estimate(trace: Trace, traffic: Traffic | None, choices: Choices) -> Estimate:
    if earlier := earlier_fix(trace):
        evidence, models, model = earlier
        unchanged = _counted(Estimate(evidence, models, _clock_of_process(trace, evidence)), traffic)
        wanting = model != "auto" and unchanged.census and unchanged.census.violations
        return _fitted(trace, traffic, evidence) if traffic and wanting else unchanged

    find = partial(
        gather,
        trace,
        record=choices.record,
        offsets=choices.offsets,
        algorithm=choices.algorithm,
        clock=choices.clock,
        violated=partial(_violated_share, trace, traffic) if traffic else None,
    )
    evidence = find()
    if traffic is None:
        if choices.model != "auto" and evidence.measurement is None and any(stream.offsets for stream in trace.streams):
            evidence = evidence_as_read(trace)
            return _measured(trace, None, evidence, "auto" if choices.model == "linear" else choices.model)
        return _measured(trace, None, evidence, choices.model)

    fitted = _fitted(trace, traffic, evidence)
    hosts, within = _divided_hosts(trace, fitted)
    if hosts and fitted.census:
        note = f"Messages show that the processes on {', '.join(sorted(hosts)[:3])} do not share a clock."
        split = _fitted(trace, traffic, find(split_hosts=hosts))
        if split.census and split.census.violations <= fitted.census.violations - 0.9 * within:
            return replace(split, evidence=replace(split.evidence, notes=(*split.evidence.notes, note)))
    return fitted


def _measured(trace: Trace, traffic: Traffic | None, evidence: Evidence, model: str) -> Estimate:
    models = measured_models(evidence.clocks, _spans(trace, traffic, evidence), trace.ticks_per_second, model)
    return Estimate(evidence, models, _clock_of_process(trace, evidence))


def _fitted(trace: Trace, traffic: Traffic, evidence: Evidence) -> Estimate:
    if len(evidence.clocks) > MOST_CLOCKS:
        raise TracesyncError(f"{trace.path}: over {MOST_CLOCKS:,} clocks are too many to fit; use --model linear")
    clock_of_process = _clock_of_process(trace, evidence)
    spans = _spans(trace, traffic, evidence)
    fit = fit_clocks(evidence.clocks, spans, trace.ticks_per_second, clock_of_process, traffic.tightest)
    if fit.used_bounds:
        evidence = replace(evidence, sources=(*evidence.sources, "the trace's messages and collectives"))
    return _counted(Estimate(evidence, fit.models, clock_of_process, None, fit.contradictions), traffic)


def _counted(estimate: Estimate, traffic: Traffic | None) -> Estimate:
    if traffic is None or not all(estimate.models):
        return estimate
    return replace(estimate, census=traffic.count(estimate.maps(), estimate.clock_of_process))


def _violated_share(trace: Trace, traffic: Traffic, evidence: Evidence, tolerance_ticks: int) -> float | None:
    """The share of the tightest bounds between known clocks that run backwards by more than the tolerance."""
    lines, spans = _measured(trace, traffic, evidence, "auto"), _spans(trace, traffic, evidence)
    edges_ticks = np.linspace(*(spans[0] or (0, 0)), SHARE_WINDOWS + 1)[1:-1].astype(np.int64)
    bounds = traffic.tightest(lines.clock_of_process, lines.maps(), edges_ticks)
    known = np.array([model is not None for model in lines.models])
    slack_ticks = bounds["slack_ticks"][known[bounds["source"]] & known[bounds["target"]]]
    return float(np.mean(slack_ticks < -tolerance_ticks)) if len(slack_ticks) else None


def _divided_hosts(trace: Trace, estimate: Estimate) -> tuple[frozenset[str], int]:
    """The hosts with violations between processes of one clock, and how many those are."""
    if not estimate.census:
        return frozenset(), 0
    pairs, clock_of = estimate.census.pairs, estimate.clock_of_process
    pairs = pairs[(clock_of[pairs["source"]] == clock_of[pairs["target"]]) & (pairs["source"] != pairs["target"])]
    counts = np.bincount(clock_of[pairs["target"]], pairs["reversed"] + pairs["broken"], len(estimate.models))
    large = pairs[pairs["worst_ticks"] >= SPLIT_SECONDS * trace.ticks_per_second]
    counts *= np.bincount(clock_of[large["target"]], minlength=len(counts)) > 0
    divided = np.flatnonzero(counts[clock_of] >= SPLIT_VIOLATIONS).tolist()
    hosts = frozenset(host for process in divided if (host := trace.processes[process].host))
    return hosts, int(counts[counts >= SPLIT_VIOLATIONS].sum())


def _clock_of_process(trace: Trace, evidence: Evidence) -> Ints:
    return evidence.clock_of_stream[main_streams(trace)]


def _spans(trace: Trace, traffic: Traffic | None, evidence: Evidence) -> list[tuple[int, int] | None]:
    """The first and the last time of each clock, or None if it stamped no event."""
    seen: Sequence[Extent | Stream] = [each.extent for each in traffic.streams] if traffic else trace.streams
    spans = hulls(
        (clock, Span(first, max(first, stream.last_ticks or first)))
        for clock, stream in zip(evidence.clock_of_stream.tolist(), seen, strict=True)
        if (first := stream.first_ticks) is not None
    )
    return [spans.get(clock) for clock in range(len(evidence.clocks))]
