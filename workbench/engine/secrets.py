"""Keeping secrets out of the store."""

import hashlib
import os
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from urllib.parse import quote

import msgspec

from workbench.records.cases import Observation
from workbench.records.jsontext import Json, to_json

HIDDEN = "[secret]"
_SECRET_NAME = re.compile(
    r"auth(?!or(?!iz))|key|token(?!s|izer)|secret|passw|credential|cookie|signature", re.IGNORECASE
)
_PASSWORD_IN_ADDRESS = re.compile(r"://[^/:@\s]*:([^/@\s]{6,})@")
_CREDENTIAL = re.compile(r"(?=.*[A-Za-z])(?=.*\d)[^\s/~.][!-~]{11,}")
_SHORTEST = 8


@lru_cache(maxsize=1024)
def slow_hash(value: bytes, salt: bytes) -> str:
    """Tells whether a value changed, while making each guess at it costly."""
    return hashlib.scrypt(value, salt=salt, n=2**13, r=8, p=1, dklen=16).hex()


def looks_secret(name: str, value: str) -> bool:
    return len(value) >= _SHORTEST and bool(_SECRET_NAME.search(name))


def environment_secrets() -> list[str]:
    """As it is now, since the user's code may have loaded a .env file."""
    variables = os.environ.copy()
    passwords = _PASSWORD_IN_ADDRESS.findall(" ".join(variables.values()))
    return [value for name, value in variables.items() if looks_secret(name, value)] + passwords


def credentials() -> list[str]:
    """The secrets that no ordinary text holds by chance: neither a word nor a path."""
    return list(filter(_CREDENTIAL.fullmatch, environment_secrets()))


def fit_to_store(observations: Sequence[Observation]) -> Sequence[Observation]:
    """The same sequence, unless some hold a credential: those are copied without it."""
    known = credentials()
    everything = to_json(observations) if known else ""
    found = [each for each in known if to_json(each)[1:-1] in everything]
    if not found:
        return observations
    # A reason may quote the start of an output.
    cut = re.compile("|".join(rf'{re.escape(each[:_SHORTEST])}[^\s"\\]*(?=…)' for each in found))
    return msgspec.json.decode(cut.sub(HIDDEN, without_secrets(everything, found)), type=list[Observation])


def without_named_secrets(value: Json, name: str = "") -> Json:
    """Settings with the values under names such as `api_key` hidden."""
    if isinstance(value, dict):
        return {key: without_named_secrets(item, str(key)) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    secret = looks_secret(name, value) and _CREDENTIAL.fullmatch(value.rpartition(" ")[2])
    return HIDDEN if secret else without_secrets(value, [*credentials(), *_PASSWORD_IN_ADDRESS.findall(value)])


def without_secrets(text: str, secrets: Iterable[str]) -> str:
    """The text with each secret hidden, as it is or as JSON or an address would spell it."""
    for secret in sorted(secrets, key=len, reverse=True):
        in_json = to_json(secret)[1:-1]
        for spelling in (secret, in_json, in_json.replace("/", r"\/"), quote(secret, safe="", errors="replace")):
            text = text.replace(spelling, HIDDEN)
    return text
