"""For both checks of a parser: some sentences parsed anew, and a store's cells by sentence."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from syntaxlab.arrays import Array
from syntaxlab.cache import cache_folder
from syntaxlab.corpus.building import Earlier
from syntaxlab.corpus.documents import TextSource
from syntaxlab.corpus.parsers import Parser
from syntaxlab.corpus.parsing import Limits, parse_sources
from syntaxlab.corpus.store import Store
from syntaxlab.corpus.workers import Workers
from syntaxlab.errors import InputError
from syntaxlab.files import StrPath, fingerprint, write_text
from syntaxlab.query.finding import Finding
from syntaxlab.query.found import Kept, Match
from syntaxlab.query.matching import Searcher
from syntaxlab.query.parse import parse_key, read_request
from syntaxlab.query.syntax import META, Field, Key, Request, corpus_field
from syntaxlab.trees.rows import PIECE_SHIFT, numbers_of

MAX_CELLS = 100
Labels = tuple[str, ...]


class Question(NamedTuple):
    request: Request
    keys: dict[str, Key]
    to: str | None
    workers: Workers

    @classmethod
    def read(
        cls,
        request: StrPath,
        keys: Sequence[str] | str,
        lexicons: Mapping[str, Any] | None,
        to: str | None,
        workers: Workers,
    ) -> Question:
        texts = [keys] if isinstance(keys, str) else list(keys)
        parsed = read_request(request, lexicons, texts)
        by_text = {text: parse_key(text, parsed) for text in texts}
        for part in parsed.parts(by_text.values()):
            if isinstance(part, Field) and (part.owner == META or corpus_field(part, parsed)):
                raise InputError(
                    f"A sentence that is parsed anew has no {part.owner}.{part.name}. Leave it out."
                )
        return cls(parsed, by_text, to, workers)

    def searcher(self, corpora: Any) -> Searcher:
        return Searcher(corpora, self.to, workers=self.workers, index_all=True)

    def finding(self, searcher: Searcher) -> Finding:
        return Finding(searcher, self.request, self.keys, is_typed=False)

    def matches(self, searcher: Searcher) -> list[tuple[Labels, Match]]:
        found = [
            (tuple(match.values.values()), match) for match in self.finding(searcher).matches()
        ]
        check_cells({labels for labels, _ in found})
        return found

    def table(self, rows: Mapping[Labels, NamedTuple], columns: Sequence[str]) -> pd.DataFrame:
        listed = [(*labels, *row) for labels, row in rows.items()]
        return pd.DataFrame(listed, columns=[*self.keys, *columns])


def check_cells(cells: set[Labels]) -> None:
    if len(cells) > MAX_CELLS:
        raise InputError(f"The keys give over {MAX_CELLS} cells. Use keys with fewer values.")


def parsed_anew(texts: Sequence[str], parser: Parser, max_words: int, workers: Workers) -> Store:
    """Each text is a document, named by its place in the list. The store is kept in the cache."""
    folder = cache_folder("stores") / fingerprint(texts, parser.identify(), max_words)
    file = folder.with_suffix(".jsonl")
    records = [{"id": f"n{n}", "text": " ".join(text.split())} for n, text in enumerate(texts)]
    write_text(file, "".join(f"{json.dumps(record)}\n" for record in records), overwrite=True)
    sources = [TextSource("sentences", file)]
    return parse_sources(
        sources, parser, Path(folder), Limits(max_words, None), workers, Earlier.SHARE
    )


def document_number(name: str | None) -> int:
    """Of a sentence in a store from `parsed_anew`."""
    return int(str(name).removeprefix("n"))


@dataclass(frozen=True)
class Census:
    """A corpus's sentences, numbered from 0, and those of each cell."""

    size: int
    by_cell: dict[Labels, Array]
    """A sentence is there once for each match."""

    @classmethod
    def taken(cls, question: Question, searcher: Searcher) -> Census:
        firsts = np.cumsum([0, *(shard.sentences for shard in searcher.shards)])
        parts = defaultdict[Labels, list[Array]](list)
        finding = question.finding(searcher)
        for found in finding.batches(Kept()):
            offsets = firsts[[origin.number for origin in found.origins]]
            within = numbers_of(found.matches["sentence"]) % (1 << PIECE_SHIFT)
            numbers = offsets[found.piece_of_match] + within
            columns = [column.to_pylist() for column in found.values.values()]
            labels = list(zip(*columns, strict=True)) if columns else [()] * len(found)
            check_cells({*parts, *labels})
            code_of = {cell: code for code, cell in enumerate(Counter(labels))}
            codes = np.array([code_of[cell] for cell in labels])
            for cell, code in code_of.items():
                parts[cell].append(numbers[codes == code])
        finding.advise()
        return cls(int(firsts[-1]), {cell: np.concatenate(own) for cell, own in parts.items()})

    def of(self, cell: Labels) -> Array:
        return self.by_cell.get(cell, np.zeros(0, int))
