"""A team workspace's folder, its tokens and its published evidence pages."""

import hashlib
import re
import secrets
from datetime import UTC, datetime
from pathlib import Path

from workbench.records.errors import NotFoundError, UsageError
from workbench.records.workspace import Publication, Role, Token
from workbench.store.attached import find_attached, read_attached, read_meta
from workbench.store.paths import Paths
from workbench.store.store import Store

_MARK = "workspace"
_NAME = re.compile(r"[\w@.+-][\w@.+ -]{0,79}")


def open_workspace(folder: Path, *, create: bool = False) -> Store:
    """A project is never taken for one: every member could then read its cases."""
    paths = Paths(folder.resolve())
    store = Store(paths)
    if read_meta(store.evidence, _MARK):
        return store
    in_use = (paths.root / "oloproof.yaml").exists() or paths.published.exists() or paths.evidence.exists()
    store.close()
    if in_use:
        raise UsageError(f"{folder} is a project, with its cases' content. Give the workspace a folder of its own.")
    if not create:
        raise NotFoundError(f"{folder} is no workspace. `oloproof workspace token create DIR NAME` starts one.")
    store = Store(paths)
    store.writer.set_meta(_MARK, True)
    return store


def create_token(store: Store, name: str, role: Role) -> str:
    """Returns the secret, of which only hashes are kept."""
    if not _NAME.fullmatch(name):
        raise UsageError("Name the token's holder in up to 80 letters, digits, spaces and the marks @ . + - _.")
    secret = f"olo_{secrets.token_urlsafe(32)}"
    hashes = {"secret_hash": _hash(secret), "session_hash": _hash(session_for(secret))}
    with store.writer.transaction():
        if find_attached(store, Token, name):
            raise UsageError(f'"{name}" already has a token. Revoke it first, or choose another name.')
        store.writer.put(Token(id=name, role=role, created_at=datetime.now(UTC), **hashes))
    return secret


def list_tokens(store: Store) -> list[Token]:
    return read_attached(store, Token)


def revoke_token(store: Store, name: str) -> None:
    if not find_attached(store, Token, name):
        raise NotFoundError(f'No token is named "{name}". `oloproof workspace token list DIR` shows those there are.')
    store.writer.remove(Token, name)


def session_for(secret: str) -> str:
    """What a browser keeps in place of the token. It cannot push, and it ends with the token."""
    return _hash(f"session {secret}")


def token_with(store: Store, secret: str) -> Token | None:
    return next((each for each in list_tokens(store) if _fits(secret, each.secret_hash)), None)


def token_in_session(store: Store, session: str) -> Token | None:
    return next((each for each in list_tokens(store) if _fits(session, each.session_hash)), None)


def publication_of(store: Store, selection_id: str) -> Publication | None:
    return find_attached(store, Publication, selection_id)


def publication_at(store: Store, address: str) -> Publication | None:
    return next((each for each in read_attached(store, Publication) if _fits(address, _hash(each.address))), None)


def publish(store: Store, selection_id: str, by: Token) -> None:
    """One that is already public keeps its address. One that was withdrawn gets a new one."""
    with store.writer.transaction():
        if not publication_of(store, selection_id):
            address, now = secrets.token_urlsafe(24), datetime.now(UTC)
            store.writer.put(Publication(id=selection_id, address=address, published_by=by.id, published_at=now))


def withdraw(store: Store, selection_id: str) -> None:
    store.writer.remove(Publication, selection_id)


def _fits(offered: str, known_hash: str) -> bool:
    return secrets.compare_digest(_hash(offered), known_hash)


def _hash(secret: str) -> str:
    # Secrets are 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
