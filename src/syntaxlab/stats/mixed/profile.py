"""Profile-likelihood intervals of standard deviations and correlations, as lme4's `confint` has.

A bound is the furthest value among the fits whose deviance is within χ²₁ of the best.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize, special

from syntaxlab.arrays import Array
from syntaxlab.stats.mixed.fitted import Fitted, random_parameters
from syntaxlab.stats.mixed.summary import LEVEL
from syntaxlab.stats.solver.laplace import LaplaceModel
from syntaxlab.stats.solver.linear import LinearModel
from syntaxlab.stats.solver.optimiser import Objective, derivatives, guarded
from syntaxlab.stats.solver.threads import fitting_threads

_COLUMNS = ["group", "term", "other", "estimate", "low", "high"]


class _Surface(NamedTuple):
    """The deviance in all that it depends on."""

    deviance: Objective
    optimum: Array
    variance: Callable[[Array], float]
    """Of the residuals."""


def variance_intervals(fitted: Fitted) -> pd.DataFrame:
    """A row for each standard deviation, and for each correlation of `term` with `other`."""
    summary = fitted.summary()
    rows = [[row.group, row.term, "", row.sd] for row in summary.random]
    rows += [[row.group, row.term, row.other, row.correlation] for row in summary.correlations]
    by_ml = fitted.by_ml
    count = len(summary.random)
    if not by_ml.estimates.solution.converged or not len(by_ml.estimates.problem.response):
        return pd.DataFrame([[*row, np.nan, np.nan] for row in rows], columns=_COLUMNS)
    surface = _surface(by_ml)
    structure = by_ml.estimates.problem.structure

    def values(point: Array) -> Array:
        """Variances, which unlike their roots are smooth at zero; and correlations."""
        parameters = point[: structure.parameter_count]
        variances, correlations = random_parameters(
            fitted.model, structure, parameters, surface.variance(point)
        )
        return np.nan_to_num(
            [row.variance for row in variances] + [row.correlation for row in correlations]
        )

    for index, row in enumerate(rows):
        with fitting_threads(structure):
            bounds = np.array([_bound(surface, values, index, side) for side in (-1, 1)])
        row += list(np.sqrt(bounds) if index < count else bounds)
    return pd.DataFrame(rows, columns=_COLUMNS)


def _surface(fitted: Fitted) -> _Surface:
    problem = fitted.estimates.problem
    solution = fitted.estimates.solution
    if problem.family:
        laplace = LaplaceModel(problem, solution.coefficients)
        optimum = laplace.point_of(solution.parameters, solution.coefficients)
        return _Surface(laplace.deviance, optimum, lambda _: 1.0)
    linear = LinearModel(problem)
    unit = linear.df**-0.5

    def variance(point: Array) -> float:
        return float(solution.variance * np.exp(unit * point[-1]))

    def deviance(point: Array) -> tuple[float, Array]:
        value, gradient, slope = linear.deviance(point[:-1], variance(point) / linear.scale**2)
        return value, np.append(gradient, unit * slope)

    return _Surface(deviance, np.append(solution.parameters, 0), variance)


def _bound(surface: _Surface, values: Callable[[Array], Array], index: int, side: int) -> float:
    deviance = lru_cache(maxsize=1)(lambda point: guarded(surface.deviance)(np.array(point)))
    allowed = deviance(tuple(surface.optimum))[0] + special.chdtri(1, 1 - LEVEL)
    inside = {
        "type": "ineq",
        "fun": lambda point: allowed - deviance(tuple(point))[0],
        "jac": lambda point: -deviance(tuple(point))[1],
    }
    found = []
    # At a variance of zero nothing has a slope, so the search starts a little to each side.
    for start in (surface.optimum + 0.2, surface.optimum - 0.2):
        size = np.linalg.norm(derivatives(values, start)[:, index]) or 1

        def target(point: Array, size: float = float(size)) -> float:
            return float(-side * values(point)[index] / size)

        options = {"maxiter": 200, "ftol": 1e-9}
        end = optimize.minimize(target, start, method="SLSQP", constraints=inside, options=options)
        if end.success and allowed - deviance(tuple(end.x))[0] > -1e-3:
            found.append(values(end.x)[index])
    return float(side * max(side * value for value in found)) if found else np.nan
