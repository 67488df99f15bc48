"""The order in which a run's answers are labelled: random, fixed by the run's id, and blind to the verdicts."""

from collections.abc import Collection, Iterator

import numpy as np
from numpy.typing import NDArray

from workbench.records.digests import digest, short_digest
from workbench.records.values import EXCLUDED, OK, Mask, Positions, RunValues


def labellable(values: RunValues, criterion: str) -> Mask:
    """The repeats that were answered, and to which the criterion applies."""
    return np.asarray((values.status() == OK) & (values.state(criterion) != EXCLUDED))


def label_order(values: RunValues, criterion: str, done: Collection[int]) -> Iterator[int]:
    """The slot of one labellable repeat of each case, without those that are `done`."""
    answered, repeats = labellable(values, criterion), values.run.repeats
    seed = int(short_digest(digest("label order", [values.run.run_id, criterion])), 16)
    for cases in _shuffled(np.flatnonzero(answered.any(axis=1)), seed):
        slots = cases[:, None] * repeats + np.arange(repeats)
        chosen = np.where(answered[cases], _scrambled(slots, seed << 1), 0).argmax(axis=1)
        yield from (slot for slot in (cases * repeats + chosen).tolist() if slot not in done)


def _shuffled(numbers: Positions, seed: int) -> Iterator[Positions]:
    """A part at a time, since only the start is ever labelled."""
    keys = _scrambled(numbers, seed)
    first_bytes = (keys >> np.uint64(56)).astype(np.uint8)
    for byte in range(256):
        part = np.flatnonzero(first_bytes == byte)
        yield numbers[part[np.argsort(keys[part])]]


def _scrambled(numbers: Positions, seed: int) -> NDArray[np.uint64]:
    """SplitMix64 (Steele, Lea and Flood, 2014). NumPy's own shuffles may change between releases."""
    mixed = numbers.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(seed)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return mixed
