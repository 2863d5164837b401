"""The plan of a fix: what was found, and how each stream's times change."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tracesync.causality.repair import repair
from tracesync.clocks.arrays import Rows
from tracesync.clocks.maps import LONGEST_RUN_TICKS
from tracesync.errors import NoEvidenceError, TooLongError, TracesyncError
from tracesync.results.analysis import Analysis, Member, Repair
from tracesync.traces.trace import Correction, Trace
from tracesync.work.team import Team
from tracesync.work.timeline import Choices, Estimate, estimate
from tracesync.work.traffic import Traffic
from tracesync.work.worker import Worker

NAMED_CLOCKS = 8


@dataclass(frozen=True, eq=False)
class Plan:
    trace: Trace
    analysis: Analysis
    clock_of_stream: list[int]
    pushes_of_stream: dict[int, Rows]

    def corrections(self) -> list[Correction]:
        """One for each stream. Refuses if some clock is unknown, or its evidence absurd."""
        models = [model for model in self.analysis.clocks if model]
        if len(models) < len(self.analysis.clocks):
            raise NoEvidenceError(self._no_evidence())
        if falling := [clock for clock, model in enumerate(models) if not model.clock_map.increasing]:
            cause = f"the offsets of {self._names(falling)} would make its time run backwards"
            raise TracesyncError(f"{self.trace.path}: {cause}; use --model offset, or give --record or --offsets")
        plain = [Correction(model.clock_map) for model in models]
        return [
            replace(plain[clock], pushes=self.pushes_of_stream[stream])
            if stream in self.pushes_of_stream
            else plain[clock]
            for stream, clock in enumerate(self.clock_of_stream)
        ]

    def _names(self, clocks: list[int]) -> str:
        owners = zip(reversed(self.clock_of_stream), reversed(self.trace.streams), strict=True)
        member_of = {clock: self.analysis.members[stream.process] for clock, stream in owners}
        names = list(dict.fromkeys(member_of[clock].place for clock in clocks if clock in member_of))
        return ", ".join(names[:NAMED_CLOCKS]) + f" and {len(names) - NAMED_CLOCKS} more" * (len(names) > NAMED_CLOCKS)

    def _no_evidence(self) -> str:
        analysis = self.analysis
        listed = self._names([clock for clock, model in enumerate(analysis.clocks) if model is None])
        remedy = (
            "record the job with `tracesync run`, or give --record RECORD or --offsets FILE (from `tracesync sync`)"
        )
        if analysis.model != "auto" and self.trace.communicators:
            remedy = f"use --model auto, which learns from messages, or {remedy}"
        cause = f"no evidence relates the clock of {listed} to that of {analysis.members[0].place}"
        return " ".join([f"{self.trace.path}: {cause}; {remedy}.", *analysis.notes])


def plan_fix(trace: Trace, team: Team, choices: Choices) -> Plan:
    try:
        return _plan(trace, team, choices)
    except TooLongError as error:
        raise TracesyncError(f"{trace.path}: {error}") from error


def _plan(trace: Trace, team: Team, choices: Choices) -> Plan:
    team.share_out(trace)
    traffic = Traffic.of(trace, team) if choices.model == "auto" and trace.communicators else None
    found = estimate(trace, traffic, choices)
    hosts = found.evidence.hosts or [process.host for process in trace.processes]
    members = zip(trace.processes, hosts, found.clock_of_process.tolist(), strict=True)
    shift_ticks = _shift_ticks(trace, found)
    analysis = Analysis(
        source=str(trace.path),
        model=choices.model,
        ticks_per_second=trace.ticks_per_second,
        members=tuple(Member(process.name, process.rank, host or None, clock) for process, host, clock in members),
        clocks=tuple(
            replace(model, clock_map=model.clock_map.shifted(shift_ticks)) if model and shift_ticks else model
            for model in found.models
        ),
        sources=found.evidence.sources,
        notes=found.evidence.notes,
        shift_ticks=shift_ticks,
        measurement=found.evidence.measurement,
        before=traffic.count_as_read(trace) if traffic else None,
        contradictions=found.contradictions,
    )
    pushes: dict[int, Rows] = {}
    if traffic and found.census:
        threaded = np.bincount([stream.process for stream in trace.streams]) > 1
        repaired = repair(found.census, partial(traffic.endangered, found.maps(), found.clock_of_process), threaded)
        shifts = [rows["to_ticks"] - rows["from_ticks"] for rows in repaired.pushes.values()]
        largest = max((int(each.max()) for each in shifts), default=0)
        summary = Repair(sum(map(len, shifts)), largest, repaired.census.violations)
        analysis = replace(analysis, after=repaired.census, repair=summary)
        pushes = _pushes_of_streams(trace, traffic, repaired.pushes, shift_ticks)
    team.each(Worker.forget_messages)
    return Plan(trace, analysis, found.evidence.clock_of_stream.tolist(), pushes)


def _shift_ticks(trace: Trace, found: Estimate) -> int:
    """Trace formats have no negative times."""
    ends = [
        (clock, ticks)
        for clock, stream in zip(found.evidence.clock_of_stream.tolist(), trace.streams, strict=True)
        for ticks in (stream.first_ticks, stream.last_ticks)
        if ticks is not None and found.models[clock]
    ]
    global_ticks = found.maps()(*np.array(ends, np.int64).reshape(-1, 2).T).tolist() or [0]
    if max(global_ticks) - min(global_ticks) > LONGEST_RUN_TICKS or min(global_ticks) < -LONGEST_RUN_TICKS:
        raise TooLongError
    return max(-int(min(global_ticks)), 0)


def _pushes_of_streams(
    trace: Trace, traffic: Traffic, of_process: dict[int, Rows], shift_ticks: int
) -> dict[int, Rows]:
    """A thread that does not call MPI moves with all that shares a tick: it may have been forked at that very tick."""
    of_stream: dict[int, Rows] = {}
    for index, (stream, scanned) in enumerate(zip(trace.streams, traffic.streams, strict=True)):
        if stream.process in of_process:
            rows = of_stream[index] = of_process[stream.process].copy()
            first = scanned.first_position
            rows["position"] = 0 if first is None else np.maximum(rows["position"] - first, 0)
            rows["from_ticks"] += shift_ticks
            rows["to_ticks"] += shift_ticks
    return of_stream
