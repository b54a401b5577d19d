"""Waiting that Ctrl-C can end. Polars' signal handler restarts a wait that has no timeout."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

POLL_SECONDS = 0.05


def wait_until(is_over: Callable[..., object]) -> None:
    """`is_over` takes a `timeout`, as an event's `wait` and a lock's `acquire` do."""
    while not is_over(timeout=POLL_SECONDS):
        pass


def wait_for(future: Future[Any]) -> None:
    wait_until(lambda timeout: wait([future], timeout).done)
