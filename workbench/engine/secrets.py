"""Keeping secrets out of the store."""

import hashlib
import os
import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import quote

from workbench.records.jsontext import to_json

HIDDEN = "[secret]"
_SECRET_NAME = re.compile(r"auth|key|token(?!s|izer)|secret|passw|credential|cookie|signature", re.IGNORECASE)
_SHORTEST = 8


@lru_cache(maxsize=1024)
def slow_hash(value: bytes, salt: bytes) -> str:
    """Tells whether a value changed, while making each guess at it costly."""
    return hashlib.scrypt(value, salt=salt, n=2**13, r=8, p=1, dklen=16).hex()


def looks_secret(name: str, value: str) -> bool:
    return len(value) >= _SHORTEST and bool(_SECRET_NAME.search(name))


def environment_secrets() -> list[str]:
    return [value for name, value in os.environ.items() if looks_secret(name, value)]


def without_secrets(text: str, secrets: Iterable[str]) -> str:
    """The text with each secret hidden, as it is or as JSON or an address would spell it."""
    for secret in sorted(secrets, key=len, reverse=True):
        in_json = to_json(secret)[1:-1]
        for spelling in (secret, in_json, in_json.replace("/", r"\/"), quote(secret, safe="", errors="replace")):
            text = text.replace(spelling, HIDDEN)
    return text
