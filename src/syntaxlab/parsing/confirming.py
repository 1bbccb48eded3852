"""A fast parser's counts, put right by an accurate one: in all the sentences of the rare cells,
and in samples of the others."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from syntaxlab.arguments import checked
from syntaxlab.arrays import Array
from syntaxlab.corpus.parsers import make_parser
from syntaxlab.corpus.sources import Corpora, read_sentences
from syntaxlab.corpus.store import Manifest, Shard, Store
from syntaxlab.corpus.workers import Workers
from syntaxlab.errors import InputError
from syntaxlab.files import StrPath
from syntaxlab.parsing.accuracy import MAX_SENTENCES, Checked
from syntaxlab.parsing.comparing import Census, Labels, Question, document_number, parsed_anew
from syntaxlab.query.coverage import check_labels
from syntaxlab.stats.corrected import Stratum, corrected
from syntaxlab.trees.conllu import MAX_WORDS
from syntaxlab.trees.rows import sentences


class Confirmed(NamedTuple):
    count: int  # type: ignore[assignment]
    checked: int
    """The fast parser's matches in the sentences that were parsed again."""
    confirmed: int
    """As many of those as the accurate parser has too, in the same sentence."""
    missed: int
    """Its further matches there."""
    corrected: float
    low: float
    high: float


class _Lot(NamedTuple):
    """The sentences whose rarest cell is the same, or that have no match."""

    size: int
    sample: Array


@checked
def confirm(
    request: StrPath,
    corpora: Corpora,
    parser: str,
    keys: Sequence[str] | str = (),
    *,
    per_cell: int = 200,
    rest: int = 2000,
    lexicons: Mapping[str, Any] | None = None,
    to: str | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Checked:
    """Estimate the counts that `parser` would give for corpora that another has parsed.

    It parses up to `per_cell` sentences of each cell, and `rest` of those with no match. The other
    arguments are as for `count`.
    """
    if min(per_cell, rest) < 1:
        raise InputError("Parse 1 or more sentences of each cell, and of the rest.")
    question = Question.read(request, keys, lexicons, to, Workers(workers, scheduler))
    made = make_parser(parser)
    check_labels(question.request, list(question.keys.values()), made.foreign_labels)
    searcher = question.searcher(corpora)
    manifests = [Manifest.read(folder) for folder in {s.path.parent for s in searcher.shards}]
    if any(own and own.settings.get("parser") == made.identify() for own in manifests):
        raise InputError(
            "That parser made the store, so it would confirm everything. Name another."
        )
    census = Census.taken(question, searcher)
    lots = _lots(census, per_cell, rest, np.random.default_rng(seed))
    drawn = np.sort(np.concatenate([lot.sample for lot in lots]))
    if len(drawn) > MAX_SENTENCES:
        raise InputError(f"That is over {MAX_SENTENCES:,} sentences. Lower --per-cell or --rest.")
    store = parsed_anew(_texts(searcher.shards, drawn), made, MAX_WORDS, question.workers)
    answered = drawn[_documents(store)]
    lots = [lot._replace(sample=np.intersect1d(lot.sample, answered)) for lot in lots]
    found = defaultdict[Labels, Counter[int]](Counter)
    for labels, match in question.matches(question.searcher(store)):
        found[labels][int(drawn[document_number(match.sentence.meta("document"))])] += 1
    cells = sorted({*census.by_cell, *found}, key=lambda cell: (-len(census.of(cell)), cell))
    rows = {cell: _confirmed(census.of(cell), found[cell], lots, seed) for cell in cells}
    lost = len(drawn) - len(answered)
    left_out = {"sentences that the parser skipped or broke on": lost} if lost else {}
    return Checked(question.table(rows, Confirmed._fields), len(answered), left_out)


def _lots(census: Census, per_cell: int, rest: int, rng: np.random.Generator) -> list[_Lot]:
    lots = []
    taken = np.zeros(0, int)
    for cell in sorted(census.by_cell, key=lambda cell: (len(census.of(cell)), cell)):
        own = np.setdiff1d(census.of(cell), taken)
        lots.append(_Lot(len(own), rng.choice(own, min(per_cell, len(own)), replace=False)))
        taken = np.union1d(taken, own)
    size = census.size - len(taken)
    ranks = rng.choice(size, min(rest, size), replace=False)
    skipped = np.searchsorted(taken - np.arange(len(taken)), ranks, "right")
    return [*lots, _Lot(size, ranks + skipped)]


def _texts(shards: Sequence[Shard], numbers: Array) -> list[str]:
    texts: list[str] = []
    first = 0
    for shard in shards:
        own = numbers[(numbers >= first) & (numbers < first + shard.sentences)] - first
        if len(own):
            texts += [sentence.text for sentence in sentences(shard.sentence_rows(own))]
        first += shard.sentences
    return texts


def _documents(store: Store) -> list[int]:
    parsed = read_sentences([store])
    return sorted({document_number(sentence.meta("document")) for sentence in parsed})


def _confirmed(screened: Array, found: Counter[int], lots: Sequence[_Lot], seed: int) -> Confirmed:
    """`screened` has the sentence of each of the fast parser's matches, in order."""
    strata = []
    checked = confirmed = 0
    for size, sample in lots:
        first = np.searchsorted(screened, sample, "right") - np.searchsorted(screened, sample)
        second = np.array([found[number] for number in sample.tolist()], int)
        strata.append(Stratum(size - len(sample), second - first, bool(first.any())))
        checked += int(first.sum())
        confirmed += int(np.minimum(first, second).sum())
    seen = found.total()
    estimate = corrected(len(screened) - checked + seen, seen, strata, seed)
    return Confirmed(len(screened), checked, confirmed, seen - confirmed, *estimate)
