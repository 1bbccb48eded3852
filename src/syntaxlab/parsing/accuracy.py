"""A parser's precision and recall for one request, cell by cell, and counts corrected by them."""

import html
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from syntaxlab.arguments import checked
from syntaxlab.corpus.parsers import Parser, make_parser
from syntaxlab.corpus.sources import Corpora
from syntaxlab.corpus.store import Manifest, Store
from syntaxlab.corpus.workers import Workers
from syntaxlab.errors import InputError, some_of, warn
from syntaxlab.files import StrPath
from syntaxlab.parsing import DEFAULT_MAX_WORDS
from syntaxlab.parsing.alignment import Aligned, Place
from syntaxlab.parsing.comparing import Census, Labels, Question, parsed_anew
from syntaxlab.query.coverage import check_labels
from syntaxlab.stats.corrected import Corrected, Stratum, corrected
from syntaxlab.stats.proportions import wilson_interval
from syntaxlab.trees.rows import sentences

MAX_SENTENCES = 200_000
_UNLIKE = 0.01


class Scores(NamedTuple):
    gold: int
    found: int
    both: int
    precision: float
    precision_low: float
    precision_high: float
    recall: float
    recall_low: float
    recall_high: float


@dataclass(frozen=True, repr=False)
class Checked:
    table: pd.DataFrame
    """A row for each cell."""
    sentences: int
    """Those that were compared."""
    left_out: dict[str, int]

    def __repr__(self) -> str:
        return "\n".join([self.table.round(3).to_string(index=False), *self.notes()])

    def notes(self) -> list[str]:
        lines = [f"Left out: {number:,} {reason}" for reason, number in self.left_out.items()]
        return [f"{self.sentences:,} sentences were compared.", *lines]

    def _repr_html_(self) -> str:
        return f"{self.table.to_html(index=False)}<p>{html.escape(' '.join(self.notes()))}</p>"


@checked
def parser_accuracy(
    request: StrPath,
    treebank: Corpora,
    parser: str,
    keys: Sequence[str] | str = (),
    *,
    correct: StrPath | None = None,
    lexicons: Mapping[str, Any] | None = None,
    to: str | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Checked:
    """Parse a treebank's text, and compare the request's matches with the treebank's own.

    `correct` is a store that the same parser made, whose counts are then corrected. The other
    arguments are as for `count`.
    """
    question = Question.read(request, keys, lexicons, to, Workers(workers, scheduler))
    made = make_parser(parser)
    check_labels(question.request, list(question.keys.values()), made.foreign_labels)
    max_words = DEFAULT_MAX_WORDS if correct is None else _max_words_of(Path(correct), made)
    census = None if correct is None else Census.taken(question, question.searcher(correct))
    aligned, gold, found = _compared(question, treebank, made, max_words)
    cells = {*gold, *found, *(census.by_cell if census else [])}
    ordered = sorted(cells, key=lambda cell: (-gold[cell].total(), cell))
    table = question.table({c: _scores(gold[c], found[c]) for c in ordered}, Scores._fields)
    if census:
        table["count"] = [len(census.of(cell)) for cell in ordered]
        rows = [_corrected(census, c, aligned.size, gold[c], found[c], seed) for c in ordered]
        table[["corrected", "low", "high"]] = np.array(rows).reshape(-1, 3)
        _warn_if_unlike(census, ordered, aligned.size, found)
    return Checked(table, aligned.compared, aligned.left_out)


def _max_words_of(store: Path, parser: Parser) -> int:
    manifest = Manifest.read(store)
    if not manifest or "parser" not in manifest.settings:
        raise InputError(f"{store} is not a store that `parse` made.")
    if manifest.settings["parser"] != parser.identify():
        raise InputError(f"Store {store} was made by another parser, or another version of it.")
    return int(manifest.settings["max_words"])


ByCell = defaultdict[Labels, Counter[Place]]


def _compared(
    question: Question, treebank: Corpora, parser: Parser, max_words: int
) -> tuple[Aligned, ByCell, ByCell]:
    """The treebank's matches, and the parser's."""
    searcher = question.searcher(treebank)
    if sum(shard.sentences for shard in searcher.shards) > MAX_SENTENCES:
        raise InputError(f"The treebank has over {MAX_SENTENCES:,} sentences. Use a part of it.")
    if any(shard.is_parsed_text for shard in searcher.shards):
        raise InputError(
            "The treebank is a parser's own output. Name trees that people have checked, and give "
            "your store as --correct."
        )
    gold_matches = question.matches(searcher)
    gold = [list(sentences(shard.rows())) for shard in searcher.shards]
    texts = [sentence.text for own in gold for sentence in own]
    store: Store = parsed_anew(texts, parser, max_words, question.workers)
    aligned = Aligned(gold, [list(sentences(shard.rows())) for shard in store.shards], max_words)
    sides = []
    for matches, place_of in (
        (gold_matches, aligned.of_gold),
        (question.matches(question.searcher(store)), aligned.of_parsed),
    ):
        by_cell = ByCell(Counter)
        for labels, match in matches:
            if place := place_of(match):
                by_cell[labels][place] += 1
        sides.append(by_cell)
    return aligned, sides[0], sides[1]


def _scores(gold: Counter[Place], found: Counter[Place]) -> Scores:
    both = (gold & found).total()
    shares: list[float] = []
    for total in (found.total(), gold.total()):
        bounds = map(float, wilson_interval(both, total))
        shares += [both / total, *bounds] if total else [math.nan] * 3
    return Scores(gold.total(), found.total(), both, *shares)


def _by_sentence(matches: Counter[Place], size: int) -> np.ndarray:
    return np.bincount([place.sentence for place in matches.elements()], minlength=size)


def _corrected(
    census: Census, cell: Labels, size: int, gold: Counter[Place], found: Counter[Place], seed: int
) -> Corrected:
    """Sentences in which the parser finds the cell are taken to err as the treebank's do, and
    likewise the others."""
    parsed = _by_sentence(found, size)
    errors = _by_sentence(gold, size) - parsed
    with_matches = len(np.unique(census.of(cell)))
    strata = [
        Stratum(with_matches, errors[parsed > 0], has_matches=True),
        Stratum(census.size - with_matches, errors[parsed == 0], has_matches=False),
    ]
    return corrected(len(census.of(cell)), 0, strata, seed)


def _warn_if_unlike(census: Census, cells: Sequence[Labels], size: int, found: ByCell) -> None:
    """The one consequence of that assumption which can be seen."""
    unlike = []
    for cell in cells:
        own = len(np.unique(census.of(cell)))
        other = np.count_nonzero(_by_sentence(found[cell], size))
        share = size / (size + census.size)
        if own + other and binomtest(other, own + other, share).pvalue < _UNLIKE / len(cells):
            unlike.append(", ".join(cell) or "the request")
    if unlike:
        warn(
            f"The parser finds {some_of(unlike)} at different rates in the store and the treebank, "
            "so their texts differ, and the correction may be off. `confirm` needs no treebank."
        )
