"""Tables as people save them (CSV, TSV, Excel), and CSV that spreadsheets open as text."""

import csv
import io
import zipfile
from collections.abc import Collection
from itertools import islice
from pathlib import Path

import pandas as pd

from syntaxlab.errors import InputError
from syntaxlab.files import atomic, composed, plain_suffix, read_text

_HEADER_WITHIN = 30
_FORMULA_START = r"'*[=+\-@\t\r]"
_MISSING = ("", "na", "n/a", "nan", "#n/a", "null", ".")
_LOOKS_NUMERIC = r"[\s$€£(+−-]*[.,]?\d[\d\s\xa0\u202f.,'’]*(?:[eE][+-]?\d+)?\s*(?:%|€|ms|\)|-)?"


def read_sheet(path: Path, expected: Collection[str]) -> pd.DataFrame:
    """All cells as text, indexed by line. The header is the row that names most of `expected`,
    which settles the separator too; those columns are spelt as in `expected`."""
    spelling = {_loose(name): name for name in expected}

    def matches(row: list[str]) -> int:
        return len(spelling.keys() & set(map(_loose, row)))

    rows = _excel_rows(path) if plain_suffix(path) == ".xlsx" else None
    if rows is None:
        text = read_text(path)
        lines = [line[:10_000] for line in text.split("\n", 99)[:99] if line.strip()]
        separator = max(
            ",\t;|",
            key=lambda mark: max(
                (matches(next(csv.reader([line], delimiter=mark))) for line in lines), default=0
            ),
        )
        rows = _csv_rows(path, text, separator)
    rows = {line: row for line, row in rows.items() if any(cell.strip() for cell in row)}
    start = max(islice(rows, _HEADER_WITHIN), key=lambda line: matches(rows[line]), default=None)
    if start is None:
        raise InputError(f"{path} is empty.")
    header = [cell.strip() for cell in rows[start]]
    header = [
        name if spelling.get(_loose(name)) in header else spelling.get(_loose(name), name)
        for name in header
    ]
    named = [name for name in header if name]
    if len(set(named)) < len(named):
        raise InputError(f"{path}, line {start}: two columns have the same name. Rename one.")
    body = {line: row for line, row in rows.items() if line > start and row != rows[start]}
    width = max(index for index, name in enumerate(header) if name) + 1
    for line, row in body.items():
        if len(row) < width or any(cell.strip() for cell in row[width:]):
            raise InputError(
                f"{path}, line {line}: {len(row)} cells under a header of {width}. "
                "Put quotes round cells that hold the separator, and remove notes."
            )
    cells = [[cell.strip() for cell in row[:width]] for row in body.values()]
    return _unescape(pd.DataFrame(cells, list(body), header[:width], dtype="str")[named])


def _loose(name: str) -> str:
    return name.strip().casefold().replace(" ", "_")


def _csv_rows(path: Path, text: str, separator: str) -> dict[int, list[str]]:
    reader, rows = csv.reader(io.StringIO(text), delimiter=separator, strict=True), {}
    try:
        for row in reader:
            rows[reader.line_num] = row
        if separator != "\t" or not any("\t" in cell for row in rows.values() for cell in row):
            return rows
    except csv.Error as error:
        if separator != "\t":
            raise InputError(
                f"{path}, line {reader.line_num}: {error}. A quote inside a quoted cell is doubled."
            ) from None
    # Plain TSV has no quoting: a quote is a character.
    return {number: line.split("\t") for number, line in enumerate(text.split("\n"), 1)}


def _excel_rows(path: Path) -> dict[int, list[str]]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(path, data_only=True)
    except (zipfile.BadZipFile, KeyError, OSError) as error:
        raise InputError(f"Cannot read {path} as an Excel workbook: {error}.") from None
    filled = [sheet for sheet in book if any(any(row) for row in sheet.values)]
    if len(filled) > 1:
        names = ", ".join(sheet.title for sheet in filled)
        raise InputError(f"{path} has several sheets ({names}). Save the one you mean by itself.")
    return {
        line: ["" if cell is None else composed(str(cell)) for cell in row]
        for sheet in filled
        for line, row in enumerate(sheet.values, 1)
    }


def as_numbers(cells: pd.Series, place: object) -> pd.Series | None:
    """A text column's numbers, or None if it is not a column of numbers."""
    given = cells[~cells.str.lower().isin(_MISSING)]
    distinct = pd.Series(given.unique(), dtype="str")
    if len(distinct) and distinct.str.fullmatch(_LOOKS_NUMERIC).mean() < 0.5:
        return None
    written = given.str.replace("−", "-")
    commas = written[written.str.contains(",")]
    could_be_thousands = commas.str.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+").all()
    if not could_be_thousands and not written.str.contains(".", regex=False).any():
        written = written.str.replace(",", ".")
    numbers = pd.to_numeric(written, errors="coerce")
    if numbers.isna().any():
        line = numbers.isna().idxmax()
        raise InputError(
            f"{place}, line {line}: {given[line]!r} in column {cells.name!r} is not a plain "
            "number. Write decimals like 1234.5 and NA for a missing value, or use "
            f"factor({cells.name}) if the column names categories."
        )
    return numbers.astype(float).reindex(cells.index)


def _text_columns(table: pd.DataFrame) -> list[str]:
    return list(table.select_dtypes(["str", "object", "category"]))


def _unescape(table: pd.DataFrame) -> pd.DataFrame:
    pattern = f"^'({_FORMULA_START})"
    return table.assign(
        **{n: table[n].str.replace(pattern, r"\1", regex=True) for n in _text_columns(table)}
    )


def csv_text(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def escape(cells: pd.Series | pd.Index) -> pd.Series | pd.Index:
        pattern = f"^({_FORMULA_START})"
        text = cells.astype("str")
        is_number = text.str.fullmatch(r"-\d+(\.\d+)?").astype(bool)
        return text.where(is_number, text.str.replace(pattern, r"'\1", regex=True))

    safe = table.assign(**{name: escape(table[name]) for name in _text_columns(table)})
    return str(safe.to_csv(index=False, header=list(escape(table.columns)), lineterminator="\n"))


def write_csv(table: pd.DataFrame, path: Path) -> None:
    with atomic(path) as partial:
        partial.write_text(csv_text(table), encoding="utf-8", newline="")


def read_own_csv(path: Path) -> pd.DataFrame:
    """A table as `write_csv` wrote it."""
    return _unescape(
        pd.read_csv(path, keep_default_na=False, na_values=[""], dtype={"item": "str"})
    )
