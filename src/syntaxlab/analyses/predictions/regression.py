"""A prediction about the coefficients of a mixed model."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from syntaxlab.analyses.predictions.coverage import Untestable
from syntaxlab.analyses.predictions.evidence import MODEL, Evidence, as_numbers
from syntaxlab.analyses.predictions.expectation import split_at_sign
from syntaxlab.analyses.predictions.settings import Prediction
from syntaxlab.arrays import Array
from syntaxlab.errors import InputError, counted, suggest
from syntaxlab.items.items import item_numbers
from syntaxlab.items.template_items import unit_column
from syntaxlab.regression.fit import Fit, lmer
from syntaxlab.stats.counts import design_effect
from syntaxlab.stats.formulas.terms import parse_formula
from syntaxlab.stats.formulas.variables import columns_of
from syntaxlab.stats.mixed.combinations import weights_of
from syntaxlab.stats.mixed.model import Model
from syntaxlab.stats.related import jackknifed_fit
from syntaxlab.stats.solver.families import Binomial
from syntaxlab.stats.units import Estimate

# Under this it is mostly chance, and a test at 5% errs in under 6.2% of cases.
_LEAST_DESIGN_EFFECT = 1.1


@dataclass(frozen=True)
class Coefficients:
    test: Estimate
    """Of left minus right."""
    left: float
    right: float
    groups: dict[str, int]
    left_out: dict[str, int]


@dataclass(frozen=True)
class _Fitted:
    names: list[str]
    estimate: Callable[[Array], Estimate]
    """Of a weighted sum of the coefficients. Its error is NaN if there is no test."""
    groups: dict[str, int]
    why_no_test: str


def coefficient_test(evidence: Evidence, prediction: Prediction) -> Coefficients:
    table, left_out = _rows(evidence, prediction)
    left, _, right = split_at_sign(prediction.expect)
    try:
        fitted = _fitted(evidence, prediction, table)
        left_weights, left_constant = _side(fitted.names, left)
        right_weights, right_constant = _side(fitted.names, right)
    except InputError as error:  # One group's rows may be too few, or lack a level.
        raise Untestable(str(error)) from None
    test = fitted.estimate(left_weights - right_weights)
    if not test.se > 0:
        raise Untestable(fitted.why_no_test)
    sides = [
        constant + (fitted.estimate(weights).estimate if weights.any() else 0)
        for weights, constant in ((left_weights, left_constant), (right_weights, right_constant))
    ]
    shifted = replace(test, estimate=test.estimate + left_constant - right_constant)
    return Coefficients(shifted, sides[0], sides[1], fitted.groups, left_out)


def coefficient_table(evidence: Evidence, prediction: Prediction) -> pd.DataFrame:
    """Every coefficient of its formula, tested as the prediction is. Empty if there is no fit."""
    try:
        fitted = _fitted(evidence, prediction, _rows(evidence, prediction)[0])
    except InputError, Untestable:
        return pd.DataFrame()
    tests = map(fitted.estimate, np.eye(len(fitted.names)))
    return pd.DataFrame(
        {"term": name} | test.row() | {"se": test.se, "df": test.df, "p": test.p}
        for name, test in zip(fitted.names, tests, strict=True)
    )


def _fitted(evidence: Evidence, prediction: Prediction, table: pd.DataFrame) -> _Fitted:
    assert prediction.formula
    formula = parse_formula(prediction.formula)
    if evidence.nesting:
        outermost = evidence.nesting[0]
        count = evidence.table.loc[table.index, outermost].nunique()
        if count < evidence.min_units:
            raise Untestable(
                f"It has {counted(count, outermost)}, of the {evidence.min_units} needed."
            )
        if not formula.random:
            return _over_relatives(evidence, Model(formula, table, None, {}, "The table"))
    return _mixed(evidence, _fit(evidence, prediction, table))


def _mixed(evidence: Evidence, fit: Fit) -> _Fitted:
    def estimate(weights: Array) -> Estimate:
        [value], [se], [df] = fit.fitted.estimates.tests(weights[None])
        if not fit.fitted.is_linear:
            # A Wald test takes the variances as known, which few groups cannot bear out.
            df = min([df, *(count - 1 for count in fit.groups.values())])
        found = Estimate(float(value), float(se), float(df))
        return _over_sentences(found, weights, evidence, fit) if evidence.lists_matches else found

    reason = " ".join(fit.notes) or "The fit gives no test."
    return _Fitted(fit.fitted.model.names, estimate, fit.groups, reason)


def _over_sentences(found: Estimate, weights: Array, evidence: Evidence, fit: Fit) -> Estimate:
    """A formula seldom says that the matches of one sentence vary together."""
    assert evidence.independent
    model = fit.fitted.model
    sentences = pd.factorize(evidence.independent[1].loc[model.table.index])[0]
    if sentences.max() + 1 == len(sentences) or not found.se > 0:
        return found
    means = fit.predict(response=True).to_numpy()
    precisions = np.ones(len(means)) if fit.fitted.is_linear else means * (1 - means)
    matrix = np.asarray(model.design.matrix)[:, model.basis.kept]
    leverage = matrix @ np.linalg.pinv(matrix.T @ (matrix * precisions[:, None])) @ weights
    effect = design_effect(leverage * (model.response - means), sentences)
    if effect < _LEAST_DESIGN_EFFECT:
        return found
    return Estimate(found.estimate, found.se * math.sqrt(effect), min(found.df, sentences.max()))


def _over_relatives(evidence: Evidence, model: Model) -> _Fitted:
    rows = evidence.table.loc[model.table.index]
    groupings = [pd.factorize(rows[name], use_na_sentinel=False)[0] for name in evidence.nesting]
    matrix = np.asarray(model.design.matrix)[:, model.basis.kept]
    fit = jackknifed_fit(matrix, model.response - model.offset, groupings)
    if fit is None:
        raise Untestable(f"A coefficient rests on a single {evidence.nesting[0]}.")
    groups = {evidence.nesting[0]: len(fit.without_each)}
    return _Fitted(model.names, fit.estimate, groups, "The values do not vary about the line.")


def predicted(evidence: Evidence, formula: str, rows: pd.DataFrame) -> pd.Series:
    """What a formula that is fitted to the evidence expects of other rows, on its link's scale."""
    prediction = Prediction(formula=formula, expect="0 > 0")
    fit = _fit(evidence, prediction, _rows(evidence, prediction)[0])
    return fit.predict(rows).reindex(rows.index)


