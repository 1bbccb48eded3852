"""A search's matches, written to a file as they are found."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from syntaxlab.errors import counted
from syntaxlab.files import atomic
from syntaxlab.query.finding import Finding
from syntaxlab.query.found import Kept
from syntaxlab.query.search import FIRST_COLUMNS
from syntaxlab.trees.writing import format_rows
lazy from syntaxlab.query.examples import latex_examples
lazy from syntaxlab.report.page import matches_page
lazy from syntaxlab.sheets.streamed import csv_header, csv_lines

SUFFIXES = (".csv", ".conllu", ".html", ".tex")
DEFAULT_LIMITS = {"": 20, ".html": 500, ".tex": 500}
"""By suffix, which is blank for the terminal."""


def note(finding: Finding) -> str:
    """How many matches a finished search gave."""
    if not finding.is_complete:
        return f"The first {finding.selection.limit:,} matches; --limit 0 gives all."
    if finding.drawn and len(finding.drawn) < finding.total:
        sample = f"A sample of {len(finding.drawn):,} of {finding.total:,} matches"
        return f"{sample}, with seed {finding.selection.seed}."
    return f"{counted(finding.total, 'match')}."


def save_matches(finding: Finding, out: Path, request: str, style: str, overwrite: bool) -> None:
    """`request` is its text, for a page to show; `style` is for LaTeX."""
    with atomic(out, overwrite=overwrite) as partial, partial.open("wb") as file:
        file.writelines(_contents(finding, out.suffix.lower(), request, style))


def _contents(
    finding: Finding, suffix: str, request: str, style: str
) -> Iterator[bytes | pa.Buffer]:
    if suffix == ".csv":
        yield csv_header([*FIRST_COLUMNS, *finding.columns])
        for found in finding.batches(Kept(texts=True)):
            yield from csv_lines(found.table())
    elif suffix == ".conllu":
        for found in finding.batches(Kept(rows=True)):
            yield format_rows(found.rows).encode()
    elif suffix == ".tex":
        yield latex_examples(finding.matches(), style).encode()
    else:
        matches = list(finding.matches())
        yield matches_page(request, matches, note(finding)).encode()
