"""What surprisal adds to a regression of reading times, and what a bit of it costs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from syntaxlab.analyses.humans.plan import baseline_columns, lagged
from syntaxlab.arrays import Array
from syntaxlab.errors import InputError
from syntaxlab.regression.fit import Fit, lmer
from syntaxlab.stats.agreeing import folds_of
from syntaxlab.stats.units import Estimate, jackknife, with_variances

FOLDS = 10
FEWEST_TEXTS = 4
_FEWEST_ROWS_FOR_A_TERM = 5
PARTICIPANT = "participant"
_Coefficients = dict[str, float]


@dataclass(frozen=True)
class Gain:
    in_sample: float
    """In log-likelihood, over all the rows."""
    held_out: Array
    """For each row, from fits without its fold."""
    costs: Sequence[Estimate]
    """For each lag, and last their sum."""


def folds(rows: pd.DataFrame, rng: np.random.Generator) -> Array:
    """Whole texts, with their other versions; or, if they are too few, unbroken stretches."""
    if rows["family"].nunique() >= FEWEST_TEXTS:
        return folds_of(rows["family"].to_numpy(), FOLDS, rng)
    words = rows.groupby(["text", "position"]).ngroup().to_numpy()
    return np.asarray(words * FOLDS // (words.max() + 1))


def formulas(lags: int, has_participants: bool) -> tuple[str, str]:
    """Without surprisal, and with it."""
    terms = " + ".join(baseline_columns(lags))
    surprisals = " + ".join(lagged("surprisal", lags))
    random = f" + (1 | {PARTICIPANT})" if has_participants else ""
    return f"time ~ {terms}{random}", f"time ~ {surprisals} + {terms}{random}"


def gains(
    shared: pd.DataFrame, by_model: Mapping[str, pd.DataFrame], lags: int, seed: int
) -> dict[str, Gain]:
    """`shared` has the baseline's columns, each row's `fold`, and any `participant`."""
    if len(shared) < (least := _FEWEST_ROWS_FOR_A_TERM * (3 * lags + 5)):
        raise InputError(f"A regression needs {least} rows or more, and has {len(shared)}.")
    baseline, full = formulas(lags, PARTICIPANT in shared)
    without = _fit(baseline, shared).criterion
    expected = _cross_validated(baseline, shared)[0]
    found = {}
    for title, own in by_model.items():
        rows = shared.join(own)
        fit = _fit(full, rows)
        densities, parts = _cross_validated(full, rows)
        samples = [parts, *_without_participants(full, rows, seed)]
        costs = np.array(_costs(_coefficients(fit), lags))
        spreads = [np.array([_costs(part, lags) for part in sample]).T for sample in samples]
        estimates = [
            with_variances(float(cost), [jackknife(spread[lag]) for spread in spreads])
            for lag, cost in enumerate(costs)
        ]
        found[title] = Gain((without - fit.criterion) / 2, densities - expected, estimates)
    return found


def _fit(formula: str, rows: pd.DataFrame) -> Fit:
    fit = lmer(formula, rows, ml=True)
    if not fit.converged:
        raise InputError(f"The fit of {formula} has not converged.")
    return fit


def _coefficients(fit: Fit) -> _Coefficients:
    return {row.term: row.estimate for row in fit.fixed}


def _costs(coefficients: _Coefficients, lags: int) -> list[float]:
    own = [coefficients.get(name, np.nan) for name in lagged("surprisal", lags)]
    return [*own, sum(own)]


def _cross_validated(formula: str, rows: pd.DataFrame) -> tuple[Array, list[_Coefficients]]:
    """Each row's log-density under the fit without its fold, and those fits."""
    densities = np.empty(len(rows))
    fits = []
    for fold in np.unique(rows["fold"]):
        is_held = (rows["fold"] == fold).to_numpy()
        fit, held = _fit(formula, rows[~is_held]), rows[is_held]
        expected = fit.predict(held, groups=False)
        variance = np.full(len(held), np.mean(fit.residuals() ** 2))
        if PARTICIPANT in rows:  # Some may have read only these texts.
            is_known = held[PARTICIPANT].isin(rows[PARTICIPANT][~is_held])
            expected[is_known] = fit.predict(held[is_known]) if is_known.any() else np.nan
            variance[~is_known] += fit.random[0].variance
        errors = (held["time"] - expected).to_numpy()
        densities[is_held] = -(np.log(2 * np.pi * variance) + errors**2 / variance) / 2
        fits.append(_coefficients(fit))
    return densities, fits


def _without_participants(formula: str, rows: pd.DataFrame, seed: int) -> list[list[_Coefficients]]:
    """People differ in what a bit costs them, and leaving out texts does not show that."""
    if PARTICIPANT not in rows or rows[PARTICIPANT].nunique() < 3:
        return []
    own = folds_of(rows[PARTICIPANT].to_numpy(), FOLDS, np.random.default_rng(seed))
    return [[_coefficients(_fit(formula, rows[own != fold])) for fold in np.unique(own)]]
