"""The errors that reach a user. Each message gives the place, the cause and the remedy."""

from typing import ClassVar


class WorkbenchError(Exception):
    """Something the user can act on; shown as one message, never as a traceback."""

    exit_code: ClassVar[int] = 5
    kind: ClassVar[str] = "internal"


class UsageError(WorkbenchError):
    """A command, file or address that cannot be followed as written."""

    exit_code = 2
    kind = "usage"


class NotFoundError(UsageError):
    kind = "not_found"


class StoreError(WorkbenchError):
    """The store could not be read or written: full, locked, damaged or of a newer format."""

    kind = "store"


class ReadOnlyError(StoreError):
    """The project may be read, but not written to."""
