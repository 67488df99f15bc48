"""Where two texts differ, word by word."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from difflib import SequenceMatcher

from msgspec import Struct

# Scripts written without spaces are compared by character.
_TOKEN = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]|[^\W\u0e00-\u0e7f\u3040-\u9fff]+|\s+|.", re.DOTALL)
# Matching is quadratic or worse, so beyond this the middle is marked as one change.
_MAX_TOKEN_PAIRS = 250_000


class Piece(Struct, frozen=True):
    text: str
    changed: bool = False


def diff(before: str, after: str) -> tuple[list[Piece], list[Piece]]:
    """Each text as pieces that join to it exactly, marked where the other text lacks them."""
    old, new = _TOKEN.findall(before), _TOKEN.findall(after)
    head = shared_start(old, new)
    tail = shared_start(old[head:][::-1], new[head:][::-1])
    old_middle, new_middle = old[head : len(old) - tail], new[head : len(new) - tail]
    if len(old_middle) * len(new_middle) > _MAX_TOKEN_PAIRS:
        spans = [(True, 0, len(old_middle), 0, len(new_middle))]
    else:
        matcher = SequenceMatcher(str.isspace, old_middle, new_middle, autojunk=False)
        spans = [(tag != "equal", a, b, c, d) for tag, a, b, c, d in matcher.get_opcodes()]
    start, end = Piece("".join(old[:head])), Piece("".join(old[len(old) - tail :]))
    left = [start, *(Piece("".join(old_middle[a:b]), changed) for changed, a, b, _, _ in spans), end]
    right = [start, *(Piece("".join(new_middle[c:d]), changed) for changed, _, _, c, d in spans), end]
    return [piece for piece in left if piece.text], [piece for piece in right if piece.text]


def shared_start(first: Sequence[str], second: Sequence[str]) -> int:
    """How many characters or tokens they begin with alike. Halving lets C do the comparing."""
    lengths = range(1, min(len(first), len(second)) + 1)
    return bisect_left(lengths, True, key=lambda length: first[:length] != second[:length])
