"""Testing the conditions and pairs that look worst, under false-discovery control over all that were searched."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from math import comb, log, sqrt

import numpy as np

from workbench.analysis.factors.candidates import Candidate, candidates_of
from workbench.analysis.factors.pairs import pair_z_scores
from workbench.analysis.factors.sample import Sample, count
from workbench.records.conditions import Condition
from workbench.records.diagnosis import INPUT_WORD
from workbench.records.fields import Field
from workbench.records.values import Mask
from workbench.stats.significance import false_discovery_marks

FALSE_DISCOVERY_RATE = 0.1

# Families divide the rate by these weights, so that a thousand words or pairs cannot drown a few labels.
_WEIGHTS = {"labels": 8, "ranges": 5, "words": 3, "pairs": 3, "masked": 1}
_TESTED = {"labels": 100, "ranges": 40, "words": 40, "pairs": 60}
_PAIRED = {"labels": 128, "ranges": 72, "words": 32}
"""How many of each family's worst-looking members are tested, and how many are tried in pairs."""
_TESTED_RANGES, _PAIRED_RANGES = 4, 12
"""Of one numeric field, whose ranges overlap and would crowd out other fields."""
_TESTED_PER_FIELD_PAIR = 8


@dataclass(frozen=True)
class Lead:
    conditions: tuple[Condition, ...]
    z: float
    """Against the other cases."""
    p_value: float
    marked: bool
    hidden_by: tuple[Condition, ...] = ()
    """A worse label, without whose cases this one stands out."""


@dataclass(frozen=True)
class LeadSearch:
    sample: Sample
    fields: Mapping[str, Field]
    cases_of: Callable[[tuple[Condition, ...]], Mask]
    """The observed cases that meet some conditions."""

    def run(self) -> tuple[list[Lead], int]:
        """The leads, and the number of hypotheses searched. One that is not tested counts with a p-value of 1."""
        by_field = {name: candidates_of(name, field, self.sample) for name, field in self.fields.items()}
        searched, pool = {"pairs": self._possible_pairs(by_field)}, []
        groups: dict[str, Iterable[tuple[Condition, ...]]] = {}
        for family, paired in _PAIRED.items():
            members = {name: found for name, found in by_field.items() if self._family_of(name) == family}
            searched[family] = sum(map(len, members.values()))
            least_z = 1 if family == "labels" else _least_z(searched[family])
            groups[family] = [(each.condition,) for each in self._worst(members, _TESTED_RANGES) if each.z >= least_z]
            pool += [each.condition for each in self._worst(members, _PAIRED_RANGES)[:paired]]
        groups["pairs"] = self._pairs(pool, _least_z(searched["pairs"]))
        searched["masked"] = searched["labels"] * max(searched["labels"] - 1, 0)
        weights = {family: weight for family, weight in _WEIGHTS.items() if searched[family]}
        rates = {family: FALSE_DISCOVERY_RATE * weight / sum(weights.values()) for family, weight in weights.items()}
        leads = {
            family: self._tested(islice(found, _TESTED[family]), rates[family], searched[family])
            for family, found in groups.items()
            if family in rates
        }
        if "masked" in rates:
            leads["labels"] = self._unmasked(leads["labels"], rates["masked"], searched["masked"])
        return list(chain.from_iterable(leads.values())), sum(searched.values())

    def _unmasked(self, labels: list[Lead], rate: float, searched: int) -> list[Lead]:
        """The worst label raises the rest's rate and can hide a second, so the others are tested again without it."""
        if not labels or not labels[0].marked:
            return labels
        sample, others = self.sample, labels[1:]
        among = sample.observed & ~self.cases_of(labels[0].conditions)
        found = [self._test(each.conditions, among) for each in others]
        marks = false_discovery_marks([p_value for _, p_value in found], rate, searched=searched).tolist()
        return labels[:1] + [
            Lead(lead.conditions, max(z, lead.z), min(p_value, lead.p_value), True, labels[0].conditions)
            if marked
            else lead
            for lead, (z, p_value), marked in zip(others, found, marks, strict=True)
        ]

    def _possible_pairs(self, by_field: Mapping[str, list[Candidate]]) -> int:
        """Of any two conditions, except two of a field in which a case has one value."""
        exclusive = sum(comb(len(found), 2) for name, found in by_field.items() if self.fields[name].kind != "tags")
        return comb(sum(map(len, by_field.values())), 2) - exclusive

    def _family_of(self, name: str) -> str:
        return "words" if name == INPUT_WORD else "ranges" if self.fields[name].kind == "number" else "labels"

    def _worst(self, by_field: Mapping[str, list[Candidate]], ranges: int) -> list[Candidate]:
        kept = (found[:ranges] if self.fields[name].kind == "number" else found for name, found in by_field.items())
        return sorted(chain.from_iterable(kept), key=lambda each: -each.z)

    def _pairs(self, pool: Sequence[Condition], least_z: float) -> Iterator[tuple[Condition, ...]]:
        if len(pool) < 2:
            return
        z = pair_z_scores(self.sample, (self.cases_of((each,)) for each in pool))
        rows, columns = np.nonzero(z >= least_z)
        taken: Counter[frozenset[str]] = Counter()
        place = {name: index for index, name in enumerate(self.fields)}
        for index in np.argsort(-z[rows, columns], kind="stable").tolist():
            first, second = sorted((pool[rows[index]], pool[columns[index]]), key=lambda each: place[each.field])
            names = frozenset((first.field, second.field))
            taken[names] += 1
            if (len(names) == 2 or self.fields[first.field].kind == "tags") and taken[names] <= _TESTED_PER_FIELD_PAIR:
                yield first, second

    def _tested(self, groups: Iterable[tuple[Condition, ...]], rate: float, searched: int) -> list[Lead]:
        found = [(conditions, *self._test(conditions, self.sample.observed)) for conditions in groups]
        marks = false_discovery_marks([p_value for _, _, p_value in found], rate, searched=searched)
        return [Lead(*each, marked) for each, marked in zip(found, marks.tolist(), strict=True)]

    def _test(self, conditions: tuple[Condition, ...], among: Mask) -> tuple[float, float]:
        """A pair must be worse than the rest, and worse than what is left of each of its members."""
        sample, inside = self.sample, self.cases_of(conditions) & among
        z = sample.z_scores(
            np.array(count(inside), float), np.array(sample.total_in(inside)), count(among), sample.total_in(among)
        )
        members = [self.cases_of((each,)) for each in conditions] if len(conditions) > 1 else []
        return float(z), max(sample.p_value(inside, each) for each in [among, *members])


def _least_z(searched: int) -> float:
    """Well short of what a mark needs among so many, and enough to spare testing most of what is chance."""
    return sqrt(log(searched + 2))
