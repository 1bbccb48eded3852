"""Solving a problem, and tests of any combination of its coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from syntaxlab.arrays import Array
from syntaxlab.stats.solver.laplace import LaplaceModel
from syntaxlab.stats.solver.linear import LinearModel
from syntaxlab.stats.solver.problem import Problem, Solution
from syntaxlab.stats.solver.separation import Separation, find_separation, ordinary_fit
from syntaxlab.stats.solver.structure import Structure
from syntaxlab.stats.solver.threads import fitting_threads

# A likelihood can have several optima where some group has few levels, and those fits are quick.
_START_SIZES = (1.0, 0.15, 5.0)
_QUICK_EFFECTS = 300
_QUICK_ROWS = 5000


class Tests(NamedTuple):
    """An entry for each combination. All but `estimate` are NaN where there is no honest value."""

    estimate: Array
    se: Array
    df: Array
    """Infinite for a Wald test."""

    @property
    def statistic(self) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(self.estimate / self.se)

    @property
    def p(self) -> Array:
        return np.asarray(2 * special.stdtr(self.df, -np.abs(self.statistic)))

    def interval(self, level: float) -> tuple[Array, Array]:
        reach = special.stdtrit(self.df, (1 + level) / 2) * self.se
        return self.estimate - reach, self.estimate + reach


@dataclass(frozen=True)
class Estimates:
    problem: Problem
    """As it was solved: without any separated rows, and the columns that only they determine."""
    solution: Solution
    separation: Separation | None

    def _determined(self, weights: Array) -> tuple[Array, Array]:
        """Which combinations have finite estimates, and their weights on what was solved for."""
        if self.separation is None:
            return np.ones(len(weights), bool), weights
        basis = self.separation.basis
        return basis.determines(weights), weights[:, basis.kept]

    def values(self, weights: Array) -> Array:
        """`weights` is combinations × coefficients."""
        is_finite, own = self._determined(weights)
        values = own @ self.solution.coefficients
        unbounded = ~is_finite & np.isfinite(weights).all(axis=1)
        if self.separation and unbounded.any():
            distinct, inverse = np.unique(weights[unbounded], axis=0, return_inverse=True)
            values[unbounded] = np.array(list(map(self.separation.limit, distinct)))[inverse]
        return np.asarray(values)

    def covariance(self, weights: Array) -> Array:
        is_finite, own = self._determined(weights)
        own = np.where(is_finite[:, None] & self.solution.converged, own, np.nan)
        if not own.shape[1]:
            return np.full((len(own), len(own)), np.nan)
        return np.asarray(own @ self.solution.covariance @ own.T)

    def tests(self, weights: Array) -> Tests:
        variances = self.covariance(weights).diagonal()
        df = np.where(np.isnan(variances), np.nan, np.inf)
        if approximation := self.solution.satterthwaite:
            with np.errstate(all="ignore"):
                slopes = (weights @ approximation.slopes * weights).sum(axis=2) / variances
                spread = (approximation.uncertainty @ slopes * slopes).sum(axis=0)
            df = np.where(np.isnan(variances), np.nan, 2 / (spread + 2 / approximation.residual_df))
        return Tests(self.values(weights), np.sqrt(variances), df)


def solve(problem: Problem, starts: Sequence[Array] | None = None) -> Estimates:
    """`starts` are parameters of the structure, if good ones are known."""
    with fitting_threads(problem.structure):
        return _solve(problem, starts)


def _solve(problem: Problem, starts: Sequence[Array] | None) -> Estimates:
    if problem.family is None:
        return Estimates(problem, LinearModel(problem).solve(starts or _starts(problem)), None)
    ordinary = ordinary_fit(problem)
    separation = find_separation(problem, ordinary)
    if separation:
        problem = _without(problem, separation)
        starts = None
        if not len(problem.response):
            return Estimates(problem, _nothing_left(), separation)
        ordinary = ordinary_fit(problem)
    solution = LaplaceModel(problem, ordinary).solve(starts or _starts(problem))
    return Estimates(problem, solution, separation)


def _starts(problem: Problem) -> list[Array]:
    structure = problem.structure
    is_quick = structure.size - structure.first.size <= _QUICK_EFFECTS
    is_quick = is_quick and (problem.family is None or structure.rows <= _QUICK_ROWS)
    has_choice = is_quick and structure.parameter_count > 0
    sizes = _START_SIZES if has_choice else _START_SIZES[:1]
    return [structure.spherical(size) for size in sizes]


def _without(problem: Problem, separation: Separation) -> Problem:
    rows = ~separation.rows
    groupings = (
        [grouping.in_rows(rows) for grouping in problem.structure.given] if rows.any() else []
    )
    return replace(
        problem,
        fixed=problem.fixed[rows][:, separation.basis.kept],
        response=problem.response[rows],
        trials=problem.trials[rows],
        offset=problem.offset[rows],
        structure=Structure(groupings, int(rows.sum())),
    )


def _nothing_left() -> Solution:
    none = np.empty(0)
    return Solution(0.0, True, none, none, np.empty((0, 0)), 1.0, none, [], None)
