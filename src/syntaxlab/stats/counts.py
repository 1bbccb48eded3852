"""Tests of a weighted sum of counts, each taken as Poisson, or as coming in clusters that are."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import betainc, betaincinv, gammainc, gammaincc, gammaincinv

from syntaxlab.arrays import Array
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
    """a·first − b·second, exact given the total. The counts need not be whole."""

    first: float
    second: float
    a: float
    b: float

    def _at(self, share: float) -> float:
        return (self.first + self.second) * ((self.a + self.b) * share - self.b)

    def _share_at(self, value: float) -> float:
        share = (value - self._at(0)) / (self._at(1) - self._at(0))
        return min(max(share, 0), 1)

    @property
    def estimate(self) -> float:
        return round(self.a * self.first - self.b * self.second, 9)

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        tail = (1 - level) / 2
        low = betaincinv(self.first, self.second + 1, tail) if self.first else 0
        high = betaincinv(self.first + 1, self.second, 1 - tail) if self.second else 1
        return self._at(float(low)), self._at(float(high))

    def p_above(self, value: float = 0) -> float:
        share = self._share_at(value)
        return float(betainc(self.first, self.second + 1, share)) if self.first else 1.0

    def p_below(self, value: float = 0) -> float:
        share = self._share_at(value)
        return float(betainc(self.second, self.first + 1, 1 - share)) if self.second else 1.0


@dataclass(frozen=True)
class _Rate:
    """weight·count + constant, exact."""

    count: float
    weight: float
    constant: float

    @property
    def estimate(self) -> float:
        return round(self.weight * self.count, 9) + self.constant

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        fewest = gammaincinv(self.count, (1 - level) / 2) if self.count else 0
        most = gammaincinv(self.count + 1, (1 + level) / 2)
        low, high = sorted(float(self.weight * rate + self.constant) for rate in (fewest, most))
        return low, high

    def _tail(self, value: float, is_upper: bool) -> float:
        rate = (value - self.constant) / self.weight
        if rate < 0:
            return 0.0 if is_upper else 1.0
        if not is_upper:
            return float(gammaincc(self.count + 1, rate))
        return float(gammainc(self.count, rate)) if self.count else 1.0

    def p_above(self, value: float = 0) -> float:
        return self._tail(value, is_upper=self.weight > 0)

    def p_below(self, value: float = 0) -> float:
        return self._tail(value, is_upper=self.weight < 0)


def design_effect(weights: Array, clusters: Array) -> float:
    """How many single cases are worth one independent case, in a sum with these weights. It is
    never under 1. `clusters` are numbered from 0."""
    apart = np.square(weights).sum()
    return (
        max(1.0, float(np.square(np.bincount(clusters, weights)).sum() / apart)) if apart else 1.0
    )


def count_test(
    counts: Array, weights: Array, constant: float, tests_zero: bool, effect: float = 1.0
) -> Test | None:
    """Of weights·counts + constant, or None if the counts are too few for any honest test.

    Given their total, two counts say only how it splits. So that test is used only if the
    hypothesis `tests_zero` and has no constant, and thus holds at any total. With a design
    `effect`, the test is that of fewer cases, each of more weight.
    """
    levels, level_of = np.unique(np.round(weights[weights != 0], 12), return_inverse=True)
    totals = (np.bincount(level_of, counts[weights != 0]) / effect).tolist()
    levels = levels * effect
    if len(levels) == 1:
        return _Rate(totals[0], float(levels[0]), constant)
    is_split = len(levels) == 2 and levels[0] < 0 < levels[1] and tests_zero and not constant
    if is_split and sum(totals):
        return _Split(totals[1], totals[0], float(levels[1]), -float(levels[0]))
    if not totals or min(totals) < _NORMAL_FROM:
        return None
    return Estimate(float(levels @ totals) + constant, math.sqrt(levels**2 @ totals), math.inf)
