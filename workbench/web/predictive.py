"""What a published run of a classifier stored beside its metrics, as far as it has the shape that we can show."""

import msgspec
from msgspec import Struct

from workbench.records.runs import Run


class Confusion(Struct, frozen=True):
    true_positive: int
    false_positive: int
    true_negative: int
    false_negative: int
    unobserved: int = 0


class Bin(Struct, frozen=True):
    lower: float
    upper: float
    n: int
    mean_score: float | None = None
    observed_rate: float | None = None


class Calibration(Struct, frozen=True):
    bins: list[Bin]


def predictive_part[Part](run: Run, name: str, shape: type[Part]) -> Part | None:
    stored = run.extras.get("predictive")
    try:
        return msgspec.convert(stored.get(name), shape) if isinstance(stored, dict) else None
    except msgspec.ValidationError:
        return None
