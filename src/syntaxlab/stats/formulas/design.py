"""Terms as columns of numbers, by the rules of R's `model.matrix`."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from syntaxlab.arrays import Array
from syntaxlab.errors import InputError
from syntaxlab.stats.formulas.factors import Factor, coding
from syntaxlab.stats.formulas.syntax import Expression
from syntaxlab.stats.formulas.terms import Terms, term_name
from syntaxlab.stats.formulas.variables import Variable

INTERCEPT = "(Intercept)"
MAX_COLUMNS = 500


class Design(NamedTuple):
    matrix: Array
    names: list[str]
    terms: list[str]
    """The term of each column."""


def design(terms: Terms, variables: Mapping[Expression, Variable], rows: int) -> Design:
    """A missing value gives NaN."""
    parts = [Design(np.ones((rows, 1)), [INTERCEPT], [INTERCEPT])] if terms.intercept else []
    spans_intercept = terms.intercept
    for position, term in enumerate(terms.products):
        codings = []
        for variable in term:
            values = variables[variable]
            margin = set(term) - {variable}
            has_margin = not margin or any(margin <= set(t) for t in terms.products[:position])
            codings.append((variable, values, has_margin and spans_intercept))
            spans_intercept = spans_intercept or isinstance(values, Factor)
        _check_width(sum(len(p.names) for p in parts) + math.prod(_width(*c[1:]) for c in codings))
        matrix, names = _coded(*codings[0])
        for later in codings[1:]:
            columns, own = _coded(*later)
            matrix = (columns[:, :, None] * matrix[:, None]).reshape(rows, -1)
            names = [f"{first}:{second}" for second in own for first in names]
        parts.append(Design(matrix, names, [term_name(term)] * len(names)))
    return Design(
        np.hstack([np.empty((rows, 0)), *(part.matrix for part in parts)]),
        [name for part in parts for name in part.names],
        [term for part in parts for term in part.terms],
    )


def _width(values: Variable, by_contrasts: bool) -> int:
    if not isinstance(values, Factor):
        return int(values.shape[1])
    return len(values.levels) - 1 if by_contrasts else len(values.levels)


def _check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"The terms make {columns:,} columns or more, over the limit of {MAX_COLUMNS}. "
            "A factor with many levels belongs in a random term."
        )


def _coded(variable: Expression, values: Variable, by_contrasts: bool) -> tuple[Array, list[str]]:
    if not isinstance(values, Factor):
        if values.shape[1] == 1:
            return values, [str(variable)]
        return values, [f"{variable}{number}" for number in range(1, values.shape[1] + 1)]
    if len(values.levels) < 2:
        raise InputError(f"{variable} has only one level, so it cannot be a predictor.")
    matrix, suffixes = coding(values.levels, values.contrasts if by_contrasts else None)
    with_missing = np.vstack([matrix, np.full(matrix.shape[1], np.nan)])
    return with_missing[values.codes], [f"{variable}{suffix}" for suffix in suffixes]
