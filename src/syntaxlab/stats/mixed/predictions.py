"""Each group's effects, predictions for any rows, and residuals."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from syntaxlab.arrays import Array
from syntaxlab.stats.mixed.fitted import Fitted, effect_names
from syntaxlab.stats.mixed.summary import LEVEL

_EFFECT_COLUMNS = ["group", "level", "term", "estimate", "se", "low", "high"]


class _Effects(NamedTuple):
    """Each is levels × effects."""

    modes: Array
    errors: Array


def _group_effects(fitted: Fitted) -> list[_Effects]:
    model = fitted.model
    structure = fitted.estimates.problem.structure
    solution = fitted.estimates.solution
    shapes = [(len(group.levels), len(effect_names(group))) for group in model.groups]
    found = [_Effects(np.zeros(shape), np.full(shape, np.nan)) for shape in shapes]
    modes = structure.by_level(solution.effects[:, None])
    for place, index in enumerate(structure.order):
        transform = structure.groupings[place].transform
        spread = transform @ solution.effect_covariances[place] @ transform.T
        errors = np.sqrt(np.maximum(spread.diagonal(axis1=1, axis2=2), 0))
        found[index] = _Effects(modes[place][:, :, 0] @ transform.T, errors)
    return found


def effects_table(fitted: Fitted) -> pd.DataFrame:
    """Conditional modes and standard deviations, as `ranef` gives them."""
    reach = special.ndtri((1 + LEVEL) / 2)
    tables = []
    for group, (modes, errors) in zip(fitted.model.groups, _group_effects(fitted), strict=True):
        for term, mode, error in zip(effect_names(group), modes.T, errors.T, strict=True):
            values = [
                group.name,
                group.levels,
                term,
                mode,
                error,
                mode - reach * error,
                mode + reach * error,
            ]
            tables.append(pd.DataFrame(dict(zip(_EFFECT_COLUMNS, values, strict=True))))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=_EFFECT_COLUMNS)


def predictor(fitted: Fitted, table: pd.DataFrame, groups: bool) -> Array:
    """The linear predictor, with the groups' own effects or without."""
    model = fitted.model
    rows = model.new_rows(table)
    weights = fitted.on_coefficients(rows.columns(model.formula.fixed))
    values = fitted.estimates.values(weights) + rows.offset
    if not groups:
        return np.asarray(values)
    for group, effects in zip(model.groups, _group_effects(fitted), strict=True):
        levels = rows.levels(group)
        columns = np.hstack([rows.columns(block) for block in group.blocks])
        values += np.where(levels < 0, np.nan, (columns * effects.modes[levels]).sum(axis=1))
    return np.asarray(values)


def residuals(fitted: Fitted) -> Array:
    """As in lme4: the response less its fit, or for counts the deviance residuals."""
    model = fitted.model
    fit = predictor(fitted, model.table, groups=True)
    if not (family := model.family):
        return np.asarray(model.response - fit)
    counts = model.response
    trials = model.trials
    is_exact = np.isinf(fit)  # A separated row.
    fit = np.where(is_exact, 0, fit)
    deviances = np.maximum(family.loss(fit, counts, trials) - family.least_loss(counts, trials), 0)
    signs = np.sign(counts - family.moments(fit, trials).mean)
    return np.asarray(np.where(is_exact, 0, signs * np.sqrt(deviances)))
