"""Pandera, imported when it is first needed."""

import sys
import warnings
from functools import cache
from types import ModuleType

# Pandera imports these wherever they are installed, which takes longer than a small run.
_OPTIONAL = ("pandas", "pyspark", "dask", "modin", "geopandas")

# Set by the command line, where no other code will want Pandera's support for those.
owns_process = False


@cache
def pandera_polars() -> ModuleType:
    hidden = [name for name in _OPTIONAL if owns_process and name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        with warnings.catch_warnings(action="ignore"):  # About those libraries' versions.
            import pandera.polars
    finally:
        for name in hidden:
            del sys.modules[name]
    return pandera.polars
