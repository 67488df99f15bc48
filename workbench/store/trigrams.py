"""A small index that rules out most rows before a search reads them.

Rows are taken in blocks of about 12 kB, and each block has a bit for every hash of three bytes that it holds. A block
that lacks one of a text's bits cannot hold the text. The index is a twelfth of the size of what it covers.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench.records.values import Positions

BLOCK_BYTES = 12_000
_BITS = 13
SIGNATURE_BYTES = 2**_BITS // 8


class TrigramIndex(NamedTuple):
    block_rows: int
    signatures: bytes

    def blocks_with(self, pieces: Iterable[str]) -> Positions:
        """The blocks that may hold all of these texts, in any letter case."""
        table = np.frombuffer(self.signatures, np.uint8).reshape(-1, SIGNATURE_BYTES)
        wanted = np.frombuffer(signature_of(pieces), np.uint8)
        blocks = np.arange(len(table))
        for column in np.flatnonzero(wanted):
            blocks = blocks[table[blocks, column] & wanted[column] == wanted[column]]
        return blocks


def signature_of(texts: Iterable[str]) -> bytes:
    seen = np.zeros(2**_BITS, np.bool_)
    for text in texts:
        seen[_hashes(text)] = True
    return np.packbits(seen).tobytes()


def _hashes(text: str) -> Positions:
    codes: NDArray[np.uint16] = np.frombuffer(text.casefold().encode(), np.uint8).astype(np.uint16)
    return ((codes[:-2] * 40_503 + codes[1:-1] * 27_193 + codes[2:] * 9_973) >> 16 - _BITS).astype(np.intp)
