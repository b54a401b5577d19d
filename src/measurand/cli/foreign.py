"""Commands that read a store, which may be someone else's."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from measurand.store.foreign import distrusting


def reads_stores(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def guarded(**given: Any) -> None:
        stores = ", ".join(map(str, given.get("files") or [given["db"]]))
        with distrusting(stores, click.ClickException, click.exceptions.Exit):
            command(**given)

    return guarded
