"""The run page's dials, which move a threshold or the confidence level and store nothing.

The address holds them as they are shown, rates in percent: `?at.RULE=92&level=99`.
"""

import math
from dataclasses import dataclass

from flask import request
from msgspec.structs import asdict

from workbench.actions.run_report import RunReport
from workbench.records.errors import UsageError
from workbench.records.gates import Gate
from workbench.records.policy import Policy
from workbench.records.runs import Run
from workbench.store.store import Store
from workbench.web import arguments
from workbench.web.bars import axis_of, drawable

_PREFIX = "at."
_LEAST_REACH = 1e-12
_SUFFIXES = {"rate": "%", "usd": "USD", "ms": "ms"}


@dataclass(frozen=True)
class Dial:
    name: str
    label: str
    value: str
    suffix: str
    slider: tuple[str, str, str]
    """Its least and greatest value, and its step."""
    limits: tuple[float | None, float | None]


def is_asked() -> bool:
    return bool(_dials_in_address())


def explored_gate(store: Store, run: Run, gate: Gate | None) -> Gate | None:
    """None unless a dial stands somewhere else than in the stored gate."""
    moved = {name: arguments.number(name) for name in _dials_in_address()}
    if gate is None or not moved:
        return None
    stored = {dial.name: float(dial.value) for dial in dials(gate, gate)}
    changed = {name: value for name, value in moved.items() if value is not None and value != stored.get(name)}
    if not changed:
        return None
    level = changed.pop("level", None)
    if level is not None and not 50 <= level < 100:
        raise UsageError(f'"level" in the address is {level:g}. Use a percentage from 50 to under 100.')
    rates = {each.rule_id for each in gate.decisions if drawable(each).unit == "rate"}
    by_rule = {name.removeprefix(_PREFIX): value for name, value in changed.items()}
    thresholds = {rule: _fraction(value) if rule in rates else value for rule, value in by_rule.items()}
    from workbench.actions.gating import what_if  # Start-up does without the statistics.

    return what_if(store, run, gate, thresholds, level and _fraction(level))


def with_explored(report: RunReport, explored: Gate | None) -> object:
    return asdict(report) | {"what_if": explored} if explored else report


def dials(stored: Gate, shown: Gate) -> list[Dial]:
    """Their ranges come from the stored gate, so that a slider does not move under the pointer."""
    found = []
    for original, decision in zip(stored.decisions, shown.decisions, strict=True):
        drawn = drawable(decision)
        if (threshold := getattr(drawn, "threshold", None)) is None:
            return []
        scale, most = (100, 100) if drawn.unit == "rate" else (1, None)
        least = None if drawn.unit == "score" else 0
        zoom = axis_of([original])
        reach = max((zoom.high - zoom.low) * scale / 2, _LEAST_REACH)
        step = 1.0 if decision.kind == "observed_count" else 10.0 ** math.floor(math.log10(reach / 15))
        low, high = math.floor((zoom.low * scale - reach) / step) * step, zoom.high * scale + reach
        slider = (_text(low if least is None else max(low, least)), _text(min(high, most or high)), _text(step))
        label = f"{decision.rule_id} {'≥' if getattr(drawn, 'direction', '') == 'min' else '≤'}"
        suffix = _SUFFIXES.get(drawn.unit, "")
        found.append(Dial(_PREFIX + decision.rule_id, label, _text(threshold * scale), suffix, slider, (least, most)))
    level = _text((shown.policy or Policy()).confidence_level * 100)
    return [*found, Dial("level", "Confidence level", level, "%", ("80", "99.9", "0.1"), (50, 99.9999))]


def _dials_in_address() -> list[str]:
    return [name for name in request.args if name.startswith(_PREFIX) or name == "level"]


def _fraction(percent: float) -> float:
    return float(_text(percent / 100))


def _text(number: float) -> str:
    return f"{number:.12g}"
