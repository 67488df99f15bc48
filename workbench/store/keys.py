"""The project's own key, under which digests and ids are made unguessable before they leave it."""

import hmac
import secrets

from workbench.records.digests import run_id_of
from workbench.store.attached import read_meta
from workbench.store.store import Store

_NAME = "sharing_key"


def project_key(store: Store) -> bytes:
    """Made on first use, and kept with the runs."""
    if read_meta(store.evidence, _NAME) is None:
        with store.writer.transaction():
            # Another process may have made it while this one waited for the lock.
            if read_meta(store.evidence, _NAME) is None:
                store.writer.set_meta(_NAME, secrets.token_hex(32))
    return bytes.fromhex(read_meta(store.evidence, _NAME))


def own_run_id(store: Store, derived_id: str) -> str:
    """In place of an id that follows from content. Ids leave the project, and a plain one would confirm a guess."""
    return run_id_of(hmac.digest(project_key(store), derived_id.encode(), "sha256").hex())
