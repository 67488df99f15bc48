"""Content digests and run ids."""

import hashlib
import json
import secrets
import time

import msgspec

_CROCKFORD = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"

# The standard library spells floats the same way in every release, which a digest depends on.
canonical_json = json.JSONEncoder(
    sort_keys=True, separators=(",", ":"), check_circular=False, default=msgspec.to_builtins
).encode


def digest(domain: str, value: object) -> str:
    """SHA-256 of the domain, a zero byte and the value as canonical JSON. Records are accepted."""
    return "sha256:" + hashlib.sha256(f"{domain}\0{canonical_json(value)}".encode()).hexdigest()


def is_digest(text: str | None) -> bool:
    return text is not None and text.startswith("sha256:")


def short_digest(full: str) -> str:
    return full.rpartition(":")[2][:12]


def new_run_id() -> str:
    """`run_` and a ULID, so ids sort by time."""
    return _run_id((time.time_ns() // 1_000_000) << 80 | secrets.randbits(80))


def run_id_of(content: str) -> str:
    """The id of a run that a digest determines, such as an import."""
    return _run_id(int(content[-32:], 16))


def _run_id(number: int) -> str:
    return "run_" + "".join(_CROCKFORD[number >> shift & 31] for shift in range(125, -1, -5))


def short_run_id(run_id: str) -> str:
    """The random end of the id, which commands accept as its name."""
    return run_id[-8:]
