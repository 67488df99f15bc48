"""Errors grouped by their message, and wrong answers by what was expected and what was given."""

import re
from collections import Counter
from collections.abc import Iterable

import msgspec
import numpy as np

from workbench.records.conditions import Condition
from workbench.records.diagnosis import Tally
from workbench.records.fields import Field
from workbench.records.jsontext import Json, as_label
from workbench.records.values import Mask

MAX_GROUPS = 1000
_LISTED = 12
_LONGEST_MESSAGE = 200
LONGEST_LABEL = 60
_LABEL_KEYS = ("label", "prediction", "answer")

_PARTICULARS = re.compile(
    r"""(?P<status>(?:HTTP|[Ss]tatus|[Cc]ode|[Ee]rror|returned|responded)[ :='"]{1,3}[45]\d\d\b
                  | ^[45]\d\d(?=\ [A-Z]))
      | (?P<url>\b\w{2,10}://[^\s'"]+)
      | (?P<path>(?<![\w/])(?:[A-Za-z]:)?(?:[/\\][\w.~-]+){2,})
      | (?P<text>(?<!\w)(?:'(?![A-Za-z_]{1,30}')[^']*'|"(?![A-Za-z_]{1,30}")[^"]*")(?!\w))
      | (?P<name>(?<!\w)['"][A-Za-z_]{1,30}['"])
      | (?P<n>(?<![\w-])-?\d+(?:[.,:]\d+)*(?:[a-zA-Z]{1,2})?(?![\w-]))
      | (?P<id>(?<![\w-])[\w-]*\d[\w-]*)""",
    re.VERBOSE | re.ASCII,
)


def error_label(source: str, message: str) -> str:
    """The error without what differs from case to case. HTTP statuses and quoted names, such as a key's, stay."""
    line = " ".join(message[: 5 * _LONGEST_MESSAGE].split())
    plain = _PARTICULARS.sub(lambda m: m[0] if m.lastgroup in ("status", "name") else f"‹{m.lastgroup}›", line)
    plain = plain if len(plain) <= _LONGEST_MESSAGE else plain[: _LONGEST_MESSAGE - 1] + "…"
    return f"{source}: {plain}" if plain else source


def confusion_labels(expected_json: str, output_json: str) -> list[str]:
    """`expected → actual` for each short value that both hold and on which they differ."""
    labels = []
    for prefix, wanted, given in _paired(msgspec.json.decode(expected_json), msgspec.json.decode(output_json)):
        left, right = _short_label(wanted), _short_label(given)
        if left is not None and right is not None and left != right:
            labels.append(f"{prefix}{left} → {right or '(empty)'}")
    return labels


def labelled_field(labelled: Iterable[tuple[int, str]]) -> Field:
    """Tags from (position, label) pairs, commonest label first."""
    distinct = dict.fromkeys(labelled)
    levels = [label for label, _ in Counter(label for _, label in distinct).most_common(MAX_GROUPS)]
    codes = {label: code for code, label in enumerate(levels)}
    rows = [(position, codes[label]) for position, label in distinct if label in codes]
    return Field("tags", np.array(rows, np.int32).reshape(-1, 2).T, tuple(levels))


def commonest(name: str, field: Field, among: Mask, least: int = 1) -> tuple[Tally, ...]:
    positions, codes = field.data
    counts = np.bincount(codes[among[positions]], minlength=len(field.levels))
    top = np.argsort(-counts, kind="stable")[:_LISTED].tolist()
    return tuple(Tally(Condition(name, field.levels[code]), int(counts[code])) for code in top if counts[code] >= least)


def _paired(expected: Json, output: Json) -> list[tuple[str, Json, Json]]:
    if isinstance(expected, dict) and isinstance(output, dict) and (keys := [key for key in expected if key in output]):
        return [(f"{key}: " if len(keys) > 1 else "", expected[key], output[key]) for key in keys]
    return [("", _label_in(expected), _label_in(output))]


def _label_in(value: Json) -> Json:
    if not isinstance(value, dict):
        return value
    return next(iter(value.values())) if len(value) == 1 else next((value[k] for k in _LABEL_KEYS if k in value), None)


def _short_label(value: Json) -> str | None:
    label = as_label(value) if isinstance(value, (str, int, float)) else None
    return label if label is not None and len(label) <= LONGEST_LABEL else None
