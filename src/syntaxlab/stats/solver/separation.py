"""Separation: rows that the fixed effects predict perfectly, so that some estimates are infinite.

In the limit those rows add nothing to the likelihood. So the model is fitted to the others, and
whatever they determine has an ordinary estimate.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, sparse

from syntaxlab.arrays import Array
from syntaxlab.stats.solver.basis import Basis, basis_of
from syntaxlab.stats.solver.problem import Problem

_MAX_STEPS = 100
# Without separation, few rows have so little variance in an ordinary regression.
_SUSPECT_VARIANCE = 1e-5
_TOLERANCE = 1e-7


def ordinary_fit(problem: Problem) -> Array:
    """The coefficients without random effects. Under separation some are just very large."""
    family = problem.family
    counts = problem.response
    trials = problem.trials
    assert family
    transform = basis_of(problem.fixed).transform
    fixed = problem.fixed @ transform
    least = family.least_loss(counts, trials)

    def loss(coefficients: Array) -> float:
        with np.errstate(all="ignore"):
            return float(
                (family.loss(fixed @ coefficients + problem.offset, counts, trials) - least).sum()
            )

    coefficients = fixed.T @ (family.observed(counts, trials) - problem.offset) / len(fixed)
    current = loss(coefficients)
    for _ in range(_MAX_STEPS):
        moments = family.moments(fixed @ coefficients + problem.offset, trials)
        information = fixed.T @ (fixed * moments.variance[:, None])
        step = np.linalg.lstsq(information, fixed.T @ (counts - moments.mean), rcond=1e-15)[0]
        while not (lower := loss(coefficients + step)) <= current and step.any():
            step /= 2
        coefficients += step
        if current - lower < 1e-9:
            break
        current = lower
    return np.asarray(transform @ coefficients)


@dataclass(frozen=True)
class Separation:
    rows: Array
    """Marks the rows that are predicted perfectly."""
    basis: Basis
    """Of the fixed columns in the other rows."""
    directions: Array
    """Columns × directions in which the coefficients can move without changing those other rows."""
    constraints: Array
    """The likelihood rises along any mix of the directions that keeps all these positive."""

    def limit(self, weights: Array) -> float:
        """Of a combination that the other rows do not determine: ±∞, or NaN if it can be either."""
        along = weights @ self.directions
        along /= np.abs(along).max()
        zeros = np.zeros(len(self.constraints))
        lowest, highest = (
            sign * optimize.linprog(sign * along, -self.constraints, zeros, bounds=(-1, 1)).fun
            for sign in (1, -1)
        )
        if lowest > -_TOLERANCE:
            return np.inf
        return -np.inf if highest < _TOLERANCE else np.nan


def find_separation(problem: Problem, ordinary: Array) -> Separation | None:
    assert problem.family
    fixed = problem.fixed
    trials = problem.trials
    sides = problem.family.extreme_side(problem.response, trials)
    variances = problem.family.moments(fixed @ ordinary + problem.offset, trials).variance
    suspect = (sides != 0) & (variances < _SUSPECT_VARIANCE * trials)
    if not suspect.any():
        return None
    _, constraints = _free_directions(fixed, suspect, sides)
    if not constraints.shape[1]:
        return None
    rows = suspect.copy()
    rows[suspect] = _can_be_positive(constraints)
    if not rows.any():
        return None
    directions, constraints = _free_directions(fixed, rows, sides)
    return Separation(rows, basis_of(fixed[~rows]), directions, np.unique(constraints, axis=0))


def _free_directions(fixed: Array, rows: Array, sides: Array) -> tuple[Array, Array]:
    """Those that change only these rows, and how each moves each of them towards its extreme."""
    null = basis_of(fixed[~rows]).null
    directions = null @ basis_of(fixed[rows] @ null).transform
    return directions, np.round(sides[rows, None] * (fixed[rows] @ directions), 12)


def _can_be_positive(constraints: Array) -> Array:
    """Which can be positive while none is negative. Solutions add up, so all can at once."""
    distinct, inverse = np.unique(constraints, axis=0, return_inverse=True)
    count, width = distinct.shape
    costs = np.append(np.zeros(width), -np.ones(count))
    matrix = sparse.hstack([-sparse.csr_array(distinct), sparse.eye_array(count)])
    bounds = [(-1e6, 1e6)] * width + [(0, 1)] * count
    slacks = optimize.linprog(costs, matrix, np.zeros(count), bounds=bounds).x[width:]
    return np.asarray(slacks[inverse] > 1e-3)
