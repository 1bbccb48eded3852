"""An analysis' table, and what a contrast must know of its design."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from syntaxlab.analyses.predictions.expectation import Pick, Sum, Test
from syntaxlab.report.cards import MATCHES
from syntaxlab.stats.contrasts import Array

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

    @property
    def default_value(self) -> str:
        return next(iter(self.measures))

    @property
    def counts_matches(self) -> bool:
        return self.measures[self.default_value].unit == MATCHES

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

    def only(self, rows: pd.Series | Array) -> "Evidence":
        """The Series are looked up by the table's index, and so stay whole."""
        return self if rows.all() else replace(self, table=self.table[rows])

    def groups(self, columns: Sequence[str]) -> dict[tuple[str, ...], "Evidence"]:
        """In the order of their levels. A category that has no rows is a group all the same."""
        if not columns:
            return {(): self}
        first = self.table[columns[0]]
        is_listed = isinstance(first.dtype, pd.CategoricalDtype)
        empty = self.only(np.zeros(len(first), bool))
        levels = first.cat.categories if is_listed and len(columns) == 1 else []
        parts = self.table.groupby(list(columns), sort=is_listed, observed=True, dropna=False)
        found = {tuple(map(str, key)): replace(self, table=rows) for key, rows in parts}
        return {(str(level),): empty for level in levels} | found

    def relevant_to(self, total: Sum) -> "Evidence":
        return self.only(np.any([self.picks.rows(pick) for pick in total.weights], axis=0))

    @cached_property
    def picks(self) -> "Picks":
        return Picks(self.table)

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
            names = list(map(str, levels))
            passes = np.any([_spelt_as(value, names) for value in test.values], axis=0)
            # A blank has the last code, and passes no test.
            self._passing[test] = np.append(passes != test.is_negated, False)[codes]
        return self._passing[test]


def _spelt_as(value: str, levels: list[str]) -> list[bool]:
    if value in levels:
        return [level == value for level in levels]
    return [_canonical(level) == _canonical(value) for level in levels]


def _canonical(value: object) -> object:
    """So that 2 is 2.0, and true is TRUE."""
    text = str(value)
    try:
        return float(text)
    except ValueError:
        return text.lower() if text.lower() in ("true", "false") else text
