"""A linear mixed model. After one pass over the rows, no step's cost grows with them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from syntaxlab.arrays import Array
from syntaxlab.errors import InputError
from syntaxlab.stats.solver.basis import basis_of
from syntaxlab.stats.solver.optimiser import curved_inverse, derivatives, minimise
from syntaxlab.stats.solver.posterior import Posterior
from syntaxlab.stats.solver.problem import Problem, Satterthwaite, Solution

# Less of the variance than this is left only where the groups explain everything.
_LEAST_RESIDUAL = 1e-11


class _State(NamedTuple):
    posterior: Posterior
    modes: Array
    """The random effects that each fixed column, and then the response, would be given."""
    inverse: Array
    """(X'V⁻¹X)⁻¹."""
    coefficients: Array
    squares: float
    """The penalised residual sum of squares."""
    logdet: float


class LinearModel:
    """It works on orthonormal columns, and on the standardised residuals of least squares."""

    def __init__(self, problem: Problem) -> None:
        self.structure = problem.structure
        self.reml = problem.reml
        basis = basis_of(problem.fixed)
        self._transform = basis.transform
        fixed = problem.fixed @ basis.transform
        response = problem.response - problem.offset
        rows, width = fixed.shape
        self._ordinary = fixed.T @ response / rows
        residuals = response - fixed @ self._ordinary
        self._ordinary += fixed.T @ residuals / rows  # Rounding leaves a little of a large mean.
        residuals = response - fixed @ self._ordinary
        self.scale = float(np.sqrt(residuals @ residuals / rows))
        if self.scale <= 1e-12 * np.abs(response).max():
            raise InputError(
                "The fixed effects give the response exactly, so nothing is left to test."
            )
        columns = np.column_stack([fixed, residuals / self.scale])
        self._own = columns.T @ columns
        self._grouped = self.structure.transposed @ columns
        self.df = rows - width if self.reml else rows
        self._constant = self.df * np.log(2 * np.pi * self.scale**2)
        if self.reml:
            self._constant -= 2 * np.log(basis.transform.diagonal()).sum()

    def _state(self, parameters: Array) -> _State:
        structure = self.structure
        posterior = Posterior(structure, structure.unweighted, structure.roots(parameters))
        modes = posterior.times(self._grouped)
        products = self._own - self._grouped.T @ modes
        pivots = np.linalg.cholesky(products).diagonal()
        inverse = np.linalg.inv(products[:-1, :-1])
        logdet = posterior.logdet + (2 * np.log(pivots[:-1]).sum() if self.reml else 0)
        coefficients = inverse @ products[:-1, -1]
        squares = float(pivots[-1] ** 2)
        return _State(posterior, modes, inverse, coefficients, squares, logdet)

    def deviance(
        self, parameters: Array, variance: float | None = None
    ) -> tuple[float, Array, float]:
        """At a standardised residual `variance`, by default the best: the criterion, its gradient,
        and its slope in that variance's logarithm."""
        structure = self.structure
        state = self._state(parameters)
        variance = variance or state.squares / self.df
        value = state.logdet + self.df * np.log(variance) + state.squares / variance
        weighted = self._grouped - structure.unweighted.times(state.modes)  # Z'V⁻¹[X y]
        residual = np.append(-state.coefficients, 1)
        weights = np.outer(residual, residual) / variance
        if self.reml:
            weights[:-1, :-1] += state.inverse
        lost = structure.level_sums(weighted @ weights, weighted)
        slopes = [a - b for a, b in zip(state.posterior.logdet_slopes(), lost, strict=True)]
        gradient = structure.gradient(parameters, slopes)
        return float(value + self._constant), gradient, self.df - state.squares / variance

    def _variance(self, state: _State) -> float:
        """Of the residuals, in the response's own units."""
        return float(self.scale**2 * state.squares / self.df)

    def _covariance(self, state: _State) -> Array:
        variance = self._variance(state)
        return np.asarray(variance * self._transform @ state.inverse @ self._transform.T)

    def solve(self, starts: Sequence[Array]) -> Solution:
        optimum = minimise(lambda parameters: self.deviance(parameters)[:2], starts)
        state = self._state(optimum.point)
        variance = self._variance(state)
        converged = optimum.converged and state.squares / self.df > _LEAST_RESIDUAL
        slopes = np.full((len(optimum.point), *state.inverse.shape), np.nan)
        if converged:
            found = derivatives(lambda near: self._covariance(self._state(near)), optimum.point)
            slopes = found.reshape(slopes.shape)
        return Solution(
            optimum.value,
            converged,
            optimum.point,
            self._transform @ (self._ordinary + self.scale * state.coefficients),
            self._covariance(state),
            variance,
            self.scale * state.modes @ np.append(-state.coefficients, 1),
            [variance * blocks for blocks in state.posterior.level_covariances()],
            Satterthwaite(slopes, 2 * curved_inverse(optimum.hessian), self.df),
        )
