"""A command on one shape of data, and every route by which a user can run it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from harness import product
from harness.datasets import dataset
from harness.jobs import Call, Process


@dataclass
class Trial:
    name: str
    rows: int
    prepare: Callable[[], Call | Process]  # deferred, so that a filter spares the data that it leaves out


@dataclass
class Workload:
    name: str
    command: str
    generator: str
    options: dict
    views: tuple[str, ...]  # the first is the one that the command and the function give
    settings: dict = field(default_factory=dict)

    def trials(self, rows):
        routes = {"python frame": partial(self._from_frame, rows)}
        for suffix in ("csv", "parquet"):
            routes[f"cli {suffix}"] = partial(self._from_command_line, rows, suffix)
            routes[f"python {suffix}"] = partial(self._from_file, rows, suffix)
        for view in self.views:
            routes[f"sql {view}"] = partial(self._from_store, rows, view)
        return [Trial(f"{self.name} {route}", rows, prepare) for route, prepare in routes.items()]

    def _path(self, rows, suffix="parquet"):
        return dataset(self.generator, rows, suffix, **self.settings)

    def _arguments(self, path):
        return {"command": self.command, "path": path, "options": self.options, "view": self.views[0]}

    def _from_frame(self, rows):
        return Call(product.from_frame, self._arguments(self._path(rows)))

    def _from_file(self, rows, suffix):
        return Call(product.from_file, self._arguments(self._path(rows, suffix)))

    def _from_command_line(self, rows, suffix):
        return product.storing_process(
            self.command, self._path(rows, suffix), self.options | {"view": self.views[0]}
        )

    def _from_store(self, rows, view):
        store = product.stored(self.command, self._path(rows), self.options)
        return Call(product.read_store, {"store": store, "sql": f"SELECT * FROM bench_{view}"})
