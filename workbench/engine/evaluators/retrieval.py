"""Checks on what was retrieved, against each case's `expected.relevant`, and on what was cited."""

import math
from collections.abc import Callable, Iterable
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from workbench.engine.evaluators.artifacts import artifact_reader, expected_by_case
from workbench.engine.evaluators.registry import PASSED, Answer, Check, Setup, Unmeasurable, entry
from workbench.project.config import Positive
from workbench.records.artifacts import CITATIONS, CONTEXT, RETRIEVAL, Citations, Context, Id, Passage, Retrieval
from workbench.records.cases import Measurement

RANKING_TYPES = ("hit_rate", "recall", "mrr", "ndcg")

type Unit = tuple[str, ...]
type Grades = dict[Unit, float]
type Hits = dict[int, float]
"""The grade of each relevant unit in the first k, by the rank at which it first appears."""


class Label(Struct):
    doc_id: Id
    chunk_id: Id | None = None
    grade: Annotated[float, Meta(ge=0)] = 1


class AtFive(Struct):
    k: Positive = 5
    relevance_unit: Literal["doc", "chunk"] = "doc"


class AtTen(AtFive):
    k: Positive = 10


class CitationValidity(Struct):
    require_citations: bool = False


@entry("hit_rate", AtFive)
def hit_rate(options: AtFive, setup: Setup) -> Check:
    """Passes when something relevant is among the first k."""
    return Positiveing(options, setup).check("hit_rate", lambda hits, grades: bool(hits))


@entry("recall", AtFive)
def recall(options: AtFive, setup: Setup) -> Check:
    """The share of what is relevant that is among the first k. A verdict, if no case has more than one such."""
    ranking = Positiveing(options, setup)
    if all(len(grades) == 1 for grades in ranking.grades.values()):
        return ranking.check("recall", lambda hits, grades: bool(hits))
    return ranking.score("recall", lambda hits, grades: len(hits) / len(grades))


@entry("mrr", AtTen)
def mrr(options: AtTen, setup: Setup) -> Check:
    """One over the rank of the first relevant unit, or 0 beyond k."""
    return Positiveing(options, setup).score("mrr", lambda hits, grades: 1 / min(hits) if hits else 0.0)


@entry("ndcg", AtTen)
def ndcg(options: AtTen, setup: Setup) -> Check:
    """The discounted gain of the first k, as a share of the best possible."""

    def score(hits: Hits, grades: Grades) -> float:
        ideal = sorted(grades.values(), reverse=True)[: options.k]
        return min(1.0, _gain(hits.items()) / _gain(enumerate(ideal, 1)))

    return Positiveing(options, setup).score("ndcg", score)


@entry("citation_validity", CitationValidity)
def citation_validity(options: CitationValidity, setup: Setup) -> Check:
    """Passes when every cited id names a passage of the context, as `doc` or `doc#chunk`."""
    context, citations = artifact_reader(setup, CONTEXT, Context), artifact_reader(setup, CITATIONS, Citations)

    def measure(answer: Answer) -> Measurement:
        items, cited = context(answer).items, list(map(str, citations(answer).ids))
        known = {str(item.doc_id) for item in items}
        known |= {f"{item.doc_id}#{item.chunk_id}" for item in items if item.chunk_id is not None}
        if invalid := [each for each in cited if each not in known]:
            return Measurement(False, rationale=f"Cited, but not in the context: {', '.join(invalid)}.")
        return PASSED if cited or not options.require_citations else Measurement(False, rationale="Nothing was cited.")

    return Check(measure, criterion="citations_valid")


class Positiveing:
    def __init__(self, options: AtFive, setup: Setup) -> None:
        self._k, self._by_chunk = options.k, options.relevance_unit == "chunk"
        self._retrieval = artifact_reader(setup, RETRIEVAL, Retrieval)
        self.grades: dict[str, Grades] = {}
        """By case id, for the cases in which something is relevant."""
        for case_id, labels in expected_by_case(setup, "relevant", list[Label], '[{"doc_id": "a"}]').items():
            if self._by_chunk and any(label.chunk_id is None for label in labels):
                raise setup.section.error(
                    f'in case "{case_id}", a relevant passage has no chunk_id. Add it, or match by doc.',
                    "relevance_unit",
                )
            # In rising order, so that a document takes the best grade of its chunks.
            ordered = sorted(labels, key=lambda label: label.grade)
            if grades := {self._unit(label): label.grade for label in ordered if label.grade}:
                self.grades[case_id] = grades

    def check(self, name: str, value_of: Callable[[Hits, Grades], bool | float]) -> Check:
        def measure(answer: Answer) -> Measurement:
            grades = self.grades[answer.case.id]
            hits = self._hits(self._retrieval(answer), grades)
            missed = None if hits else f"Nothing relevant is among the first {self._k}."
            return Measurement(value_of(hits, grades), rationale=missed)

        return Check(
            measure,
            criterion=f"{name}_at_{self._k}",
            excludes=lambda case: None if case.id in self.grades else "The case marks no passage as relevant.",
        )

    def score(self, name: str, value_of: Callable[[Hits, Grades], float]) -> Check:
        return replace(self.check(name, value_of), score_range=(0, 1))

    def _hits(self, retrieval: Retrieval, grades: Grades) -> Hits:
        if retrieval.depth < self._k:
            raise Unmeasurable(f"The retrieval asked for {retrieval.depth}, so the first {self._k} are not known.")
        unfound = dict(grades)
        units = map(self._unit, retrieval.candidates[: self._k])
        return {rank: unfound.pop(unit) for rank, unit in enumerate(units, 1) if unit in unfound}

    def _unit(self, item: Label | Passage) -> Unit:
        return (str(item.doc_id), str(item.chunk_id)) if self._by_chunk else (str(item.doc_id),)


def _gain(grades_by_rank: Iterable[tuple[int, float]]) -> float:
    return sum(grade / math.log2(rank + 1) for rank, grade in grades_by_rank)