def check_coefficients(mock: Evidence, prediction: Prediction) -> None:
    """That `expect` names some, as far as the columns are known before they are measured."""
    assert prediction.formula
    if not set(_columns(prediction)) <= set(mock.table):
        return
    table = _typed(mock, prediction)
    family = Binomial() if _is_choice(table.iloc[:, 0]) else None
    names = Model(parse_formula(prediction.formula), table, family, {}, "The table").names
    left, _, right = split_at_sign(prediction.expect)
    if not (_side(names, left)[0] - _side(names, right)[0]).any():
        raise InputError(f"{prediction.expect!r} compares no coefficient. {suggest('', names)}")


def described(evidence: Evidence, prediction: Prediction) -> str:
    """A coefficient means nothing without its baselines."""
    assert prediction.formula
    table = _typed(evidence, prediction)
    predictors = table[columns_of(parse_formula(prediction.formula).predictors)]
    factors = predictors.select_dtypes("category")
    firsts = [f"{name} = {level}" for name in factors for level in factors[name].cat.categories[:1]]
    baselines = f", from the baseline {' and '.join(firsts)}" if firsts else ""
    response = table.iloc[:, 0]
    odds = ""
    if _is_choice(response):
        odds = f", in log-odds that {response.name} is {response.cat.categories[1]}"
    return f"coefficients of {prediction.formula}{odds}{baselines}"


