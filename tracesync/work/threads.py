"""A pool of threads whose tasks all stop when one fails or the user interrupts."""

import os
import signal
from collections.abc import Callable, Iterable
from queue import SimpleQueue
from threading import Thread
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_THREADS = 32
"""More gain nothing against a file system, and each holds two files open."""
INTERRUPTS = (signal.SIGINT, signal.SIGTERM)


class _StoppedError(Exception):
    pass


def allowed_cores() -> int:
    return len(os.sched_getaffinity(0))


class Threads:
    def __init__(self, count: int) -> None:
        self.count = count
        self._stopping = False

    def check(self) -> None:
        """Long tasks call this now and then."""
        if self._stopping:
            raise _StoppedError

    def map(self, task: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        queue = list(items)
        if min(self.count, len(queue)) <= 1:
            return [task(item) for item in queue]
        pending = iter(enumerate(queue))
        results: dict[int, Result] = {}
        failures: list[BaseException] = []
        finished: SimpleQueue[None] = SimpleQueue()

        def drain() -> None:
            try:
                for index, item in pending:
                    self.check()
                    results[index] = task(item)
            except BaseException as failure:
                failures.append(failure)
                self._stopping = True
            finished.put(None)

        # A signal's exception inside the threading module can leave one of its locks held for ever. So signals
        # get through only while we wait on the queue, which has no Python code.
        threads: list[Thread] = []
        usual = signal.pthread_sigmask(signal.SIG_BLOCK, ())
        try:
            signal.pthread_sigmask(signal.SIG_BLOCK, INTERRUPTS)
            threads += [_started(drain) for _ in queue[: self.count]]
            try:
                signal.pthread_sigmask(signal.SIG_SETMASK, usual)
                for _ in range(len(threads)):
                    finished.get()
            finally:
                signal.pthread_sigmask(signal.SIG_BLOCK, INTERRUPTS)
        finally:
            signal.pthread_sigmask(signal.SIG_BLOCK, INTERRUPTS)  # the signal may have cut the call above short
            self._stopping = True
            while threads:
                threads.pop().join()
            self._stopping = False
            signal.pthread_sigmask(signal.SIG_SETMASK, usual)
        if failures:
            raise failures[0]
        return [results[index] for index in range(len(queue))]


def _started(work: Callable[[], None]) -> Thread:
    thread = Thread(target=work)
    thread.start()
    return thread
