"""Word lists that a request can test against, or look values up in."""

import math
import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
lazy import pandas as pd

from syntaxlab.arguments import shown
from syntaxlab.errors import InputError, counted, suggest
from syntaxlab.files import composed, plain_suffix, read_text
from syntaxlab.trees.rows import strings
lazy from syntaxlab.sheets.cells import as_numbers, find_lookalike, is_missing
lazy from syntaxlab.sheets.reading import WORKBOOKS, header_names, read_sheet

_INLINE = re.compile(r"^[ \t]*#BEGIN[ \t]+(\w+)[ \t]*\n(.*?)^[ \t]*#END[ \t]*$", re.M | re.S)
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?(e[+-]?[0-9]+)?")
_TRUTHS = {"true", "false"}
_MOST_CLASSES = 30
MAX_ROWS = 1_000_000


@dataclass(frozen=True)
class Lexicon:
    columns: Mapping[str, Sequence[str | None]]
    """None for a blank cell."""

    @cached_property
    def cells(self) -> pa.Table:
        """Its columns by number, so that no name of the user's is in any SQL."""
        return pa.table({f"cell{n}": strings(own) for n, own in enumerate(self.columns.values())})

    def values(self, column: str) -> set[str]:
        return set(filter(None, self.columns[column]))

    @property
    def word_column(self) -> str:
        """The first column holds words, whatever they look like."""
        return next(iter(self.columns))

    def is_numeric(self, column: str) -> bool:
        """Labels like 9.1 and 9.10 are not."""
        cells = self.values(column)
        if not cells or column == self.word_column or not all(map(_NUMBER.fullmatch, cells)):
            return False
        return len(set(map(float, cells))) == len(cells)

    def is_boolean(self, column: str) -> bool:
        return column != self.word_column and self.values(column) <= _TRUTHS

    def conflict(self, column: str) -> str | None:
        """A word that has several values in this column."""
        seen: dict[str, str] = {}
        for word, value in zip(self.columns[self.word_column], self.columns[column], strict=True):
            if word and value and seen.setdefault(word, value) != value:
                return word
        return None


def take_inline(text: str, place: str) -> tuple[str, dict[str, Lexicon]]:
    """A request with blank lines in place of its `#BEGIN name` … `#END`, and their lexicons."""
    lexicons: dict[str, Lexicon] = {}

    def take(found: re.Match[str]) -> str:
        if found[1] in lexicons:
            raise InputError(f"{place} has two lexicons called {found[1]}. Rename one.")
        lexicons[found[1]] = _from_grew(found[2], place, text.count("\n", 0, found.start(2)) + 1)
        return "\n" * found[0].count("\n")

    return _INLINE.sub(take, text), lexicons


def _from_grew(text: str, place: object, first_line: int = 1) -> Lexicon:
    lines = {
        number: line.strip(" ")
        for number, line in enumerate(text.split("\n"), first_line)
        if line.strip() and not line.lstrip().startswith("%")
    }
    if not lines:
        raise InputError(f"{place}, line {first_line}: the lexicon is empty.")
    header = lines.pop(min(lines)).strip()
    names = header.split()
    if len(set(names)) < len(names):
        raise InputError(f"{place}: two columns of a lexicon have the same name. Rename one.")
    has_tabs = "\t" in header or len(names) == 1
    rows = []
    for number, line in lines.items():
        cells = line.split("\t") if has_tabs else line.split()
        if len(cells) < len(names) or "".join(cells[len(names) :]).strip():
            raise InputError(
                f"{place}, line {number}: {counted(len(cells), 'cell')} under a header of "
                f"{len(names)}. Put a tab between a lexicon's columns."
            )
        rows.append(cells)
    return _lexicon({name: [row[n] for row in rows] for n, name in enumerate(names)}, place)


