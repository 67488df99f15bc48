"""Numbers as text. Bounds round outward, with enough digits never to seem to contradict a state."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Context, Decimal
from functools import lru_cache

from workbench.records.metrics import Metric, Unit

NO_VALUE = "–"
_MAX_DIGITS = 12
_MOST_PLAIN_DIGITS = 8
_HUGE = Decimal("1e15")
_SUFFIXES = {"rate": "%", "ms": " ms", "tokens": " tokens"}


def figure(
    value: float | None, unit: Unit, digits: int | None = None, *, signed: bool = False, rounding: str = ROUND_HALF_UP
) -> str:
    """`87.5%`, `$0.0281`, `120 ms`. Signed, it is a difference: `+2.5 pts`."""
    if value is None or not math.isfinite(value):
        return NO_VALUE
    number = _rounded(value, unit, _plain_digits(value, unit) if digits is None else digits, rounding)
    sign = "−" if number < 0 else "+" if signed and number > 0 else ""
    suffix = " pts" if signed and unit == "rate" else _SUFFIXES.get(unit, "")
    plain = not number or -_MAX_DIGITS <= number.adjusted() < _HUGE.adjusted()
    text = f"{abs(number):,f}" if plain else f"{abs(number).normalize():e}"
    return f"{sign}{'$' if unit == 'usd' else ''}{text}{suffix}"


def exact_figure(value: float, unit: Unit, *, signed: bool = False) -> str:
    """A threshold or margin, with the digits that it was given and no more: `90%`, `0.25%`."""
    exact = (each for each in range(_MAX_DIGITS) if _rounded(value, unit, each) == _scaled(value, unit))
    digits = next(exact, 6)
    return figure(value, unit, 2 if unit == "usd" and digits == 1 else digits, signed=signed)


def estimate_text(metric: Metric, *, signed: bool = False) -> str:
    return figure(metric.estimate, metric.unit, _digits(metric, signed), signed=signed)


def bound_texts(metric: Metric, *, signed: bool = False) -> tuple[str, str]:
    digits = _digits(metric, signed)
    return (
        figure(metric.interval.lower, metric.unit, digits, signed=signed, rounding=ROUND_FLOOR),
        figure(metric.interval.upper, metric.unit, digits, signed=signed, rounding=ROUND_CEILING),
    )


def interval_text(metric: Metric, *, signed: bool = False) -> str:
    """`78.2% to 93.9%`. A Decision's digits take account of its threshold or margin."""
    lower, upper = bound_texts(metric, signed=signed)
    if metric.interval.lower is None:
        return "no interval" if metric.interval.upper is None else f"at most {upper}"
    return f"at least {lower}" if metric.interval.upper is None else f"{lower} to {upper}"


def level_text(level: float | None) -> str:
    """`95%`, `98.33%`."""
    if level is None:
        return NO_VALUE
    text = f"{level * 100:.{2 if level < 0.999 else 5}f}"
    return text.rstrip("0").rstrip(".") + "%"


def denominator_text(metric: Metric) -> str:
    """`76 of 80 observed, 4 missing, 2 excluded`; zeros are left out."""
    parts = [f"{metric.n_observed:,} of {metric.n_eligible:,} observed"]
    parts += [f"{n:,} {word}" for n, word in ((metric.n_missing, "missing"), (metric.n_excluded, "excluded")) if n]
    return ", ".join(parts)


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """`1 case`, `1,200 cases`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(items: list[str]) -> str:
    """`a, b and c`."""
    return " and ".join([", ".join(items[:-1]), items[-1]] if len(items) > 1 else items)


def marks_of(metric: Metric, *, signed: bool = False) -> list[float]:
    """The values that the interval is held against: a decision's threshold, or zero and the margins."""
    if (threshold := getattr(metric, "threshold", None)) is not None:
        return [threshold]
    if margin := getattr(metric, "margin", None):
        if getattr(metric, "kind", None) == "equivalence":
            return [-margin, margin]
        return [margin if getattr(metric, "direction", None) == "max" else -margin]
    return [0.0] if signed or getattr(metric, "kind", None) == "superiority" else []


def _digits(metric: Metric, signed: bool) -> int:
    lower, upper, unit = metric.interval.lower, metric.interval.upper, metric.unit
    bounds = [(bound, way) for bound, way in ((lower, ROUND_FLOOR), (upper, ROUND_CEILING)) if bound is not None]
    known = [abs(value) for value in (metric.estimate, lower, upper) if value]
    digits = _plain_digits(known[0] if known else 0.0, unit)

    def misleads() -> bool:
        return any(
            _rounded(bound, unit, digits, way).compare(_scaled(mark, unit))
            != _scaled(bound, unit).compare(_scaled(mark, unit))
            for bound, way in bounds
            for mark in marks_of(metric, signed=signed)
        )

    while digits < _MAX_DIGITS and misleads():
        digits += 1
    return digits


def _plain_digits(value: float, unit: Unit) -> int:
    magnitude = _scaled(value, unit).adjusted() if value else 0
    if unit == "rate":
        # A rate that is nearly 0 or 1 must not print as exactly that.
        nearest_end = min(abs(value), abs(1 - abs(value)))
        return 1 if not nearest_end else min(max(1, 1 - _scaled(nearest_end, unit).adjusted()), 6)
    if unit in ("tokens", "count") and float(value).is_integer():
        return 0
    least = 2 if unit == "usd" and magnitude < 3 else 0
    return min(max(least, 2 - magnitude), _MOST_PLAIN_DIGITS)


@lru_cache(maxsize=1024)
def _scaled(value: float, unit: Unit) -> Decimal:
    # Through text, so that 0.9 is nine tenths and not the binary fraction beside it.
    return Decimal(f"{value:.14g}").scaleb(2 if unit == "rate" else 0)


def _rounded(value: float, unit: Unit, digits: int, rounding: str = ROUND_HALF_UP) -> Decimal:
    """To so many decimals; or to significant digits, if it is huge or if the most decimals would show nothing of it."""
    number = _scaled(value, unit)
    if not number.is_finite():
        return number
    if abs(number) >= _HUGE:
        return Context(3 + digits, rounding).plus(number)
    if digits >= _MOST_PLAIN_DIGITS and number and number.adjusted() < -digits:
        return Context(3, rounding).plus(number)
    return number.quantize(Decimal(1).scaleb(-digits), rounding)
