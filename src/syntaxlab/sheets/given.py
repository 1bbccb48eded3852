"""A user's table, from a file or a DataFrame, whose columns are asked for by name."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from syntaxlab.arrays import Array
from syntaxlab.errors import InputError, counted, some_of, suggest
from syntaxlab.files import StrPath, composed
from syntaxlab.sheets.cells import as_numbers
from syntaxlab.sheets.reading import read_sheet


@dataclass(frozen=True)
class Given:
    table: pd.DataFrame
    """A file's cells are text. Its index is its lines, or a DataFrame's rows from 1."""
    place: str
    is_file: bool

    @classmethod
    def of(cls, source: StrPath | pd.DataFrame, expected: Iterable[str]) -> Given:
        if not isinstance(source, pd.DataFrame):
            found = cls(read_sheet(Path(source), list(expected), True), str(source), True)
        elif not source.columns.is_unique:
            raise InputError("The DataFrame has two columns of one name. Rename one.")
        else:
            found = cls(source.set_axis(pd.RangeIndex(1, len(source) + 1)), "The DataFrame", False)
        if found.table.empty:
            raise InputError(f"{found.place} has no rows.")
        return found

    def only(self, kept: Array | pd.Series) -> Given:
        return replace(self, table=self.table[np.asarray(kept)])

    def at(self, rows: Array | pd.Series) -> str:
        """The place, and the first of the rows that are marked."""
        lines = self.table.index[np.asarray(rows)]
        noun = ("line" if self.is_file else "row") + "s" * (len(lines) > 1)
        return f"{self.place}, {noun} {some_of(list(map(str, lines)))}"

    def require(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.table:
                advice = suggest(name, map(str, self.table))
                raise InputError(f"{self.place} has no column {name!r}. {advice}")

    def text(self, name: str) -> pd.Series:
        """Blank where it is missing. Whole numbers have no decimals, so that 2.0 is 2."""
        self.require([name])
        codes, values = pd.factorize(self.table[name])
        plain = [
            str(int(own)) if isinstance(own, float) and own.is_integer() else composed(str(own))
            for own in values
        ]
        cells = np.array([*map(str.strip, plain), ""], object)[codes]
        return pd.Series(cells, self.table.index, "str", name)

    def filled(self, name: str) -> pd.Series:
        cells = self.text(name)
        if (cells == "").any():
            aside = "" if self.is_file else " pandas reads words like NA and null as missing."
            raise InputError(f"{self.at(cells == '')}: {name} is blank.{aside}")
        return cells

    def numbers(self, name: str) -> pd.Series:
        """NaN where it is missing."""
        self.require([name])
        if pd.api.types.is_numeric_dtype(self.table[name]):
            numbers = self.table[name].astype(float)
        elif (numbers := as_numbers(self.table, name, self.place)) is None:
            raise InputError(f"{self.place}: column {name!r} does not hold numbers.")
        if np.isinf(numbers).any():
            raise InputError(f"{self.at(np.isinf(numbers))}: {name} is infinite.")
        return numbers

    def keys(self, names: Sequence[str]) -> pd.Series:
        """For each row, its values in these columns as one text."""
        keys = pd.Series("", self.table.index, "str")
        for number, name in enumerate(names):
            keys += ", " * bool(number) + self.filled(name)
        return keys


def joined(left: Given, right: Given, on: Sequence[str]) -> Array:
    """For each row of `left`, the place in `right` of the one row with its values of `on`."""
    own, other = left.keys(on), right.keys(on)
    columns = " and ".join(on)
    if (is_doubled := other.duplicated(keep=False)).any():
        keys = some_of([f"({key})" for key in other[is_doubled].unique()])
        raise InputError(
            f"{right.at(is_doubled)}: these share their {columns}, {keys}, so the join would double"
            " rows. Keep one of each."
        )
    places = pd.Index(other).get_indexer(own)
    if (is_lost := places < 0).any():
        keys = some_of([f"({key})" for key in own[is_lost].unique()])
        raise InputError(
            f"{left.at(is_lost)}: {right.place} has no such {columns}, {keys}, so the join would "
            f"lose {counted(int(is_lost.sum()), 'row')}."
        )
    return np.asarray(places)