def _lexicon(columns: Mapping[str, Iterable[object]], place: object) -> Lexicon:
    cells = {name: list(map(_cell, values)) for name, values in columns.items()}
    size = max(map(len, cells.values()), default=0)
    if not 0 < size <= MAX_ROWS:
        raise InputError(
            f"{place} has {counted(size, 'row')} under its header. A lexicon has from 1 to "
            f"{MAX_ROWS:,}."
        )
    for name in list(cells)[1:]:
        if {cell.lower() for cell in cells[name] if cell} <= _TRUTHS:
            cells[name] = [cell and cell.lower() for cell in cells[name]]
    return Lexicon(cells)


def _cell(value: object) -> str | None:
    if isinstance(value, float):
        value = None if math.isnan(value) else str(value).removesuffix(".0")
    return None if value is None else composed(str(value)).strip() or None


def read_lexicons(given: Mapping[str, Any] | None, texts: Iterable[str]) -> dict[str, Lexicon]:
    """Each is a file, a DataFrame, a list of words, or a dict from words to values. `texts` are
    the request and its keys, which show what a file's header must say."""
    whole = composed("\n".join(texts))
    lexicons = {}
    for name, source in (given or {}).items():
        if not isinstance(name, str) or not name.isidentifier():
            raise InputError(f"A lexicon's name is one word, such as verbs, and not {name!r}.")
        mentioned = re.findall(rf"\b{name}\.(\w+)", whole)
        lexicons[name] = _read(source, f"Lexicon {name}", mentioned)
    return lexicons


def _read(source: Any, place: str, mentioned: Collection[str]) -> Lexicon:
    if isinstance(source, Lexicon):
        return source
    if isinstance(source, str | os.PathLike):
        return _from_file(Path(source), mentioned)
    if hasattr(source, "columns"):
        filled = source.astype(object).where(source.notna(), None)
        return _lexicon({str(name): filled[name] for name in filled}, place)
    if isinstance(source, Mapping):
        return _lexicon({"word": source.keys(), "value": source.values()}, place)
    if not isinstance(source, Iterable):
        raise InputError(f"{place} is a file, a table, a list or a dict, not {shown(source)}.")
    return _lexicon({"word": source}, place)


def _from_file(path: Path, mentioned: Collection[str]) -> Lexicon:
    if plain_suffix(path) == ".lex":
        return _from_grew(read_text(path), path)
    is_workbook = plain_suffix(path) in WORKBOOKS
    if mentioned and not is_workbook and not header_names(text := read_text(path), mentioned):
        first_words = re.findall(r"\w+", "\n".join(text.split("\n")[:5]))
        raise InputError(
            f"No row of {path} names the column {min(mentioned)}, as a lexicon's header must. "
            + suggest(min(mentioned), first_words)
        )
    table = read_sheet(path, mentioned)
    cells = {name: table[name] for name in table}
    if is_workbook:  # A spreadsheet takes the words "true" and "false" for truth values.
        cells[table.columns[0]] = table.iloc[:, 0].replace({"True": "true", "False": "false"})
    for name in set(mentioned) & set(table.columns[1:]):
        cells[name] = _column(table, name, path)
    return _lexicon(
        {name: own.astype(object).where(own.notna(), None) for name, own in cells.items()}, path
    )


def _column(table: pd.DataFrame, name: str, path: Path) -> pd.Series:
    """Numbers, if all are and no two spellings would become one; or else labels."""
    labels = table[name].mask(is_missing(table[name]))
    if labels.dropna().str.fullmatch(r"[-−+]?[\d.,\s'’]+(e[-+]?\d+)?").all():
        is_dotted = labels.str.fullmatch(r"\d+(\.\d{1,2}){2,}").any()
        numbers = None if is_dotted else as_numbers(table, name, path)
        if numbers is not None and numbers.nunique() == labels.nunique():
            return numbers
    is_class = labels.nunique() <= _MOST_CLASSES and not set(labels.dropna().str.lower()) <= _TRUTHS
    if is_class and (slip := find_lookalike(labels.dropna())) and slip.is_rarer:
        raise InputError(f"{slip.describe(name, path)}. Spell them alike, or more differently.")
    return labels
