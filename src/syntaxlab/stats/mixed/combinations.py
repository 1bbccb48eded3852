"""A linear combination of named things, written like `a - (b + c)/2`."""

from collections.abc import Mapping, Sequence

import numpy as np

from syntaxlab.arrays import Array
from syntaxlab.errors import InputError, suggest
from syntaxlab.stats.formulas.syntax import (
    BRACKETS,
    Call,
    Expression,
    Literal,
    Name,
    parse_expression,
)

Combination = str | Mapping[str, float]


def weights_of(combination: Combination, names: Sequence[str]) -> Array:
    """A weight for each name. A name that does not parse as it stands goes in backticks."""
    if not isinstance(combination, str):
        weights = sum(
            (weight * _unit(name, names) for name, weight in combination.items()),
            np.zeros(len(names)),
        )
    elif combination in names:
        weights = _unit(combination, names)
    else:
        weights = _value(parse_expression(combination), names)
    if not np.ndim(weights) or not np.any(weights) or not np.isfinite(weights).all():
        raise InputError(
            f"The contrast {combination!r} weighs nothing. A name that looks like a number goes in "
            f"backticks. {suggest('', names)}"
        )
    return np.asarray(weights)


def combination_name(combination: Combination) -> str:
    if isinstance(combination, str):
        return combination
    return " ".join(f"{weight:+g} {name}" for name, weight in combination.items())


def _unit(name: str, names: Sequence[str]) -> Array:
    if name not in names:
        raise InputError(f"There is no {name!r} to contrast. {suggest(name, names)}")
    return np.array([float(name == other) for other in names])


def _value(expression: Expression, names: Sequence[str]) -> Array:
    """Weights, or a single number."""
    if isinstance(expression, Literal):
        value = expression.value
        return np.array(value) if isinstance(value, float) else _unit(str(value), names)
    if isinstance(expression, Name):
        return _unit(expression.name, names)
    if str(expression) in names or expression.function not in (BRACKETS, "+", "-", "*", "/"):
        return _unit(str(expression), names)
    return _arithmetic(expression, [_value(part, names) for part in expression.arguments])


def _arithmetic(call: Call, values: list[Array]) -> Array:
    if len(values) == 1:
        return -values[0] if call.function == "-" else values[0]
    left, right = values
    match call.function:
        case "+" | "-" if left.ndim == right.ndim:
            return np.asarray(left + right if call.function == "+" else left - right)
        case "*" if not (left.ndim and right.ndim):
            return np.asarray(left * right)
        case "/" if not right.ndim and right:
            return np.asarray(left / right)
    raise InputError(f"{call} is not linear. A contrast adds terms, each times a number.")
