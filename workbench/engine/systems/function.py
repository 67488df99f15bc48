"""A Python function as the system."""

from workbench.engine.loading import DECLARED, Loader, split_target
from workbench.engine.outputs import copied
from workbench.engine.systems.target import Target
from workbench.project.yamlfile import Section


def function_target(system: Section, loader: Loader | None) -> Target:
    if loader is None:
        split_target(system, "callable")
        return Target()
    function, footprint = loader.function(system, "callable")
    named = system.values["callable"]
    return Target(
        lambda case: function(copied(case.input)),
        identity=named if isinstance(named, str) else None,
        footprint=footprint,
        version=getattr(function, DECLARED, {}).get("version"),
    )
