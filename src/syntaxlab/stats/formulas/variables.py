"""A formula's variables, computed from a table."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from syntaxlab.arrays import Array
from syntaxlab.errors import InputError, suggest
from syntaxlab.stats.formulas.factors import Factor, as_factor
from syntaxlab.stats.formulas.functions import Value, factor_of, functions, numbers
from syntaxlab.stats.formulas.syntax import Call, Expression, Literal, Name

Variable = Factor | Array
"""A factor, or numbers as rows × columns."""
Learned = dict[tuple[Expression, int], Any]
"""What functions like `scale` took from the data of the fit, by call."""
_SWITCHES = ("center", "scale", "raw", "na.rm")
_SHORT_BOOLEANS: dict[Expression, Expression] = {
    Name("T"): Literal(True),
    Name("F"): Literal(False),
}
_MAKE_FACTORS = ("factor", "as.factor", "as.character", "interaction", "relevel", "C")


def _normalised(call: Call) -> Call:
    """With constants for the names that are no columns: T, F, and that of some contrasts."""

    def constant(key: object, value: Expression) -> Expression:
        if call.function == "C" and key in (1, "contr") and isinstance(value, Name):
            return Literal(value.name)
        is_switch = key in _SWITCHES or (call.function == "scale" and key in (1, 2))
        return _SHORT_BOOLEANS.get(value, value) if is_switch else value

    arguments = tuple(constant(*numbered) for numbered in enumerate(call.arguments))
    return Call(call.function, arguments, tuple((k, constant(k, v)) for k, v in call.keywords))


def _uses(expression: Expression, as_label: bool) -> Iterator[tuple[str, bool]]:
    if isinstance(expression, Name):
        yield expression.name, as_label
    elif isinstance(expression, Call):
        for part in _normalised(expression).parts:
            yield from _uses(part, expression.function in _MAKE_FACTORS)


def columns_of(expressions: Iterable[Expression]) -> list[str]:
    return list(dict.fromkeys(name for each in expressions for name, _ in _uses(each, False)))


def value_columns(expressions: Iterable[Expression]) -> set[str]:
    """Those that are used other than as a factor's labels."""
    return {name for each in expressions for name, as_label in _uses(each, False) if not as_label}


def label_columns(expressions: Iterable[Expression]) -> set[str]:
    return {name for each in expressions for name, as_label in _uses(each, False) if as_label}


class Evaluator:
    """`place` names the table in messages, where the index is taken for its lines."""

    def __init__(self, table: pd.DataFrame, place: str, learned: Learned) -> None:
        self.table = table
        self.place = place
        self.learned = learned

    def variable(self, expression: Expression) -> Variable:
        """Text and Booleans are factors."""
        value = self._column_value(expression)
        if isinstance(value, np.ndarray | Factor):
            return value
        if value.dtype == "boolean" or not pd.api.types.is_numeric_dtype(value):
            return as_factor(value)
        return np.asarray(value.to_numpy(float)[:, None])

    def numbers(self, expression: Expression) -> Array | None:
        """One number for each row, or None if it is text or a factor."""
        value = self._column_value(expression)
        if isinstance(value, pd.Series) and pd.api.types.is_numeric_dtype(value):
            return np.asarray(numbers(value), float)
        return None

    def group(self, expression: Expression) -> Factor:
        if isinstance(expression, Name):  # A long whole number would not survive as a float.
            return as_factor(self._given(expression.name))
        return factor_of(self._column_value(expression))

    def _column_value(self, expression: Expression) -> Any:
        value = self._value(expression)
        if not isinstance(value, pd.Series | np.ndarray | Factor):
            raise InputError(f"{expression} is the same in every row, so it cannot be a term.")
        return value

    def _given(self, name: str) -> pd.Series:
        if name not in self.table:
            raise InputError(
                f"{self.place} has no column {name!r}. {suggest(name, map(str, self.table))}"
            )
        if isinstance(self.table[name], pd.DataFrame):
            raise InputError(f"{self.place} has two columns {name!r}. Rename one.")
        return self.table[name].reset_index(drop=True)

    def _column(self, name: str) -> Value:
        values = self._given(name)
        if isinstance(values.dtype, pd.CategoricalDtype):
            return as_factor(values)
        kind = pd.api.types.infer_dtype(values)
        if kind == "boolean":
            return values.astype("boolean")
        if kind in ("integer", "floating", "mixed-integer-float", "decimal", "empty"):
            return pd.Series(values.to_numpy(float, na_value=np.nan))
        if kind != "string":
            raise InputError(
                f"Column {name!r} holds {kind} values. Make it numbers, text or a categorical."
            )
        return values

    def _value(self, expression: Expression) -> Value:
        if isinstance(expression, Literal):
            return expression.value
        if isinstance(expression, Name):
            return self._column(expression.name)
        call = _normalised(expression)
        function = self._function(call)
        arguments = list(map(self._value, call.arguments))
        keywords = {name.replace(".", "_"): self._value(value) for name, value in call.keywords}
        try:
            inspect.signature(function).bind(*arguments, **keywords)
            with np.errstate(all="ignore"):
                value = function(*arguments, **keywords)
        except (TypeError, AttributeError, InputError) as error:
            cause = str(error) if isinstance(error, InputError) else f"wrong arguments ({error})."
            raise InputError(f"Cannot compute {expression}: {cause}") from None
        self._check_defined(expression, value, [*arguments, *keywords.values()])
        return value

    def _function(self, call: Call) -> Callable[..., Value]:
        asked = count()

        def learn(compute: Callable[[], Any]) -> Any:
            key = call, next(asked)
            if key not in self.learned:
                self.learned[key] = compute()
            return self.learned[key]

        known = functions(learn)
        if call.function not in known:
            names = [name for name in known if name[0].isalpha()]
            remedy = suggest(call.function, names)
            raise InputError(f"Formulas do not support {call.function}, in {call}. {remedy}")
        return known[call.function]

    def _check_defined(self, call: Expression, value: Value, arguments: list[Value]) -> None:
        """R would leave out such a row as missing, with a warning that is easily missed."""
        undefined = is_missing(value)
        for argument in arguments:
            undefined = undefined & ~is_missing(argument)
        if undefined.ndim and undefined.any():
            line = self.table.index[undefined.argmax()]
            raise InputError(
                f"{self.place}, line {line}: {call} is undefined for this row's values."
            )


def is_missing(value: Value) -> Array:
    if isinstance(value, Factor):
        return np.asarray(value.codes < 0)
    if isinstance(value, np.ndarray):
        return np.asarray(np.isnan(value).reshape(len(value), -1).any(axis=1))
    return np.asarray(value.isna()) if isinstance(value, pd.Series) else np.asarray(False)
