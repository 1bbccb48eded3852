"""The few rows of a bundle that a query needs. A shard's columns are codes, and a head is a row's
number, so NumPy finds them far sooner than joins do. DuckDB then matches exactly, among those."""

import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache, reduce

import numpy as np
import pyarrow as pa
lazy import pyarrow.compute as pc

from syntaxlab.arrays import Array, true_places
from syntaxlab.corpus.bundles import Bundle
from syntaxlab.corpus.coded import Coded
from syntaxlab.corpus.wordless import may_be_wordless
from syntaxlab.query.compiler import Query
from syntaxlab.query.sieve import Options, Shape, Wanted
from syntaxlab.query.values import has_one_spelling
from syntaxlab.trees.rows import PIECE_SHIFT, integers, numbers_of, rekeyed, strings

Candidates = Mapping[str, Array]
"""Rows in order, by node. A node that is not there may be any row."""
# Past this share of the rows, DuckDB is quicker by itself.
_MOST_KEPT = 0.4
_FEW_CODES = 4
_FEW_VALUES = 2000
# DuckDB tests each of their labels once, if it gets them as codes.
_FEW_LABELS = ("upos", "deprel")


def narrowed(query: Query, bundle: Bundle, by_sentence: bool = False) -> pa.Table | None:
    """For counting only, since words may lack their numbers. None if the query must
    see the whole bundle, or might as well."""
    if not query.sieve or not bundle.shards or query.unplaced or bundle.repeats is not None:
        return None
    unread = set() if query.reads_places or not query.is_local else {"word", "head", "sentence"}
    read = query.columns - (unread - {"sentence"} if by_sentence else unread)
    tables = []
    for piece, shard in enumerate(bundle.shards):
        if query.needs_trees:
            shard.require_trees()
        with Coded(shard) as coded:
            kept = _kept(query, coded)
            if kept is None:
                return None
            if len(kept):
                tables.append(_taken(coded, kept, query, read, piece << PIECE_SHIFT))
    if not tables:
        return pa.table({"key": integers(np.zeros(0))})
    rows = pa.concat_tables(tables).unify_dictionaries()
    return rows if query.is_local else rekeyed(rows)


def _kept(query: Query, coded: Coded) -> Array | None:
    assert query.sieve
    if any(may_be_wordless(coded, column) for column in query.written):
        return None
    pattern, others = query.sieve
    found = _candidates(pattern, coded, {})
    fewest = min(found.values(), key=len)
    if not len(fewest):
        return fewest
    needed = [found.get(name) for name in pattern.nodes]
    for shape in others if query.is_local else []:
        own = _candidates(shape, coded, found)
        needed += [own.get(name) for name in shape.nodes if name not in pattern.nodes]
    known = [rows for rows in needed if rows is not None]
    if query.is_local and len(known) == len(needed):
        kept = true_places(_marked(coded.size, *known))
    else:
        sentence = coded.numbers("sentence")
        kept = true_places(_marked(sentence[-1] + 1, sentence[fewest])[sentence])
    return kept if len(kept) <= _MOST_KEPT * coded.size else None


def _marked(size: int, *places: Array) -> Array:
    """With a last one to spare, which −1 finds."""
    marks = np.zeros(size + 1, bool)
    for own in places:
        marks[own] = True
    marks[-1] = False
    return marks


def _candidates(shape: Shape, coded: Coded, outer: Candidates) -> Candidates:
    found = dict(outer)
    waiting = list(shape.edges)
    targets = [target for _, target in shape.edges]
    # A head's own tests wait until its dependents have left few rows to test.
    for name in sorted(shape.needs, key=lambda name: name not in targets):
        own = [edge for edge in waiting if edge[0] == name and edge[1] in found]
        waiting = [edge for edge in waiting if edge not in own]
        found |= _heads(own, coded, found)
        for options in shape.needs[name]:
            found[name] = _passing(options, coded, found.get(name))
    found |= _heads(waiting, coded, found)
    for source, target in shape.edges:
        if source in found:
            heads, among = coded.numbers("head_key"), found.get(target)
            fits = _marked(coded.size, found[source])[heads if among is None else heads[among]]
            found[target] = true_places(fits) if among is None else among.compress(fits)
    return found


def _heads(edges: Sequence[tuple[str, str]], coded: Coded, known: Candidates) -> Candidates:
    """Those that have a dependent for each of these edges."""
    found = dict(known)
    for source, target in reversed(edges):
        if target in found:
            is_head = _marked(coded.size, coded.numbers("head_key")[found[target]])
            among = found.get(source)
            found[source] = (
                true_places(is_head) if among is None else among.compress(is_head[among])
            )
    return found


def _passing(options: Options, coded: Coded, among: Array | None) -> Array:
    found = []
    for wanted in options:
        rows = among
        for each in wanted:
            rows = _having(each, coded, rows)
        assert rows is not None
        found.append(rows)
    return found[0] if len(found) == 1 else true_places(_marked(coded.size, *found))


def _having(wanted: Wanted, coded: Coded, among: Array | None) -> Array:
    if among is not None and not len(among):
        return among
    codes, values = coded.codes(wanted.column)
    is_accepted = _accepted(wanted, values)
    if among is not None:
        return among.compress(is_accepted.take(codes[among]))
    accepted = np.flatnonzero(is_accepted).tolist()
    if not accepted:
        return np.zeros(0, int)
    if len(accepted) > _FEW_CODES:
        return true_places(is_accepted.take(codes))
    return true_places(reduce(np.logical_or, (codes == code for code in accepted)))


def _accepted(wanted: Wanted, values: pa.Array) -> Array:
    is_plain = len(values) > _FEW_VALUES and wanted.part is None
    if is_plain and (all(map(has_one_spelling, wanted.values)) or _are_composed(values)):
        return numbers_of(pc.index_in(values, strings(list(wanted.values)))) >= 0
    return np.array([_accepts(wanted, value) for value in values.to_pylist()], bool)


def _are_composed(values: pa.Array) -> bool:
    """Each is, if all of them together are."""
    end = np.frombuffer(values.buffers()[1], np.int32)[values.offset + len(values)]
    return unicodedata.is_normalized("NFC", str(values.buffers()[2][:end], "utf-8"))


@lru_cache(maxsize=1 << 16)
def _accepts(wanted: Wanted, value: str) -> bool:
    return wanted.accepts(value)


def _taken(coded: Coded, kept: Array, query: Query, read: frozenset[str], offset: int) -> pa.Table:
    """Numbered as `Bundle.scan` numbers them."""
    taken = {"key": integers(kept + offset)}
    for name in sorted(query.columns - {"key"}):
        if name not in read:
            taken[name] = integers(
                np.full(len(kept), offset), np.full(len(kept), name == "sentence")
            )
        elif name in ("sentence", "head_key"):
            numbers = coded.numbers(name)[kept]
            taken[name] = integers(np.where(numbers < 0, -1, numbers + offset))
        elif name in _FEW_LABELS and query.is_local and not query.derived:
            taken[name] = coded.take_codes(name, kept)
        else:
            taken[name] = coded.take(name, kept)
    return pa.table(taken)
