"""The `system` mapping: what all kinds share, and the table of kinds."""

import os
from collections.abc import Callable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from workbench.engine.loading import Loader
from workbench.engine.secrets import without_named_secrets
from workbench.engine.systems.function import function_target
from workbench.engine.systems.http import http_target
from workbench.engine.systems.rag import rag_target
from workbench.engine.systems.recorded import recorded_target
from workbench.engine.systems.target import Target
from workbench.engine.watching import is_users
from workbench.project.config import Seconds
from workbench.project.yamlfile import Section
from workbench.records.digests import digest
from workbench.records.runs import System

KINDS: dict[str, Callable[[Section, Loader | None], Target]] = {
    "callable": function_target,
    "http": http_target,
    "rag": rag_target,
    "recorded": recorded_target,
}
"""By the key that selects each. With no loader the project is only being checked, and no user's code may run."""

_LACKING = ("held", "per_step", "environment", "simulated_user")


class _Shared(Struct):
    name: str
    version: str | None = None
    config: dict[str, Any] = {}
    code_paths: tuple[str, ...] = ()
    timeout_s: Seconds | None = None
    records: tuple[str, ...] = ()


def build_system(section: Section, loader: Loader | None) -> tuple[System, Target]:
    """The digest does not yet cover the footprint, which is known only when the run ends."""
    shared = section.read(_Shared, also=(*KINDS, "recorded_encoding"), lacking=_LACKING)
    kinds = [kind for kind in KINDS if kind in section]
    if len(kinds) != 1:
        raise section.error(f"a system has exactly one of {', '.join(KINDS)}. Write, say, `callable: app:answer`.")
    files = _code_files(section, shared.code_paths)
    target = KINDS[kinds[0]](section, loader)
    states = {name: loader.world.state("file", name) for name in files} if loader else {}
    version = shared.version or target.version
    identity = digest("system", [shared.name, version, shared.config, kinds[0], target.identity, states])
    config = without_named_secrets(shared.config) | target.settings
    return System(shared.name, version, config, identity), replace(
        target, records=(*shared.records, *target.records), timeout_s=shared.timeout_s or target.timeout_s
    )


def _code_files(section: Section, patterns: tuple[str, ...]) -> list[str]:
    """`code_paths` adds to what is seen: files that only a child process or native code reads."""
    root, files = section.folder, []
    for pattern in patterns:
        try:
            matched = [file for match in root.glob(pattern) for file in (match, *match.rglob("*")) if file.is_file()]
        except ValueError, NotImplementedError, IndexError:
            matched = []
        if not matched:
            raise section.error(f'"{pattern}" matches no file. Write a pattern that starts from {root}.', "code_paths")
        files += [file.relative_to(root).as_posix() for file in matched if is_users(os.fspath(file), root)]
    return files
