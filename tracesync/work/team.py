"""The workers of one command. The root runs the pipeline and calls the others, which only serve."""

import heapq
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

import numpy as np

from tracesync.clocks.arrays import Ints
from tracesync.errors import TracesyncError
from tracesync.traces.trace import Correction, Extent, Trace
from tracesync.work.threads import MOST_THREADS, Threads, allowed_cores
from tracesync.work.worker import Worker

if TYPE_CHECKING:
    from tracesync.work.ranks import Ranks

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

STREAM_BYTES = 100_000
"""Opening and creating a stream's files costs about as much as patching this much of it."""


class Team:
    def __init__(self, jobs: int | None = None, ranks: "Ranks | None" = None, show_progress: bool = False) -> None:
        if jobs is not None and jobs < 1:
            raise TracesyncError(f"--jobs must be at least 1, not {jobs}")
        threads = Threads(jobs or min(ranks.own_cores() if ranks else allowed_cores(), MOST_THREADS))
        self._ranks = ranks
        self._size = ranks.size if ranks else 1
        rank, swap = (ranks.rank, ranks.swap) if ranks else (0, None)
        self._worker = Worker(threads, rank, self._size, swap, show_progress and rank == 0)

    def serve(self) -> None:
        """On a worker other than the root: obey until dismissed."""
        assert self._ranks
        self._ranks.serve(self._worker)

    def each(
        self, task: Callable[Concatenate[Worker, Arguments], Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> list[Result]:
        """Run a method on every worker."""
        return self._call(partial(task, **kwargs), [args] * self._size)

    def share_out(self, trace: Trace) -> None:
        self._trace, self._owners = trace, _owners(trace, self._size)
        self.each(Worker.take, trace, self._owners)

    def rewrite(self, corrections: Sequence[Correction], out: Path) -> list[Extent]:
        shares: list[dict[int, Correction]] = [{} for _ in range(self._size)]
        for index, stream in enumerate(self._trace.streams):
            shares[self._owners[stream.process]][index] = corrections[index]
        self._trace.begin_rewrite(out)
        written = in_stream_order(self._call(Worker.rewrite, [(share, out) for share in shares]))
        self._trace.finish_rewrite(corrections, written, out)
        return written

    def _call(self, task: Callable[..., Result], arguments: Sequence[tuple[Any, ...]]) -> list[Result]:
        if self._ranks:
            return self._ranks.call(self._worker, task, arguments)
        return [task(self._worker, *arguments[0])]


def in_stream_order(parts: Sequence[dict[int, Result]]) -> list[Result]:
    """What the workers returned for their own streams, as one list."""
    by_stream = {stream: result for part in parts for stream, result in part.items()}
    return [by_stream[stream] for stream in range(len(by_stream))]


def _owners(trace: Trace, workers: int) -> Ints:
    """Equal shares by size. Where that allows, neighbours stay together, since they talk most."""
    sizes = np.zeros(len(trace.processes), np.int64)
    for stream in trace.streams:
        sizes[stream.process] += stream.size_bytes + STREAM_BYTES
    owners: Ints = (np.cumsum(sizes) - sizes // 2 - 1) * workers // max(sizes.sum(), 1)
    if np.bincount(owners, sizes, 1).max() <= 1.1 * sizes.sum() / workers:
        return owners
    loads = [(0, worker) for worker in range(workers)]
    for process in np.argsort(-sizes, kind="stable").tolist():
        load, worker = loads[0]
        owners[process] = worker
        heapq.heapreplace(loads, (load + int(sizes[process]), worker))
    return owners
