"""An analysis' table, and what a contrast must know of its design."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from syntaxlab.analyses.predictions.expectation import Pick, Sum, Test
from syntaxlab.arrays import Array
from syntaxlab.report.cards import MATCHES
from syntaxlab.sheets.cells import as_numbers as sheet_numbers
from syntaxlab.stats.contrasts import joint

MODEL = "model"


class Measure(NamedTuple):
    name: str
    unit: str = ""
    resolution: float = 0.0
    """Smaller differences are rounding."""


@dataclass(frozen=True)
class Evidence:
    table: pd.DataFrame
    measures: Mapping[str, Measure]
    """By column. The first is compared unless a prediction names another."""
    _: KW_ONLY
    factors: Sequence[str] = ()
    """Columns whose cells weigh the same in a mean."""
    units: Mapping[str, pd.Series] = field(default_factory=dict)
    """By name: each row's value of the things that are a sample, such as its verb."""
    independent: tuple[str, pd.Series] | None = None
    """The name and values of what a test is over where there is no such unit."""
    item: pd.Series | None = None
    """An item must have all of a contrast's conditions, or it is left out."""
    attested: pd.Series | None = None
    min_units: int = 2
    weighs_rows: bool = False
    """Whether a mean is of the rows, even where there are units."""
    lists_matches: bool = False
    """Whether a row is one match, so that a bracket which has no row is a count of 0."""
    is_sample: bool = False
    """Whether its matches are only some of the corpus's."""
    open_columns: Sequence[str] = ()
    """Those whose values could not be checked before they were measured."""
    nesting: Sequence[str] = ()
    """Columns that say which rows are related, the outermost first."""

    @property
    def default_value(self) -> str:
        return next(iter(self.measures))

    def counts_matches(self, value: str | None) -> bool:
        return self.measure(value or self.default_value).unit == MATCHES

    @cached_property
    def models(self) -> list[str]:
        """Those that have rows."""
        return list(self.table[MODEL].unique()) if MODEL in self.table else []

    @property
    def all_models(self) -> list[str]:
        return (
            list(self.table[MODEL].astype("category").cat.categories) if MODEL in self.table else []
        )

    def measure(self, value: str) -> Measure:
        return self.measures.get(value, Measure(value))

    def only(self, rows: pd.Series | Array) -> Evidence:
        """The Series are looked up by the table's index, and so stay whole."""
        return self if rows.all() else replace(self, table=self.table[rows])

    def having(self, column: str) -> Evidence:
        """The rows that have a value there."""
        return self.only(self.table[column].notna())

    def groups(self, columns: Sequence[str]) -> dict[tuple[str, ...], Evidence]:
        """In the order of their levels. A category that has no rows is a group all the same."""
        if not columns:
            return {(): self}
        first = self.table[columns[0]]
        is_listed = isinstance(first.dtype, pd.CategoricalDtype)
        empty = self.only(np.zeros(len(first), bool))
        levels = first.cat.categories if is_listed and len(columns) == 1 else []
        parts = self.table.groupby(list(columns), sort=is_listed, observed=True, dropna=False)
        found = {tuple(map(_level_name, key)): replace(self, table=rows) for key, rows in parts}
        return {(str(level),): empty for level in levels} | found

    def relevant_to(self, total: Sum) -> Evidence:
        return self.only(np.any([self.picks.rows(pick) for pick in total.weights], axis=0))

    @cached_property
    def picks(self) -> Picks:
        return Picks(self.table)

    @property
    def cell_columns(self) -> list[str]:
        return [name for name in [*self.factors, MODEL] if name in self.table]

    def cells(self) -> Array:
        """A number for each row's cell of the design."""
        codes = [self.codes(self.table[name]) for name in self.cell_columns]
        return joint([np.zeros(len(self.table), int), *codes])

    def numbers(self, column: str) -> Array:
        return np.asarray(self.table[column].to_numpy(float, na_value=np.nan))

    def codes(self, values: pd.Series) -> Array:
        """A number from 0 for each of this table's rows, the same where the value is."""
        if values.index is not self.table.index:
            values = values.loc[self.table.index]
        return np.asarray(pd.factorize(values.array, use_na_sentinel=False)[0])


class Picks:
    """The rows that brackets pick. A contrast's brackets have most of their tests in common."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table = table
        self._passing: dict[Test, Array] = {}

    def rows(self, pick: Pick) -> Array:
        return np.asarray(np.all([np.ones(len(self.table), bool), *map(self.passing, pick)], 0))

    def passing(self, test: Test) -> Array:
        if test not in self._passing:
            codes, levels = pd.factorize(self.table[test.column].array)
            names = np.array([plain_level(level) for level in levels], object)
            is_listed = np.isin(names, np.array(list(map(plain_level, test.values)), object))
            passes = ~is_listed & (names != "") if test.is_negated else is_listed
            # A blank passes no test that does not ask for it. A missing value has the last code.
            self._passing[test] = np.append(passes, False)[codes]
        return self._passing[test]


def as_numbers(column: pd.Series) -> pd.Series | None:
    """A sheet's columns are text, even where they hold only numbers."""
    if pd.api.types.is_numeric_dtype(column):
        return column
    sheet = column.astype("str").fillna("").to_frame()
    return sheet_numbers(sheet, column.name, "The items")


def plain_level(value: object) -> str:
    """So that 2 is 2.0, and true is TRUE. The labels 1.1 and 1.10 stay apart."""
    text = str(value)
    if text.lower() in ("true", "false"):
        return text.lower()
    return re.sub(r"^(-?\d+)\.0+$", r"\1", text)


def _level_name(value: object) -> str:
    return "(blank)" if pd.isna(value) or value == "" else str(value)
