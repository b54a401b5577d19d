"""Any client can change a store, so its tables, views and macros may yield anything at all."""

from collections.abc import Iterator
from contextlib import contextmanager

from measurand.errors import MeasurandError, StoreError


@contextmanager
def distrusting(store: str, *passed: type[Exception]) -> Iterator[None]:
    """Turn any failure into a `StoreError`, but for those that are `passed` on."""
    passed += (MeasurandError, Warning, BrokenPipeError)
    try:
        yield
    except passed:
        raise
    except Exception as error:
        raise StoreError(
            f"Cannot use what {store} holds: {type(error).__name__}: {str(error)[:300]}\n"
            "If another program changed its tables, views or macros, restore it or load the run again. "
            "If none did, this is a fault in Measurand: please report it."
        ) from error
