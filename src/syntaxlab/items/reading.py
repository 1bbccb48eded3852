"""Files and folders of sentences, into one suite."""

import re
import warnings
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import pandas as pd

from syntaxlab.errors import InputError, warn
from syntaxlab.files import composed, plain_suffix, read_text, without_compression
from syntaxlab.folders import entries, first_names, is_documentation, is_hidden, warn_unread
from syntaxlab.items.items import CELL, Items
from syntaxlab.items.layouts import Layout, TableReader
from syntaxlab.items.published import filled_lines, read_clams, read_json_lines, read_syntaxgym
from syntaxlab.sheets.reading import WORKBOOKS, header_names, read_sheet

_SLIPS = {
    "a no-break space or another invisible character": r"[\x00-\x1f\xa0\xad\u200b\u202f\ufeff]",
    "two spaces in a row": "  ",
    "a judgement mark": r"^[*?#]+\s?\w|[\s(]\*[\w(]",
}
_SHEETS = (".csv", ".tsv", *WORKBOOKS)
_SUFFIXES = (*_SHEETS, ".jsonl", ".json", ".txt")


def read_items(sources: Sequence[Path | pd.DataFrame], layout: Layout | None = None) -> Items:
    layout = layout or Layout()
    paths = [source for source in sources if isinstance(source, Path)]
    named = [(file, name) for path in paths for file, name in _files(path, path)]
    parts = [_read_file(file, name, layout) for file, name in named]
    is_first = first_names(file for file, _ in named)
    files = [file for (file, _), first in zip(named, is_first, strict=True) if first]
    parts = [part for part, first in zip(parts, is_first, strict=True) if first]
    frames = [source for source in sources if isinstance(source, pd.DataFrame)]
    for frame in as_sheets(frames):
        parts.append(TableReader("The DataFrame", "", layout, is_sheet=True).read(frame))
    items = _joined(parts, files)
    if layout.separator is not None and not items.regions:
        raise InputError("A separator goes between regions, and these sentences have none.")
    _warn_of_slips(items.table["sentence"])
    if not items.not_items:
        _check_cells(items)
    return items


def as_sheets(frames: Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
    """Each as a file would give it: all text, by line, and with a name for its paradigm."""
    sheets = []
    for number, frame in enumerate(frames, 1):
        has_named_index = any(name and name not in frame for name in frame.index.names)
        sheet = frame.reset_index(drop=not has_named_index).rename(columns=str)
        if not sheet.columns.is_unique:
            twice = sheet.columns[sheet.columns.duplicated()][0]
            raise InputError(f"The DataFrame has two columns {twice!r}. Rename one.")
        sheet = sheet.astype("str").fillna("").map(lambda cell: composed(cell).strip())
        if "paradigm" not in sheet:
            sheet["paradigm"] = "items" if number == 1 else f"items {number}"
        sheets.append(sheet.astype("str").set_axis(sheet.index + 2))
    return sheets


def _joined(parts: list[Items], files: list[Path]) -> Items:
    if not parts:
        raise InputError("Name a file or folder of sentences, or give a DataFrame.")
    table = pd.concat([part.table for part in parts], ignore_index=True)
    regions = [found for part in parts for found in part.regions or [None] * len(part.table)]
    return Items(
        table,
        regions if any(regions) else (),
        formulas={name: found for part in parts for name, found in part.formulas.items()},
        factors=list(dict.fromkeys(name for part in parts for name in part.factors)),
        files=files,
        not_items=next((part.not_items for part in parts if part.not_items), None),
    )


def _warn_of_slips(sentences: Collection[str]) -> None:
    for slip, pattern in _SLIPS.items():
        if odd := [sentence for sentence in sentences if re.search(pattern, sentence)]:
            have = "sentence has" if len(odd) == 1 else "sentences have"
            warn(
                f"{len(odd)} {have} {slip}, which a model reads as written. The first is"
                f" {odd[0]!r}."
            )


def _check_cells(items: Items) -> None:
    if (repeated := items.table.duplicated([*CELL, *items.factors])).any():
        row = items.table[repeated].iloc[0]
        raise InputError(
            f"In {row['paradigm']}, item {row['item']} has condition {row['condition']!r} twice. "
            "Give each item, and each file, a name of its own."
        )


def set_files(path: Path) -> list[Path]:
    with warnings.catch_warnings(action="ignore"):  # Reading them says what is passed over.
        return [file for file, _ in _files(path, path)]


def _files(path: Path, root: Path) -> Iterator[tuple[Path, str]]:
    """A folder's own sets or, if it has none, those of its subfolders; each with its name."""
    if not path.is_dir():
        named = Path(path.name) if path == root else path.relative_to(root)
        yield path, without_compression(named).with_suffix("").as_posix()
        return
    found = [
        entry for entry in entries(path) if not is_hidden(entry) and not is_documentation(entry)
    ]
    files = [entry for entry in found if entry.is_file() and plain_suffix(entry) in _SUFFIXES]
    chosen = files or [entry for entry in found if entry.is_dir()]
    if not chosen:
        raise InputError(f"Folder {path} holds no sets ({', '.join(_SUFFIXES)}).")
    unread = [entry for entry in found if entry not in chosen]
    warn_unread(path, unread, "Name any that hold sets by themselves.")
    for entry in chosen:
        yield from _files(entry, root)


def _read_file(path: Path, name: str, layout: Layout) -> Items:
    suffix = plain_suffix(path)
    if suffix == ".json":
        return read_syntaxgym(path, name)
    if suffix == ".jsonl":
        return TableReader(path, name, layout, is_sheet=False).read(read_json_lines(path))
    if suffix in _SHEETS or _is_a_table(path, layout):
        table = read_sheet(path, layout.known_columns)
        return TableReader(path, name, layout, is_sheet=True).read(table)
    lines = filled_lines(path)
    if any(line.lower().startswith(("true\t", "false\t")) for _, line in lines):
        return TableReader(path, name, layout, is_sheet=False).read(read_clams(path))
    return _sentence_list(path, lines)


def _is_a_table(path: Path, layout: Layout) -> bool:
    """Excel saves tab-separated text as .txt."""
    text = read_text(path)
    first_cells = text.lstrip().partition("\n")[0].lower().split("\t")
    has_sentence_column = "sentence" in (cell.strip(' "') for cell in first_cells)
    return has_sentence_column or header_names(text, layout.known_columns) > 1


def _sentence_list(path: Path, lines: list[tuple[int, str]]) -> Items:
    if not lines:
        raise InputError(f"{path} is empty.")
    with_tabs = [number for number, line in lines if "\t" in line]
    if len(with_tabs) >= len(lines) / 2:
        raise InputError(
            f"{path}, line {with_tabs[0]}: tabs part columns here, and no header names them. "
            "Add a first row that names a column sentence, or the columns good and bad."
        )
    table = pd.DataFrame({"sentence": [line for _, line in lines]}, dtype="str")
    return Items(table, not_items=f"{path} is a list of sentences, not a set of pairs or items.")
