"""Counting a request's matches in corpora."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice, repeat
from typing import Any

import pyarrow as pa

from syntaxlab.arguments import checked
from syntaxlab.cores import usable_cores
from syntaxlab.corpus.bundles import Bundle, bundles, gathered
from syntaxlab.corpus.database import interruptible
from syntaxlab.corpus.indexing import check_target
from syntaxlab.corpus.naming import Catalogue, Corpus, read_catalogue, warn_of_unlisted
from syntaxlab.corpus.opening import open_corpora
from syntaxlab.corpus.sources import Corpora
from syntaxlab.corpus.store import Shard
from syntaxlab.corpus.workers import Workers
from syntaxlab.errors import warn
from syntaxlab.files import StrPath
from syntaxlab.progress import Progress
from syntaxlab.query.advice import absent_terms
from syntaxlab.query.compiler import Query, compile_request
from syntaxlab.query.contributions import Contribution, by_corpus
from syntaxlab.query.counts import Counts
from syntaxlab.query.engine import Tally, count_bundle
from syntaxlab.query.hints import matched_anchors, missed_lookups, unknown_corpora, unlisted_values
from syntaxlab.query.multiword import multiword_hints
from syntaxlab.query.parse import parse_key, read_request
from syntaxlab.query.syntax import Key, Request, corpus_fields
lazy from syntaxlab.corpus.repeats import repeated_sentences
lazy from syntaxlab.query.coverage import check_covered, check_labels

# Most requests' terms all occur in a file's first few hundred sentences.
_ADVICE_BYTES = 1 << 20
_MOST_EXPLAINED = 10
_GATHERED_WORDS = 5_000_000


class Searcher:
    """Corpora, opened for any number of requests."""

    def __init__(
        self,
        corpora: Corpora,
        to: str | None = None,
        enhanced: bool = False,
        unique: bool | None = False,
        workers: Workers | None = None,
        catalogue: Catalogue | None = None,
        index_all: bool = False,
    ) -> None:
        """If `unique` is None, repeated sentences are left out only if any text was parsed here.
        `index_all` keeps an index of every file in the cache, which repays many requests."""
        check_target(to)
        self.to = to
        self.enhanced = enhanced
        self.workers = workers or Workers()
        self.members = open_corpora(corpora, to, self.workers, catalogue or {}, index_all)
        self.corpora = list(dict.fromkeys(member.corpus for member in self.members))
        warn_of_unlisted(self.corpora, catalogue or {})
        self._unique = unique

    @cached_property
    def _repeats(self) -> list[pa.Table] | None:
        """For each bundle, the sentences to skip."""
        unique = self._unique
        if unique or (unique is None and any(shard.is_parsed_text for shard in self.shards)):
            return list(repeated_sentences(bundles(self.members, self.to), self.workers))
        return None

    @property
    def repeats(self) -> int | None:
        """How many sentences are left out as repeated, if any can be."""
        return None if self._repeats is None else sum(map(len, self._repeats))

    @property
    def shards(self) -> list[Shard]:
        return [member.part for member in self.members if isinstance(member.part, Shard)]

    def absences(
        self,
        request: Request,
        keys: Sequence[Key],
        contributions: Sequence[Contribution],
        may_count: bool = True,
    ) -> list[str]:
        """Terms that the corpora lack, or that one of them does which gave no match."""
        has_matches = any(each.matches for each in contributions)
        absent = absent_terms(request, keys, self._glances(), self.enhanced, has_matches)
        absent += unknown_corpora(request, keys, self.corpora) + unlisted_values(request, keys)
        absent += matched_anchors(request)
        absent += missed_lookups(request, keys, self.count) if may_count else []
        hints = multiword_hints(request, self._glances(), has_matches)
        is_explained = has_matches and not request.cells
        return absent + hints + (self._why_empty(request, contributions) if is_explained else [])

    def _glances(self, corpus: Corpus | None = None) -> Iterator[Bundle]:
        members = [member for member in self.members if corpus in (None, member.corpus)]
        return bundles(members, self.to, _ADVICE_BYTES)

    def _why_empty(self, request: Request, contributions: Sequence[Contribution]) -> list[str]:
        """For the largest, since a small corpus lacks many things by chance."""
        empty = sorted(
            (c for c in contributions if c.words and not c.matches), key=lambda c: -c.words
        )
        needed = replace(request, excluded=())
        messages = []
        for each in empty[:_MOST_EXPLAINED]:
            causes = absent_terms(
                needed, [], self._glances(each.corpus), self.enhanced, False, brief=True
            )
            if causes:
                messages.append(f"{each.corpus.name} gives no match. {' '.join(causes)}")
        return messages

    def advise(
        self,
        request: Request,
        keys: Sequence[Key],
        contributions: Sequence[Contribution],
        may_count: bool = True,
    ) -> None:
        for message in self.absences(request, keys, contributions, may_count):
            warn(message)

    def count(self, request: Request, keys: Sequence[Key] = ()) -> Counter[tuple[str, ...]]:
        return self.tally(request, keys).cells

    def tally(self, request: Request, keys: Sequence[Key] = (), seed: int = 0) -> Tally:
        self.check_answerable(request, keys)
        query = compile_request(request, keys, self.enhanced, seed=seed)
        cells = Counter[tuple[str, ...]]()
        contributions = list(map(Contribution, self.corpora))
        for tally in self.tallies(query):
            cells.update(tally.cells)
            contributions += tally.contributions
        return Tally(cells, by_corpus(contributions))

    def check_answerable(
        self, request: Request, keys: Sequence[Key], needs_trees: bool = False
    ) -> None:
        special = [shard for shard in self.shards if shard.where or shard.foreign_labels]
        if special:
            check_labels(request, keys, max((shard.foreign_labels for shard in special), key=len))
            check_covered(request, keys, special, self._count_in_screened, needs_trees)

    def _count_in_screened(self, request: Request) -> int:
        screened = [m for m in self.members if isinstance(m.part, Shard) and m.part.where]
        counting = partial(count_bundle, compile_request(request, [], False))
        return sum(tally.cells.total() for tally in self.each(counting, bundles(screened, None)))

    def tallies(self, query: Query, start: int = 0, gathers: bool = True) -> Generator[Tally]:
        """From bundle `start` on. A query on few rows takes less time than setting it up does, so
        if it `gathers`, one serves several bundles."""
        rest: Iterator[Bundle] = islice(self.bundles(), start, None)
        if gathers and query.sieve and query.is_local and self._is_stored:
            words = sum(shard.words for shard in self.shards)
            rest = gathered(rest, min(_GATHERED_WORDS, words // (2 * usable_cores())))
        return self.each(partial(count_bundle, query), rest)

    @property
    def _is_stored(self) -> bool:
        return len(self.shards) == len(self.members)

    def bundles(self) -> Iterator[Bundle]:
        pairs = zip(bundles(self.members, self.to), self._repeats or repeat(None), strict=False)
        return (replace(bundle, repeats=skipped) for bundle, skipped in pairs)

    def each[Result](
        self, function: Callable[[Bundle], Result], some: Iterable[Bundle] | None = None
    ) -> Generator[Result]:
        """Its result for each of `some` bundles, by default all, in order."""
        some = self.bundles() if some is None else some
        total = None
        if self._is_stored:
            some = list(some)
            total = len(some)
        tasks = (partial(function, bundle) for bundle in some)
        is_converted = self._is_stored and all(shard.scheme == self.to for shard in self.shards)
        results: Generator[Result] = self.workers.run(tasks, threads=not self.to or is_converted)
        with interruptible(), Progress("Matching", total, "parts") as bar, closing(results):
            for result in results:
                bar.update()
                yield result


@checked
def count(
    request: StrPath,
    corpora: Corpora,
    keys: Sequence[str] | str = (),
    *,
    lexicons: Mapping[str, Any] | None = None,
    catalogue: Any = None,
    seed: int = 0,
    to: str | None = None,
    enhanced: bool = False,
    unique: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Counts:
    """Count a Grew request's matches, clustered by `keys`.

    `lexicons` are word lists by name, and `catalogue` a sheet or DataFrame that gives the
    languages of the user's own corpora. `seed` is for random orders and simulated p-values.
    """
    keys = [keys] if isinstance(keys, str) else list(keys)
    parsed = read_request(request, lexicons, keys)
    parsed_keys = [parse_key(key, parsed) for key in keys]
    own = read_catalogue(catalogue)
    searcher = Searcher(corpora, to, enhanced, unique, Workers(workers, scheduler), own)
    return counted_in(searcher, parsed, keys, parsed_keys, seed)


def counted_in(
    searcher: Searcher, request: Request, texts: list[str], keys: Sequence[Key], seed: int
) -> Counts:
    """`texts` are the keys as they were written."""
    cells, contributions = searcher.tally(request, keys, seed)
    searcher.advise(request, keys, contributions)
    of_corpus = [corpus_fields(key, request) for key in keys]
    return Counts(texts, dict(cells), searcher.repeats, contributions, of_corpus, seed)
