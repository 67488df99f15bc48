"""What a team workspace keeps besides runs and selections, and what it answers to a push."""

from datetime import datetime
from typing import ClassVar, Literal

from msgspec import Struct

type Role = Literal["owner", "admin", "member"]

PUSH_PATH = "/api/push"
MAX_PUSH_BYTES = 64 * 2**20
"""As sent, compressed."""
MAX_UNPACKED_BYTES = 256 * 2**20


class Token(Struct, frozen=True, kw_only=True):
    KIND: ClassVar[str] = "token"

    id: str
    """The name of its holder."""
    run_id: str = ""
    role: Role
    secret_hash: str
    session_hash: str
    created_at: datetime

    @property
    def may_publish(self) -> bool:
        return self.role in ("owner", "admin")


class Publication(Struct, frozen=True, kw_only=True):
    """A selection's evidence page, for as long as it is public."""

    KIND: ClassVar[str] = "publication"

    id: str
    """The selection's."""
    run_id: str = ""
    address: str
    published_by: str
    published_at: datetime


class Receipt(Struct, frozen=True, kw_only=True):
    id: str
    path: str
    """Of its page, below the workspace's address."""
    new_runs: tuple[str, ...] = ()
    new_gates: tuple[str, ...] = ()
    """The runs, already held, that gained a later gate."""
    new_selection: bool = False
    notes: tuple[str, ...] = ()
