"""What a column of text holds: missing values, numbers, or labels."""

import unicodedata
from typing import NamedTuple

import pandas as pd

from syntaxlab.errors import InputError
from syntaxlab.sheets.reading import SEPARATOR

# What R, pandas and spreadsheets write. "null", "none" and "na" can be a linguist's categories.
_MISSING = (
    r"|NA|N/A|n/a|NaN|<NA>|#N/?[ADV]|#N/B|#(?:DIV/0|VALUE|VALEUR|WERT|REF|BEZUG|NUM|ZAHL|NULL)!"
    r"|#NAME\?"
)
_MISSING_NUMBER = rf"(?i:{_MISSING}|null|\.)"
_LOOKS_NUMERIC = (
    "[\\s$€£(+−-]*[.,]?\\d[\\d\\s\xa0\u202f.,'’]*(?:[eE][+-]?\\d+)?\\s*(?:%|€|ms|\\)|-)?"
)
_OTHER_GROUPING = "[ \xa0\u202f'’]"
_POINT, _COMMA = ".", ","


def is_missing(cells: pd.Series) -> pd.Series:
    return cells.str.fullmatch(_MISSING)


def as_numbers(table: pd.DataFrame, name: str, place: object) -> pd.Series | None:
    """A text column's numbers, or None if it is not a column of numbers."""
    cells = table[name].astype("str").fillna("")
    counts = cells.value_counts(sort=False)
    given = counts.index.to_series()
    given = given[~given.str.fullmatch(_MISSING_NUMBER)]
    if len(given) and not _is_mostly_numbers(given, counts[given.index]):
        return None
    written = given.str.replace("−", "-")
    mark = _decimal_mark(written, table)
    if mark is None:
        odd = given[written.str.contains("[.,]")].iloc[0]
        raise InputError(
            f"{place}, line {(cells == odd).idxmax()}: {odd!r} in column {name!r} is ambiguous, "
            "since its mark could be a decimal mark or part thousands. Save the table with "
            "decimal points and no thousands separator."
        )
    numbers = _parsed(written, mark)
    if numbers.isna().any():
        odd = numbers.isna().idxmax()
        raise InputError(
            f"{place}, line {(cells == odd).idxmax()}: {odd!r} in column {name!r} is not a plain "
            "number. Write decimals like 1234.5 and NA for a missing value, or use "
            f"factor({name}) if the column names categories."
        )
    return cells.map(numbers).astype(float)


def _is_mostly_numbers(distinct: pd.Series, counts: pd.Series) -> bool:
    """By rows or by distinct values, since either may be mostly stray text."""
    is_number = distinct.str.fullmatch(_LOOKS_NUMERIC)
    return bool(is_number.mean() >= 0.5 or counts[is_number].sum() > counts.sum() / 2)


def _other(mark: str) -> str:
    return _COMMA if mark == _POINT else _POINT


def _number_pattern(mark: str) -> str:
    """Of a number with this decimal mark."""
    grouped = rf"[1-9]\d{{0,2}}(?:(?:[{_other(mark)}]|{_OTHER_GROUPING})\d{{3}})+"
    whole = rf"(?:\d+|{grouped})"
    return rf"[+-]?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"


def _proven_marks(cells: pd.Series) -> set[str]:
    """The decimal marks without which some cell would not be a number."""
    fits = {mark: cells.str.fullmatch(_number_pattern(mark)) for mark in (_POINT, _COMMA)}
    return {mark for mark in fits if (fits[mark] & ~fits[_other(mark)]).any()}


def _decimal_mark(written: pd.Series, table: pd.DataFrame) -> str | None:
    """From the column itself, or else from the rest of its table. None if nothing settles it."""
    if own := _proven_marks(written):
        return _POINT if _POINT in own else _COMMA
    marked = written[written.str.contains("[.,]")]
    if not marked.str.fullmatch(_number_pattern(_POINT)).any():
        return _POINT
    elsewhere = set[str]()
    for name in table.select_dtypes("str"):
        elsewhere |= _proven_marks(table[name].dropna().drop_duplicates())
    has_commas = marked.str.contains(_COMMA).any()
    if not elsewhere and not has_commas and table.attrs.get(SEPARATOR) != ";":
        elsewhere = {_POINT}
    if len(elsewhere) != 1:
        return None
    [mark] = elsewhere
    return None if _splits_in_two(written, mark) else mark


def _splits_in_two(written: pd.Series, mark: str) -> bool:
    """Whether this reading gives values like 948 and 1.360, and none in between."""
    is_decimal = written.str.contains(mark, regex=False)
    numbers = _parsed(written, mark).abs()
    return bool(numbers[~is_decimal].max() >= 100 > numbers[is_decimal].max())


def _parsed(written: pd.Series, mark: str) -> pd.Series:
    """NaN for what is not a number."""
    valid = written.where(written.str.fullmatch(_number_pattern(mark) + "|[+-]?[Ii]nf"))
    plain = valid.str.replace(f"[{_other(mark)}]|{_OTHER_GROUPING}", "", regex=True)
    return plain.str.replace(_COMMA, _POINT).astype(float)


class Lookalike(NamedTuple):
    """Two spellings of what may be one label. The first is the rarer."""

    odd: str
    usual: str
    line: object
    is_rarer: bool

    def describe(self, column: object, place: object) -> str:
        return (
            f"{place}, line {self.line}: {self.odd!r} in column {column!r} looks like a slip for "
            f"{self.usual!r}"
        )


def find_lookalike(cells: pd.Series) -> Lookalike | None:
    """Labels that differ only in letter case, width, spaces or a final full stop."""
    counts = cells.value_counts()
    usual: dict[str, str] = {}
    for label in counts.index:
        plain = " ".join(unicodedata.normalize("NFKC", str(label)).casefold().split())
        other = usual.setdefault(plain.removesuffix(".0").removesuffix(".") or plain, label)
        if other != label:
            return Lookalike(label, other, (cells == label).idxmax(), counts[label] < counts[other])
    return None
