"""The MPI side of a team: the root hands out calls, and the other ranks answer them."""

import os
import time
import traceback
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from tracesync.causality.routing import Parcel
from tracesync.errors import TracesyncError
from tracesync.work.worker import Worker

Result = TypeVar("Result")

SPIN_SECONDS = 0.002
"""MPI spins while it waits. Past this we sleep instead, and leave the core to a rank that works."""


class Ranks:
    def __init__(self, world: Any) -> None:
        """Collective, on the communicator that `launch.start_mpi` returned."""
        self._world, self.rank, self.size = world, world.Get_rank(), world.Get_size()
        self._calling = False
        peers = world.allgather((os.uname().nodename, os.sched_getaffinity(0)))
        host, cores = peers[self.rank]
        self._own_cores: int = len(cores) // sum(other == host and bool(cores & theirs) for other, theirs in peers)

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
