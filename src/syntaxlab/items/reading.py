"""Files and folders of sentences, into one suite."""

import re
import warnings
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import pandas as pd

from syntaxlab.errors import InputError, warn
from syntaxlab.files import plain_suffix, read_text, without_compression
from syntaxlab.folders import entries, first_names, is_documentation, is_hidden, warn_unread
from syntaxlab.items.layouts import Layout, TableReader
from syntaxlab.items.published import filled_lines, read_clams, read_json_lines, read_syntaxgym
from syntaxlab.items.suites import CELL, ITEM, Suite, repeats_an_item
from syntaxlab.sheets.reading import WORKBOOKS, header_names, read_sheet

_SLIPS = {
    "a no-break space or another invisible character": r"[\x00-\x1f\xa0\xad\u200b\u202f\ufeff]",
    "two spaces in a row": "  ",
    "a judgement mark": r"^[*?#]+\s?\w|[\s(]\*[\w(]",
}
_SHEETS = (".csv", ".tsv", *WORKBOOKS)
_SUFFIXES = (*_SHEETS, ".jsonl", ".json", ".txt")


def read_suite(paths: Sequence[Path], layout: Layout | None = None) -> Suite:
    layout = layout or Layout()
    named = [(file, name) for path in paths for file, name in _files(path, path)]
    suites = [_read_file(file, name, layout) for file, name in named]
    is_first = first_names(file for file, _ in named)
    files = [file for (file, _), first in zip(named, is_first, strict=True) if first]
    suites = [suite for suite, first in zip(suites, is_first, strict=True) if first]
    table = pd.concat([suite.table for suite in suites], ignore_index=True)
    regions = {key: value for suite in suites for key, value in suite.regions.items()}
    if layout.separator is not None and not regions:
        raise InputError(f"A separator goes between regions, and {paths[0]} has none.")
    _warn_of_slips(table["sentence"])
    not_items = next((suite.not_items for suite in suites if suite.not_items), None)
    if not not_items:
        _check_repeats(table)
    predictions = {key: value for suite in suites for key, value in suite.predictions.items()}
    return Suite(table, regions, predictions, files, not_items)


def _warn_of_slips(sentences: Collection[str]) -> None:
    for slip, pattern in _SLIPS.items():
        if odd := [sentence for sentence in sentences if re.search(pattern, sentence)]:
            message = (
                f"{len(odd)} sentences have {slip}, which a model reads as written. The first is"
                f" {odd[0]!r}."
            )
            warn(message)


def _check_repeats(table: pd.DataFrame) -> None:
    if (repeated := table.duplicated(CELL)).any():
        row = table[repeated].iloc[0]
        raise InputError(
            f"In {row['paradigm']}, item {row['item']} has condition {row['condition']!r} twice. "
            "Give each item, and each file, a name of its own."
        )
    if copies := len(table[repeats_an_item(table)].drop_duplicates(ITEM)):
        message = f"{copies} items repeat an earlier one. Each counts toward the accuracy."
        warn(message)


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


def _read_file(path: Path, name: str, layout: Layout) -> Suite:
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


def _sentence_list(path: Path, lines: list[tuple[int, str]]) -> Suite:
    if not lines:
        raise InputError(f"{path} is empty.")
    with_tabs = [number for number, line in lines if "\t" in line]
    if len(with_tabs) >= len(lines) / 2:
        raise InputError(
            f"{path}, line {with_tabs[0]}: tabs part columns here, and no header names them. "
            "Add a first row that names a column sentence, or the columns good and bad."
        )
    table = pd.DataFrame({"sentence": [line for _, line in lines]}, dtype="str")
    return Suite(table, not_items=f"{path} is a list of sentences, not a set of pairs or items.")
