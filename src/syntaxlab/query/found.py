"""A batch of matches, as columns; and one match, for those that are looked at."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from syntaxlab.arrays import Array
from syntaxlab.corpus.bundles import Origin
from syntaxlab.corpus.naming import Corpus
from syntaxlab.query.compiler import Query
from syntaxlab.query.engine import ready, run
from syntaxlab.query.locating import Batch
from syntaxlab.trees.passages import meta_values, passages
from syntaxlab.trees.rows import PIECE_SHIFT, anchors, integers, numbers_of, sentences, strings
from syntaxlab.trees.sentence import Sentence


class Kept(NamedTuple):
    """What a search keeps of its matches' sentences."""

    rows: bool = False
    texts: bool = False
    """With their sent_id."""


class Names(NamedTuple):
    nodes: Sequence[str]
    columns: Sequence[str]


@dataclass(frozen=True, eq=False)
class Occurrence:
    """A sentence at one place in a corpus, built only if it is looked at."""

    source: str
    corpus: Corpus
    place: tuple[int, int]
    """The numbers of its piece and of the sentence in that."""
    rows: pa.Table

    @cached_property
    def sentence(self) -> Sentence:
        return next(sentences(self.rows))


@dataclass(frozen=True)
class Match:
    occurrence: Occurrence
    words: dict[str, int]
    """The word number of each name, unless it matched the anchor or an empty node."""
    values: dict[str, Any]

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


@dataclass(frozen=True)
class Found:
    names: Names
    origins: Sequence[Origin]
    matches: pa.Table
    """As in `Query`."""
    ranks: Array
    """Each one's place among all the matches of the search."""
    sentences: pa.Table
    """`sentence`, and `sent_id` and `text` if they are kept."""
    rows: pa.Table | None

    def __len__(self) -> int:
        return len(self.matches)

    @cached_property
    def sentence_of_match(self) -> Array:
        numbers = numbers_of(self.sentences["sentence"])
        return np.searchsorted(numbers, numbers_of(self.matches["sentence"]))

    @property
    def piece_of_match(self) -> Array:
        return numbers_of(self.matches["sentence"]) >> PIECE_SHIFT

    @property
    def values(self) -> dict[str, pa.Array]:
        columns = enumerate(self.names.columns)
        return {name: self.matches[f"value{n}"].combine_chunks() for n, name in columns}

    def by_piece(self, values: Sequence[str | None]) -> pa.Array:
        """A column with the value of each match's piece."""
        return pa.DictionaryArray.from_arrays(integers(self.piece_of_match), strings(values))

    def texts(self) -> dict[str, pa.Array]:
        place = integers(self.sentence_of_match)
        return {
            name: pa.DictionaryArray.from_arrays(place, self.sentences[name].combine_chunks())
            for name in self.sentences.column_names[1:]
        }

    def table(self) -> pa.Table:
        """As `search` gives it. What is the same for a sentence's matches is held only once."""
        sources = self.by_piece([Path(origin.source).name for origin in self.origins])
        return pa.table({"source": sources} | self.texts() | self.values)

    def __iter__(self) -> Iterator[Match]:
        return self.some(0, len(self))

    def some(self, start: int, stop: int) -> Iterator[Match]:
        columns = self.matches[start:stop].to_pydict().values()
        nodes = list(map(str, self.names.nodes))
        for place, (_, *values) in enumerate(zip(*columns, strict=True), start):
            words = {name: word for name, word in zip(nodes, values, strict=False) if word}
            keyed = dict(zip(self.names.columns, values[len(nodes) :], strict=True))
            yield Match(self._occurrence(int(self.sentence_of_match[place])), words, keyed)

    @cached_property
    def _starts(self) -> Array:
        assert self.rows is not None
        return np.append(anchors(self.rows), len(self.rows))

    @cached_property
    def _occurrences(self) -> dict[int, Occurrence]:
        return {}

    def _occurrence(self, index: int) -> Occurrence:
        assert self.rows is not None
        if index not in self._occurrences:
            piece, number = divmod(self.sentences["sentence"][index].as_py(), 1 << PIECE_SHIFT)
            source, corpus, serial = self.origins[piece]
            rows = self.rows[self._starts[index] : self._starts[index + 1]]
            self._occurrences[index] = Occurrence(source, corpus, (serial, number), rows)
        return self._occurrences[index]


def tabulate(query: Query, names: Names, kept: Kept, batch: Batch) -> Found:
    # Keys settle the order only where two enhanced edges join the same nodes.
    nodes = ["sentence", *(f"node{n}" for n in range(query.node_count))]
    order = "ALL" if query.enhanced else ", ".join(nodes)
    is_prefix = batch.wanted[-1] == len(batch.wanted) - 1
    limit = f"LIMIT {batch.wanted[-1] + 1}" if len(batch.wanted) < 1000 else ""
    with ready(query, batch.rows, batch.origins) as database:
        listed = run(database, query, "*", f"ORDER BY {order} {limit}").to_arrow_table()
    matches = listed[: len(batch.wanted)] if is_prefix else listed.take(integers(batch.wanted))
    about = {"sentence": batch.rows["sentence"].take(integers(anchors(batch.rows)))}
    if kept.texts:
        about |= {"sent_id": meta_values(batch.rows, "sent_id"), "text": passages(batch.rows).text}
    return Found(
        names,
        batch.origins,
        matches,
        batch.ranks,
        pa.table(about),
        batch.rows if kept.rows else None,
    )


def as_frame(tables: Sequence[pa.Table]) -> Any:
    """A DataFrame, with plain text in place of dictionaries."""
    whole = pa.concat_tables(tables)
    plain = [
        column.cast(pa.large_string()) if pa.types.is_dictionary(column.type) else column
        for column in whole.columns
    ]
    return pa.table(plain, whole.column_names).to_pandas()
