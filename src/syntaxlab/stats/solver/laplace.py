"""A binomial or Poisson mixed model, by the Laplace approximation that `glmer` uses."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from syntaxlab.arrays import Array
from syntaxlab.stats.solver.basis import basis_of
from syntaxlab.stats.solver.families import Moments
from syntaxlab.stats.solver.optimiser import curved_inverse, minimise
from syntaxlab.stats.solver.posterior import Posterior, scaled
from syntaxlab.stats.solver.problem import Problem, Solution

_MAX_STEPS = 200
_MODE_TOLERANCE = 1e-8


class _Mode(NamedTuple):
    """The most probable random effects."""

    posterior: Posterior
    standard: Array
    moments: Moments
    loss: float
    """With the effects' penalty."""


class LaplaceModel:
    """A point is the structure's parameters, and then the fixed effects in standard errors from
    their `start`."""

    def __init__(self, problem: Problem, start: Array) -> None:
        assert problem.family
        self.problem = problem
        self.structure = problem.structure
        self.family = problem.family
        counts = problem.response
        trials = problem.trials
        self._least = self.family.least_loss(counts, trials)
        self._constant = float((self.family.constant(counts, trials) + self._least).sum())
        self._latest = np.zeros((self.structure.size, 1))
        self._start = start
        self._base = problem.fixed @ start + problem.offset
        self._transform = basis_of(problem.fixed).transform
        self._fixed = problem.fixed @ self._transform
        unit = self._unit_errors()
        self._transform = self._transform @ unit
        self._fixed = self._fixed @ unit

    def _unit_errors(self) -> Array:
        """Makes the fixed effects uncorrelated and of like precision, which speeds the search."""
        mode = self._mode(self.structure.roots(self.structure.spherical(1)), self._base)
        weighted = self._fixed * mode.moments.variance[:, None]
        grouped = self.structure.transposed @ weighted
        information = self._fixed.T @ weighted - grouped.T @ mode.posterior.times(grouped)
        information += 1e-3 * np.eye(len(information))
        return np.asarray(np.linalg.inv(np.linalg.cholesky(information)).T)

    def _loss(self, predictor: Array, standard: Array) -> float:
        problem = self.problem
        with np.errstate(all="ignore"):
            losses = self.family.loss(predictor, problem.response, problem.trials) - self._least
        return float(np.nan_to_num(losses.sum() + np.square(standard).sum(), nan=np.inf))

    def _mode(self, roots: list[Array], base: Array) -> _Mode:
        """Newton's method with step-halving, which cannot fail on this convex function."""
        problem = self.problem
        structure = self.structure

        def predicted(standard: Array) -> Array:
            return np.asarray(structure.matrix @ scaled(structure.groupings, roots, standard)[:, 0])

        starts = [(u, base + predicted(u)) for u in (self._latest, np.zeros_like(self._latest))]
        losses = [self._loss(predictor, u) for u, predictor in starts]
        standard, predictor = starts[np.argmin(losses)]
        loss = min(losses)
        for _ in range(_MAX_STEPS):
            moments = self.family.moments(predictor, problem.trials)
            posterior = Posterior(structure, structure.crossproducts(moments.variance), roots)
            pull = structure.transposed @ (problem.response - moments.mean)[:, None]
            step = posterior.solve(posterior.standardised(pull) - standard)
            shift = predicted(step)
            if not np.abs(shift).max() > _MODE_TOLERANCE:
                self._latest = standard + step
                return _Mode(
                    posterior, self._latest, moments, self._loss(predictor + shift, self._latest)
                )
            # Near the mode, rounding hides the gain of a step that is sure to be good.
            while (
                np.abs(shift).max() > 0.1 and self._loss(predictor + shift, standard + step) > loss
            ):
                step, shift = step / 2, shift / 2
            standard, predictor = standard + step, predictor + shift
            loss = self._loss(predictor, standard)
        raise np.linalg.LinAlgError("the random effects have no mode")

    def _mode_at(self, point: Array) -> _Mode:
        parameters, shifts = np.split(point, [self.structure.parameter_count])
        return self._mode(self.structure.roots(parameters), self._base + self._fixed @ shifts)

    def deviance(self, point: Array) -> tuple[float, Array]:
        structure = self.structure
        mode = self._mode_at(point)
        posterior = mode.posterior
        moments = mode.moments
        residuals = self.problem.response - moments.mean
        # The determinant moves with the predictor, which itself moves with the mode.
        direct = posterior.row_variances() * moments.skew
        taken_up = structure.matrix @ posterior.times(structure.transposed @ direct[:, None])
        total = direct - moments.variance * taken_up[:, 0]
        pull = structure.transposed @ residuals[:, None]
        pairs = structure.level_sums(structure.transposed @ total[:, None] - pull, pull)
        slopes = [a + (b + b.T) / 2 for a, b in zip(posterior.logdet_slopes(), pairs, strict=True)]
        in_parameters = structure.gradient(point[: structure.parameter_count], slopes)
        in_fixed = self._fixed.T @ (total - 2 * residuals)
        return mode.loss + posterior.logdet + self._constant, np.append(in_parameters, in_fixed)

    def point_of(self, parameters: Array, coefficients: Array) -> Array:
        return np.append(parameters, np.linalg.solve(self._transform, coefficients - self._start))

    def solve(self, starts: Sequence[Array]) -> Solution:
        count = self.structure.parameter_count
        optimum = minimise(self.deviance, [self.point_of(start, self._start) for start in starts])
        mode = self._mode_at(optimum.point)
        hessian = optimum.hessian
        # Like lme4, from the curvature in all parameters, so that uncertain variances count.
        shared = hessian[count:, :count]
        own = hessian[count:, count:] - shared @ curved_inverse(hessian[:count, :count]) @ shared.T
        is_peaked = np.isfinite(own).all() and np.linalg.eigvalsh(own).min(initial=1) > 0
        covariance = 2 * np.linalg.inv(own) if is_peaked else np.full_like(own, np.nan)
        return Solution(
            optimum.value,
            bool(optimum.converged and is_peaked),
            optimum.point[:count],
            self._start + self._transform @ optimum.point[count:],
            self._transform @ covariance @ self._transform.T,
            1.0,
            mode.posterior.effects(mode.standard)[:, 0],
            mode.posterior.level_covariances(),
            None,
        )
