"""oloproof.yaml. The engine reads the `system` and `evaluators` parts, whose keys depend on their kinds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from workbench.project.yamlfile import Section, distinct, misnamed_as, read_yaml, shown_path
from workbench.records.errors import UsageError

PROJECT_FILE = "oloproof.yaml"

type Positive = Annotated[int, Meta(ge=1)]
type Seconds = Annotated[float, Meta(gt=0, le=86_400)]
type Egress = Literal[
    "raw_inputs",
    "raw_outputs",
    "judge_rationales",
    "artifacts",
    "error_detail",
    "system_config",
    "label_notes",
    "span_names",
]

type _Workers = Annotated[int, Meta(ge=1, le=1000)]
type _Dollars = Annotated[float, Meta(ge=0)]
_KEYS = (
    *("version", "project", "dataset", "dataset_encoding", "system", "evaluators", "metrics", "slices"),
    *("min_slice_support", "replicates", "concurrency", "budget", "pricing", "egress", "workspace"),
    *("suite_role", "export_key"),
)
_LACKING = ("predictive", "metamorphic", "adversarial")


class Concurrency(Struct, frozen=True):
    system: _Workers = 8
    judge: _Workers = 4


class Budget(Struct, frozen=True):
    model_calls: Annotated[int, Meta(ge=0)] | None = None
    tokens: Annotated[int, Meta(ge=0)] | None = None
    usd: _Dollars | None = None

    @property
    def counts_usage(self) -> bool:
        return self.usd is not None or self.tokens is not None


class Price(Struct, frozen=True):
    model: str
    input_per_mtok: _Dollars
    output_per_mtok: _Dollars

    def cost(self, input_tokens: float, output_tokens: float) -> float:
        return (input_tokens * self.input_per_mtok + output_tokens * self.output_per_mtok) / 1e6


class Sharing(Struct, frozen=True):
    workspace: str | None = None
    """The address that `push` sends to."""
    egress: tuple[Egress, ...] = ()
    """What may be sent there besides numbers."""


@dataclass(frozen=True)
class Project:
    section: Section
    """The whole file, for its lines and its folder."""
    system: Section
    evaluators: list[Section]
    slices: tuple[str, ...]
    min_slice_support: int
    replicates: int
    concurrency: Concurrency
    budget: Budget
    prices: dict[str, Price]


def read_project(path: Path) -> Project:
    if not path.is_file():
        if misnamed := misnamed_as(path):
            raise UsageError(f"There is no {shown_path(path)}. Rename {misnamed.name}, or name it with --config.")
        raise UsageError(
            f"There is no {shown_path(path)}. Run this in a project folder, name the file with --config, "
            "or start a project with `oloproof init`."
        )
    top = read_yaml(path.absolute())
    if "rules" in top:
        raise top.error("rules belong to the policy. Move them to release.yaml, beside this file.", "rules")
    top.allow(_KEYS, lacking=_LACKING)
    top.get("version", Literal[1], 1)
    top.get("project", str)
    _sharing(top)
    return project_from(top)


def project_from(top: Section) -> Project:
    system = top.section("system", required=True)
    evaluators = top.sections("evaluators")
    if not evaluators:
        raise top.error("it has no evaluators. Add one, such as {type: exact_match, criterion: correct}.", "evaluators")
    if isinstance(count := top.values.get("concurrency"), int):
        raise top.error(
            f'"concurrency" is {count}. Write {{system: {count}}}, {{judge: {count}}} or both.', "concurrency"
        )
    prices = [each.read(Price) for each in distinct(top.sections("pricing"), "model", "the model")]
    return Project(
        section=top,
        system=system,
        evaluators=evaluators,
        slices=tuple(dict.fromkeys(top.get("slices", tuple[str, ...], ()))),
        min_slice_support=top.get("min_slice_support", Annotated[int, Meta(ge=1, le=10**9)], 30),
        replicates=top.get("replicates", Annotated[int, Meta(ge=1, le=1000)], 1),
        concurrency=top.section("concurrency").read(Concurrency),
        budget=top.section("budget").read(Budget),
        prices={price.model: price for price in prices},
    )


def read_sharing(path: Path) -> Sharing:
    """`workspace` and `egress` alone, whatever else the file holds. With no file, nothing is named or allowed."""
    return _sharing(read_yaml(path)) if path.is_file() else Sharing()


def _sharing(top: Section) -> Sharing:
    return Sharing(top.get("workspace", str, None), top.get("egress", tuple[Egress, ...], ()))
