"""Tests of a weighted sum of counts, each taken as Poisson."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import stats

from syntaxlab.stats.contrasts import Array
from syntaxlab.stats.units import Estimate

_NORMAL_FROM = 20


class Test(Protocol):
    @property
    def estimate(self) -> float: ...

    def interval(self, level: float = 0.95) -> tuple[float, float]: ...

    def p_above(self, value: float = 0) -> float:
        """One-tailed p against the hypothesis that the truth is `value` or less."""

    def p_below(self, value: float = 0) -> float: ...


@dataclass(frozen=True)
class _Split:
    """a·first − b·second, exact given the total."""

    first: int
    second: int
    a: float
    b: float

    def _at(self, share: float) -> float:
        return (self.first + self.second) * ((self.a + self.b) * share - self.b)

    def _counts_at(self, value: float) -> stats.rv_discrete:
        share = (value - self._at(0)) / (self._at(1) - self._at(0))
        return stats.binom(self.first + self.second, min(max(share, 0), 1))

    @property
    def estimate(self) -> float:
        return self.a * self.first - self.b * self.second

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        low, high = stats.binomtest(self.first, self.first + self.second).proportion_ci(level)
        return self._at(float(low)), self._at(float(high))

    def p_above(self, value: float = 0) -> float:
        return float(self._counts_at(value).sf(self.first - 1))

    def p_below(self, value: float = 0) -> float:
        return float(self._counts_at(value).cdf(self.first))


@dataclass(frozen=True)
class _Rate:
    """weight·count + constant, exact."""

    count: int
    weight: float
    constant: float

    @property
    def estimate(self) -> float:
        return self.weight * self.count + self.constant

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        fewest = stats.gamma.ppf((1 - level) / 2, self.count) if self.count else 0
        most = stats.gamma.ppf((1 + level) / 2, self.count + 1)
        low, high = sorted(float(self.weight * rate + self.constant) for rate in (fewest, most))
        return low, high

    def _tail(self, value: float, is_upper: bool) -> float:
        rate = (value - self.constant) / self.weight
        if rate < 0:
            return 0.0 if is_upper else 1.0
        counts = stats.poisson(rate)
        return float(counts.sf(self.count - 1) if is_upper else counts.cdf(self.count))

    def p_above(self, value: float = 0) -> float:
        return self._tail(value, is_upper=self.weight > 0)

    def p_below(self, value: float = 0) -> float:
        return self._tail(value, is_upper=self.weight < 0)


def count_test(counts: Array, weights: Array, constant: float, tests_zero: bool) -> Test | None:
    """Of weights·counts + constant, or None if the counts are too few for any honest test.

    Given their total, two counts say only how it splits. So that test is used only if the
    hypothesis `tests_zero` and has no constant, and thus holds at any total.
    """
    levels, level_of = np.unique(np.round(weights[weights != 0], 12), return_inverse=True)
    totals = np.bincount(level_of, counts[weights != 0]).astype(int).tolist()
    if len(levels) == 1:
        return _Rate(totals[0], float(levels[0]), constant)
    is_split = len(levels) == 2 and levels[0] < 0 < levels[1] and tests_zero and not constant
    if is_split and sum(totals):
        return _Split(totals[1], totals[0], float(levels[1]), -float(levels[0]))
    if not totals or min(totals) < _NORMAL_FROM:
        return None
    return Estimate(float(levels @ totals) + constant, math.sqrt(levels**2 @ totals), math.inf)
