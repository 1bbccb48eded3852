"""Shares with exact intervals, and agreement between two raters."""

from collections import Counter
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
lazy from scipy.stats import beta, binomtest, t

lazy from syntaxlab.stats.units import Estimate


def exact_interval(hits: int, total: int) -> tuple[float, float]:
    """The 95% Clopper-Pearson interval."""
    interval = binomtest(hits, total).proportion_ci()
    return float(interval.low), float(interval.high)


def wilson_interval(hits: Any, totals: Any) -> tuple[Any, Any]:
    """The 95% score interval, for arrays. It is NaN where there are no cases."""
    z = NormalDist().inv_cdf(0.975)
    hits = np.asarray(hits, float)
    totals = np.where(np.asarray(totals) > 0, totals, np.nan)
    middle = (hits + z**2 / 2) / (totals + z**2)
    reach = z * np.sqrt(hits * (totals - hits) / totals + z**2 / 4) / (totals + z**2)
    # Exactly 0 and 1 at the ends, which rounding would miss.
    return (middle - reach) * (hits > 0), np.where(hits == totals, 1, middle + reach)


def clustered_interval(hits: int, total: int, share: Estimate | None) -> tuple[float, float]:
    """Korn and Graubard's: the exact interval for as many independent cases as would give the
    `share` the error that it has."""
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
