"""Tests at the level where a condition varies, such as twelve verbs, with one mean for each."""

from dataclasses import dataclass
from itertools import combinations, product
from math import comb, nan, sqrt
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

_EXACT_UP_TO = 200_000
_RANDOM_DRAWS = 20_000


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


def permutation_test(means: pd.DataFrame, seed: int) -> dict[str, Any]:
    """Two-sided, over every way of assigning units to conditions (or a random 20,000 of very
    many)."""
    first, second = _sides(means)
    rng = np.random.default_rng(seed)
    if _is_paired(means):
        values, count = second - first, len(first)
        observed, exact = np.ones(count), 2**count <= _EXACT_UP_TO
        weights = (
            np.array(list(product((1.0, -1.0), repeat=count)))
            if exact
            else rng.choice((1.0, -1.0), (_RANDOM_DRAWS, count))
        )
    else:
        values, count = np.concatenate([first, second]), len(first) + len(second)
        observed = np.repeat([-1 / len(first), 1 / len(second)], [len(first), len(second)])
        exact = comb(count, len(first)) <= _EXACT_UP_TO
        if exact:
            chosen = np.array(list(combinations(range(count), len(first))))
            weights = np.full((len(chosen), count), observed[-1])
            np.put_along_axis(weights, chosen, observed[0], axis=1)
        else:
            weights = rng.permuted(np.tile(observed, (_RANDOM_DRAWS, 1)), axis=1)
    extreme = int((abs(weights @ values) >= abs(observed @ values) - 1e-12).sum())
    p = extreme / len(weights) if exact else (extreme + 1) / (len(weights) + 1)
    return {"p": p, "arrangements": len(weights), "exact": exact}


def bootstrap_interval(values: Any, seed: int, draws: int = 5000) -> tuple[float, float]:
    """The 95% percentile interval of the mean."""
    rng, values = np.random.default_rng(seed), np.asarray(values)
    means = [rng.choice(values, len(values)).mean() for _ in range(draws)]
    low, high = np.quantile(means, [0.025, 0.975])
    return float(low), float(high)


def mean_adjusted_for(values: Any, covariate: Any) -> Estimate:
    """The mean where the covariate is zero: the intercept of a least-squares line."""
    if np.ptp(covariate) == 0:
        return mean_estimate(values) if covariate[0] == 0 else Estimate(nan, nan, nan)
    columns, df = np.column_stack([np.ones(len(values)), covariate]), len(values) - 2
    inverse = np.linalg.inv(columns.T @ columns)
    line = inverse @ columns.T @ values
    spread = np.square(values - columns @ line).sum() / df if df else nan
    return Estimate(float(line[0]), sqrt(spread * inverse[0, 0]), df)
