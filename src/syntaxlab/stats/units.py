"""Tests at the level where a condition varies, such as twelve verbs, with one mean for each."""

from dataclasses import dataclass
from math import comb, nan, sqrt
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

_EXACT_UP_TO = 200_000
_RANDOM_DRAWS = 20_000
_BATCH = 500


@dataclass(frozen=True)
class Estimate:
    estimate: float
    se: float
    df: float

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        reach = float(stdtrit(self.df, (1 + level) / 2)) * self.se
        return self.estimate - reach, self.estimate + reach

    def p_above(self, value: float = 0) -> float:
        """One-tailed p against the hypothesis that the truth is `value` or less."""
        return float(stdtr(self.df, (value - self.estimate) / self.se)) if self.se else nan

    def p_equivalent(self, margin: float) -> float:
        """Two one-sided tests: a small p puts the truth within ±margin."""
        return max(self.p_above(-margin), 1 - self.p_above(margin))

    def row(self) -> dict[str, float]:
        low, high = self.interval()
        return {"estimate": self.estimate, "low": low, "high": high}


def mean_estimate(values: Any) -> Estimate:
    count = len(values)
    se = float(np.std(values, ddof=1)) / sqrt(count) if count > 1 else nan
    return Estimate(float(np.mean(values)) if count else nan, se, count - 1)


def _is_paired(means: pd.DataFrame) -> bool:
    return bool(means.notna().all(axis=1).any())


def _sides(means: pd.DataFrame) -> tuple[Any, Any]:
    means = means.dropna() if _is_paired(means) else means
    return means.iloc[:, 0].dropna().to_numpy(), means.iloc[:, 1].dropna().to_numpy()


def difference(means: pd.DataFrame) -> Estimate:
    """Second column minus first. `means` has a row for each unit, and NaN where it lacks a
    condition."""
    first, second = _sides(means)
    if _is_paired(means):
        return mean_estimate(second - first)
    a, b = mean_estimate(first), mean_estimate(second)
    variance = a.se**2 + b.se**2
    welch_df = variance**2 / (a.se**4 / a.df + b.se**4 / b.df) if variance > 0 else nan
    return Estimate(b.estimate - a.estimate, sqrt(variance), welch_df)


@dataclass(frozen=True)
class Permutations:
    p: float
    arrangements: int
    exact: bool


def permutation_test(means: pd.DataFrame, seed: int) -> Permutations:
    """Two-sided, over every way of assigning units to conditions (or a random 20,000 of very
    many)."""
    from scipy import stats

    first, second = _sides(means)
    is_paired = _is_paired(means)
    ways = 2 ** len(first) if is_paired else comb(len(first) + len(second), len(first))
    if min(len(first), len(second)) < 2:
        return Permutations(nan, ways, True)
    is_exact = ways <= _EXACT_UP_TO
    draws = ways if is_exact else _RANDOM_DRAWS

    largest = np.abs([*first, *second]).max() or 1

    def gap(a: Any, b: Any, axis: int) -> Any:
        # Rounded, since SciPy's own tolerance misses ties between small gaps in large means.
        return np.round(np.abs(b.mean(axis) - a.mean(axis)) / largest, 10)

    found = stats.permutation_test(
        (first, second),
        gap,
        permutation_type="samples" if is_paired else "independent",
        n_resamples=draws,
        batch=_BATCH,
        alternative="greater",
        rng=seed,
    )
    return Permutations(float(found.pvalue), draws, is_exact)


def bootstrap_interval(values: Any, seed: int, draws: int = 5000) -> tuple[float, float]:
    """The 95% percentile interval of the mean."""
    from scipy import stats

    found = stats.bootstrap(
        (values,), np.mean, n_resamples=draws, batch=_BATCH, method="percentile", rng=seed
    )
    return float(found.confidence_interval.low), float(found.confidence_interval.high)


def mean_adjusted_for(values: Any, covariate: Any) -> Estimate:
    """The mean where the covariate is zero: the intercept of a least-squares line."""
    if np.ptp(covariate) == 0:
        return mean_estimate(values) if covariate[0] == 0 else Estimate(nan, nan, nan)
    columns, df = np.column_stack([np.ones(len(values)), covariate]), len(values) - 2
    inverse = np.linalg.inv(columns.T @ columns)
    line = inverse @ columns.T @ values
    spread = np.square(values - columns @ line).sum() / df if df else nan
    return Estimate(float(line[0]), sqrt(spread * inverse[0, 0]), df)
