"""The timeline of a fixed trace, with which users put their own logs on it."""

import os
from collections import defaultdict
from numbers import Integral
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from tracesync.clocks.arrays import Floats, Ints
from tracesync.clocks.models import ClockModel
from tracesync.errors import NoEvidenceError, TracesyncError
from tracesync.results import store
from tracesync.results.analysis import Analysis


class Timeline:
    """Converts between each rank's clock and the times of the fixed trace.

    Times are integer ticks of the trace, in arrays of any shape. Wherever a rank is asked for, the name of a host
    with one clock, or of a process, does as well.
    """

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._clocks: dict[int | str, set[int]] = defaultdict(set)
        for member in analysis.members:
            for key in (member.rank, member.host, member.name):
                if key is not None:
                    self._clocks[key].add(member.clock)

    @classmethod
    def load(cls, out: str | os.PathLike[str]) -> Self:
        """From the folder that `fix` wrote, the anchor in it, or its timeline.h5."""
        file = store.find(Path(out))
        if file is None or not file.exists():
            raise TracesyncError(f"{out}: no {store.FILE_NAME} there; give the folder that `tracesync fix` wrote")
        return cls(store.load(file))

    @property
    def ticks_per_second(self) -> int:
        return self._analysis.ticks_per_second

    @property
    def ranks(self) -> list[int]:
        return [member.rank for member in self._analysis.members if member.rank is not None]

    def to_global(self, rank: int | str, local_times: ArrayLike) -> Ints:
        """Readings of the rank's clock as `fix` wrote them, to the tick, unless repair moved the event."""
        return self._model(rank).clock_map(_ticks(local_times))[()]

    def to_local(self, rank: int | str, global_times: ArrayLike) -> Ints:
        """What the rank's clock showed at these times of the fixed trace, to within one tick."""
        return self._model(rank).clock_map.inverse()(_ticks(global_times))[()]

    def error(self, rank: int | str, local_times: ArrayLike) -> Floats:
        """The 99% bound on the error of `to_global` at these times, in ticks."""
        model = self._model(rank)
        start = model.error_local_ticks[0]
        knots, elapsed = (model.error_local_ticks - start).astype(float), (_ticks(local_times) - start).astype(float)
        # Outside the run, the bound widens like that of a line through its two uncertain ends.
        widening = (model.error_ticks[0] + model.error_ticks[-1]) / max(knots[-1], 1)
        beyond = np.abs(elapsed - np.clip(elapsed, 0, knots[-1]))
        errors: Floats = np.interp(elapsed, knots, model.error_ticks) + widening * beyond
        return errors

    def _model(self, rank: int | str) -> ClockModel:
        source = self._analysis.output or self._analysis.source
        if not isinstance(rank, Integral | str):
            raise TracesyncError(f"a rank is one integer or one name, not {type(rank).__name__}")
        clocks = self._clocks.get(rank)
        if not clocks:
            ranks = self.ranks
            known = f"its ranks are {min(ranks)} to {max(ranks)}" if ranks else "it has no MPI ranks"
            asked = f"host or process {rank!r}" if isinstance(rank, str) else f"rank {rank}"
            raise TracesyncError(f"{source}: no {asked} in this trace; {known}")
        if len(clocks) > 1:
            raise TracesyncError(f"{source}: {rank!r} has {len(clocks)} clocks in this trace; name one process")
        model = self._analysis.clocks[min(clocks)]
        if model is None:
            raise NoEvidenceError(f"{source}: nothing relates the clock of {rank!r} to the global one")
        return model


def _ticks(times: ArrayLike) -> Ints:
    array = np.asarray(times)
    if array.size and array.dtype.kind not in "iu":
        raise TracesyncError(
            f"times must be 64-bit integer ticks, not {array.dtype}; a float loses ticks above 2^53, "
            "so read them as integers, as time.monotonic_ns() gives them"
        )
    if array.dtype.kind == "u" and int(array.max(initial=0)) >= 2**63:
        raise TracesyncError(f"times must be below 2^63 ticks, but one is {array.max()}")
    return array.astype(np.int64, copy=False)
