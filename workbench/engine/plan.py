"""A project made ready to run: every mistake that can be found without calling the system is found here."""

from datetime import UTC, datetime

from msgspec import Struct

from workbench.engine.evaluators.registry import Criterion, Setup, build_criterion
from workbench.engine.loading import Loader
from workbench.engine.systems.kinds import build_system
from workbench.engine.systems.target import Target
from workbench.project.config import Project
from workbench.project.dataset import Dataset
from workbench.project.metrics import check_slices, metric_specs
from workbench.records.digests import new_run_id
from workbench.records.runs import Run

MAX_CALLS = 50_000_000


class Plan(Struct, frozen=True):
    run: Run
    project: Project
    dataset: Dataset
    target: Target
    criteria: list[Criterion]
    notes: tuple[str, ...]

    @property
    def has_model_judge(self) -> bool:
        return any(each.check.model for each in self.criteria)


def make_plan(project: Project, dataset: Dataset, loader: Loader | None) -> Plan:
    """With no loader, none of the user's code is run, and the plan can be read but not carried out."""
    top = project.section
    if dataset.suite.size * project.replicates > MAX_CALLS:
        raise top.error(f"cases times replicates is over the limit of {MAX_CALLS:,}. Use fewer.", "replicates")
    notes = check_slices(top, project.slices, dataset.cases)
    system, target = build_system(project.system, loader)
    criteria: dict[str, Criterion] = {}
    for section in project.evaluators:
        setup = Setup(section, dataset.cases, target.records, project.prices, loader, dataset.text_cells)
        criterion = build_criterion(setup)
        if criteria.setdefault(name := criterion.record.criterion, criterion) is not criterion:
            raise section.error(f'another evaluator has the criterion "{name}". Give each its own.', "criterion")
        if (excludes := criterion.check.excludes) and all(map(excludes, dataset.cases)):
            notes.append(f'{section.where()}: "{name}" applies to no case. {excludes(dataset.cases[0])}')
    evaluators = tuple(each.record for each in criteria.values())
    run = Run(
        run_id=new_run_id(),
        origin="engine",
        created_at=datetime.now(UTC),
        system=system,
        suite=dataset.suite,
        evaluators=evaluators,
        specs=metric_specs(top, evaluators),
        repeats=project.replicates,
        slices=project.slices,
        min_slice_support=project.min_slice_support,
    )
    plan = Plan(run, project, dataset, target, list(criteria.values()), (*dataset.notes, *notes))
    _check_budget(plan)
    return plan


def _check_budget(plan: Plan) -> None:
    project, top = plan.project, plan.project.section
    if project.budget.counts_usage and not (plan.target.reports_usage or plan.has_model_judge):
        raise top.error("this system reports no usage. Give it `usage` paths, or budget only model_calls.", "budget")
    for model in (each.check.model for each in plan.criteria):
        if model and project.budget.usd is not None and model not in project.prices:
            raise top.error(
                f'the judge "{model}" has no price, so its cost is unknown. List it under pricing.', "budget"
            )
