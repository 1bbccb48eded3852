"""Shares with exact intervals, and agreement between two raters."""

from collections import Counter
from collections.abc import Sequence

from syntaxlab.stats.units import Estimate


def exact_interval(hits: int, total: int) -> tuple[float, float]:
    """The 95% Clopper-Pearson interval."""
    from scipy.stats import binomtest

    interval = binomtest(hits, total).proportion_ci()
    return float(interval.low), float(interval.high)


def clustered_interval(hits: int, total: int, share: Estimate | None) -> tuple[float, float]:
    """Korn and Graubard's: the exact interval for as many independent cases as would give the
    `share` the error that it has."""
    from scipy.stats import beta, t

    if share is None or not share.se > 0:
        return exact_interval(hits, total)
    for_df = (t.ppf(0.975, total - 1) / t.ppf(0.975, share.df)) ** 2
    size = min(total, for_df * share.estimate * (1 - share.estimate) / share.se**2)
    successes = size * hits / total
    low = beta.ppf(0.025, successes, size - successes + 1)
    return float(low), float(beta.ppf(0.975, successes + 1, size - successes))


def agreement(first: Sequence[object], second: Sequence[object]) -> tuple[float, float | None]:
    """The share of equal labels, and Cohen's κ (None if only one label was ever used)."""
    observed = sum(a == b for a, b in zip(first, second, strict=True)) / len(first)
    others = Counter(second)
    chance = sum(n * others[label] for label, n in Counter(first).items()) / len(first) ** 2
    return observed, (observed - chance) / (1 - chance) if chance < 1 else None
