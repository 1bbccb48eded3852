"""Columns that are worked out from the rows, for the requests that need them."""

import hashlib
from collections.abc import Collection
from functools import cached_property

import numpy as np
import pyarrow as pa

from syntaxlab.arrays import Array
from syntaxlab.trees import passages
from syntaxlab.trees.dependency_length import Dependencies
from syntaxlab.trees.rows import anchors, integers, strings
from syntaxlab.trees.subtrees import Subtrees

RANDOM_LENGTH = "random_length_"
"""Followed by the number of orders."""
GAP = " … "
_TREE = ("key", "word", "head_key", "upos")
_NEEDS = {
    "constituent_size": (*_TREE, "deprel"),
    **dict.fromkeys(["passage", "word_start", "word_end"], passages.COLUMNS),
    **dict.fromkeys(["phrase_start", "phrase_end", "gapped_phrase"], _TREE + passages.COLUMNS),
}


def needs(name: str) -> tuple[str, ...]:
    """The stored columns from which this one is made."""
    return (*_TREE, "form") if name.startswith(RANDOM_LENGTH) else _NEEDS.get(name, _TREE)


def with_derived(rows: pa.Table, names: Collection[str], seed: int) -> pa.Table:
    """What is true of a whole sentence is in its anchor's row."""
    deriver = _Deriver(rows, seed)
    for name in sorted(names):
        rows = rows.append_column(name, deriver.column(name))
    return rows


class _Deriver:
    def __init__(self, rows: pa.Table, seed: int) -> None:
        self.rows = rows
        self.seed = seed
        self.anchors = anchors(rows)

    @cached_property
    def subtrees(self) -> Subtrees:
        return Subtrees(self.rows)

    @cached_property
    def passages(self) -> passages.Passages:
        return passages.passages(self.rows)

    def column(self, name: str) -> pa.Array:
        if name.startswith(RANDOM_LENGTH):
            draws = int(name.removeprefix(RANDOM_LENGTH))
            means = Dependencies(self.subtrees).at_random(self._seeds(), draws)
            return self._placed(pa.array(means), self.anchors)
        if name == "dependency_length":
            return self._placed(integers(Dependencies(self.subtrees).observed()), self.anchors)
        if name == "passage":
            return self._placed(self.passages.text, self.anchors)
        if name == "gapped_phrase":
            return self._gapped_phrases()
        if name.endswith(("_start", "_end")):
            return self._offsets(name)
        return integers(getattr(self.subtrees, name), self.subtrees.is_node)

    def _offsets(self, name: str) -> pa.Array:
        offsets = self.passages.start if name.endswith("_start") else self.passages.end
        if name == "phrase_start":
            return integers(self.subtrees.least(offsets), self.subtrees.is_node)
        if name == "phrase_end":
            return integers(self.subtrees.gathered(offsets, np.maximum), self.subtrees.is_node)
        return integers(offsets, offsets >= 0)

    def _placed(self, values: pa.Array, keys: Array) -> pa.Array:
        place = np.full(len(self.rows), -1)
        place[keys] = np.arange(len(keys))
        return values.take(integers(place, place >= 0))

    def _gapped_phrases(self) -> pa.Array:
        top, first, last = self.subtrees.stretches
        text, start, end = self.passages
        sentence = np.searchsorted(self.anchors, top, "right") - 1
        wholes = text.take(integers(sentence)).to_pylist()
        pieces = [whole[a:b] for whole, a, b in zip(wholes, start[first], end[last], strict=True)]
        tops, firsts = np.unique(top, return_index=True)
        return self._placed(passages.joined(strings(pieces), firsts, GAP), tops)

    def _seeds(self) -> Array:
        """From each sentence's words, so that it makes no difference how a corpus is divided."""
        words = self.rows["form"].take(integers(np.flatnonzero(self.subtrees.word > 0)))
        firsts = np.cumsum(self.subtrees.word > 0)[self.anchors]
        texts = passages.joined(words.combine_chunks(), firsts, "\t").to_pylist()
        digests = (hashlib.blake2b(f"{self.seed} {t}".encode(), digest_size=8) for t in texts)
        return np.frombuffer(b"".join(digest.digest() for digest in digests), "<u8")
