"""A small index that rules out most rows before a search reads them.

Rows are taken in blocks of about 12 kB, and each block has a bit for every hash of three bytes that it holds. A block
that lacks one of a text's bits cannot hold the text. The index is a twelfth of the size of what it covers.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench.records.values import Positions

BLOCK_BYTES = 12_000
_BITS = 13
COLUMNS = 2**_BITS // 8


class TrigramIndex(NamedTuple):
    block_rows: int
    column: Callable[[int], bytes]
    """One byte of every block's signature."""

    @classmethod
    def of(cls, block_rows: int, texts: Iterable[str]) -> TrigramIndex:
        """From the text of each block, in order."""
        table = np.array([_signature([text]) for text in texts])
        return cls(block_rows, lambda number: table[:, number].tobytes())

    def blocks_with(self, pieces: Iterable[str]) -> Positions:
        """The blocks that may hold all of these texts, in any letter case."""
        wanted = _signature(pieces)
        possible = np.ones(len(self.column(0)), np.bool_)
        for number in np.flatnonzero(wanted).tolist():
            possible &= np.frombuffer(self.column(number), np.uint8) & wanted[number] == wanted[number]
        return np.flatnonzero(possible)


def _signature(texts: Iterable[str]) -> NDArray[np.uint8]:
    seen = np.zeros(2**_BITS, np.bool_)
    for text in texts:
        seen[_hashes(text)] = True
    return np.packbits(seen)


def _hashes(text: str) -> Positions:
    codes: NDArray[np.uint16] = np.frombuffer(text.casefold().encode(), np.uint8).astype(np.uint16)
    return ((codes[:-2] * 40_503 + codes[1:-1] * 27_193 + codes[2:] * 9_973) >> 16 - _BITS).astype(np.intp)
