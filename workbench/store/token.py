"""The token of a project's workbench, kept outside the project so that open tabs survive a restart."""

import os
import secrets
from contextlib import suppress

from workbench.store.paths import Paths


def new_token() -> str:
    return secrets.token_urlsafe(24)


def project_token(paths: Paths) -> str:
    file = paths.private / "token"
    with suppress(OSError, ValueError):
        if kept := file.read_text(encoding="ascii").strip():
            return kept
    token = new_token()
    # Where it cannot be kept, it lasts as long as this server.
    with suppress(OSError):
        paths.create(paths.private)
        with os.fdopen(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w", encoding="ascii") as opened:
            opened.write(token)
    return token
