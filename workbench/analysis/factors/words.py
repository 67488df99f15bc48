"""The words of the inputs, as a field. The vocabulary is chosen without looking at any outcome."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, islice

import numpy as np

from workbench.analysis.factors.lexicon import Lexicon
from workbench.records.fields import PackedTags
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
    found = Counter(chain.from_iterable(dict.fromkeys(text.split()) for text in texts))
    usable = (
        word
        for word, holders in found.most_common()
        if _LEAST_INPUTS <= holders <= _MOST_SHARE * len(inputs) and _is_telling(word)
    )
    return tuple(sorted(islice(usable, VOCABULARY_SIZE)))


def word_field(batches: Iterable[Sequence[Json]], size: int, vocabulary: tuple[str, ...]) -> PackedTags:
    """Which inputs hold which words, from all of a suite's inputs in order, in batches that are multiples of 8."""
    lexicon, start = Lexicon([*vocabulary, _BREAK]), 0
    bits = np.zeros((len(vocabulary), -(-size // 8)), np.uint8)
    for inputs in batches if vocabulary else ():
        codes = lexicon.codes_in(_spaced(inputs))
        held = np.zeros((len(vocabulary) + 1, len(inputs)), np.bool_)
        held[codes, np.cumsum(codes == len(vocabulary))] = True
        packed = np.packbits(held[:-1], axis=1)
        bits[:, start : start + packed.shape[1]] = packed
        start += packed.shape[1]
    return PackedTags.of(vocabulary, bits.__getitem__)


def _is_telling(word: str) -> bool:
    long_enough = len(word) > 1 or bool(_UNSPACED.match(word))
    return long_enough and len(word) <= _LONGEST_WORD and not word.isdigit() and not _FILLER.fullmatch(word)


def _spaced(inputs: Sequence[Json]) -> str:
    """All the inputs as one text of words between spaces, with a break between inputs."""
    texts = [each if type(each) is str else _text(each) for each in inputs]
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
