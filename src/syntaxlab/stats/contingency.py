"""Tests on a 2 × 2 table in which one cell is predicted to be empty."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

_SPARSE_BELOW = 5
# The exact interval of the odds ratio sums over every possible table.
_EXACT_UP_TO = 10_000


@dataclass(frozen=True)
class Association:
    expected: list[list[float]]
    chi2: float
    p: float
    chi2_yates: float
    p_yates: float
    sparse: bool
    fisher_p: float | None
    """Given where an expected count is under 5, and χ² is not to be trusted."""
    odds_ratio: float
    low: float
    high: float
    interval: str


def association(table: Sequence[Sequence[int]]) -> Association | None:
    """None if a row or a column is empty, since there is then nothing to test."""
    counts = np.array(table, dtype=np.int64)
    if not counts.sum(axis=0).all() or not counts.sum(axis=1).all():
        return None
    plain, yates = (stats.chi2_contingency(counts, correction=c) for c in (False, True))
    sparse = bool(plain.expected_freq.min() < _SPARSE_BELOW)
    if counts.sum() <= _EXACT_UP_TO:
        exact = stats.contingency.odds_ratio(counts)
        ratio, (low, high), method = (
            exact.statistic,
            exact.confidence_interval(),
            "exact conditional",
        )
    else:
        cells = counts + (0 if counts.all() else 0.5)
        ratio = cells[0, 0] / cells[0, 1] * cells[1, 1] / cells[1, 0]
        reach = np.exp(stats.norm.ppf(0.975) * np.sqrt((1 / cells).sum()))
        low, high, method = (
            ratio / reach,
            ratio * reach,
            "Woolf" if counts.all() else "Haldane-Woolf",
        )
    return Association(
        plain.expected_freq.tolist(),
        float(plain.statistic),
        float(plain.pvalue),
        float(yates.statistic),
        float(yates.pvalue),
        sparse,
        float(stats.fisher_exact(counts).pvalue) if sparse else None,
        float(ratio),
        float(low),
        float(high),
        method,
    )


def rarer_than(count: int, rival: int) -> float | None:
    """One-sided exact p that a cell is rarer than its rival, were both equally likely."""
    if not count + rival:
        return None
    return float(stats.binomtest(count, count + rival, alternative="less").pvalue)
