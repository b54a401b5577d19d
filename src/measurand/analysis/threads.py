"""Threads that finish their work on a first Ctrl-C, and are abandoned on a second."""

import contextvars
import threading
from collections.abc import Callable

from measurand.waiting import wait_until


def _wait_for(events: list[threading.Event]) -> None:
    for event in events:
        wait_until(event.wait)


def run_in_threads(work: Callable[[], None], count: int, stop: threading.Event) -> None:
    """`work` must return soon after `stop` is set, which happens on Ctrl-C or when any thread raises."""
    failures: list[BaseException] = []
    finished: list[threading.Event] = []

    def guarded(done: threading.Event) -> None:
        try:
            work()
        except BaseException as failure:
            failures.append(failure)
            stop.set()
        finally:
            done.set()

    try:
        for _ in range(count):
            done = threading.Event()
            # A pool's threads would keep Python from exiting while a call hangs.
            threading.Thread(target=contextvars.copy_context().run, args=(guarded, done), daemon=True).start()
            finished.append(done)
        _wait_for(finished)
    finally:
        stop.set()
        _wait_for(finished)
    if failures:
        raise failures[0]
