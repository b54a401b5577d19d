"""Any client can change a store, so its tables, views and macros may yield anything at all."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from measurand.errors import MeasurandError, StoreError


def reads_stores(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def guarded(**given: Any) -> None:
        try:
            command(**given)
        except (MeasurandError, BrokenPipeError, click.ClickException, click.exceptions.Exit):
            raise
        except Exception as error:
            stores = ", ".join(map(str, given.get("files") or [given["db"]]))
            raise StoreError(
                f"Cannot use what {stores} holds: {type(error).__name__}: {str(error)[:300]}\n"
                "If another program changed its tables, views or macros, restore it or load the run again. "
                "If none did, this is a fault in Measurand: please report it."
            ) from error

    return guarded
