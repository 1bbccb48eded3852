"""Checking a prediction against what its analysis will measure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from syntaxlab.analyses.predictions.evidence import MODEL, Picks
from syntaxlab.analyses.predictions.expectation import Pick, Test, parse_expectation, pick_text
from syntaxlab.analyses.predictions.settings import Prediction
from syntaxlab.errors import InputError, suggest
from syntaxlab.sheets import cells
from syntaxlab.stats.formulas.terms import parse_formula
from syntaxlab.stats.formulas.variables import columns_of


@dataclass(frozen=True)
class Claim:
    """A prediction that the study states, or that an analysis makes by default."""

    name: str
    on: str
    prediction: Prediction
    withheld: Mapping[str, str] = field(default_factory=dict)
    """By group: why the analysis holds it untestable there, whatever the numbers."""


@dataclass(frozen=True)
class Outline:
    """What is known of an analysis' table before it is measured."""

    tables: Sequence[pd.DataFrame]
    """Their rows will be crossed."""
    measures: Sequence[str]
    unknown: Sequence[str] = ()
    """Other columns, whose values come later."""

    @property
    def columns(self) -> list[str]:
        return [*(name for table in self.tables for name in table), *self.measures, *self.unknown]

    def column(self, name: str) -> pd.Series | None:
        return next((table[name] for table in self.tables if name in table), None)


def named_columns(prediction: Prediction) -> list[str]:
    if prediction.formula:
        named = columns_of(parse_formula(prediction.formula).variables)
    else:
        named = [test.column for test in parse_expectation(prediction.expect).difference.tests]
    values = [prediction.value] if prediction.value else []
    return list(dict.fromkeys([*named, *prediction.groups, *values]))


def check(claim: Claim, outline: Outline) -> None:
    try:
        _check(claim.prediction, outline)
    except InputError as error:
        raise InputError(f"Prediction {claim.name}: {error}") from None


def _check(prediction: Prediction, outline: Outline) -> None:
    if unknown := [name for name in named_columns(prediction) if name not in outline.columns]:
        raise InputError(
            f"the table has no column {unknown[0]!r}. {suggest(unknown[0], outline.columns)}"
        )
    if prediction.value and prediction.value not in outline.measures:
        _check_numeric(prediction.value, outline)
    if prediction.formula:
        return
    for pick in parse_expectation(prediction.expect).difference.weights:
        if both := [test.column for test in pick if test.column in prediction.groups]:
            raise InputError(f"{both[0]} is both in `by` and in a bracket. Remove one.")
        _check_pick(pick, outline)


def _check_pick(pick: Pick, outline: Outline) -> None:
    for test in pick:
        _check_values(test, outline)
    for table in outline.tables:
        own = tuple(test for test in pick if test.column in table)
        if len(table) and not Picks(table).rows(own).any():
            raise InputError(f"no row is in {pick_text(own)}.")


def _check_numeric(name: str, outline: Outline) -> None:
    column = outline.column(name)
    if column is None or name == MODEL or as_numbers(column) is None:
        raise InputError(
            f"`value` must be numbers, and {name} is not. {suggest('', outline.measures)}"
        )


def as_numbers(column: pd.Series) -> pd.Series | None:
    """A sheet's columns are text, even where they hold only numbers."""
    if pd.api.types.is_numeric_dtype(column):
        return column
    sheet = column.astype("str").fillna("").to_frame()
    return cells.as_numbers(sheet, column.name, "The items")


def _check_values(test: Test, outline: Outline) -> None:
    column = outline.column(test.column)
    if column is None:
        return
    for value in test.values:
        if not Picks(column.to_frame()).passing(Test(test.column, (value,))).any():
            levels = map(str, column.dropna().unique())
            raise InputError(f"{test.column} is never {value!r}. {suggest(value, levels)}")
