"""Testing the conditions and pairs that look worst, under false-discovery control over all that were searched."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from workbench.analysis.factors.candidates import Candidate, candidates_of
from workbench.analysis.factors.pairs import pair_z_scores
from workbench.analysis.factors.sample import Sample, count
from workbench.records.conditions import Condition
from workbench.records.diagnosis import INPUT_WORD
from workbench.records.fields import Field
from workbench.records.values import Mask
from workbench.stats.significance import false_discovery_marks

# The three families share one rate, so that a thousand words or pairs cannot drown the few conditions on fields.
_FIELD_RATE, _WORD_RATE, _PAIR_RATE = 0.05, 0.025, 0.025
FALSE_DISCOVERY_RATE = 0.1

_TESTED_FIELDS, _TESTED_WORDS, _TESTED_PAIRS = 120, 40, 60
_PAIRED_FIELDS, _PAIRED_WORDS = 192, 32
_TESTED_RANGES, _PAIRED_RANGES = 4, 12
"""Of one numeric field, whose ranges overlap and would crowd out other fields."""
_TESTED_PER_FIELD_PAIR = 8
_LEAST_Z, _LEAST_PAIR_Z = 1.0, 2.5


@dataclass(frozen=True)
class Lead:
    conditions: tuple[Condition, ...]
    z: float
    """Against all other cases."""
    p_value: float
    marked: bool


@dataclass(frozen=True)
class LeadSearch:
    sample: Sample
    fields: Mapping[str, Field]
    cases_of: Callable[[tuple[Condition, ...]], Mask]
    """The observed cases that meet some conditions."""

    def run(self) -> tuple[list[Lead], int]:
        """The leads, and the number of hypotheses searched. One that is not tested counts with a p-value of 1."""
        by_field = {name: candidates_of(name, field, self.sample) for name, field in self.fields.items()}
        sizes = {name: len(found) for name, found in by_field.items()}
        singles = sum(sizes.values())
        within_tags = sum(size * (size - 1) // 2 for name, size in sizes.items() if self.fields[name].kind == "tags")
        pairs = (singles**2 - sum(size**2 for size in sizes.values())) // 2 + within_tags
        words = by_field.pop(INPUT_WORD, [])
        pool = [*self._worst(by_field, _PAIRED_RANGES)[:_PAIRED_FIELDS], *words[:_PAIRED_WORDS]]
        families = (
            (_singles(self._worst(by_field, _TESTED_RANGES)[:_TESTED_FIELDS]), _FIELD_RATE, singles - len(words)),
            (_singles(words[:_TESTED_WORDS]), _WORD_RATE, len(words)),
            (islice(self._pairs([each.condition for each in pool]), _TESTED_PAIRS), _PAIR_RATE, pairs),
        )
        return [lead for family in families for lead in self._tested(*family)], singles + pairs

    def _worst(self, by_field: Mapping[str, list[Candidate]], ranges: int) -> list[Candidate]:
        kept = (found[:ranges] if self.fields[name].kind == "number" else found for name, found in by_field.items())
        return sorted(chain.from_iterable(kept), key=lambda each: -each.z)

    def _pairs(self, pool: Sequence[Condition]) -> Iterator[tuple[Condition, ...]]:
        if len(pool) < 2:
            return
        z = pair_z_scores(self.sample, (self.cases_of((each,)) for each in pool))
        rows, columns = np.nonzero(z >= _LEAST_PAIR_Z)
        taken: Counter[frozenset[str]] = Counter()
        place = {name: index for index, name in enumerate(self.fields)}
        for index in np.argsort(-z[rows, columns], kind="stable").tolist():
            first, second = sorted((pool[rows[index]], pool[columns[index]]), key=lambda each: place[each.field])
            names = frozenset((first.field, second.field))
            taken[names] += 1
            if (len(names) == 2 or self.fields[first.field].kind == "tags") and taken[names] <= _TESTED_PER_FIELD_PAIR:
                yield first, second

    def _tested(self, groups: Iterable[tuple[Condition, ...]], rate: float, searched: int) -> list[Lead]:
        found = [(conditions, *self._test(conditions)) for conditions in groups]
        marks = false_discovery_marks([p_value for _, _, p_value in found], rate, searched=searched)
        return [Lead(*each, marked) for each, marked in zip(found, marks.tolist(), strict=True)]

    def _test(self, conditions: tuple[Condition, ...]) -> tuple[float, float]:
        """A pair must be worse than the rest, and worse than what is left of each of its members."""
        sample, inside = self.sample, self.cases_of(conditions)
        z = sample.z_scores(
            np.array(count(inside), float), np.array(sample.total_in(inside)), sample.size, sample.total
        )
        members = [self.cases_of((each,)) for each in conditions] if len(conditions) > 1 else []
        return float(z), max(sample.p_value(inside, among) for among in [sample.observed, *members])


def _singles(candidates: Iterable[Candidate]) -> list[tuple[Condition, ...]]:
    return [(each.condition,) for each in candidates if each.z >= _LEAST_Z]
