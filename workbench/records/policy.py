"""A release policy: the rules, and what each state means for the release."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from workbench.records.metrics import GLOBAL, Direction

type RuleKind = Literal["interval_threshold", "observed_count", "superiority", "non_inferiority", "equivalence"]
COMPARISON_KINDS = ("superiority", "non_inferiority", "equivalence")


class State(StrEnum):
    PASS = "PASS"
    FAIL = "FAIL"
    INSUFFICIENT_EVIDENCE = "INSUFFICIENT_EVIDENCE"
    MANUAL_REVIEW = "MANUAL_REVIEW"


class Rule(Struct, frozen=True, omit_defaults=True):
    id: str
    metric: str
    kind: RuleKind = "interval_threshold"
    direction: Direction = "min"
    """`min` sets a floor, so higher is better; `max` sets a ceiling, so lower is better."""
    threshold: float | None = None
    max_failures: int | None = None
    margin: float | None = None
    scope: str = GLOBAL
    max_missing_fraction: float | None = None
    requires_manual_review: bool = False
    min_support: int | None = None
    description: str | None = None

    @property
    def compares(self) -> bool:
        return self.kind in COMPARISON_KINDS


class Family(Struct, frozen=True):
    """Comparison rules whose FAILs are corrected together by Holm's method."""

    id: str
    rules: tuple[str, ...]


class Policy(Struct, frozen=True, omit_defaults=True):
    rules: tuple[Rule, ...] = ()
    confidence_level: float = 0.95
    block_on: tuple[State, ...] = (State.FAIL, State.INSUFFICIENT_EVIDENCE, State.MANUAL_REVIEW)
    warn_on: tuple[State, ...] = ()
    block_on_partial_run: bool = True
    require_validated_evaluators: bool = True
    minimum_evaluator_agreement: float | None = None
    maximum_evaluator_bias: float | None = None
    judge_floor: bool = True
    """False drops the default bars on judges, leaving only those that are set above."""
    allow_approximate_methods: bool = False
    early_stopping: bool = False
    families: tuple[Family, ...] = ()

    @property
    def run_rules(self) -> tuple[Rule, ...]:
        return tuple(rule for rule in self.rules if not rule.compares)

    @property
    def comparison_rules(self) -> tuple[Rule, ...]:
        return tuple(rule for rule in self.rules if rule.compares)
