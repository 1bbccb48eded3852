"""Shares with exact intervals, and agreement between two raters."""

from collections import Counter
from collections.abc import Sequence

from scipy.special import betaincinv


def exact_interval(hits: int, total: int) -> tuple[float, float]:
    """The 95% Clopper-Pearson interval."""
    low = betaincinv(hits, total - hits + 1, 0.025) if hits else 0.0
    high = betaincinv(hits + 1, total - hits, 0.975) if hits < total else 1.0
    return float(low), float(high)


def agreement(first: Sequence[object], second: Sequence[object]) -> tuple[float, float | None]:
    """The share of equal labels, and Cohen's κ (None if only one label was ever used)."""
    observed = sum(a == b for a, b in zip(first, second, strict=True)) / len(first)
    others = Counter(second)
    chance = sum(n * others[label] for label, n in Counter(first).items()) / len(first) ** 2
    return observed, (observed - chance) / (1 - chance) if chance < 1 else None
