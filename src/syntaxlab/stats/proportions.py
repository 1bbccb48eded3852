"""Shares with exact intervals, and agreement between two raters."""

from collections import Counter
from collections.abc import Sequence


def exact_interval(hits: int, total: int) -> tuple[float, float]:
    """The 95% Clopper-Pearson interval."""
    from scipy.stats import binomtest

    interval = binomtest(hits, total).proportion_ci()
    return float(interval.low), float(interval.high)


def agreement(first: Sequence[object], second: Sequence[object]) -> tuple[float, float | None]:
    """The share of equal labels, and Cohen's κ (None if only one label was ever used)."""
    observed = sum(a == b for a, b in zip(first, second, strict=True)) / len(first)
    others = Counter(second)
    chance = sum(n * others[label] for label, n in Counter(first).items()) / len(first) ** 2
    return observed, (observed - chance) / (1 - chance) if chance < 1 else None
