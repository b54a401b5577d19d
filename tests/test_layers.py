"""Each part of the package imports only from the parts before it."""

import ast
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "src" / "measurand"
LAYERS = [
    {"errors", "bundled", "fingerprint", "progress", "waiting"},
    {"declared", "output"},
    {"options"},
    {"schema"},
    {"compile", "read"},
    {"store", "dense"},
    {"analysis"},
    {"simulation", "scoring"},
    {"report", "testing"},
    {"cli"},
    {"__main__"},
]
RANK = {part: rank for rank, parts in enumerate(LAYERS) for part in parts}
# Methods that users expect on an object of an earlier layer. They import inside the method.
SHORTCUTS = {("schema/metric.py", "compile"), ("analysis/run.py", "report"), ("analysis/runs.py", "report")}
MODULES = sorted(
    path.relative_to(PACKAGE).as_posix() for path in PACKAGE.rglob("*.py") if path != PACKAGE / "__init__.py"
)


def imported_parts(node):
    if isinstance(node, ast.ImportFrom) and node.module == "measurand":
        return [alias.name for alias in node.names if alias.name != "__version__"]
    names = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
    return [name.split(".")[1] for name in names if name.startswith("measurand.")]


def imports_of(module):
    tree = ast.parse((PACKAGE / module).read_text(encoding="utf-8"))
    return [
        (node, node in tree.body) for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)
    ]


def test_imports_point_one_way():
    wrong = [
        f"{module}:{node.lineno} imports {part}"
        for module in MODULES
        for own in [module.removesuffix(".py").split("/")[0]]
        for node, at_top in imports_of(module)
        for part in imported_parts(node)
        if part != own and RANK[part] >= RANK[own] and (at_top or (module, part) not in SHORTCUTS)
    ]
    assert not wrong


def test_only_the_store_opens_duckdb():
    users = {
        module.split("/")[0]
        for module in MODULES
        for node, _ in imports_of(module)
        if "duckdb" in [getattr(node, "module", None), *(alias.name for alias in node.names)]
    }
    assert users == {"store"}
