"""A team of Python threads for work that releases the GIL: kernels, Arrow and BLAS."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, Self, TypeVar

T = TypeVar("T")


def available_cores() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def result(future: Future[T]) -> T:
    """Wait in short spells, because Windows delivers no Ctrl-C to a thread that waits for good."""
    while not future.done():
        wait([future], timeout=0.1)
    return future.result()


class Team:
    """The calling thread and `threads - 1` helpers."""

    def __init__(self, threads: int | None = None) -> None:
        self.size = threads or available_cores()
        self.pool = ThreadPoolExecutor(self.size)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self.pool.shutdown(wait=error is None, cancel_futures=True)

    def run(self, tasks: Sequence[Callable[[], Any]]) -> list[Any]:
        """The tasks' results, in order. Whichever thread is free takes the next task."""
        waiting, results = deque(enumerate(tasks)), [None] * len(tasks)

        def work() -> None:
            while True:
                try:
                    index, task = waiting.popleft()
                except IndexError:
                    return
                results[index] = task()

        helpers = [self.pool.submit(work) for _ in range(min(self.size, len(tasks)) - 1)]
        try:
            work()
        finally:
            waiting.clear()
        for helper in helpers:
            if not helper.cancel():
                result(helper)
        return results

    def stream(self, function: Callable[[Any], T], items: Iterable[Any]) -> Iterator[T]:
        """`map`, with a few items in work ahead of the one that the caller has."""
        ahead: deque[Future[T]] = deque()
        for item in items:
            ahead.append(self.pool.submit(function, item))
            if len(ahead) > min(self.size, 8):
                yield result(ahead.popleft())
        while ahead:
            yield result(ahead.popleft())
