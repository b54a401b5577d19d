"""Work on images in threads, a few at a time. Decoding and NumPy release the interpreter's lock."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from measurand.progress import counting
from measurand.waiting import in_order

Item = TypeVar("Item")
Result = TypeVar("Result")
MAX_DEFAULT_WORKERS = 8


def streamed(
    work: Callable[[Item], Result], items: Sequence[Item], label: str, workers: int | None
) -> Iterator[Result]:
    with counting(label, len(items)) as progress:
        for result in in_order(work, items, workers or min(os.cpu_count() or 1, MAX_DEFAULT_WORKERS)):
            yield result
            progress(1)