def _is_choice(response: pd.Series) -> bool:
    """Between two labels."""
    return isinstance(response.dtype, pd.CategoricalDtype) and len(response.cat.categories) == 2


def _side(names: list[str], text: str) -> tuple[Array, float]:
    try:
        return np.zeros(len(names)), float(text.replace("−", "-"))
    except ValueError:
        return weights_of(text.strip(), names), 0.0


def _columns(prediction: Prediction) -> list[str]:
    """The response is first."""
    assert prediction.formula
    return columns_of(parse_formula(prediction.formula).variables)


def _rows(evidence: Evidence, prediction: Prediction) -> tuple[pd.DataFrame, dict[str, int]]:
    """Those to fit, and how many items lose some, by reason."""
    columns = _columns(prediction)
    table = _typed(evidence, prediction)
    cells = evidence.cells()
    has_response = table[columns[0]].notna().to_numpy()
    table = table[np.isin(cells, cells[has_response])]  # A pair's value is on one row.
    faults = {"lacks a value of the formula": table.isna().any(axis=1)}
    if evidence.attested is not None and not prediction.compare_attested:
        faults["has an attested sentence"] = evidence.attested[table.index]
    items = table.index.to_series() if evidence.item is None else evidence.item[table.index]
    left_out = {reason: items[rows].nunique() for reason, rows in faults.items() if rows.any()}
    return table[~np.any(list(faults.values()), axis=0)], left_out


def _fit(evidence: Evidence, prediction: Prediction, table: pd.DataFrame) -> Fit:
    assert prediction.formula
    response = table.columns[0]
    if _is_choice(table[response]):
        table = table.assign(**{response: table[response].cat.codes == 1})
    is_binary = pd.api.types.is_bool_dtype(table[response])
    if len(evidence.models) > 1 and MODEL not in table:
        if is_binary:
            raise Untestable("To fit several models' answers together, put model in the formula.")
        table = _averaged_over_models(evidence, table)
    if is_binary:
        table = table.astype({response: float})
    is_count = evidence.counts_matches(response)
    return lmer(prediction.formula, table, binomial=is_binary, poisson=is_count)


def _typed(evidence: Evidence, prediction: Prediction) -> pd.DataFrame:
    """Factors keep the study's order of levels, and other columns of numbers are numbers."""
    assert prediction.formula
    formula = parse_formula(prediction.formula)
    compared = columns_of([formula.response, *formula.predictors, *formula.offsets])
    rows = evidence.table
    table = rows[_columns(prediction)].copy()
    for name in table:
        if name == "item" and name not in compared and "paradigm" in rows:
            table[name] = item_numbers(rows)
        elif name not in compared:
            table[name] = _labels(rows[unit_column(rows, name)])
        elif name in evidence.factors:
            table[name] = rows[name].astype("category").cat.remove_unused_categories()
        elif evidence.lists_matches and not pd.api.types.is_numeric_dtype(rows[name]):
            table[name] = _labels(rows[name])  # Its key says that it is text.
        elif (numbers := as_numbers(rows[name])) is not None:
            table[name] = numbers
        else:
            table[name] = _labels(rows[name])
    return table


def _labels(column: pd.Series) -> pd.Series:
    text = column.astype("str")
    return text.mask(text == "").astype("category")


def _averaged_over_models(evidence: Evidence, table: pd.DataFrame) -> pd.DataFrame:
    """Models see the same sentences, so their rows are not new observations. They also differ in
    level, so a sentence that one of them lacks is left out."""
    names = [
        name
        for name in ("paradigm", "item", "sentence", "observation", *evidence.factors)
        if name in evidence.table
    ]
    same = (
        evidence.table.loc[table.index].groupby(list(dict.fromkeys(names)), observed=True).ngroup()
    )
    is_in_all = same.groupby(same).transform("size") == len(evidence.models)
    how = {name: "mean" if name in evidence.measures else "first" for name in table}
    return table[is_in_all].groupby(same[is_in_all]).agg(how)
