"""release.yaml, and the check of its rules against the metrics that a run has."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import asdict

from workbench.project.yamlfile import Section, did_you_mean, distinct, misnamed_as, read_yaml, shown_path
from workbench.records.errors import UsageError
from workbench.records.metrics import GLOBAL, Direction, MetricSpec
from workbench.records.policy import Family, Policy, Rule, RuleKind, State

POLICY_FILE = "release.yaml"

type _Share = Annotated[float, Meta(ge=0, le=1)]
type _Count = Annotated[int, Meta(ge=0, le=10**12)]
_LACKING = (
    "difference_method",
    "require_approval",
    "require_suite_role",
    "minimum_simulated_user_realism",
    "proofs",
    "review_rule",
)
# They tune methods that are not used here: every case runs, and our cluster interval holds at any count.
_IDLE = ("early_stopping_seed", "early_stopping_batch_size", "min_clusters")
_KEYS_OF_KIND = {
    "interval_threshold": ("min", "max"),
    "observed_count": ("max_failures",),
    "superiority": ("direction",),
    "non_inferiority": ("direction", "margin"),
    "equivalence": ("direction", "margin"),
}


class _Settings(Struct):
    confidence_level: Annotated[float, Meta(ge=0.5, lt=1)] = 0.95
    block_on: tuple[State, ...] = Policy().block_on
    warn_on: tuple[State, ...] = ()
    block_on_partial_run: bool = True
    require_validated_evaluators: bool = True
    minimum_evaluator_agreement: _Share | None = None
    maximum_evaluator_bias: _Share | None = None
    allow_approximate_methods: bool = False
    early_stopping: bool = False


class _WrittenRule(Struct):
    id: str
    metric: str
    kind: RuleKind | None = None
    min: float | None = None
    max: float | None = None
    max_failures: _Count | None = None
    margin: Annotated[float, Meta(ge=0)] | None = None
    direction: Direction = "min"
    scope: str = GLOBAL
    max_missing_fraction: _Share | None = None
    requires_manual_review: bool = False
    min_support: _Count | None = None
    description: str | None = None


def policy_beside(project_file: Path) -> Path | None:
    """A run with no policy exits 0, so a file that was surely meant as one is refused, never passed over."""
    if (beside := project_file.with_name(POLICY_FILE)).exists():
        return beside
    if misnamed := misnamed_as(beside):
        raise UsageError(
            f"{shown_path(misnamed)} would gate nothing. Rename it {POLICY_FILE}, or name it with --policy."
        )
    return None


def read_policy(path: Path, specs: Sequence[MetricSpec] | None = None) -> Policy:
    """With `specs`, the metrics of the run at hand, its rules are checked against those too."""
    return policy_from(read_yaml(path), specs)


def policy_from(top: Section, specs: Sequence[MetricSpec] | None = None, *, also: Sequence[str] = ()) -> Policy:
    """The policy that a mapping holds. `also` names its other keys, where it is part of a larger file."""
    settings = top.read(
        _Settings, also=("version", "rules", "families", "judge_floor", *_IDLE, *also), lacking=_LACKING
    )
    top.get("version", Literal[1], 1)
    if both := [state for state in settings.warn_on if state in settings.block_on]:
        raise top.error(f"{both[0]} is in warn_on, but it also blocks. Write a block_on without it.", "warn_on")
    if State.PASS in settings.block_on:
        raise top.error("block_on holds PASS, so nothing could ever ship. Take it out.", "block_on")
    sections = list(distinct(top.sections("rules"), "id", "rule"))
    if not sections:
        raise top.error("it has no rules. Add one, such as `rules: [{id: accurate, metric: correct, min: 0.9}]`.")
    rules = tuple(map(_rule, sections))
    policy = Policy(
        rules=rules,
        families=_families(top, rules),
        judge_floor=top.get("judge_floor", Literal["default", "none"], "default") != "none",
        **asdict(settings),
    )
    if specs is not None:
        check_rules(policy, specs, top)
    return policy


def check_rules(policy: Policy, specs: Sequence[MetricSpec], written: Section | None = None) -> None:
    """Refuse a rule that no run with these metrics could decide. `written` is its file, for the lines."""
    sections = written.sections("rules") if written else []
    for index, rule in enumerate(policy.rules):
        if mistake := _mistake(rule, {spec.id: spec for spec in specs}):
            key, cause = mistake
            place = f"{sections[index].where(key)}: " if sections else ""
            raise UsageError(f'{place}rule "{rule.id}" {cause}')


def _rule(section: Section) -> Rule:
    written = section.read(_WrittenRule, lacking=("judge_bias_bar",))
    kind: RuleKind = written.kind or ("observed_count" if written.max_failures is not None else "interval_threshold")

    def refuse(cause: str, key: str | None = None) -> UsageError:
        return section.error(f'rule "{written.id}" {cause}', key)

    for key in ("min", "max", "max_failures", "margin", "direction"):
        if key in section and key not in _KEYS_OF_KIND[kind]:
            fitting = " or ".join(name for name, keys in _KEYS_OF_KIND.items() if key in keys)
            raise refuse(f'is of kind {kind}, which takes no "{key}". Remove it, or write `kind: {fitting}`.', key)
    needed = [key for key in _KEYS_OF_KIND[kind] if key != "direction"]
    if needed and not any(key in section for key in needed):
        raise refuse(f"has nothing to be held against. Give it {' or '.join(needed)}.")
    if written.min is not None and written.max is not None:
        raise refuse("has both min and max. Write two rules.", "max")
    if kind == "equivalence" and not written.margin:
        raise refuse("has a margin of 0, which no interval fits within. Give it one above 0.", "margin")
    rule = Rule(
        id=written.id,
        metric=written.metric,
        kind=kind,
        direction="max" if written.max is not None else written.direction,
        threshold=written.min if written.max is None else written.max,
        max_failures=written.max_failures,
        margin=written.margin,
        scope=written.scope,
        max_missing_fraction=written.max_missing_fraction,
        requires_manual_review=written.requires_manual_review,
        min_support=written.min_support,
        description=written.description,
    )
    if rule.scope != GLOBAL and not rule.compares:
        raise refuse("has a scope, which only comparison rules take. Remove it.", "scope")
    if rule.scope != GLOBAL and not (rule.scope.startswith("slice/") and "=" in rule.scope):
        raise refuse("has a scope that names no slice. Write it like slice/metadata.country=PT.", "scope")
    return rule


def _families(top: Section, rules: tuple[Rule, ...]) -> tuple[Family, ...]:
    unplaced = [rule.id for rule in rules if rule.compares]
    families = []
    for section in distinct(top.sections("families"), "id", "family"):
        families.append(section.read(Family, also=("correction",)))
        section.get("correction", Literal["holm"], "holm")
        for name in families[-1].rules:
            if name not in unplaced:
                cause = f'"{name}" is not a comparison rule, or is in a family already.'
                raise section.error(f"{cause} {did_you_mean(name, unplaced)}", "rules")
            unplaced.remove(name)
    for rule, section in zip(rules, top.sections("rules"), strict=True):
        if rule.scope != GLOBAL and rule.id in unplaced:
            raise section.error(
                f'rule "{rule.id}" is about a slice, and one of many slices differs by chance. '
                "List it under `families`, which corrects for that.",
                "scope",
            )
    return tuple(families)


def _mistake(rule: Rule, specs: dict[str, MetricSpec]) -> tuple[str, str] | None:
    """The key at fault, with the cause and the remedy."""
    spec = specs.get(rule.metric)
    if spec is None:
        return "metric", f'is about "{rule.metric}", but there is no such metric. {did_you_mean(rule.metric, specs)}'
    if rule.kind == "observed_count" and spec.unit != "rate":
        return "max_failures", f'counts failures, but "{spec.id}" is not pass or fail. Give it min or max instead.'
    key, value = ("margin", rule.margin) if rule.compares else (rule.direction, rule.threshold)
    limits = (0.0, 1.0) if spec.unit == "rate" else spec.range if spec.unit == "score" else None
    if value is None or limits is None:
        return None
    low, high = (0.0, limits[1] - limits[0]) if rule.compares else limits
    if low <= value <= high:
        return None
    remedy = f"Did you mean {value / 100:g}?" if high == 1 < value <= 100 else "Write a value in that range."
    subject = "a rate" if spec.unit == "rate" else f'"{spec.id}"'
    return key, f"has {key} {value:g}, but {subject} lies between {limits[0]:g} and {limits[1]:g}. {remedy}"
