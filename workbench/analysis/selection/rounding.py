"""A selection's numbers, cut to the digits on which every machine agrees, so that its digest is portable."""

import math

from msgspec.structs import replace

from workbench.records.metrics import Interval, Metric


def steady(value: float | None) -> float | None:
    """Eight significant digits; the residue of a sum that cancels becomes a plain zero."""
    if value is None or not math.isfinite(value):
        return None
    return round(float(f"{value:.8g}"), 12) + 0.0


def steadied[Measured: Metric](metric: Measured) -> Measured:
    """States are decided before this, on the full figures."""
    interval = Interval(steady(metric.interval.lower), steady(metric.interval.upper))
    return replace(metric, estimate=steady(metric.estimate), interval=interval)
