"""The identity of a set of cases."""

import hashlib
from collections.abc import Sequence
from operator import attrgetter

from workbench.records.cases import Case, Suite
from workbench.records.digests import canonical_json
from workbench.records.jsontext import to_json

# Part of the digest's definition: the cases are hashed as JSON arrays of this many.
_CHUNK = 1000
_content = attrgetter("id", "input", "expected", "group_id")
_presentation = attrgetter("id", "metadata")


def suite_of(name: str, cases: Sequence[Case], *, time_ordered: bool = False) -> Suite:
    """Metadata is not part of the digest, so adding a slice field keeps earlier runs comparable."""
    by_id = sorted(cases, key=attrgetter("id"))
    content = hashlib.sha256(b"suite\0")
    layout = hashlib.sha256(b"layout\0")
    for start in range(0, len(cases), _CHUNK):
        content.update(canonical_json(list(map(_content, by_id[start : start + _CHUNK]))).encode())
        layout.update(to_json(list(map(_presentation, cases[start : start + _CHUNK]))).encode())
    layout.update(content.digest())
    return Suite(
        name=name,
        digest=f"sha256:{content.hexdigest()}",
        layout=f"sha256:{layout.hexdigest()}",
        size=len(cases),
        clustered=any(case.group_id is not None for case in cases),
        time_ordered=time_ordered,
    )
