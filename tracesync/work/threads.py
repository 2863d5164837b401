"""A pool of threads whose tasks all stop when one fails or the user interrupts."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_THREADS = 32
"""More gain nothing against a file system, and each holds two files open."""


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

        def drain() -> None:
            try:
                for index, item in pending:
                    self.check()
                    results[index] = task(item)
            except _StoppedError:
                pass
            except BaseException:
                self._stopping = True
                raise

        self._stopping = False
        with ThreadPoolExecutor(self.count) as pool:
            try:
                for future in [pool.submit(drain) for _ in queue[: self.count]]:
                    future.result()
            finally:
                self._stopping = len(results) < len(queue)
        return [results[index] for index in range(len(queue))]
