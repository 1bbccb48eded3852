"""How well two measures of the same things agree, and how well they could."""

import math
from typing import NamedTuple

import numpy as np

from syntaxlab.arrays import Array
from syntaxlab.stats.units import Estimate, jackknife, means_without_each

_FEWEST_UNITS = 4


class Correlation(NamedTuple):
    r: float
    low: float
    high: float


def correlation(x: Array, y: Array, units: Array, level: float) -> Correlation:
    """Pearson's, with the jackknife's interval over `units` on Fisher's scale."""
    if len(x) < 2 or np.ptp(x) == 0 or np.ptp(y) == 0:
        return Correlation(math.nan, math.nan, math.nan)
    r = float(np.corrcoef(x, y)[0, 1])
    codes = np.unique(units, return_inverse=True)[1]
    if codes.max() + 1 < _FEWEST_UNITS:
        return Correlation(r, math.nan, math.nan)
    x, y = x - x.mean(), y - y.mean()
    moments = (x, y, x * x, y * y, x * y)
    mx, my, xx, yy, xy = (means_without_each(own, np.ones(len(x)), codes) for own in moments)
    with np.errstate(all="ignore"):
        spread = jackknife(np.arctanh((xy - mx * my) / np.sqrt((xx - mx**2) * (yy - my**2))))
        bounds = Estimate(float(np.arctanh(r)), math.sqrt(spread.value), spread.df).interval(level)
    return Correlation(r, *map(math.tanh, bounds))


def reliability(means: Array, variances: Array, counts: Array) -> float:
    """The share of the means' variance that is not the noise of their single ratings. A mean of
    one rating is taken to be as noisy as the others' ratings are."""
    is_known = counts > 1
    if not is_known.any() or len(means) < 2 or np.ptp(means) == 0:
        return math.nan
    pooled = np.average(variances[is_known], weights=counts[is_known] - 1)
    noise = np.mean(np.where(is_known, variances, pooled) / counts)
    return max(0.0, float(1 - noise / np.var(means, ddof=1)))


def folds_of(units: Array, count: int, rng: np.random.Generator) -> Array:
    """For each row, a number from 0 that all the rows of its unit share."""
    distinct, codes = np.unique(units, return_inverse=True)
    return np.asarray((rng.permutation(len(distinct)) % count)[codes])
