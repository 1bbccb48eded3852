"""Matches, with their sentences."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from syntaxlab.arguments import checked
from syntaxlab.corpus.sources import Corpora
from syntaxlab.errors import InputError
from syntaxlab.files import StrPath
from syntaxlab.query.engine import Found
from syntaxlab.query.matching import Searcher
from syntaxlab.query.parse import parse_key, read_request
from syntaxlab.trees.rows import anchors, sentences
from syntaxlab.trees.sentence import Sentence
from syntaxlab.trees.writing import format_rows

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Occurrence:
    """A sentence at one place in a corpus, built only if it is looked at."""

    source: str
    place: tuple[int, int]
    """The numbers of its part and of the sentence in that."""
    rows: pa.Table

    @cached_property
    def sentence(self) -> Sentence:
        return next(sentences(self.rows))


@dataclass(frozen=True)
class Match:
    occurrence: Occurrence
    words: dict[str, int]
    """The word number of each name, unless it matched the anchor or an empty node."""
    values: dict[str, str]

    @property
    def sentence(self) -> Sentence:
        return self.occurrence.sentence

    @property
    def origin(self) -> str:
        names = [
            Path(self.occurrence.source).name,
            *map(self.sentence.meta, ("document", "sent_id")),
        ]
        return " ".join(name for name in names if name)

    def alone(self) -> "Match":
        """With a copy of its sentence's rows, so that keeping it does not keep a whole shard."""
        rows = self.occurrence.rows
        return replace(
            self, occurrence=replace(self.occurrence, rows=rows.take(list(range(len(rows)))))
        )

    def pieces(self) -> list[tuple[str, str]]:
        """The text in pieces, each with the names that matched it, if any."""
        text, spans = self.sentence.passage
        names = defaultdict(list)
        for name, word in self.words.items():
            names[spans[word - 1]].append(name)
        pieces = []
        done = 0
        for start, end in sorted(names):
            pieces += [(text[done:start], ""), (text[start:end], ",".join(names[start, end]))]
            done = end
        return [*pieces, (text[done:], "")]


class Matches(list[Match]):
    is_complete = True
    """False if a limit left some out."""

    @property
    def table(self) -> "pd.DataFrame":
        import pandas as pd

        rows = [
            {
                "source": Path(m.occurrence.source).name,
                "sent_id": m.sentence.meta("sent_id"),
                "text": m.sentence.text,
            }
            | m.values
            for m in self
        ]
        return pd.DataFrame(rows, columns=None if rows else ["source", "sent_id", "text"])

    def conllu(self) -> str:
        """Each sentence once."""
        return "".join(format_rows(at.rows) for at, _ in groupby(m.occurrence for m in self))

    def _repr_html_(self) -> str:
        return str(self.table.to_html(max_rows=30))


def as_matches(
    parts: Iterable[Found], nodes: Sequence[str], keys: Sequence[str]
) -> Iterator[Match]:
    for part, found in enumerate(parts):
        if not found.matches:
            continue
        starts = [*anchors(found.rows).tolist(), len(found.rows)]
        for index, (number, matches) in enumerate(groupby(found.matches, lambda match: match[0])):
            rows = found.rows[starts[index] : starts[index + 1]]
            occurrence = Occurrence(found.source, (part, number), rows)
            for _, *values in matches:
                words = {str(name): word for name, word in zip(nodes, values, strict=False) if word}
                yield Match(occurrence, words, dict(zip(keys, values[len(nodes) :], strict=True)))


@checked
def search(
    request: StrPath,
    corpora: Corpora,
    columns: Sequence[str] | str = (),
    *,
    to: str | None = None,
    enhanced: bool = False,
    unique: bool = False,
    limit: int | None = None,
) -> Matches:
    """Matches in corpus order. `columns` are clustering keys: by default, each node's form."""
    if limit is not None and limit < 0:
        raise InputError(f"A limit is 0 or more, not {limit}. Leave it out to get every match.")
    if isinstance(columns, str):
        columns = [columns]
    parsed = read_request(request)
    columns = list(columns) or [f"{name}.form" for name in parsed.pattern.nodes]
    keys = [parse_key(column, parsed, "Column") for column in columns]
    searcher = Searcher(corpora, to, enhanced, unique)
    found = as_matches(searcher.find(parsed, keys), parsed.pattern.nodes, columns)
    matches = Matches(islice(found, limit))
    matches.is_complete = next(found, None) is None
    searcher.advise(parsed, keys, bool(matches))
    return matches
