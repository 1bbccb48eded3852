"""Measures of every word's subtree, for a whole table of rows at once."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from syntaxlab.arrays import Array
from syntaxlab.trees.rows import numbers_of, where
from syntaxlab.trees.schemes import main_type

_OUTSIDE_CONSTITUENT = frozenset(
    {"discourse", "vocative", "parataxis", "conj", "appos", "orphan", "list", "reparandum"}
)
_FAR = 1 << 30


class Stretches(NamedTuple):
    """The unbroken runs of words in the subtrees that have gaps, in order. All are keys."""

    top: Array
    first: Array
    last: Array


class Subtrees:
    """Arrays have an entry for each row. Keys must count from 0."""

    def __init__(self, rows: pa.Table) -> None:
        self.rows = rows
        self.head = numbers_of(rows["head_key"])
        self.word = numbers_of(rows["word"])
        self.is_node = self.word >= 0

    @cached_property
    def is_counted(self) -> Array:
        return np.asarray(self.is_node & ~where(self.rows["upos"], "PUNCT".__eq__))

    @cached_property
    def _levels(self) -> list[Array]:
        """The keys at each depth, from the deepest to the roots."""
        depth = (self.head >= 0).astype(np.int16)
        above = self.head.copy()
        while len(going := np.flatnonzero(above >= 0)):
            depth[going] += depth[above[going]]
            above[going] = above[above[going]]
        by_depth = np.argsort(depth, kind="stable")
        return np.split(by_depth, np.cumsum(np.bincount(depth))[:-1])[:0:-1]

    def gathered(self, values: Array, combine: np.ufunc, step: int = 0) -> Array:
        """Each word's value combined with all below it. `step` is added for each edge climbed."""
        found = values.astype(np.int32)
        for level in self._levels:
            combine.at(found, self.head[level], found[level] + step)
        return found

    def least(self, values: Array) -> Array:
        """Below and at each word, among the values that are not −1."""
        return self.gathered(np.where(values < 0, _FAR, values), np.minimum)

    @cached_property
    def proj_size(self) -> Array:
        return self.gathered(self.is_counted, np.add)

    @property
    def height(self) -> Array:
        own = np.where(self.is_counted, 1, -_FAR)
        return np.asarray(self.gathered(own, np.maximum, step=1).clip(0))

    @property
    def constituent_size(self) -> Array:
        is_apart = where(self.rows["deprel"], lambda name: main_type(name) in _OUTSIDE_CONSTITUENT)
        apart = np.flatnonzero(is_apart & (self.head >= 0))
        sizes = self.proj_size.copy()
        np.subtract.at(sizes, self.head[apart], self.proj_size[apart])
        return sizes

    @property
    def cont_proj_size(self) -> Array:
        top, first, last = self.stretches
        holds_top = (first <= top) & (top <= last)
        counted = np.append(0, np.cumsum(self.is_counted))
        sizes = self.proj_size.copy()
        sizes[top[holds_top]] = (counted[last + 1] - counted[first])[holds_top]
        return sizes

    @cached_property
    def stretches(self) -> Stretches:
        top, member = self._members_of_gapped()
        is_new_top = np.diff(top, prepend=-1) != 0
        opens = is_new_top | (np.diff(self.word[member], prepend=0) != 1)
        return Stretches(top[opens], member[opens], member[np.roll(opens, -1)])

    def _members_of_gapped(self) -> tuple[Array, Array]:
        """Each word that heads a subtree with a gap, paired with each word in that, in order."""
        reach = self.gathered(self.word, np.maximum) - self.least(self.word) + 1
        has_gap = self.is_node & (reach != self.gathered(self.is_node, np.add))
        member = top = np.flatnonzero(self.is_node)
        pairs = [np.zeros(0, int)]
        while len(top):
            pairs.append((top * len(self.head) + member)[has_gap[top]])
            has_head = self.head[top] >= 0
            member = member[has_head]
            top = self.head[top[has_head]].astype(int)
        tops, members = np.divmod(np.sort(np.concatenate(pairs)), max(len(self.head), 1))
        return tops, members
