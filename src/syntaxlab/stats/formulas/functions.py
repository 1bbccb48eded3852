"""The functions and operators of R that a formula may use. A missing value stays missing."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from syntaxlab.arrays import Array
from syntaxlab.errors import InputError, suggest
from syntaxlab.stats.formulas.factors import (
    Factor,
    Polynomials,
    as_factor,
    contrasts_named,
    label_of,
)

type Value = pd.Series | Factor | Array | float | str | bool | list[Any]
"""A column of numbers, Booleans or text; a factor; rows × columns; a constant; or several."""
type Learn = Callable[[Callable[[], Any]], Any]
"""Gives what the data of the fit gave, such as a mean, so that new rows are treated alike."""
MAX_DEGREE = 20


def numbers(value: Value) -> Any:
    if isinstance(value, float | bool):
        return np.float64(value)
    if isinstance(value, pd.Series) and pd.api.types.is_numeric_dtype(value):
        return value.astype("Float64").astype(float) if value.dtype == "boolean" else value
    raise InputError("it needs numbers. For text that holds numbers, use as.numeric().")


def factor_of(value: Value) -> Factor:
    if isinstance(value, Factor):
        return value
    if not isinstance(value, pd.Series):
        raise InputError("it needs a column.")
    return as_factor(value)


def _is_text(value: Value) -> bool:
    if isinstance(value, pd.Series):
        return not pd.api.types.is_numeric_dtype(value)
    return isinstance(value, Factor | str)


def _listed(value: Value) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _truth(value: Value) -> Any:
    if isinstance(value, pd.Series) and value.dtype == "boolean":
        return value
    return _compared(operator.ne, value, 0.0)


def _labels(value: Value) -> Any:
    if isinstance(value, Factor | pd.Series):
        return pd.Series(factor_of(value).labels, dtype="str")
    return label_of(value)


def _compared(sign: Callable[[Any, Any], Any], left: Value, right: Value) -> Any:
    if _is_text(left) or _is_text(right):
        if sign not in (operator.eq, operator.ne):
            raise InputError("text can be compared only with == and !=.")
        a, b = _labels(left), _labels(right)
    else:
        a, b = numbers(left), numbers(right)
    result = sign(a, b)
    if not isinstance(result, pd.Series):
        return bool(result)
    return result.astype("boolean").mask(pd.isna(a) | pd.isna(b))


def _is_in(value: Value, choices: Value) -> pd.Series:
    labels = _labels(factor_of(value))
    return labels.isin(list(map(label_of, _listed(choices)))).astype("boolean").mask(labels.isna())


def _if_else(test: Value, yes: Value, no: Value) -> pd.Series:
    holds = _truth(test)
    if not isinstance(holds, pd.Series):
        raise InputError("its test needs a column.")
    convert = _labels if _is_text(yes) or _is_text(no) else numbers
    chosen = pd.Series(np.where(holds.fillna(False), convert(yes), convert(no)))
    return chosen.mask(holds.isna())


def _factor(x: Value, levels: Value | None = None, labels: Value | None = None) -> Factor:
    factor = factor_of(x)
    if levels is not None:
        factor = factor.with_levels(list(dict.fromkeys(map(label_of, _listed(levels)))))
    if labels is None:
        return factor
    if levels is None or len(set(_listed(labels))) != len(factor.levels):
        raise InputError("`labels` needs `levels`, and one label for each.")
    return replace(factor, levels=list(map(label_of, _listed(labels))))


def _interaction(*parts: Value) -> Factor:
    """The first part's levels change fastest."""
    factors = list(map(factor_of, parts))
    return crossed(factors, ".", first_fastest=True)


