"""Tables of results for a terminal, a notebook or a paper."""

import unicodedata
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from syntaxlab.arguments import checked
from syntaxlab.files import StrPath, write_text
from syntaxlab.outputs import check_output
from syntaxlab.report.numbers import cell
from syntaxlab.report.tables import latex_table
from syntaxlab.sheets.written import write_csv

SUFFIXES = (".csv", ".tex")


class Section(NamedTuple):
    title: str
    table: pd.DataFrame | None = None


def _cell(column: str, value: Any) -> str:
    if pd.isna(value):
        return ""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and "df" in column.split("_"):
        return f"{value:,.1f}"
    if isinstance(value, float) and 0.0005 <= abs(value) < 0.1 and column != "p":
        return f"{value:#.3g}".replace("-", "−")  # A slope in small units keeps its digits.
    return cell(column, value)


def _cells(table: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({name: [_cell(name, value) for value in table[name]] for name in table})


def _is_numeric(table: pd.DataFrame) -> list[bool]:
    return [pd.api.types.is_numeric_dtype(table[name]) for name in table]


def as_text(sections: Sequence[Section]) -> str:
    return "\n\n".join(
        title if table is None else f"{title}\n{_aligned(table)}" for title, table in sections
    )


def _aligned(table: pd.DataFrame) -> str:
    cells = _cells(table)
    columns = []
    for name, is_numeric in zip(table, _is_numeric(table), strict=True):
        texts = [str(name), *cells[name]]
        width = max(map(_width, texts))
        gaps = [" " * (width - _width(text)) for text in texts]
        columns.append(
            [gap + t if is_numeric else t + gap for gap, t in zip(gaps, texts, strict=True)]
        )
    return "\n".join(("  " + "  ".join(row)).rstrip() for row in zip(*columns, strict=True))


def _width(text: str) -> int:
    """In a terminal's cells."""
    spaced = (c for c in text if not unicodedata.combining(c))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in spaced)


def as_html(sections: Sequence[Section]) -> str:
    parts = []
    for title, table in sections:
        parts.append("<p>" + escape(title).replace("\n", "<br>") + "</p>")
        if table is not None:
            parts.append(_cells(table).to_html(index=False))
    return "\n".join(parts)


@checked
def save_table(table: pd.DataFrame, file: StrPath, *, overwrite: bool = False) -> None:
    """Save any table of results as .csv in full, or as .tex rounded for a paper."""
    path = Path(file)
    check_output(path, overwrite, suffixes=SUFFIXES)
    if path.suffix.lower() == ".csv":
        write_csv(table, path, overwrite=overwrite)
        return
    headers = [str(name).replace("_", " ") for name in table]
    text = latex_table(headers, _cells(table).to_numpy().tolist(), _is_numeric(table))
    write_text(path, text, overwrite=overwrite)
