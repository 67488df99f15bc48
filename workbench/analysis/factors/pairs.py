"""Screening every pair of conditions at once, on bitsets."""

from collections.abc import Iterable

import numpy as np

from workbench.analysis.factors.sample import Sample
from workbench.records.values import Floats, Mask, Positions

_MAX_BANDS = 32
_WORD = 64


def pair_z_scores(sample: Sample, masks: Iterable[Mask]) -> Floats:
    """Above the diagonal: how far each pair is worse than the remainder of whichever member it is nearer to."""
    layout, band_starts, band_means = _banded(sample)
    bits = np.array([np.packbits(np.append(mask, False)[layout]).view(np.uint64) for mask in masks])
    cases, totals = np.zeros((2, len(bits), len(bits)))
    for row, first in enumerate(bits):
        in_bands = np.add.reduceat(np.bitwise_count(first & bits[row:]), band_starts, axis=1, dtype=np.int32)
        cases[row, row:], totals[row, row:] = in_bands.sum(axis=1), (in_bands * band_means).sum(axis=1)
    alone, alone_totals = cases.diagonal(), totals.diagonal()
    return np.minimum(
        sample.z_scores(cases, totals, alone[:, None], alone_totals[:, None]),
        sample.z_scores(cases, totals, alone[None, :], alone_totals[None, :]),
    )


def _banded(sample: Sample) -> tuple[Positions, Positions, Floats]:
    """Cases laid out in bands of like badness, each padded to whole words, so that counting bits gives totals.

    That is exact for verdicts and for scores with few values, and near enough to screen other scores.
    """
    positions = np.flatnonzero(sample.observed)
    badness = sample.badness[positions]
    edges = np.array([0.0, 1.0]) if sample.binary else np.unique(badness)
    if len(edges) > _MAX_BANDS:
        steps = np.linspace(0, 1, _MAX_BANDS // 2, endpoint=False)
        edges = np.union1d(np.quantile(badness, steps), edges[0] + steps * (edges[-1] - edges[0]))
    band_of = np.searchsorted(edges, badness, side="right")
    bands = [band for index in range(len(edges)) if (band := positions[band_of == index + 1]).size]
    padded = [np.pad(band, (0, -len(band) % _WORD), constant_values=len(sample.observed)) for band in bands]
    starts = np.cumsum([0, *(len(band) // _WORD for band in padded[:-1])])
    return np.concatenate(padded), starts, np.array([sample.badness[band].mean() for band in bands])
