"""One worker's share of a trace: it scans, matches, sweeps and rewrites the processes that it owns."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from tracesync.causality import tally_loops
from tracesync.causality.census import Census
from tracesync.causality.collect_loops import Collector
from tracesync.causality.collecting import UNKNOWN_PEER, feed_merged, resolve_peers
from tracesync.causality.matching import Matched, match
from tracesync.causality.merging import merge_bounds
from tracesync.causality.routing import Parcel, runs_for
from tracesync.causality.rows import COLLECTIVES, RUN, Purpose
from tracesync.clocks.arrays import Bools, Ints, Rows
from tracesync.clocks.maps import MapTable
from tracesync.errors import TracesyncError
from tracesync.traces.trace import Advance, Correction, Extent, Trace
from tracesync.work.progress import Progress
from tracesync.work.threads import Threads

Swap = Callable[[Parcel, int, int], Parcel]
"""Sends a parcel to one worker, and returns the one that another worker sent."""

MOST_EVENTS = 2**32 - 1
"""In one process, since positions have 32 bits."""


@dataclass(frozen=True)
class Scanned:
    extent: Extent
    first_position: int | None
    """Positions count through all streams of a process that call MPI. None for any other stream."""


class Worker:
    trace: Trace
    _matched: Matched

    def __init__(self, threads: Threads, rank: int, workers: int, swap: Swap | None, show_progress: bool) -> None:
        self._threads, self._rank, self._workers, self._swap = threads, rank, workers, swap
        self._show_progress = show_progress
        self._runs: Rows = np.empty(0, RUN)
        self._ends: list[Rows] = []

    def take(self, trace: Trace, owners: Ints) -> None:
        self.trace, self._owners = trace, owners
        self._streams_of: dict[int, list[int]] = {
            process: [] for process in np.flatnonzero(owners == self._rank).tolist()
        }
        for index, stream in enumerate(trace.streams):
            if stream.process in self._streams_of:
                self._streams_of[stream.process].append(index)

    def scan(self) -> tuple[dict[int, Scanned], Rows, int]:
        """What each stream held, the runs of collectives, and how many messages name an unknown communicator."""
        by_size = sorted(self._streams_of, key=lambda process: -self._size_bytes(self._streams_of[process]))
        with self._progress("Reading") as progress:
            scanned = self._threads.map(partial(self._scan_process, self._advance(progress), deque()), by_size)
        self._ends = [ends for _, _, ends in scanned]
        runs = np.frombuffer(b"".join(runs.data for _, runs, _ in scanned), RUN)
        self._runs = runs = resolve_peers(runs, self.trace.communicators)
        collective = runs["side"] == COLLECTIVES
        extents = {stream: extent for of_process, _, _ in scanned for stream, extent in of_process.items()}
        return extents, runs[collective], int(runs["count"][~collective & (runs["peer"] == UNKNOWN_PEER)].sum())

    def match(self, agreed: Ints, cut: Bools) -> tuple[int, int]:
        """Returns how many messages and collective calls stay unmatched."""
        part = partial(runs_for, runs=self._runs, owners=self._owners, agreed=agreed, workers=self._workers)
        runs = [part(self._rank)]
        for step in range(1, self._workers):
            assert self._swap
            receiver, sender = (self._rank + step) % self._workers, (self._rank - step) % self._workers
            parcel = self._swap(Parcel.of(part(receiver)), receiver, sender)
            runs.append(parcel.opened())
            self._ends.append(parcel.ends)
        self._matched = match(np.concatenate(runs), self._ends, cut, self._threads.map, self._threads.count)
        return self._matched.unmatched, self._matched.unmatched_collectives

    def count(self, maps: MapTable, map_of_process: Ints) -> list[Census]:
        sweeps = self._matched.sweeps(self._threads.count, maps, map_of_process, Purpose.COUNT)
        return self._threads.map(tally_loops.count_violations, sweeps)

    def tightest(self, maps: MapTable, map_of_process: Ints, edges: Ints) -> list[Rows]:
        sweeps = self._matched.sweeps(self._threads.count, maps, map_of_process, Purpose.FIT)
        parts = self._threads.map(partial(tally_loops.keep_tightest, edges=edges), sweeps)
        return [merge_bounds(parts)] if self._workers > 1 < len(parts) else parts

    def endangered(self, maps: MapTable, map_of_process: Ints, starts: Ints, ends: Ints) -> list[Rows]:
        sweeps = self._matched.sweeps(self._threads.count, maps, map_of_process, Purpose.REPAIR)
        return self._threads.map(partial(tally_loops.keep_endangered, starts=starts, ends=ends), sweeps)

    def forget_messages(self) -> None:
        self._runs, self._ends = np.empty(0, RUN), []
        vars(self).pop("_matched", None)

    def rewrite(self, corrections: Mapping[int, Correction], out: Path) -> dict[int, Extent]:
        by_size = sorted(corrections, key=lambda stream: -self.trace.streams[stream].size_bytes)
        with self._progress("Writing") as progress:
            advance = self._advance(progress)
            written = self._threads.map(
                lambda stream: self.trace.rewrite(stream, corrections[stream], out, advance), by_size
            )
        return dict(zip(by_size, written, strict=True))

    def _scan_process(
        self, advance: Advance, spare: deque[object], process: int
    ) -> tuple[dict[int, Scanned], Rows, Rows]:
        """Only if another than the main thread calls MPI are the calls held back, to be merged."""
        main, *others = self._streams_of[process]
        collector = Collector(spare)
        extents: dict[int, Scanned] = {}
        threads: list[Rows] = []
        events = 0
        for stream in (*others, main):
            blocks: list[Rows] = []
            hold = stream != main or bool(threads)
            extent = self.trace.scan(stream, partial(_hold, blocks, events) if hold else collector.feed, advance)
            counts = not hold or any(map(len, blocks))
            threads += [np.concatenate(blocks)] if hold and counts else []
            extents[stream] = Scanned(extent, events if counts else None)
            events += extent.events * counts
            if events > MOST_EVENTS:
                name = self.trace.processes[process].name
                raise TracesyncError(
                    f"{self.trace.path}: {name} has over 2^32 events, too many to match; use --model linear"
                )
        if threads:
            feed_merged(collector, threads)
        runs, ends = collector.finish()
        runs["process"] = process
        return extents, runs, ends

    def _size_bytes(self, streams: list[int]) -> int:
        return sum(self.trace.streams[stream].size_bytes for stream in streams)

    def _progress(self, label: str) -> Progress:
        return Progress(label, sum(map(self._size_bytes, self._streams_of.values())), self._show_progress)

    def _advance(self, progress: Progress) -> Advance:
        def advance(size_bytes: int) -> None:
            self._threads.check()
            progress.advance(size_bytes)

        return advance


def _hold(blocks: list[Rows], first_position: int, block: Rows) -> None:
    blocks.append(block.copy())
    blocks[-1]["position"] += first_position
