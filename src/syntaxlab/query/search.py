"""Matches, with their sentences and their columns."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, chain
from typing import Any, overload

lazy import pandas as pd

from syntaxlab.arguments import checked
from syntaxlab.corpus.naming import read_catalogue
from syntaxlab.corpus.sources import Corpora
from syntaxlab.corpus.workers import Workers
from syntaxlab.errors import InputError, counted
from syntaxlab.files import StrPath, composed
from syntaxlab.query.contributions import contributions_table
from syntaxlab.query.finding import Finding, Selection
from syntaxlab.query.found import Found, Kept, Match, as_frame
from syntaxlab.query.matching import Searcher
from syntaxlab.query.parse import parse_key, read_request, within_cells
from syntaxlab.query.syntax import CONTEXTS, Key, Request
from syntaxlab.trees.writing import format_rows
lazy from syntaxlab.query.examples import latex_examples

Columns = Mapping[str, str] | Sequence[str] | str
FIRST_COLUMNS = ("source", "sent_id", "text")


class Matches(Sequence[Match]):
    """A match becomes an object only when it is looked at."""

    def __init__(self, finding: Finding) -> None:
        self._batches = list(finding.batches(Kept(rows=True, texts=True)))
        self._ends = list(accumulate(map(len, self._batches)))
        self._columns = [*FIRST_COLUMNS, *finding.columns]
        self._contributions = finding.contributions
        self.is_complete = finding.is_complete
        """False if a limit left some out."""

    def __len__(self) -> int:
        return self._ends[-1] if self._ends else 0

    def __iter__(self) -> Iterator[Match]:
        return chain.from_iterable(self._batches)

    @overload
    def __getitem__(self, index: int) -> Match: ...

    @overload
    def __getitem__(self, index: slice) -> list[Match]: ...

    def __getitem__(self, index: int | slice) -> Match | list[Match]:
        place = range(len(self))[index]
        if isinstance(place, range):
            return [self[each] for each in place]
        number = bisect_right(self._ends, place)
        batch = self._batches[number]
        within = place - self._ends[number] + len(batch)
        return next(batch.some(within, within + 1))

    @property
    def table(self) -> pd.DataFrame:
        tables = list(map(Found.table, self._batches))
        return as_frame(tables) if tables else pd.DataFrame(columns=self._columns)

    @property
    def corpora(self) -> pd.DataFrame:
        """Each one's size and all its matches, of which these may be a sample."""
        if not self.is_complete:
            raise InputError("The search stopped at its limit. Use `count` to see each corpus.")
        return contributions_table(self._contributions)

    def conllu(self) -> str:
        """Each sentence once."""
        return "".join(format_rows(found.rows) for found in self._batches)

    @checked
    def latex(self, style: str = "gb4e") -> str:
        """Numbered, glossed examples for `gb4e` or `expex`, or trees for `tikz`."""
        return latex_examples(self, style)

    def __repr__(self) -> str:
        return f"<{counted(len(self), 'match')}>"

    def _repr_html_(self) -> str:
        return str(self.table.to_html(max_rows=30))


def named_keys(columns: Columns, context: bool = False) -> dict[str, str]:
    """Each key's text, by its column's name. Unless it is `NAME=KEY`, that is the key itself."""
    if isinstance(columns, Mapping):
        pairs = list(columns.items())
    else:
        pairs = list(map(_name_and_key, [columns] if isinstance(columns, str) else columns))
    if context:
        pairs += [(name, f"{name}()") for name in CONTEXTS]
    named: dict[str, str] = {}
    for name, key in pairs:
        if not isinstance(name, str) or not isinstance(key, str):
            raise InputError(f"A column's name and key are text, unlike {name!r}: {key!r:.60}.")
        if name in FIRST_COLUMNS or named.setdefault(name, key) != key:
            raise InputError(f"The table has a column {name!r} already. Choose another name.")
    return named


def _name_and_key(text: str) -> tuple[str, str]:
    named = re.fullmatch(r"(?s)\s*([^.={(\[]+?)\s*=(.*)", text)
    return (composed(named[1]), named[2].strip()) if named else (text, text)


def parsed_columns(request: Request, columns: Columns, context: bool) -> dict[str, Key]:
    """By default, each node's form."""
    texts = named_keys(columns or [f"{name}.form" for name in request.pattern.nodes], context)
    return {name: parse_key(text, request, "Column") for name, text in texts.items()}


def planned_search(
    request: StrPath,
    corpora: Corpora,
    columns: Columns,
    selection: Selection,
    *,
    context: bool,
    cell: Mapping[str, str],
    lexicons: Mapping[str, Any] | None,
    catalogue: Any,
    to: str | None,
    enhanced: bool,
    unique: bool,
    workers: Workers,
) -> Finding:
    """For `search`, and for those who write its matches out as they come."""
    texts = named_keys(columns, context)
    parsed = read_request(request, lexicons, [*texts.values(), *cell])
    parsed = within_cells(parsed, list(cell.items()))
    keys = parsed_columns(parsed, columns, context)
    searcher = Searcher(corpora, to, enhanced, unique, workers, read_catalogue(catalogue))
    return Finding(searcher, parsed, keys, selection)


@checked
def search(
    request: StrPath,
    corpora: Corpora,
    columns: Columns = (),
    *,
    limit: int | None = None,
    sample: int | None = None,
    seed: int = 0,
    context: bool = False,
    cell: Mapping[str, str] | None = None,
    lexicons: Mapping[str, Any] | None = None,
    catalogue: Any = None,
    to: str | None = None,
    enhanced: bool = False,
    unique: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Matches:
    """Matches in corpus order: all, the first `limit`, or a `sample` drawn with `seed`.

    `columns` are keys, by default each node's form; a dict or `NAME=KEY` names them. `context`
    adds `left`, `hit` and `right`. `cell` keeps the matches of one cell of a count, as in
    {"V#O": "O << V"}. The other arguments are as for `count`.
    """
    finding = planned_search(
        request,
        corpora,
        columns,
        Selection(limit, sample, seed),
        context=context,
        cell=cell or {},
        lexicons=lexicons,
        catalogue=catalogue,
        to=to,
        enhanced=enhanced,
        unique=unique,
        workers=Workers(workers, scheduler),
    )
    matches = Matches(finding)
    finding.advise()
    return matches
