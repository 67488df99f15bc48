"""Finding known words in a long text with arrays, where a Python string for each word would take four times as long."""

from collections.abc import Sequence
from itertools import count

import numpy as np
from numpy.typing import NDArray

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_SLOT_BITS = 18
_LONGEST_BYTES = 160


class Lexicon:
    """Of up to about a thousand distinct words, each told from all others by a 64-bit hash."""

    def __init__(self, words: Sequence[str]) -> None:
        self._hashes = _hashes(" ".join(words))
        # With a slot of its own for every word, a look-up is one step.
        salts = (np.uint64(int(_MIXER) * odd % 2**64) for odd in count(1, 2))
        self._salt = next(salt for salt in salts if _distinct(_slots(self._hashes, salt)) == _distinct(self._hashes))
        self._codes = np.zeros(2**_SLOT_BITS, np.int16)
        self._codes[_slots(self._hashes, self._salt)] = np.arange(len(words))

    def codes_in(self, text: str) -> NDArray[np.int16]:
        """For each known word between the text's spaces, in order, its place among the words."""
        hashes = _hashes(text)
        codes = self._codes[_slots(hashes, self._salt)]
        return np.compress(self._hashes[codes] == hashes, codes)


def _distinct(numbers: NDArray[np.integer]) -> int:
    return len(set(numbers.tolist()))


def _slots(hashes: NDArray[np.uint64], salt: np.uint64) -> NDArray[np.int64]:
    return (hashes * salt >> np.uint64(64 - _SLOT_BITS)).view(np.int64)


def _hashes(text: str) -> NDArray[np.uint64]:
    padded = f" {text}{' ' * 8}".encode()
    spaces = np.frombuffer(padded, np.uint8) == ord(" ")
    before, last = np.flatnonzero(spaces[1:] != spaces[:-1]).reshape(-1, 2).T
    eights = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))

    def mixed(starts: NDArray[np.intp], lengths: NDArray[np.intp]) -> NDArray[np.uint64]:
        """Each word's first eight bytes, with the hash of its rest."""
        hashes: NDArray[np.uint64] = eights[starts] << (8 * (8 - np.minimum(lengths, 8))).astype(np.uint64)
        if (longer := np.flatnonzero(lengths > 8)).size:
            hashes[longer] += mixed(starts[longer] + 8, lengths[longer] - 8)
        hashes ^= hashes >> np.uint64(32)
        return hashes * _MIXER

    # One byte more than any known word has is enough to tell a longer one from them all.
    return mixed(before + 1, np.minimum(last - before, _LONGEST_BYTES + 1))
