"""Each sentence's total dependency length: as it is written, and in random projective orders."""

import numpy as np

from syntaxlab.arrays import Array
from syntaxlab.trees.subtrees import Subtrees


class Dependencies:
    """The trees without their punctuation, whose dependents go to the word above it."""

    def __init__(self, subtrees: Subtrees) -> None:
        self.subtrees = subtrees
        self.sentence = np.cumsum(subtrees.word == 0) - 1
        self.sentence_count = int(np.count_nonzero(subtrees.word == 0))
        self.words = np.flatnonzero(subtrees.is_counted & (subtrees.word > 0))
        heads = subtrees.head[self.words]
        while (is_punctuation := ~subtrees.is_counted[heads]).any():
            heads[is_punctuation] = subtrees.head[heads[is_punctuation]]
        is_root = subtrees.word[heads] == 0
        self.dependents = self.words[~is_root]
        self.heads = heads[~is_root]

    def observed(self) -> Array:
        position = np.cumsum(self.subtrees.is_counted)
        return self._by_sentence(position[self.dependents] - position[self.heads])

    def at_random(self, seeds: Array, draws: int) -> Array:
        """The mean over orders in which each head and its dependents' phrases are shuffled.

        A sentence's orders depend on its own seed alone, and not on the sentences beside it.
        """
        # A word is an item in its own phrase, and its phrase is an item in its head's.
        phrase = np.concatenate([self.words, self.heads])
        own = np.concatenate([self.words, self.dependents])
        width = np.concatenate([np.ones(len(self.words)), self.subtrees.proj_size[self.dependents]])
        number = 2 * self.subtrees.word[own] + (phrase != own)
        state = _mixed(seeds[self.sentence[own]] + _mixed(number.astype(np.uint64)))
        total = np.zeros(self.sentence_count)
        for draw in range(draws):
            lot = _mixed(state + np.uint64(draw)) >> np.uint64(28)
            order = np.argsort(phrase.astype(np.uint64) << np.uint64(36) | lot, kind="stable")
            total += self._total(order, phrase, width)
        return total / draws

    def _total(self, order: Array, phrase: Array, width: Array) -> Array:
        before = np.cumsum(width[order]) - width[order]
        opens = np.diff(phrase[order], prepend=-1) != 0
        offset = np.empty(len(order))
        offset[order] = before - np.maximum.accumulate(np.where(opens, before, 0))
        in_own_phrase = np.zeros(len(self.sentence))
        in_own_phrase[self.words] = offset[: len(self.words)]
        in_heads_phrase = offset[len(self.words) :] + in_own_phrase[self.dependents]
        return self._by_sentence(in_heads_phrase - in_own_phrase[self.heads])

    def _by_sentence(self, distances: Array) -> Array:
        return np.bincount(self.sentence[self.dependents], np.abs(distances), self.sentence_count)


def _mixed(values: Array) -> Array:
    """SplitMix64, whose outputs for neighbouring numbers are as good as independent."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ values >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ values >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray(values ^ values >> np.uint64(31))
