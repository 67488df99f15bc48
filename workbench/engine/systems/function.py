"""A Python function as the system."""

import msgspec

from workbench.engine.loading import DECLARED, Loader, split_target
from workbench.engine.systems.target import Target
from workbench.project.yamlfile import Section
from workbench.records.jsontext import Json

_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder().decode


def function_target(system: Section, loader: Loader | None) -> Target:
    if loader is None:
        split_target(system, "callable")
        return Target(lambda case: None)
    function, footprint = loader.function(system, "callable")
    named = system.values["callable"]
    return Target(
        lambda case: function(copied(case.input)),
        identity=named if isinstance(named, str) else None,
        footprint=footprint,
        version=getattr(function, DECLARED, {}).get("version"),
    )


def copied(value: Json) -> Json:
    """So that a system that changes its argument cannot change the case."""
    return value if type(value) is str else _decode(_encode(value))
