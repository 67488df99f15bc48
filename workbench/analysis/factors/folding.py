"""From many overlapping leads to a few factors, each of which says something that the others do not."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from workbench.analysis.factors.leads import Lead, LeadSearch
from workbench.analysis.factors.sample import count
from workbench.records.diagnosis import INPUT_WORD
from workbench.records.fields import INPUT_LENGTH
from workbench.records.values import Mask

MAX_FACTORS = 25
_MAX_UNMARKED = 6
_UNMARKED_P, _UNMARKED_AMONG_MANY_P = 0.1, 0.01
_SAME_CASES = 0.8
"""The share of two factors' cases that both must have."""
_OWN_SHARE = 0.5
_OWN_P = 0.0005


@dataclass
class Kept:
    lead: Lead
    cases: Mask
    folded: list[tuple[Lead, bool]] = field(default_factory=list)
    """Each with whether it covers nearly the same cases."""


def fold(leads: Iterable[Lead], search: LeadSearch) -> list[Kept]:
    """Strongest evidence first, each lead is kept or folded into one that accounts for it."""
    kept: list[Kept] = []
    for lead in sorted((each for each in leads if _worth_showing(each, search)), key=_precedence):
        cases = search.cases_of(lead.conditions)
        if twin := next((each for each in kept if _same_cases(each.cases, cases)), None):
            twin.folded.append((lead, True))
        elif cover := next((each for each in kept if _accounts_for(each, lead, cases, search)), None):
            cover.folded.append((lead, False))
        elif lead.marked or sum(not each.lead.marked for each in kept) < _MAX_UNMARKED:
            kept.append(Kept(lead, cases))
        if len(kept) == 2 * MAX_FACTORS:
            break
    return kept


def _worth_showing(lead: Lead, search: LeadSearch) -> bool:
    """Unmarked pairs never are: among so many, the worst-looking are always chance."""
    name = lead.conditions[0].field
    limit = _UNMARKED_AMONG_MANY_P if name == INPUT_WORD or search.fields[name].kind == "number" else _UNMARKED_P
    return lead.marked or (len(lead.conditions) == 1 and lead.p_value <= limit)


def _precedence(lead: Lead) -> tuple[bool, float]:
    """Where the evidence is about equal, a field that someone named beats a word or a length, and one beats two."""
    handicap = len(lead.conditions) + 2 * sum(each.field in (INPUT_WORD, INPUT_LENGTH) for each in lead.conditions)
    return not lead.marked, -lead.z * 0.97**handicap


def _same_cases(first: Mask, second: Mask) -> bool:
    return count(first & second) >= _SAME_CASES * count(first | second)


def _accounts_for(kept: Kept, lead: Lead, cases: Mask, search: LeadSearch) -> bool:
    """Whether the lead adds little, both among the kept factor's cases and among the others."""
    sample = search.sample
    if not (cases & kept.cases).any():
        return False
    names = {each.field for each in lead.conditions}
    if names == {each.field for each in kept.lead.conditions} and all(
        mine == theirs or search.fields[mine.field].kind == "number"
        for mine, theirs in zip(lead.conditions, kept.lead.conditions, strict=False)
    ):
        return True
    compared = sample.observed & ~search.cases_of(lead.hidden_by) if lead.hidden_by else sample.observed
    strata = compared & kept.cases, compared & ~kept.cases
    if sum(sample.excess(cases, among) for among in strata) >= _OWN_SHARE * sample.excess(cases, compared):
        return False
    return all(sample.p_value(cases, among) > _OWN_P for among in strata)
