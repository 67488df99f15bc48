"""A folder with no project file may hold a script for the published engine's Python package."""

import ast
from collections.abc import Iterator
from pathlib import Path

from workbench import sdk
from workbench.analysis.figures import listed
from workbench.records.errors import UsageError

_OURS = {"oloproof": sdk, "oloproof.evaluators": sdk.evaluators}


def refuse_published_script(folder: Path) -> None:
    for file in sorted(folder.glob("*.py")):
        imported = list(_imports(file))
        if {("oloproof", "evaluate"), ("oloproof", "aevaluate")}.isdisjoint(imported):
            continue
        lacking = [name for module, name in imported if not hasattr(_OURS.get(module), name)]
        remedy = "Import from `workbench.sdk` instead, and run it with Python."
        if lacking:
            remedy = (
                f"The workbench does not have {listed(lacking)}: run it with that engine, and open its results here."
            )
        raise UsageError(f"There is no project file, and {file.name} is a script for the published engine. {remedy}")


def _imports(file: Path) -> Iterator[tuple[str, str]]:
    try:
        tree = ast.parse(file.read_bytes())
    except OSError, SyntaxError, ValueError:
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module and node.module.startswith("oloproof"):
            yield from ((node.module, each.name) for each in node.names)
