"""A class with `retrieve` and `generate` as the system."""

from typing import Any

import msgspec

from workbench.engine.faults import Faults
from workbench.engine.footprint import Footprint, owned_by
from workbench.engine.loading import DECLARED, Loader, accepts, split_target
from workbench.engine.systems.stages import COUNT, GENERATE, RETRIEVE, Settings, Stages
from workbench.engine.systems.target import Target
from workbench.project.yamlfile import Section
from workbench.records.artifacts import CITATIONS, CONTEXT, RETRIEVAL

_ARGUMENTS = {RETRIEVE: ("input", "depth"), GENERATE: ("input", "passages"), COUNT: ("passage",)}


def rag_target(system: Section, loader: Loader | None) -> Target:
    section = system.section("rag")
    section.allow(("object", *Settings.__struct_fields__))
    if loader is None or "object" not in section:
        split_target(section, "object")
        return Target()
    named = section.values["object"]
    found, footprint = loader.attribute(section, "object")
    declared = getattr(found, DECLARED, {})
    settings = section.with_defaults(declared.get("rag", {})).read(Settings, also=("object",))
    if settings.top_k > settings.depth:
        raise section.error(f"top_k is {settings.top_k}, but only {settings.depth} are retrieved. Raise depth.")
    instance = _instance(section, found, footprint)
    for method in (RETRIEVE, GENERATE, *([COUNT] if settings.token_budget else [])):
        _check_method(section, instance, method)
    return Target(
        # The settings are no part of it: each is in the cache key of the stage that it bears on.
        identity=named if isinstance(named, str) else None,
        footprint=footprint,
        version=declared.get("version"),
        records=(RETRIEVAL, CONTEXT, CITATIONS),
        stages=Stages(instance, settings),
        settings=msgspec.to_builtins(settings),
    )


def _instance(section: Section, found: Any, footprint: Footprint) -> Any:
    try:
        with owned_by(footprint):
            return found() if isinstance(found, type) else found
    except (Exception, SystemExit) as error:
        fault = Faults(section.folder).of(error)
        raise section.error(
            f"{found.__name__}() failed with {fault.type}: {fault.message.rstrip('.')}. "
            "Correct it, or name an instance instead of the class.",
            "object",
        ) from None


def _check_method(section: Section, instance: Any, name: str) -> None:
    if not accepts(getattr(instance, name, None), len(_ARGUMENTS[name])):
        why = "a token_budget" if name == COUNT else "a staged system"
        raise section.error(f"{why} needs the method {name}({', '.join(_ARGUMENTS[name])}). Add it.", "object")
