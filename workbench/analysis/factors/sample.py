"""The measured cases that a search compares, with one value each however often they were repeated."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from workbench.records.values import Floats, Mask
from workbench.stats import contrasts

_LEAST_DISTINCT_INPUTS = 20
"""Fewer are a handful of templates, which stand for no sample of cases."""
_LEAST_COPIES = 1.1
"""Per case, on average. Fewer would hardly move a test."""
_COPIES_CORRELATION = 0.5


@dataclass(frozen=True)
class Sample:
    """Every array and mask is as long as the suite."""

    observed: Mask
    badness: Floats
    """Higher is worse: 1 for a failure, or how far a score is from the best. 0 where not observed."""
    binary: bool
    clusters: NDArray[np.int32] | None

    @cached_property
    def size(self) -> int:
        return count(self.observed)

    @cached_property
    def total(self) -> float:
        return float(self.badness.sum())

    @cached_property
    def variance(self) -> float:
        known = self.badness[self.observed]
        return float(known.var()) if self.size and known.min() < known.max() else 0.0

    @cached_property
    def failed(self) -> Mask:
        return self.badness > 0

    @cached_property
    def least_cases(self) -> int:
        """The fewest cases that a factor, or the rest beside it, may have."""
        return 3 if self.size < 200 else 5

    def with_copies(self, inputs: NDArray[np.int32]) -> Self:
        """Cases that share an input and mostly its outcome are one case again and again, so they form a cluster."""
        sizes = np.bincount(inputs)
        if len(sizes) < _LEAST_DISTINCT_INPUTS or sizes[inputs].mean() < _LEAST_COPIES:
            return self
        clustered = replace(self, clusters=inputs)
        return clustered if clustered._correlation >= _COPIES_CORRELATION else self

    def total_in(self, mask: Mask) -> float:
        return count(mask & self.failed) if self.binary else float(np.einsum("i,i", self.badness, mask))

    def excess(self, inside: Mask, among: Mask) -> float:
        """Among some observed cases, how much worse those inside are in all than the others' mean predicts."""
        inside = inside & among
        cases, total = count(inside), self.total_in(inside)
        others = count(among) - cases
        return total - cases * (self.total_in(among) - total) / others if others else 0.0

    def p_value(self, inside: Mask, among: Mask) -> float:
        """Among some observed cases, the chance that those inside would look this much worse by luck."""
        inside = inside & among
        cases, everyone = count(inside), count(among)
        if not 0 < cases < everyone:
            return 1.0
        design = 1.0
        if self.clusters is not None:
            design = contrasts.design_effect(
                self.badness[among], inside[among], self.clusters[among], self._correlation
            )
        if not self.binary:
            return contrasts.excess_mean_p_value(self.badness[among], inside[among], design)
        hits = count(inside & self.failed)
        return contrasts.excess_count_p_value(hits, cases, count(among & self.failed) - hits, everyone - cases, design)

    def z_scores(self, cases: Floats, totals: Floats, among: Floats | float, among_totals: Floats | float) -> Floats:
        """A quick measure of many groups at once, to choose which are worth a test. 0 for one too small."""
        enough = (cases >= self.least_cases) & (among - cases >= self.least_cases)
        with np.errstate(divide="ignore", invalid="ignore"):
            z = (totals - cases * among_totals / among) / np.sqrt(self.variance * cases * (among - cases) / among)
        return np.where(enough, z, 0.0)

    @cached_property
    def _correlation(self) -> float:
        assert self.clusters is not None
        return contrasts.intraclass_correlation(self.badness[self.observed], self.clusters[self.observed])


def count(mask: Mask) -> int:
    return int(np.count_nonzero(mask))
