"""The decision and recommendation links."""

from datetime import datetime
from typing import ClassVar, Literal

from msgspec import Struct

from workbench.records.metrics import Direction, Metric
from workbench.records.policy import Policy, Rule, RuleKind, State

type Action = Literal["ALLOW", "WARN", "BLOCK"]


class Plan(Struct, frozen=True):
    """The total number of cases that would settle an undecided rule, if the rates held."""

    even_odds: int | None = None
    likely: int | None = None
    """At 80% power."""
    toward: State | None = None
    obstacle: str | None = None
    """A sentence, when no number would settle it."""


class Decision(Metric, frozen=True, kw_only=True):
    """A rule's state, with the very numbers that it rests on."""

    rule_id: str
    state: State
    reasons: tuple[str, ...] = ()
    kind: RuleKind = "interval_threshold"
    direction: Direction = "min"
    threshold: float | None = None
    max_failures: int | None = None
    margin: float | None = None
    release_action: Action | None = None
    plan: Plan | None = None
    remedy: str | None = None
    """A sentence that says what to change, when more cases would not help."""

    @property
    def recalled_rule(self) -> Rule:
        """As far as a decision records it. A published gate may come without its policy."""
        review = "policy_requires_review" in self.reasons
        terms = (self.rule_id, self.metric, self.kind, self.direction, self.threshold, self.max_failures)
        return Rule(*terms, requires_manual_review=review)


class JudgeStanding(Struct, frozen=True):
    """Whether a judged criterion may gate. A judge with no standing is not validated."""

    criterion: str
    holds: tuple[str, ...] = ()
    """Reason codes that keep it from gating; none when it is validated."""
    remedy: str | None = None


class Gate(Struct, frozen=True, kw_only=True):
    id: str
    run_id: str
    release_action: Action
    exit_code: int
    decisions: tuple[Decision, ...]
    reasons: tuple[str, ...] = ()
    policy: Policy | None = None
    policy_digest: str | None = None
    judges: tuple[JudgeStanding, ...] = ()
    created_at: datetime | None = None
    origin: Literal["workbench", "published"] = "workbench"


class Approval(Struct, frozen=True):
    by: str
    at: datetime | None = None


class Signoff(Struct, frozen=True, kw_only=True):
    """People overruling a gate in the published engine. Two approvals make it count as allowed."""

    KIND: ClassVar[str] = "signoff"

    id: str
    run_id: str
    gate_id: str
    reason: str
    overruled: tuple[str, ...] = ()
    approvals: tuple[Approval, ...] = ()


class Comparison(Struct, frozen=True, kw_only=True):
    """Paired differences, candidate (`run_id`) minus baseline."""

    KIND: ClassVar[str] = "comparison"

    id: str
    run_id: str
    baseline_run_id: str
    differences: tuple[Metric, ...]
    slice_differences: tuple[Metric, ...] = ()
    gate: Gate | None = None
    not_compared: dict[str, str] = {}
    """By metric, a sentence on why it has no difference."""
    common_cases: int | None = None
    """Set when the suites differ and only this many shared cases were explored. Such a comparison has no gate."""
    created_at: datetime | None = None
    origin: Literal["workbench", "published"] = "workbench"
