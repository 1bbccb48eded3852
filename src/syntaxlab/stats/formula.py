"""lme4's formulas: their parts, and the columns that R would build from them."""

import re
from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

import formulaic
import numpy as np
import pandas as pd

from syntaxlab.errors import InputError, suggest
from syntaxlab.sheets.cells import as_numbers, find_lookalike, is_missing

INTERCEPT = "(Intercept)"
_NAME = r"[^\W\d][\w.]*"
_RANDOM_TERM = re.compile(r"\(((?:[^()|]|\([^()|]*\))*)(\|\|?)([^()|]*)\)")
_FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "scale": lambda values: (values - values.mean()) / values.std(ddof=1),
    "I": lambda values: values,
}


class Terms(NamedTuple):
    intercept: bool
    products: list[tuple[str, ...]]

    @property
    def variables(self) -> list[str]:
        return [variable for term in self.products for variable in term]


class RandomTerm(NamedTuple):
    terms: Terms
    group: tuple[str, ...]
    correlated: bool


class Formula(NamedTuple):
    response: str
    fixed: Terms
    random: list[RandomTerm]


def column_names(formula: str) -> list[str]:
    names = re.findall(rf"`([^`]+)`|(?<![\w.])({_NAME})(?![\w.]|\s*\()", formula)
    return [quoted or bare for quoted, bare in names]


def parse_formula(text: str) -> Formula:
    response, tilde, right = text.partition("~")
    if not tilde or not response.strip():
        raise InputError(f"Formula {text!r} needs a response, as in: y ~ x + (1|subject)")
    random = [
        RandomTerm(_terms(inside), group, bars == "|")
        for inside, bars, groups in _RANDOM_TERM.findall(right)
        for group in _terms(groups).products
    ]
    if not random:
        raise InputError(f"Formula {text!r} needs a random term, such as (1|subject).")
    rest = _RANDOM_TERM.sub("\0", right)
    rest = re.sub(r"\+\s*\0|^\s*\0", "", rest).strip().removeprefix("+")
    return Formula(response.strip(), _terms(rest if rest.strip() else "1"), random)


def _terms(text: str) -> Terms:
    # formulaic reprints a call as Python, in which ^ binds loosely and would lose its brackets.
    python = text.replace("^", "**")
    try:
        terms = [[factor.expr for factor in term.factors] for term in formulaic.Formula(python)]
    except (formulaic.errors.FormulaicError, SyntaxError, AttributeError, TypeError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"Cannot read {text.strip()!r} in the formula: {cause}") from None
    # R spells an interaction in the order in which its variables first appear.
    written = [f.expr for t in formulaic.Formula(python, _ordering="none") for f in t.factors]
    products = [
        tuple(
            name.replace(" ** ", "^").replace(" / ", "/")
            for name in sorted(term, key=written.index)
        )
        for term in terms
        if term != ["1"]
    ]
    return Terms(["1"] in terms, products)


def as_factor(values: pd.Series) -> pd.Series:
    """Levels in R's order: by number, or alphabetically whatever the letter case."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values
    distinct = values.dropna().drop_duplicates()
    levels = list(distinct[~is_missing(distinct.astype("str"))])
    try:
        levels.sort(key=float)
    except ValueError:
        levels.sort(key=lambda level: (str(level).casefold(), str(level).swapcase()))
    return values.where(values.isin(levels)).astype(pd.CategoricalDtype(levels))


def column(table: pd.DataFrame, name: str, place: object) -> pd.Series:
    name = name.strip("` ")
    if name not in table:
        raise InputError(f"{place} has no column {name!r}. {suggest(name, map(str, table))}")
    return table[name]


def evaluate(expression: str, table: pd.DataFrame, place: object) -> pd.Series:
    """A variable of a formula, as numbers or as a factor."""
    if expression in table or re.fullmatch(rf"{_NAME}|`[^`]+`", expression):
        values = column(table, expression, place)
        if pd.api.types.is_bool_dtype(values):
            return as_factor(values.map({False: "FALSE", True: "TRUE"}))
        if pd.api.types.is_numeric_dtype(values):
            return values.astype(float)
        is_factor = isinstance(values.dtype, pd.CategoricalDtype)
        numbers = None if is_factor else as_numbers(table, values.name, place)
        if numbers is None and not is_factor and (slip := find_lookalike(values)):
            cause = slip.describe(values.name, place)
            raise InputError(f"{cause}. Spell them alike, or use factor({values.name}).")
        return as_factor(values) if numbers is None else numbers
    if found := re.fullmatch(r"(?:as\.)?factor\((.+)\)", expression):
        return as_factor(column(table, found[1], place))
    scope, written = {}, expression
    for index, name in enumerate(dict.fromkeys(column_names(expression))):
        scope[f"_{index}"] = values = evaluate(f"`{name}`", table, place)
        if isinstance(values.dtype, pd.CategoricalDtype):
            raise InputError(f"{expression} needs numbers, and column {name!r} holds text.")
        escaped = re.escape(name)
        pattern = rf"`{escaped}`|(?<![\w.]){escaped}(?![\w.]|\s*\()"
        expression = re.sub(pattern, f"_{index}", expression)
    complete = pd.DataFrame(scope, index=table.index).notna().all(axis=1)
    values = _arithmetic(expression, scope)
    if (undefined := complete & pd.isna(values)).any():
        raise InputError(
            f"{place}, line {undefined.idxmax()}: {written} is undefined for this row's values."
        )
    return values


def _arithmetic(expression: str, scope: dict[str, pd.Series]) -> pd.Series:
    while call := re.search(rf"({_NAME})?\s*\(([^()]*)\)", expression):
        function = call[1] or "I"
        if function not in _FUNCTIONS or "," in call[2]:
            known = ", ".join([*_FUNCTIONS, "factor"])
            raise InputError(f"Formulas take {known}, with one argument; not this {function}().")
        name = f"_{len(scope)}"
        with np.errstate(all="ignore"):
            scope[name] = _FUNCTIONS[function](_arithmetic(call[2], scope))
        expression = expression[: call.start()] + name + expression[call.end() :]
    try:
        return pd.eval(expression.replace("^", "**"), local_dict=scope, global_dict={})
    except (SyntaxError, NameError, ValueError, TypeError, NotImplementedError):
        raise InputError("Cannot compute a term of the formula. Check its arithmetic.") from None


def design(terms: Terms, variables: pd.DataFrame) -> dict[str, Any]:
    """Columns and their names, with treatment contrasts, by the rules of R's `model.matrix`."""
    columns: dict[str, Any] = {INTERCEPT: np.ones(len(variables))} if terms.intercept else {}
    spans_intercept = terms.intercept
    for position, term in enumerate(terms.products):
        codings = []
        for name in term:
            values = variables[name]
            if not isinstance(values.dtype, pd.CategoricalDtype):
                codings.append([(name, values.to_numpy())])
                continue
            if len(values.cat.categories) < 2:
                raise InputError(f"{name} has only one level, so it cannot be a predictor.")
            margin = set(term) - {name}
            has_margin = not margin or any(margin <= set(t) for t in terms.products[:position])
            levels = list(enumerate(values.cat.categories))[has_margin and spans_intercept :]
            spans_intercept = True
            codes = values.cat.codes.to_numpy()
            codings.append([(f"{name}{_level(level)}", codes == n) for n, level in levels])
        for chosen in product(*reversed(codings)):
            names, parts = zip(*reversed(chosen), strict=True)
            columns[":".join(names)] = np.prod(parts, axis=0, dtype=float)
    return columns


def _level(level: object) -> str:
    return f"{level:.15g}" if isinstance(level, float) else str(level)
