"""The project's own key, under which digests and ids are made unguessable before they leave it."""

import secrets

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
