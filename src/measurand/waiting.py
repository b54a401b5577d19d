"""Work in threads, and waiting that Ctrl-C can end. Polars' signal handler restarts a wait that has no timeout."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import Any, TypeVar

POLL_SECONDS = 0.05

Item = TypeVar("Item")
Result = TypeVar("Result")


class _ThisThread(threading.local):
    unwanted: threading.Event | None = None


_THIS_THREAD = _ThisThread()


def stop_if_unwanted() -> None:
    """Ctrl-C reaches only the main thread, so long work that may run in `ahead` calls this now and then."""
    if _THIS_THREAD.unwanted and _THIS_THREAD.unwanted.is_set():
        raise CancelledError


def wait_until(is_over: Callable[..., object]) -> None:
    """`is_over` takes a `timeout`, as an event's `wait` and a lock's `acquire` do."""
    while not is_over(timeout=POLL_SECONDS):
        stop_if_unwanted()


def wait_for(future: Future[Any]) -> None:
    wait_until(lambda timeout: wait([future], timeout).done)


def ahead(items: Iterator[Item]) -> Generator[Item, None, None]:
    """Another thread makes each item while the caller is busy with the one before. Close it to stop that."""
    unwanted = threading.Event()

    def make() -> list[Item]:
        _THIS_THREAD.unwanted = unwanted
        return list(islice(items, 1))

    with ThreadPoolExecutor(1) as worker:
        try:
            coming = worker.submit(make)
            while True:
                wait_for(coming)
                if not (made := coming.result()):
                    return
                coming = worker.submit(make)
                yield made.pop()
        finally:
            unwanted.set()


def in_order(work: Callable[[Item], Result], items: Sequence[Item], workers: int) -> Iterator[Result]:
    """`map` in threads. A failure waits only for the few items already queued."""
    waiting: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for place, item in enumerate(items, 1):
            stop_if_unwanted()
            waiting.append(pool.submit(work, item))
            while waiting and (len(waiting) >= 4 * workers or place == len(items)):
                wait_for(waiting[0])
                yield waiting.popleft().result()
