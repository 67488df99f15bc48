"""Where failures, or bad scores, concentrate among a run's cases."""

from dataclasses import replace as replace_fields
from functools import cache

import numpy as np
from msgspec.structs import replace

from workbench.analysis.case_bounds import CaseBounds, clusters_of
from workbench.analysis.conditions import matching
from workbench.analysis.factors.fields import searchable_fields
from workbench.analysis.factors.folding import MAX_FACTORS, Kept, fold
from workbench.analysis.factors.leads import FALSE_DISCOVERY_RATE, Lead, LeadSearch
from workbench.analysis.factors.sample import Sample, count
from workbench.analysis.factors.wording import hypothesis_for
from workbench.analysis.metrics import measure
from workbench.records.conditions import Condition
from workbench.records.diagnosis import SAME_INPUT, Factor, Findings, Related
from workbench.records.metrics import Metric, MetricSpec
from workbench.records.policy import Policy
from workbench.records.runs import Evaluator
from workbench.records.values import Floats, Mask, RunValues

_MAX_FOLDED = 6
_FAILURE_RATE = MetricSpec("failure_rate", "rate")


def find_factors(values: RunValues, failure: Floats, eligible: Mask, evaluator: Evaluator | None = None) -> Findings:
    """`failure` is 1 or 0 for each case, and NaN where it is missing. Cases that are not eligible play no part."""
    return search_cases(
        values, failure_cases(values, failure, eligible), level=Policy().confidence_level, evaluator=evaluator
    )


def failure_cases(values: RunValues, failure: Floats, eligible: Mask) -> CaseBounds:
    """The failure rate, with the case as its unit however often it was repeated."""
    observed = eligible & ~np.isnan(failure)
    failed = observed & (failure > 0)
    return CaseBounds(
        spec=_FAILURE_RATE,
        low=failed.view(np.int8),
        high=(failed | ~observed).view(np.int8),
        eligible=eligible,
        observed=observed,
        range=(0, 1),
        failed=failed,
        groups=clusters_of(values),
        time_ordered=values.run.suite.time_ordered,
    )


def search_cases(
    values: RunValues,
    cases: CaseBounds,
    *,
    level: float,
    high_is_bad: bool = True,
    scope: Mask | None = None,
    evaluator: Evaluator | None = None,
) -> Findings:
    """The factors of a failure rate or a score, among all cases or those in `scope`."""
    scope = np.ones(values.size, np.bool_) if scope is None else scope
    sample = _sample_of(cases, scope, high_is_bad)
    if not sample.variance:
        return Findings(false_discovery_rate=FALSE_DISCOVERY_RATE)
    if sample.clusters is None and SAME_INPUT in values.fields:
        sample = sample.with_copies(values.fields[SAME_INPUT].data)
    fields, left_out = searchable_fields(values, sample, evaluator)
    members = _Members(replace_fields(values, fields=fields, series={}), scope)
    search = LeadSearch(sample, fields, lambda conditions: members(conditions) & sample.observed)
    leads, searched = search.run()
    if cases.time_ordered:
        leads = [replace_fields(lead, marked=False) for lead in leads]
    ranked = sorted(fold(leads, search), key=lambda kept: (not kept.lead.marked, -_excess(kept, sample)))
    factors = [_factor(kept, cases, sample, members, level) for kept in ranked[:MAX_FACTORS]]
    return Findings(
        factors=tuple(replace(each, hypothesis=hypothesis_for(each)) for each in factors),
        searched=searched,
        false_discovery_rate=FALSE_DISCOVERY_RATE,
        fields=tuple(fields),
        left_out=left_out,
        copies_count_once=cases.groups is None and sample.clusters is not None,
    )


def measure_among(cases: CaseBounds, mask: Mask, level: float) -> Metric:
    # A failure rate's `n_false` would be read as its passes.
    return replace(measure(cases.take(np.flatnonzero(mask)), level), n_false=None)


class _Members:
    """The cases in scope that meet some conditions. Each condition is looked up once, and kept as bits."""

    def __init__(self, values: RunValues, scope: Mask) -> None:
        self.scope = scope
        self._bits = cache(lambda condition: np.packbits(matching(values, condition) & scope))

    def __call__(self, conditions: tuple[Condition, ...]) -> Mask:
        bits = np.bitwise_and.reduce([self._bits(each) for each in conditions])
        return np.unpackbits(bits, count=len(self.scope)).view(np.bool_)


def _sample_of(cases: CaseBounds, scope: Mask, high_is_bad: bool) -> Sample:
    observed = cases.observed & scope
    signed = cases.value if high_is_bad else -cases.value
    best = cases.range[0] if high_is_bad else -cases.range[1]
    if np.isinf(best):
        best = signed.min(where=observed, initial=np.inf)
    return Sample(observed, np.where(observed, signed - best, 0.0), cases.spec.type == "rate", cases.groups)


def _excess(kept: Kept, sample: Sample) -> float:
    return sample.excess(kept.cases, sample.observed)


def _factor(kept: Kept, cases: CaseBounds, sample: Sample, members: _Members, level: float) -> Factor:
    mask, total = members(kept.lead.conditions), sample.total_in(kept.cases)
    inside = measure_among(cases, mask, level)
    parts = [members((each,)) for each in kept.lead.conditions] if len(kept.lead.conditions) > 1 else []
    return Factor(
        conditions=kept.lead.conditions,
        cases=inside.n_total,
        failures=int(total) if sample.binary else None,
        missing=inside.n_missing,
        inside=inside,
        rest=measure_among(cases, members.scope & ~mask, level),
        apart=tuple(float(cases.value[part & ~mask & cases.observed].mean()) for part in parts),
        share=total / sample.total,
        excess=_excess(kept, sample),
        p_value=kept.lead.p_value,
        marked=kept.lead.marked,
        folded=tuple(
            Related(lead.conditions, count(members(lead.conditions)), same) for lead, same in _worth_naming(kept)
        ),
    )


def _worth_naming(kept: Kept) -> list[tuple[Lead, bool]]:
    """One lead for each other set of fields, those on the same cases first."""
    named: dict[tuple[str, ...], tuple[Lead, bool]] = {}
    for lead, same in sorted(kept.folded, key=lambda each: not each[1]):
        names = tuple(each.field for each in lead.conditions)
        if same or lead.marked:
            named.setdefault(names, (lead, same))
    own = {each.field for each in kept.lead.conditions}
    return [each for names, each in named.items() if len(names) == 1 and {*names} != own][:_MAX_FOLDED]
