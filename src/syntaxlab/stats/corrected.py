"""A count that a fallible instrument gave, corrected from samples that were measured again."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_DRAWS = 10_000


class Stratum(NamedTuple):
    unchecked: int
    """How many of its units have only the instrument's count."""
    errors: NDArray[np.int64]
    """For a sample of units like them: the right count less the instrument's."""
    has_matches: bool
    """By the instrument, so that its count can be too high."""


class Corrected(NamedTuple):
    estimate: float
    low: float
    high: float


def corrected(count: int, least: int, strata: Sequence[Stratum], seed: int) -> Corrected:
    """`count` is the instrument's, with any checked units put right, and `least` is certain.

    The unchecked units' errors are drawn as by the Bayesian bootstrap. So that an error which no
    sample shows is still allowed for, each draw adds one unit: in half of them one that was missed,
    and in the others one that was wrongly found. For one proportion that is the mid-p interval.
    """
    open_strata = [stratum for stratum in strata if stratum.unchecked]
    if any(not len(stratum.errors) for stratum in open_strata):
        return Corrected(math.nan, math.nan, math.nan)
    estimate = count + sum(own.unchecked * float(own.errors.mean()) for own in open_strata)
    rng = np.random.default_rng(seed)
    halves = [_totals(open_strata, error, rng) for error in (-1, 1)]
    low, high = count + np.quantile(np.concatenate(halves), [0.025, 0.975])
    estimate = max(estimate, least)
    return Corrected(estimate, max(min(float(low), estimate), least), max(float(high), estimate))


def _totals(strata: Sequence[Stratum], added: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """The added unit goes where it weighs most, and every other stratum gets one without error."""
    able = [own for own in strata if added > 0 or own.has_matches]
    heaviest = max(able, key=lambda own: own.unchecked / len(own.errors), default=None)
    totals = np.zeros(_DRAWS, int)
    for stratum in strata:
        errors = np.append(stratum.errors, added if stratum is heaviest else 0)
        values, times = np.unique(errors, return_counts=True)
        totals += rng.multinomial(stratum.unchecked, rng.dirichlet(times, _DRAWS)) @ values
    return totals
