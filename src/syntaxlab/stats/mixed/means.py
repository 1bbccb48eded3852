"""Marginal means and their comparisons, as emmeans gives them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal

import numpy as np
import pandas as pd
lazy from scipy.stats import studentized_range

from syntaxlab.arrays import Array
from syntaxlab.errors import InputError, suggest
from syntaxlab.stats.formulas.factors import Factor, as_factor, label_of
from syntaxlab.stats.formulas.variables import columns_of, label_columns
from syntaxlab.stats.mixed.combinations import Combination, combination_name, weights_of
from syntaxlab.stats.mixed.fitted import Fitted
from syntaxlab.stats.mixed.summary import LEVEL, coefficient_table
from syntaxlab.stats.solver.estimates import Tests

MAX_CELLS = 100_000
MAX_COMPARED = 50
Adjustment = Literal["tukey", "bonferroni", "none"]


@dataclass(frozen=True, repr=False)
class Means:
    fitted: Fitted
    cells: pd.DataFrame
    """A row for each mean: the columns `by`, and then those that are compared."""
    by: list[str]
    columns: Array
    """Each mean's weights on the design's columns."""
    offsets: Array

    @property
    def table(self) -> pd.DataFrame:
        """The means with their 95% intervals, on the scale of the linear predictor."""
        tests = self._tests(np.eye(len(self.cells)))
        estimates = self._table([""] * len(self.cells), tests)
        shown = estimates.drop(columns=["contrast", "t", "z", "p"], errors="ignore")
        if family := self.fitted.model.family:
            shown["response"] = family.rate(tests.estimate)
        return _beside(self.cells, shown)

    def pairs(self, adjust: Adjustment = "tukey") -> pd.DataFrame:
        """Each mean less each later one. P-values and intervals allow for their number, within
        each level of `by`."""
        if adjust not in ("tukey", "bonferroni", "none"):
            raise InputError(
                f"Comparisons are adjusted by tukey, bonferroni or none, not {adjust!r}."
            )
        names = self._names
        if not 2 <= len(names) <= MAX_COMPARED:
            raise InputError(f"Comparisons need from 2 to {MAX_COMPARED} means, not {len(names)}.")
        units = np.eye(len(names))
        chosen = list(combinations(range(len(names)), 2))
        labels = [f"{names[a]} - {names[b]}" for a, b in chosen]
        return self._within_each(labels, np.array([units[a] - units[b] for a, b in chosen]), adjust)

    def contrast(self, combination: Combination) -> pd.DataFrame:
        """Such as `a - (b + c)/2`, within each level of `by`. A cell of two factors is `"a x"`."""
        weights = weights_of(combination, self._names)
        return self._within_each([combination_name(combination)], weights[None], "none")

    @property
    def _names(self) -> list[str]:
        compared = self.cells.drop(columns=self.by).drop_duplicates()
        return [" ".join(map(label_of, row)) for row in compared.itertuples(index=False)]

    def _within_each(self, labels: list[str], weights: Array, adjust: Adjustment) -> pd.DataFrame:
        count = weights.shape[1]
        groups = len(self.cells) // count
        tests = self._tests(np.kron(np.eye(groups), weights))
        table = self._table(labels * groups, tests)
        if adjust != "none" and count > 2:
            table["p"], reach = _adjusted(tests, count, adjust)
            table["low"], table["high"] = tests.estimate - reach, tests.estimate + reach
        by = self.cells[self.by].iloc[np.repeat(np.arange(groups) * count, len(labels))]
        return _beside(by, table)

    def _tests(self, weights: Array) -> Tests:
        tests = self.fitted.estimates.tests(self.fitted.on_coefficients(weights @ self.columns))
        return tests._replace(estimate=tests.estimate + weights @ self.offsets)

    def _table(self, labels: list[str], tests: Tests) -> pd.DataFrame:
        return coefficient_table(self.fitted.rows(labels, tests)).rename(
            columns={"term": "contrast"}
        )

    def __repr__(self) -> str:
        return str(self.table.to_string(index=False))

    def _repr_html_(self) -> str:
        return str(self.table.to_html(index=False))


def _beside(cells: pd.DataFrame, estimates: pd.DataFrame) -> pd.DataFrame:
    renamed = cells.rename(columns={name: f"given_{name}" for name in estimates})
    for name in renamed.select_dtypes(float):
        if (renamed[name] % 1 == 0).all() and renamed[name].abs().max() < 2**53:
            renamed[name] = renamed[name].astype(int)
    return renamed.reset_index(drop=True).join(estimates)


def _adjusted(tests: Tests, means: int, adjust: Adjustment) -> tuple[Array, Array]:
    """The p-values, and half the width of each interval."""
    pairs = math.comb(means, 2)
    bonferroni = np.minimum(tests.p * pairs, 1)
    if adjust == "bonferroni":
        _, high = tests.interval(1 - (1 - LEVEL) / pairs)
        return bonferroni, high - tests.estimate
    p = studentized_range.sf(np.sqrt(2) * np.abs(tests.statistic), means, tests.df)
    # Each quantile takes a while, and a balanced design has only a few degrees of freedom.
    distinct, inverse = np.unique(np.round(tests.df, 3), return_inverse=True)
    critical = studentized_range.ppf(LEVEL, means, distinct)[inverse] / np.sqrt(2)
    # The integral is not exact far in the tail, where Bonferroni's bound is close.
    return np.clip(p, tests.p, bonferroni), critical * tests.se


def marginal_means(
    fitted: Fitted, compared: Sequence[str], by: Sequence[str], at: Mapping[str, Any]
) -> Means:
    """Each is an equally weighted mean over the other factors, with numbers at their means."""
    values = _reference_values(fitted, [*by, *compared], at)
    shown = [*by, *reversed(compared)]  # The first of those compared changes fastest.
    order = [*shown, *(name for name in values if name not in shown)]
    if math.prod(map(len, values.values())) > MAX_CELLS:
        raise InputError(f"The factors make over {MAX_CELLS:,} cells. Fix some with `at`.")
    places = np.indices([len(values[name]) for name in order]).reshape(len(order), -1)
    grid = pd.DataFrame(
        {name: values[name].array[rows] for name, rows in zip(order, places, strict=True)}
    )
    rows = fitted.model.new_rows(grid, "The grid of means")
    count = math.prod(len(values[name]) for name in shown)
    columns = rows.columns(fitted.model.formula.fixed).reshape(count, len(grid) // count, -1)
    cells = grid.iloc[:: len(grid) // count][[*by, *compared]].reset_index(drop=True)
    offsets = rows.offset.reshape(count, -1).mean(axis=1)
    if not {*shown, *at} & {*columns_of(fitted.model.formula.offsets)}:
        offsets[:] = fitted.model.offset.mean()
    return Means(fitted, cells, list(by), columns.mean(axis=1), offsets)


def _check_has_mean(fitted: Fitted, name: str, is_compared: bool) -> None:
    for variable in fitted.model.formula.fixed.variables:
        if isinstance(fitted.model.variables[variable], Factor) and name in columns_of([variable]):
            raise InputError(
                f"At the mean of {name}, {variable} has only one of its levels. Make it a column "
                f"of the table, or give values of {name} with `at`."
            )
    if is_compared:
        raise InputError(f"{name} is a number. Give its values with `at`, or fit factor({name}).")


def _reference_values(
    fitted: Fitted, named: list[str], at: Mapping[str, Any]
) -> dict[str, pd.Series]:
    formula = fitted.model.formula
    table = fitted.model.table
    used = [*formula.fixed.variables, *formula.offsets]
    columns = columns_of(used)
    labels = label_columns(used)
    for name in [*named, *at]:
        if name not in columns:
            raise InputError(f"The fixed effects have no column {name!r}. {suggest(name, columns)}")
    if not named or len(set(named)) < len(named):
        raise InputError("Name each column to take means by, once.")
    values = {}
    for name in columns:
        distinct = table[name].drop_duplicates()
        is_number = pd.api.types.is_numeric_dtype(distinct) and name not in labels
        if name in at:
            values[name] = pd.Series(np.atleast_1d(at[name]).tolist()).drop_duplicates()
        elif is_number and len(distinct) > 2:
            _check_has_mean(fitted, name, name in named)
            values[name] = pd.Series([table[name].mean()])
        else:
            values[name] = distinct.iloc[np.argsort(as_factor(distinct).codes)]
    return values
