"""An exception from users' code as a record that is safe to store."""

from contextlib import suppress
from pathlib import Path

from workbench.engine.loading import users_frames
from workbench.engine.secrets import environment_secrets, without_secrets
from workbench.records.cases import Fault
from workbench.records.jsontext import storable

_MESSAGE_LENGTH = 2000
_FRAMES = 10


class Faults:
    def __init__(self, root: Path) -> None:
        self._root = root

    def of(self, error: BaseException) -> Fault:
        message = ""
        with suppress(Exception):
            message = without_secrets(storable(str(error)), environment_secrets())[:_MESSAGE_LENGTH]
        frames = users_frames(error, self._root)[-_FRAMES:]
        return Fault(type(error).__name__, message, {"traceback": frames} if frames else None)
