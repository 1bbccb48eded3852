"""A regression over languages, in which a family counts once however many languages it has."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from syntaxlab.arrays import Array
from syntaxlab.stats.contrasts import distinct_within, equal_weights, joint
from syntaxlab.stats.units import Estimate

_ROUNDING = 1e-11


def nested_weights(groupings: Sequence[Array]) -> Array:
    """An outermost group weighs 1, which the groups in it share equally, and so on down."""
    nested = [joint(groupings[: depth + 1]) for depth in range(len(groupings))]
    weights = equal_weights(nested[-1])
    for outer, inner in pairwise(nested):
        weights = weights / distinct_within(outer, inner)
    return weights


@dataclass(frozen=True)
class Jackknifed:
    coefficients: Array
    without_each: Array
    """A row for each outermost group."""

    def estimate(self, weights: Array) -> Estimate:
        count = len(self.without_each)
        changes = (self.without_each - self.coefficients) @ weights
        variance = (count - 1) / count * np.square(changes).sum()
        if (
            np.abs(changes).max()
            < _ROUNDING * np.abs(self.coefficients).max() * np.abs(weights).sum()
        ):
            variance = np.nan
        return Estimate(float(self.coefficients @ weights), float(np.sqrt(variance)), count - 1)


def jackknifed_fit(matrix: Array, response: Array, groupings: Sequence[Array]) -> Jackknifed | None:
    """Weighted least squares. None if some coefficient rests on a single outermost group."""
    roots = np.sqrt(nested_weights(groupings))
    scaled = matrix * roots[:, None]
    fits = []
    for rows in [groupings[0] >= 0, *(groupings[0] != group for group in np.unique(groupings[0]))]:
        fit, _, rank, _ = np.linalg.lstsq(scaled[rows], (response * roots)[rows], rcond=1e-10)
        if rank < matrix.shape[1]:
            return None
        fits.append(fit)
    return Jackknifed(fits[0], np.array(fits[1:]))
