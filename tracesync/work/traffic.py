"""The matched messages and collectives of a trace, as the root sees them. They stay with the workers."""

from dataclasses import dataclass, replace

import numpy as np

from tracesync.causality.census import Census
from tracesync.causality.merging import merge_bounds, merge_censuses
from tracesync.causality.routing import agree_on_collectives
from tracesync.clocks.arrays import Ints, Rows
from tracesync.clocks.maps import ClockMap, MapTable
from tracesync.traces.trace import Trace
from tracesync.work.team import Team, in_stream_order
from tracesync.work.worker import Scanned, Worker


@dataclass(frozen=True, eq=False)
class Traffic:
    team: Team
    streams: list[Scanned]
    unmatched: int
    unmatched_collectives: int

    @classmethod
    def of(cls, trace: Trace, team: Team) -> "Traffic":
        """Scan and match a trace that the team has shared out."""
        scanned, calls, unknown = zip(*team.each(Worker.scan), strict=True)
        cut = np.zeros(len(trace.processes), bool)
        cut[[stream.process for stream in trace.streams if stream.cut]] = True
        agreed, surplus = agree_on_collectives(np.concatenate(calls), len(trace.communicators), cut)
        unmatched, disputed = zip(*team.each(Worker.match, agreed, cut), strict=True)
        return cls(team, in_stream_order(scanned), sum(unmatched) + sum(unknown), surplus + sum(disputed))

    def count(self, maps: MapTable, map_of_process: Ints) -> Census:
        parts = self.team.each(Worker.count, maps, map_of_process)
        census = merge_censuses([census for part in parts for census in part])
        return replace(census, unmatched=self.unmatched, unmatched_collectives=self.unmatched_collectives)

    def count_as_read(self, trace: Trace) -> Census:
        """As the trace's own readers show it. They apply each stream's offsets."""
        offsets = [trace.streams[stream].offsets for stream in main_streams(trace)]
        maps = [each.joined() if each else ClockMap.constant() for each in offsets]
        return self.count(MapTable.of(maps or [ClockMap.constant()]), np.arange(len(maps)))

    def tightest(self, map_of_process: Ints, maps: MapTable, edges: Ints) -> Rows:
        parts = self.team.each(Worker.tightest, maps, map_of_process, edges)
        return merge_bounds([bounds for part in parts for bounds in part])

    def endangered(self, maps: MapTable, map_of_process: Ints, starts: Ints, ends: Ints) -> Rows:
        parts = self.team.each(Worker.endangered, maps, map_of_process, starts, ends)
        return np.concatenate([rows for part in parts for rows in part])


def main_streams(trace: Trace) -> list[int]:
    """The first stream of each process."""
    firsts: list[int] = np.unique([stream.process for stream in trace.streams], return_index=True)[1].tolist()
    return firsts
