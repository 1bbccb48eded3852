"""Which sentences have matches, and how many. Only then are the wanted ones listed, a batch at a
time, so that memory does not grow with their number."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from syntaxlab.arrays import Array
from syntaxlab.corpus.bundles import Bundle, Origin
from syntaxlab.corpus.database import Connection
from syntaxlab.query.compiler import Query
from syntaxlab.query.contributions import Contribution
from syntaxlab.query.engine import contributions, opened, ready, run
from syntaxlab.query.narrowing import narrowed
from syntaxlab.query.suitability import check_suitable
from syntaxlab.trees.rows import PIECE_SHIFT, anchors, rekeyed, select_sentences

_MATCHES_IN_A_BATCH = 250_000
_GROWTH = 8


class Locator(NamedTuple):
    plain: Query
    """Without the keys."""
    keyed: Query
    columns: Collection[str]
    """Those that will be needed of the sentences that match."""
    enough: int | None
    """If given, the search may stop once it has this many."""


class Located(NamedTuple):
    origins: Sequence[Origin]
    sentences: Array
    counts: Array
    rows: pa.Table | None
    """Of those sentences, if there are any."""
    contributions: list[Contribution]


class Batch(NamedTuple):
    origins: Sequence[Origin]
    rows: pa.Table
    wanted: Array
    """Places among the matches of these rows, in order."""
    ranks: Array
    """The places of the same matches among all those of the search."""


def locate(locator: Locator, bundle: Bundle) -> Located:
    plain, keyed, columns, enough = locator
    is_scanned = bool(bundle.shards) and not plain.derived and enough is None
    rows = None if is_scanned else bundle.rows(columns, keyed.needs_trees)
    whole = bundle if rows is None else rows
    with opened(whole, keyed.columns, keyed.needs_trees) as database:
        check_suitable(database, keyed, bundle.origins)
        sentences, counts = counted_by_sentence(plain, bundle, rows, enough)
        matches = np.bincount(sentences >> PIECE_SHIFT, counts, len(bundle.pieces))
        sizes = contributions(database, bundle, matches.astype(int).tolist())
    if not len(sentences):
        return Located(bundle.origins, sentences, counts, None, sizes)
    matched = select_sentences(bundle.rows(columns) if rows is None else rows, sentences)
    return Located(bundle.origins, sentences, counts, matched, sizes)


def counted_by_sentence(
    query: Query, bundle: Bundle, rows: pa.Table | None = None, enough: int | None = None
) -> tuple[Array, Array]:
    """The sentences that have matches, and how many each has."""
    if rows is None:
        rows = narrowed(query, bundle, by_sentence=True)
    parts: Iterable[Bundle | pa.Table] = [bundle]
    if rows is not None and enough is not None:
        parts = _growing_slices(rows)
    elif rows is not None:
        parts = [rows] if len(rows) else []
    found = np.zeros((2, 0), int)
    for part in parts:
        with ready(query, part, bundle.origins) as database:
            found = np.hstack([found, _by_sentence(database, query, bundle.repeats)])
        if enough is not None and found[1].sum() >= enough:
            break
    return found[0], found[1]


def _by_sentence(database: Connection, query: Query, repeats: pa.Table | None) -> Array:
    result = run(database, query, "sentence, count(*)", "GROUP BY ALL ORDER BY ALL", repeats)
    return np.array(list(result.fetchnumpy().values()), int)


def _growing_slices(rows: pa.Table) -> Iterator[pa.Table]:
    starts = np.append(anchors(rows), len(rows))
    done, size = 0, 1
    while done < len(starts) - 1:
        stop = min(done + size, len(starts) - 1)
        yield rekeyed(rows[starts[done] : starts[stop]])
        done, size = stop, size * _GROWTH


def batches(located: Located, first_rank: int, wanted: range | Array) -> Iterator[Batch]:
    """`wanted` are ranks among all the matches of the search, in order."""
    if located.rows is None:
        return
    ends = first_rank + np.cumsum(located.counts)
    starts = ends - located.counts
    lot = (starts - first_rank) // _MATCHES_IN_A_BATCH
    for own in np.split(np.arange(len(lot)), np.flatnonzero(np.diff(lot)) + 1):
        ranks = _between(wanted, starts[own[0]], ends[own[-1]])
        if not len(ranks):
            continue
        sentence = np.searchsorted(ends, ranks, "right")
        is_used = np.bincount(sentence, minlength=len(ends)) > 0
        before = np.cumsum(located.counts * is_used) - located.counts
        rows = select_sentences(located.rows, located.sentences[is_used])
        yield Batch(located.origins, rows, ranks - starts[sentence] + before[sentence], ranks)


def _between(wanted: range | Array, start: int, stop: int) -> Array:
    if isinstance(wanted, range):
        return np.arange(start, min(stop, wanted.stop))
    return wanted[np.searchsorted(wanted, start) : np.searchsorted(wanted, stop)]
