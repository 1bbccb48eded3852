"""Any page of a request's matches, in indexed corpora. Nothing is counted twice, and nothing
before it is needed."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple

import numpy as np

from syntaxlab.arrays import Array
from syntaxlab.corpus.bundles import Bundle
from syntaxlab.corpus.database import interruptible
from syntaxlab.corpus.store import Shard
from syntaxlab.query.compiler import compile_request
from syntaxlab.query.contributions import Contribution, by_corpus
from syntaxlab.query.found import Kept, Match, Names, tabulate
from syntaxlab.query.locating import Located, batches, counted_by_sentence
from syntaxlab.query.matching import Searcher
from syntaxlab.query.syntax import Key, Request
from syntaxlab.trees.rows import sentences
from syntaxlab.trees.sentence import Sentence


class Neighbours(NamedTuple):
    before: list[Sentence]
    after: list[Sentence]


class Pager:
    def __init__(
        self, searcher: Searcher, request: Request, columns: Mapping[str, Key], seed: int = 0
    ) -> None:
        self.searcher = searcher
        self.request = request
        enhanced = searcher.enhanced
        keys = list(columns.values())
        searcher.check_answerable(request, keys)
        self._plain = compile_request(request, [], enhanced, seed=seed)
        self._keyed = compile_request(request, keys, enhanced, typed=True, seed=seed)
        self._names = Names(request.pattern.nodes, list(columns))
        self._bundles = list(searcher.bundles())
        self._counted: list[list[Contribution]] = []
        """For each of the first bundles."""

    @property
    def contributions(self) -> list[Contribution]:
        """As far as they are counted."""
        parts = [part for own in self._counted for part in own]
        return by_corpus([*map(Contribution, self.searcher.corpora), *parts])

    def _totals(self) -> list[int]:
        return [sum(part.matches for part in own) for own in self._counted]

    def count(self, enough: int | None = None) -> int:
        """The number of matches, or any number from `enough` on."""
        total = sum(self._totals())
        if enough is not None and total >= enough:
            return total
        counting = self.searcher.tallies(self._plain, len(self._counted), gathers=enough is None)
        with closing(counting):
            for tally in counting:
                self._note(tally.contributions)
                total += tally.cells.total()
                if enough is not None and total >= enough:
                    break
        return total

    def _note(self, parts: list[Contribution]) -> None:
        """Those of the next bundles' pieces."""
        while parts:
            size = len(self._bundles[len(self._counted)].pieces)
            self._counted.append(parts[:size])
            parts = parts[size:]

    def matches(self, ranks: Sequence[int]) -> list[Match]:
        """At these places among all the matches, in this order. Those past the end are left out."""
        total = self.count(max(ranks, default=-1) + 1)
        wanted = np.array(sorted(rank for rank in ranks if rank < total), int)
        totals = self._totals()
        ends = np.cumsum(totals, dtype=int)
        owner = np.searchsorted(ends, wanted, "right")
        tasks = [
            partial(self._listed, self._bundles[n], ends[n] - totals[n], wanted[owner == n])
            for n in np.unique(owner)
        ]
        results: Iterator[dict[int, Match]] = self.searcher.workers.run(tasks, threads=True)
        with interruptible():
            by_rank = {rank: match for own in results for rank, match in own.items()}
        return [by_rank[rank] for rank in ranks if rank < total]

    def _listed(self, bundle: Bundle, first_rank: int, ranks: Array) -> dict[int, Match]:
        numbers, counts = counted_by_sentence(self._plain, bundle)
        used = numbers[np.searchsorted(first_rank + np.cumsum(counts), ranks, "right")]
        located = Located(bundle.origins, numbers, counts, bundle.sentence_rows(used), [])
        listed: dict[int, Match] = {}
        for batch in batches(located, first_rank, ranks):
            found = tabulate(self._keyed, self._names, Kept(rows=True), batch)
            listed.update(zip(found.ranks.tolist(), found, strict=True))
        return listed


def neighbours(searcher: Searcher, place: tuple[int, int], reach: int) -> Neighbours:
    """The sentences around an `Occurrence`'s place, as far as its file and its document go."""
    piece, number = place
    members = [member for member in searcher.members if isinstance(member.part, Shard)]
    shards = searcher.shards
    own = shards[piece]
    run: list[Sentence] = []
    middle = 0
    for step in (-1, 0, 1):
        other = piece + step
        if not 0 <= other < len(shards) or members[other].corpus != members[piece].corpus:
            continue
        shard = shards[other]
        if (shard.path.parent, shard.source) != (own.path.parent, own.source):
            continue
        shift = {-1: shard.sentences, 0: 0, 1: -own.sentences}[step]
        numbers = np.arange(number - reach, number + reach + 1) + shift
        numbers = numbers[(numbers >= 0) & (numbers < shard.sentences)]
        if len(numbers):
            middle += int(np.sum(numbers < number + shift))
            run += sentences(shard.sentence_rows(numbers))
    starts = [n for n in range(1, len(run)) if _starts_a_document(run[n - 1], run[n])]
    first = max((n for n in starts if n <= middle), default=0)
    stop = min((n for n in starts if n > middle), default=len(run))
    return Neighbours(run[first:middle], run[middle + 1 : stop])


def _starts_a_document(previous: Sentence, sentence: Sentence) -> bool:
    if previous.meta("document") != sentence.meta("document"):
        return True
    if name := sentence.meta("newdoc id"):  # Some treebanks repeat it before every sentence.
        return name != previous.meta("newdoc id")
    return bool(re.search(r"(?m)^#\s*newdoc\b", sentence.comments))
