"""A way to name some of a run's cases, shared by slices, factors and case filters."""

from msgspec import Struct


class Condition(Struct, frozen=True):
    """The cases in which a field has a value.

    For a number the value is one number, or a range `LO..HI` that holds LO and not HI, with either end optional.
    """

    field: str
    value: str
