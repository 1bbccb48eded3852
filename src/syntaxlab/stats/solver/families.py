"""Binomial and Poisson responses, with their usual links."""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import expit, gammaln, xlogy

from syntaxlab.arrays import Array


class Moments(NamedTuple):
    mean: Array
    variance: Array
    skew: Array
    """The variance's slope in the linear predictor."""


class Family(Protocol):
    name: str

    def rate(self, predictor: Array) -> Array:
        """The mean of one trial."""

    def moments(self, predictor: Array, trials: Array) -> Moments: ...

    def loss(self, predictor: Array, counts: Array, trials: Array) -> Array:
        """Each row's −2 log-likelihood, less its `constant`."""

    def constant(self, counts: Array, trials: Array) -> Array: ...

    def least_loss(self, counts: Array, trials: Array) -> Array: ...

    def observed(self, counts: Array, trials: Array) -> Array:
        """A finite predictor that is near each row's count."""

    def extreme_side(self, counts: Array, trials: Array) -> Array:
        """−1 or 1 where an infinite predictor of that sign fits a row best, and else 0."""

    def draw(self, predictor: Array, trials: Array, rng: np.random.Generator) -> Array: ...


class Binomial:
    name = "binomial"

    def rate(self, predictor: Array) -> Array:
        return np.asarray(expit(predictor))

    def moments(self, predictor: Array, trials: Array) -> Moments:
        success, failure = expit(predictor), expit(-predictor)
        variance = trials * success * failure
        return Moments(trials * success, variance, variance * (failure - success))

    def loss(self, predictor: Array, counts: Array, trials: Array) -> Array:
        softplus = np.maximum(predictor, 0) + np.log1p(np.exp(-np.abs(predictor)))
        return np.asarray(2 * (trials * softplus - counts * predictor))

    def constant(self, counts: Array, trials: Array) -> Array:
        ways = gammaln(trials + 1) - gammaln(counts + 1) - gammaln(trials - counts + 1)
        return np.asarray(-2 * ways)

    def least_loss(self, counts: Array, trials: Array) -> Array:
        failures = trials - counts
        return np.asarray(
            -2 * (xlogy(counts, counts / trials) + xlogy(failures, failures / trials))
        )

    def observed(self, counts: Array, trials: Array) -> Array:
        return np.asarray(np.log((counts + 0.5) / (trials - counts + 0.5)))

    def extreme_side(self, counts: Array, trials: Array) -> Array:
        return np.where(counts == 0, -1, np.where(counts == trials, 1, 0))

    def draw(self, predictor: Array, trials: Array, rng: np.random.Generator) -> Array:
        return rng.binomial(trials.astype(int), expit(predictor)).astype(float)


class Poisson:
    name = "poisson"

    def rate(self, predictor: Array) -> Array:
        return np.asarray(np.exp(predictor))

    def moments(self, predictor: Array, trials: Array) -> Moments:
        mean = np.exp(predictor)
        return Moments(mean, mean, mean)

    def loss(self, predictor: Array, counts: Array, trials: Array) -> Array:
        return np.asarray(2 * (np.exp(predictor) - counts * predictor))

    def constant(self, counts: Array, trials: Array) -> Array:
        return np.asarray(2 * gammaln(counts + 1))

    def least_loss(self, counts: Array, trials: Array) -> Array:
        return np.asarray(2 * (counts - xlogy(counts, counts)))

    def observed(self, counts: Array, trials: Array) -> Array:
        return np.asarray(np.log(counts + 0.5))

    def extreme_side(self, counts: Array, trials: Array) -> Array:
        return np.where(counts == 0, -1, 0)

    def draw(self, predictor: Array, trials: Array, rng: np.random.Generator) -> Array:
        return rng.poisson(np.exp(predictor)).astype(float)
