"""What every method returns, and what a confidence level means."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Range = tuple[float, float]
"""The least and greatest value that a case can take. Either end may be infinite."""


class Bounds(NamedTuple):
    """A two-sided interval. A bound that the data cannot give is None."""

    lower: float | None
    upper: float | None


def tail_of(level: float) -> float:
    """The error allowed on each side of a two-sided interval at this level."""
    if not 0 < level < 1:
        raise ValueError(f"a confidence level lies strictly between 0 and 1, not {level}")
    return (1 - level) / 2
