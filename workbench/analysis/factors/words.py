"""The words of the inputs, as a field. The vocabulary is chosen without looking at any outcome."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import repeat

import numpy as np

from workbench.records.fields import Field
from workbench.records.jsontext import Json

VOCABULARY_SIZE = 1000
SAMPLE_SIZE = 4000
"""Inputs from which the vocabulary is drawn."""

_ENDS = 2000
"""Characters read from each end of a longer input."""
_LEAST_INPUTS = 3
_MOST_SHARE = 0.8
_LONGEST_WORD = 40
_BREAK = "\0"

# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces: each two characters stand for a word.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003134f]+")
_FILLER = re.compile(
    "about|after|al|also|am|an|and|any|are|as|at|be|been|but|by|can|could|did|do|does|for|from|had|has|have|he|her"
    "|him|his|if|in|into|is|it|its|just|ll|me|my|of|on|or|our|re|she|so|some|than|that|the|their|them|then|there"
    "|these|they|this|those|to|us|ve|was|we|were|will|with|would|you|your"
)


class _Folding(dict[int, str]):
    """Letters, digits and their combining marks in one case; a space for anything else."""

    def __missing__(self, code: int) -> str:
        letter = chr(code)
        self[code] = letter.lower() if letter == _BREAK or unicodedata.category(letter)[0] in "LMN" else " "
        return self[code]


_FOLDING = _Folding()


def vocabulary_of(inputs: Sequence[Json]) -> tuple[str, ...]:
    """The commonest words that tell some inputs from others, in alphabetical order."""
    texts = _spaced(inputs).split(_BREAK)
    found = Counter(word for text in texts for word in dict.fromkeys(text.split()))
    usable = [
        word
        for word, holders in found.most_common()
        if _LEAST_INPUTS <= holders <= _MOST_SHARE * len(inputs) and _is_telling(word)
    ]
    return tuple(sorted(usable[:VOCABULARY_SIZE]))


def word_field(batches: Iterable[Sequence[Json]], vocabulary: tuple[str, ...]) -> Field:
    """Which inputs hold which words, from all of a suite's inputs in order."""
    unknown, boundary = -1, -2
    codes = {_BREAK: boundary, **{word: code for code, word in enumerate(vocabulary)}}
    parts, start = [np.empty((2, 0), np.int32)], 0
    for inputs in batches if vocabulary else ():
        words = _spaced(inputs).split()
        coded = np.fromiter(map(codes.get, words, repeat(unknown)), np.int32, len(words))
        keys = np.sort((np.cumsum(coded == boundary) * len(vocabulary) + coded)[coded >= 0])
        positions, held = np.divmod(keys[np.diff(keys, prepend=-1) > 0], len(vocabulary))
        parts.append(np.stack([positions + start, held]).astype(np.int32))
        start += len(inputs)
    return Field("tags", np.concatenate(parts, axis=1), vocabulary)


def _is_telling(word: str) -> bool:
    long_enough = len(word) > 1 or bool(_UNSPACED.match(word))
    return long_enough and len(word) <= _LONGEST_WORD and not word.isdigit() and not _FILLER.fullmatch(word)


def _spaced(inputs: Sequence[Json]) -> str:
    """All the inputs as one text of words between spaces, with a break between inputs."""
    texts = map(_text, inputs)
    text = f" {_BREAK} ".join(
        [(each if len(each) <= 2 * _ENDS else _ends(each)).replace(_BREAK, " ") for each in texts]
    )
    if text.isascii():
        return text.translate(_FOLDING)
    return _UNSPACED.sub(_in_twos, unicodedata.normalize("NFKC", text).translate(_FOLDING))


def _text(value: Json) -> str:
    if type(value) is dict:
        value = value.values()
    elif type(value) is not list:
        return value if type(value) is str else ""
    try:
        return " ".join(value)
    except TypeError:
        return " ".join(map(_text, value))


def _ends(text: str) -> str:
    return f"{text[:_ENDS]} {text[-_ENDS:]}"


def _in_twos(match: re.Match[str]) -> str:
    run = match[0]
    return f" {' '.join(run[start : start + 2] for start in range(max(1, len(run) - 1)))} "
