"""A prediction about the coefficients of a mixed model."""

import numpy as np
import pandas as pd

from syntaxlab.analyses.predictions.contrasts import Untestable
from syntaxlab.analyses.predictions.evidence import MODEL, Evidence
from syntaxlab.analyses.predictions.expectation import split_at_sign
from syntaxlab.analyses.predictions.plan import as_numbers
from syntaxlab.analyses.predictions.settings import Prediction
from syntaxlab.errors import InputError
from syntaxlab.regression.fit import Fit, lmer
from syntaxlab.stats.contrasts import Array
from syntaxlab.stats.formulas.terms import parse_formula
from syntaxlab.stats.formulas.variables import columns_of
from syntaxlab.stats.mixed.combinations import weights_of
from syntaxlab.stats.units import Estimate


def coefficient_test(
    evidence: Evidence, prediction: Prediction
) -> tuple[Estimate, tuple[float, float], dict[str, int]]:
    """The test of left minus right, the two sides' values, and the sizes of the model's groups."""
    fit = _fit(evidence, prediction)
    left, _, right = split_at_sign(prediction.expect)
    (left_weights, left_constant), (right_weights, right_constant) = (
        _side(fit, left),
        _side(fit, right),
    )
    weights = np.array([left_weights - right_weights, left_weights, right_weights])
    if not weights[0].any():
        raise InputError(f"{prediction.expect!r} compares no coefficient.")
    estimates = fit.fitted.estimates
    tests = estimates.tests(weights[:1])
    if not np.isfinite(tests.se[0]):
        raise Untestable(" ".join(fit.notes) or "The fit gives no test.")
    # A Wald test takes the variances as known, which few groups cannot bear out.
    df = min([float(tests.df[0]), *(count - 1 for count in fit.groups.values())])
    df = float(tests.df[0]) if fit.fitted.is_linear else df
    test = Estimate(
        float(tests.estimate[0]) + left_constant - right_constant, float(tests.se[0]), df
    )
    values = estimates.values(weights[1:])
    return test, (float(values[0]) + left_constant, float(values[1]) + right_constant), fit.groups


def _side(fit: Fit, text: str) -> tuple[Array, float]:
    names = fit.fitted.model.names
    try:
        return np.zeros(len(names)), float(text.replace("−", "-"))
    except ValueError:
        return weights_of(text.strip(), names), 0.0


def _fit(evidence: Evidence, prediction: Prediction) -> Fit:
    assert prediction.formula
    columns = columns_of(parse_formula(prediction.formula).variables)
    table = _typed(evidence, columns)
    is_binary = pd.api.types.is_bool_dtype(table[columns[0]])
    if evidence.attested is not None and not prediction.compare_attested:
        table = table[~evidence.attested.loc[table.index]]
    table = table.dropna(subset=columns[0])
    if len(evidence.models) > 1 and MODEL not in columns:
        if is_binary:
            raise Untestable("To fit several models' answers together, put model in the formula.")
        table = _averaged_over_models(evidence, table, columns)
    if is_binary:
        table = table.astype({columns[0]: float})
    if table.empty:
        raise Untestable("No row has a value.")
    return lmer(prediction.formula, table, binomial=is_binary, poisson=evidence.counts_matches)


def _typed(evidence: Evidence, columns: list[str]) -> pd.DataFrame:
    """Factors keep the study's order of levels, and other columns of numbers are numbers."""
    table = evidence.table[columns].copy()
    for name in columns:
        column = table[name]
        if name == "item" and evidence.item is not None:
            table[name] = evidence.item.astype("str")
        elif name in evidence.factors:
            table[name] = column.astype("category").cat.remove_unused_categories()
        elif (numbers := as_numbers(column)) is not None:
            table[name] = numbers
        else:
            table[name] = column.astype("str")
    return table


def _averaged_over_models(
    evidence: Evidence, table: pd.DataFrame, columns: list[str]
) -> pd.DataFrame:
    """Models see the same sentences, so their rows are not new observations."""
    keys = [evidence.table[name].loc[table.index] for name in ("sentence", *evidence.factors)]
    keys += [table[name] for name in columns[1:] if name not in evidence.measures]
    same = table.groupby(keys, observed=True, dropna=False).ngroup()
    how = {name: "mean" if name in evidence.measures else "first" for name in columns}
    return table.groupby(same).agg(how)
