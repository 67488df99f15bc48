"""What the engine needs of a system, whatever its kind."""

from collections.abc import Callable
from operator import attrgetter

from msgspec import Struct

from workbench.engine.footprint import Footprint
from workbench.engine.systems.stages import Stages
from workbench.records.cases import Case
from workbench.records.jsontext import Json


class Target(Struct, frozen=True):
    call: Callable[[Case], object] = lambda case: None
    """Returns the output, or an awaitable of it. Usage and artifacts go to `current_case()`.

    A staged system has none, nor has one that is only being checked.
    """
    identity: Json = None
    """What its outputs depend on besides its name, version, config and footprint."""
    footprint: Footprint | None = None
    version: str | None = None
    """For when the system's mapping gives none."""
    records: tuple[str, ...] = ()
    """Artifact kinds besides those that the mapping lists."""
    timeout_s: float = 120
    """For when the mapping gives none."""
    reads: Callable[[Case], Json] = attrgetter("input")
    """Cases that are equal in this share one call."""
    live: bool = True
    """False for a replay, which has no latency, costs nothing and is not cached."""
    reports_usage: bool = True
    stages: Stages | None = None
    """Of a system that is called a stage at a time, in place of `call`."""
    settings: dict[str, Json] = {}
    """Shown with its config and part of its digest, but not of the identity under which results are cached."""
