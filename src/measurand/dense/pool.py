"""Work on images in threads, a few at a time. Decoding and NumPy release the interpreter's lock."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from measurand.progress import counting
from measurand.waiting import wait_for

Item = TypeVar("Item")
Result = TypeVar("Result")
MAX_DEFAULT_WORKERS = 8


def streamed(
    work: Callable[[Item], Result], items: Sequence[Item], label: str, workers: int | None
) -> Iterator[Result]:
    """The results in order. A failure waits only for the few items already queued."""
    workers = workers or min(os.cpu_count() or 1, MAX_DEFAULT_WORKERS)
    waiting: deque[Future[Result]] = deque()
    with counting(label, len(items)) as progress, ThreadPoolExecutor(workers) as pool:
        for place, item in enumerate(items, 1):
            waiting.append(pool.submit(work, item))
            while waiting and (len(waiting) >= 4 * workers or place == len(items)):
                wait_for(waiting[0])
                yield waiting.popleft().result()
                progress(1)
