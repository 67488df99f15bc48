"""Slips in a file's bytes and odd values in a document, for property tests of readers."""

import copy

from hypothesis import strategies as st

SLIPS = [
    *(each.encode() for each in "\"',;:\t\r\n{}[]-#&*!|>%\\\0 é\u202e\u2028"),
    *(b"\xff", b"\xef\xbb\xbf", b"\\ud800", b"null", b"NaN", b"1e999", b"-1", b"9" * 5000, b"true", b"[]", b"{}", b""),
]
EDITS = st.lists(st.tuples(st.integers(0, 10**6), st.integers(0, 8), st.sampled_from(SLIPS)), min_size=1, max_size=3)
ODD_VALUES = [None, "", "x", "\ud800", -1, 10**400, 1e308, 0.5, True, [], [[1]], {}, {"a": {"b": None}}]


def edited(content, edits):
    for where, length, slip in edits:
        start = where * 7919 % len(content)
        content = content[:start] + slip + content[start + length :] or b" "
    return content


@st.composite
def with_an_odd_value(draw, document):
    document = copy.deepcopy(document)
    spots = list(_places(document))
    holder, key = spots[draw(st.integers(0, len(spots) - 1))]
    holder[key] = draw(st.sampled_from(ODD_VALUES))
    return document


def _places(value):
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in items:
        yield value, key
        yield from _places(item)
