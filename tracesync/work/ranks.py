"""The MPI side of a team: the root hands out calls, and the other ranks answer them."""

import os
import time
import traceback
import warnings
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from tracesync.causality.routing import Parcel
from tracesync.errors import TracesyncError
from tracesync.work.worker import Worker

Result = TypeVar("Result")

SPIN_SECONDS = 0.002
"""MPI spins while it waits. Past this we sleep instead, and leave the core to a rank that works."""


class Ranks:
    def __init__(self, launched_size: int, launched_rank: int, arguments: object) -> None:
        """Collective. Refuses unless MPI sees the launcher's tasks, and all of them have equal `arguments`."""
        try:
            import mpi4py

            mpi4py.rc(initialize=False, finalize=True)
            with warnings.catch_warnings(action="ignore"):  # of a launcher that does not match, which we refuse below
                from mpi4py import MPI
            from mpi4py.util import pkl5
        except (ImportError, RuntimeError) as error:
            cause = f"started as {launched_size} tasks, but mpi4py cannot load MPI ({str(error).splitlines()[0]})"
            raise _once(launched_rank, f"{cause}; load your MPI's module, or run without a launcher") from error
        vendor = MPI.get_vendor()[0]
        mismatch = f"the launcher started {launched_size} tasks, but mpi4py loaded {vendor}, which"
        remedy = "use that MPI's launcher, or name the launcher's library in MPI4PY_LIBMPI"
        if "OMPI_COMM_WORLD_SIZE" in os.environ and vendor in ("MPICH", "Intel MPI", "MVAPICH"):  # it would abort
            raise _once(launched_rank, f"{mismatch} does not run under Open MPI; {remedy}")
        MPI.Init_thread(MPI.THREAD_FUNNELED)
        self._world = pkl5.Intracomm(MPI.COMM_WORLD)  # no limit of 2 GB, and no copy of an array
        self.rank, self.size = self._world.Get_rank(), self._world.Get_size()
        if self.size != launched_size:
            raise _once(launched_rank, f"{mismatch} sees {self.size}; {remedy}")
        peers = self._world.allgather((arguments, os.uname().nodename, os.sched_getaffinity(0)))
        if differing := [rank for rank, peer in enumerate(peers) if peer[0] != peers[0][0]]:
            cause = f"task {differing[0]} has other arguments or another current folder than task 0"
            raise _once(self.rank, f"{cause}; all tasks work on one trace, so start them alike")
        self._calling = False
        _, host, cores = peers[self.rank]
        self._own_cores = len(cores) // sum(other == host and bool(cores & theirs) for _, other, theirs in peers)

    def own_cores(self) -> int:
        """This rank's part of the cores that it may use."""
        return max(self._own_cores, 1)

    def swap(self, parcel: Parcel, receiver: int, sender: int) -> Parcel:
        received: Parcel = self._world.sendrecv(parcel, receiver, source=sender)
        return received

    def call(self, worker: Worker, task: Callable[..., Result], arguments: Sequence[tuple[Any, ...]]) -> list[Result]:
        self._calling = True
        self._meet()
        self._world.scatter([(task, None), *((task, each) for each in arguments[1:])])
        answers: list[Any] = self._answer(worker, task, arguments[0])
        self._calling = False
        for answer in answers:
            if isinstance(answer, Exception):
                raise answer
        return answers

    def dismiss(self) -> None:
        if self._calling:  # interrupted in the middle of a call
            self._world.Abort(2)
        self._meet()
        self._world.scatter([(None, ())] * self.size)

    def serve(self, worker: Worker) -> None:
        while True:
            self._meet()
            task, arguments = self._world.scatter(None)
            if task is None:
                return
            self._answer(worker, task, arguments)

    def _answer(self, worker: Worker, task: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        try:
            answer = task(worker, *arguments)
        except (TracesyncError, OSError) as error:
            answer = error
        except Exception:  # the others may be waiting for this rank in the middle of the task
            traceback.print_exc()
            self._world.Abort(2)
        self._meet()
        return self._world.gather(answer)

    def _meet(self) -> None:
        request, start = self._world.Ibarrier(), time.monotonic()
        while not request.Test():
            waited = time.monotonic() - start
            if waited > SPIN_SECONDS:
                time.sleep(min(waited / 20, 0.01))
            else:
                os.sched_yield()


def _once(rank: int, message: str) -> TracesyncError:
    """Every task fails, and the first says why. A launcher may kill it as soon as another ends, so those wait."""
    if rank:
        time.sleep(1)
    return TracesyncError("" if rank else message)
