"""An exception from users' code as a record that is safe to store."""

import traceback
from contextlib import suppress
from pathlib import Path

from workbench.engine.secrets import environment_secrets, without_secrets
from workbench.engine.watching import is_users
from workbench.records.cases import Fault
from workbench.records.jsontext import storable

_MESSAGE_LENGTH = 2000
_FRAMES = 10


class Faults:
    def __init__(self, root: Path) -> None:
        self._root = root

    def of(self, error: BaseException) -> Fault:
        # A task group wraps what went wrong, and its own message says only how many there were.
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        message = ""
        with suppress(Exception):
            message = without_secrets(storable(str(error)), environment_secrets())[:_MESSAGE_LENGTH]
        frames = users_frames(error, self._root)[-_FRAMES:]
        return Fault(type(error).__name__, message, {"traceback": frames} if frames else None)


def users_frames(error: BaseException, root: Path) -> list[str]:
    """Where in the user's own files the error passed, outermost first."""
    return [
        f"{Path(file).relative_to(root) if Path(file).is_relative_to(root) else file}:{line} in {frame.f_code.co_name}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if Path(file := frame.f_code.co_filename).is_absolute() and is_users(file, root)
    ]
