"""A model's response, checked against its family."""

from typing import NamedTuple

import numpy as np

from syntaxlab.arrays import Array
from syntaxlab.errors import InputError
from syntaxlab.stats.formulas.factors import Factor
from syntaxlab.stats.formulas.syntax import Call, Expression
from syntaxlab.stats.formulas.variables import Evaluator
from syntaxlab.stats.solver.families import Binomial, Family


class Response(NamedTuple):
    """NaN where it is missing."""

    values: Array
    trials: Array
    note: str | None = None


def read_response(expression: Expression, evaluator: Evaluator, family: Family | None) -> Response:
    is_binomial = isinstance(family, Binomial)
    if isinstance(expression, Call) and expression.function == "cbind":
        if not is_binomial or len(expression.parts) != 2:
            raise InputError("cbind(successes, failures) is the response of a binomial model.")
        successes, failures = (_counts(part, evaluator) for part in expression.parts)
        return Response(successes, successes + failures)
    ones = np.ones(len(evaluator.table))
    if family and not is_binomial:
        return Response(_counts(expression, evaluator), ones)
    values = evaluator.numbers(expression)
    if is_binomial:
        if values is None:
            return _two_levels(expression, evaluator.variable(expression))
        if not np.isin(values[~np.isnan(values)], [0, 1]).all():
            raise _not_binary(expression)
    if values is None:
        raise InputError(f"The response {expression} must be numbers that vary.")
    return Response(values, ones)


def _counts(expression: Expression, evaluator: Evaluator) -> Array:
    values = evaluator.numbers(expression)
    if values is None:
        raise InputError(f"The response {expression} must be counts, and it is text.")
    with np.errstate(invalid="ignore"):
        is_odd = (values < 0) | (np.abs(values - np.round(values)) > 1e-6) | np.isinf(values)
    if is_odd.any():
        line = evaluator.table.index[is_odd.argmax()]
        odd = values[is_odd][0]
        raise InputError(f"{evaluator.place}, line {line}: {expression} is {odd:g}, not a count.")
    return np.round(values)


def _two_levels(expression: Expression, variable: object) -> Response:
    if not isinstance(variable, Factor):
        raise _not_binary(expression)
    factor = variable.in_rows(np.arange(len(variable.codes)))
    if len(factor.levels) != 2:
        raise _not_binary(expression)
    values = np.where(factor.codes < 0, np.nan, factor.codes)
    note = f"Estimates are log-odds that {expression} is {factor.levels[1]}."
    return Response(values, np.ones(len(values)), note)


def _not_binary(expression: Expression) -> InputError:
    return InputError(
        f"The binomial response {expression} must have two values, such as 0 and 1. "
        "For counts, write cbind(successes, failures)."
    )
