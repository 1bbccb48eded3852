"""One pass over corpora for a request's matches: all, the first few, or a seeded sample."""

import random
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import numpy as np

from syntaxlab.arrays import Array
from syntaxlab.corpus.database import interruptible
from syntaxlab.errors import InputError
from syntaxlab.query.compiler import compile_request
from syntaxlab.query.contributions import Contribution, by_corpus
from syntaxlab.query.found import Found, Kept, Match, Names, tabulate
from syntaxlab.query.joins import is_connected
from syntaxlab.query.locating import Batch, Locator, batches, locate
from syntaxlab.query.matching import Searcher
from syntaxlab.query.syntax import Key, Request
from syntaxlab.trees import passages
from syntaxlab.trees.rows import COLUMNS

MAX_SAMPLE = 1_000_000


@dataclass(frozen=True)
class Selection:
    limit: int | None = None
    sample: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.limit is not None and self.limit < 0:
            raise InputError(
                f"A limit is 0 or more, not {self.limit}. Leave it out to get every match."
            )
        if self.sample is not None and not 1 <= self.sample <= MAX_SAMPLE:
            raise InputError(f"A sample has from 1 to {MAX_SAMPLE:,} matches, not {self.sample}.")
        if self.sample and self.limit is not None:
            raise InputError("A sample has its own size, so leave out the limit.")
        if self.seed < 0:
            raise InputError(f"A seed is 0 or more, not {self.seed}.")


def drawn_ranks(total: int, size: int, seed: int) -> list[int]:
    """In the order of drawing, so that a larger sample starts with the same matches."""
    rng = random.Random(seed)
    ranks: dict[int, None] = {}
    while len(ranks) < min(size, total):
        ranks[rng.randrange(total)] = None
    return list(ranks)


class Finding:
    """`contributions` and `is_complete` are known once the batches have been gone through."""

    def __init__(
        self,
        searcher: Searcher,
        request: Request,
        columns: Mapping[str, Key] | None = None,
        selection: Selection | None = None,
        is_typed: bool = True,
    ) -> None:
        """Unless `is_typed`, a column has the labels that a count gives."""
        self.is_typed = is_typed
        self.searcher = searcher
        self.request = request
        self.columns = columns or {}
        self.selection = selection or Selection()
        self.contributions: list[Contribution] = []
        """Past a limit, only of the corpora that were read, and then not of all their matches."""
        self.is_complete = True
        """False if a limit left some out."""
        self.drawn: list[int] | None = None
        """The ranks of a sample."""

    @property
    def total(self) -> int:
        return sum(each.matches for each in self.contributions)

    def batches(self, kept: Kept) -> Iterator[Found]:
        """In the corpora's order."""
        enhanced, seed = self.searcher.enhanced, self.selection.seed
        keys = list(self.columns.values())
        self.searcher.check_answerable(self.request, keys, kept.rows)
        keyed = compile_request(self.request, keys, enhanced, typed=self.is_typed, seed=seed)
        plain = compile_request(self.request, [], enhanced, seed=seed)
        columns = {*plain.columns, *keyed.columns, *(passages.COLUMNS if kept.texts else ())}
        limit = self.selection.limit
        may_explode = not is_connected(self.request.pattern)
        locator = Locator(
            plain,
            keyed,
            COLUMNS if kept.rows else columns,
            limit + 1 if limit is not None and may_explode else None,
        )
        names = Names(self.request.pattern.nodes, list(self.columns))
        tasks = (partial(tabulate, keyed, names, kept, batch) for batch in self._wanted(locator))
        results: Iterator[Found] = self.searcher.workers.run(tasks, threads=True)
        with interruptible():
            yield from results

    def matches(self) -> Iterator[Match]:
        for found in self.batches(Kept(rows=True)):
            yield from found

    def shuffled(self) -> list[Match]:
        """A sample, in the order in which it was drawn."""
        by_rank = {
            rank: match
            for found in self.batches(Kept(rows=True))
            for rank, match in zip(found.ranks.tolist(), found, strict=True)
        }
        return [by_rank[rank] for rank in self.drawn or []]

    def only(self, ranks: Sequence[int]) -> Finding:
        """A search for the matches at these places among this one's."""
        chosen = Finding(
            self.searcher, self.request, self.columns, Selection(seed=self.selection.seed)
        )
        chosen.drawn = list(ranks)
        return chosen

    def advise(self) -> None:
        """Past a limit, a corpus may lack matches only because it was not read to its end."""
        known = [each for each in self.contributions if self.is_complete or each.matches]
        self.searcher.advise(self.request, list(self.columns.values()), known, self.is_complete)

    def _wanted(self, locator: Locator) -> Iterator[Batch]:
        ranks = self._ranks()
        limit = self.selection.limit
        parts = list(map(Contribution, self.searcher.corpora))
        seen = 0
        with closing(self.searcher.each(partial(locate, locator))) as results:
            for located in results:
                yield from batches(located, seen, ranks)
                parts += located.contributions
                seen += int(located.counts.sum())
                if limit is not None and seen > limit:
                    self.is_complete = False
                    break
        self.contributions = by_corpus(parts)

    def _ranks(self) -> range | Array:
        limit, size, seed = self.selection.limit, self.selection.sample, self.selection.seed
        if size is not None:
            total = self.searcher.tally(self.request, seed=seed).cells.total()
            self.drawn = drawn_ranks(total, size, seed)
        if self.drawn is None:
            return range(sys.maxsize if limit is None else limit)
        return np.sort(np.array(self.drawn, int))