def crossed(factors: list[Factor], separator: str, first_fastest: bool = False) -> Factor:
    """The combinations that occur."""
    whole, *others = factors
    for other in others:
        slow, fast = (other, whole) if first_fastest else (whole, other)
        is_missing = (slow.codes < 0) | (fast.codes < 0)
        pairs = pd.Series(slow.codes * len(fast.levels) + fast.codes, dtype="Int64").mask(
            is_missing
        )
        codes, distinct = pd.factorize(pairs, sort=True)
        names = [
            (slow.levels[n // len(fast.levels)], fast.levels[n % len(fast.levels)])
            for n in distinct
        ]
        whole = Factor(
            codes, [separator.join(name[::-1] if first_fastest else name) for name in names]
        )
    return whole


@dataclass(frozen=True)
class Learning:
    """The functions whose result for a row depends on the other rows."""

    learn: Learn

    def scale(self, x: Value, center: Value = True, scale: Value = True) -> pd.Series:
        values = numbers(x)
        if center is not False:
            values = values - (self.learn(values.mean) if center is True else numbers(center))
        if scale is True:
            return values / self.learn(lambda: np.sqrt((values**2).sum() / (values.count() - 1)))
        return values if scale is False else values / numbers(scale)

    def poly(self, x: Value, degree: Value = 1.0, *, raw: Value = False) -> Array:
        values = numbers(x)
        if not isinstance(degree, float) or degree not in range(1, MAX_DEGREE + 1):
            raise InputError(f"its degree is a whole number from 1 to {MAX_DEGREE}.")
        if raw:
            return np.asarray(values.to_numpy()[:, None] ** np.arange(1, degree + 1))

        def fit() -> Polynomials:
            if values.nunique() <= degree:
                raise InputError("its degree must be less than the number of distinct values.")
            return Polynomials.fit(values.dropna().to_numpy(), int(degree))

        return np.asarray(self.learn(fit).at(values.to_numpy()))

    def relevel(self, x: Value, ref: Value) -> Factor:
        factor = factor_of(x)

        def baseline() -> str:
            if isinstance(ref, float) and ref in range(1, len(factor.levels) + 1):
                return factor.levels[int(ref) - 1]
            if ref not in factor.levels:
                raise InputError(f"there is no level {ref!r}. {suggest(str(ref), factor.levels)}")
            return str(ref)

        first = self.learn(baseline)
        return factor.with_levels([first, *(level for level in factor.levels if level != first)])

    def as_numeric(self, x: Value) -> pd.Series:
        """As in R, a factor gives its levels' places, and text the numbers that it spells."""
        if isinstance(x, Factor):
            codes = x.with_levels(self.learn(lambda: x.levels)).codes
            return pd.Series(codes + 1.0).mask(codes < 0)
        if not isinstance(x, pd.Series) or not _is_text(x):
            return numbers(x)
        spelt = pd.to_numeric(x, errors="coerce").astype(float)
        if (odd := spelt.isna() & x.notna()).any():
            raise InputError(
                f"{x[odd].iloc[0]!r} is no number. To number levels, use factor() too."
            )
        return spelt

    def summary(self, method: str) -> Callable[..., float]:
        def summarise(x: Value, *, na_rm: Value = True) -> float:
            return float(self.learn(getattr(numbers(x), method)))

        return summarise


def _elementwise(function: Callable[..., Any]) -> Callable[[Value], Any]:
    return lambda x: function(numbers(x))


def _arithmetic(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda a, b: function(numbers(a), numbers(b))


def _comparison(sign: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    return lambda a, b: _compared(sign, a, b)


def _power(base: Any, exponent: Any) -> Any:
    return base**exponent + 0 * base + 0 * exponent  # NumPy makes 1 of a missing value's power 0.


_PLAIN: dict[str, Callable[..., Value]] = {
    "(": lambda x: x,
    "I": lambda x: x,
    "offset": _elementwise(lambda x: x),
    "c": lambda *values: [item for value in values for item in _listed(value)],
    "+": lambda a, b=0.0: numbers(a) + numbers(b),
    "-": lambda a, b=None: -numbers(a) if b is None else numbers(a) - numbers(b),
    "*": _arithmetic(operator.mul),
    "/": _arithmetic(operator.truediv),
    "^": _arithmetic(_power),
    "%%": _arithmetic(operator.mod),
    "%/%": _arithmetic(operator.floordiv),
    "==": _comparison(operator.eq),
    "!=": _comparison(operator.ne),
    "<": _comparison(operator.lt),
    "<=": _comparison(operator.le),
    ">": _comparison(operator.gt),
    ">=": _comparison(operator.ge),
    "&": lambda a, b: _truth(a) & _truth(b),
    "|": lambda a, b: _truth(a) | _truth(b),
    "!": lambda x: _truth(x) ^ True,
    "%in%": _is_in,
    "log": lambda x, base=np.e: np.log(numbers(x)) / np.log(numbers(base)),
    **{
        name: _elementwise(getattr(np, name))
        for name in ("log2", "log10", "log1p", "exp", "sqrt", "abs")
    },
    "ifelse": _if_else,
    "is.na": lambda x: pd.Series(factor_of(x).codes < 0, dtype="boolean"),
    "factor": _factor,
    "as.factor": lambda x: factor_of(x),
    "as.character": lambda x: _labels(factor_of(x)),
    "interaction": _interaction,
    "C": lambda object, contr: replace(factor_of(object), contrasts=contrasts_named(str(contr))),
}


def functions(learn: Learn) -> dict[str, Callable[..., Value]]:
    learning = Learning(learn)
    summaries = {"mean": "mean", "median": "median", "sd": "std", "min": "min", "max": "max"}
    return _PLAIN | {
        "scale": learning.scale,
        "poly": learning.poly,
        "relevel": learning.relevel,
        "as.numeric": learning.as_numeric,
        **{name: learning.summary(method) for name, method in summaries.items()},
    }
