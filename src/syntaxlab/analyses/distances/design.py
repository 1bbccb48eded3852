"""Sentences and their word pairs, and what a probe's distances say about each."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from syntaxlab.analyses.distances.settings import Distances
from syntaxlab.arrays import Array
from syntaxlab.errors import InputError, suggest
from syntaxlab.items.items import Tree
from syntaxlab.probes.decode import holds_edges, spanning_trees
from syntaxlab.trees.sentence import is_punctuation

MAX_DISTANCES = 500_000_000


class Design:
    """Arrays are sentences × words, padded to the longest sentence."""

    def __init__(self, table: pd.DataFrame, gold: Sequence[Tree], settings: Distances) -> None:
        self.table = table
        self.gold = gold
        self.settings = settings
        self.passages = [sentence.passage for sentence in self.gold]
        width = max(len(sentence.heads) for sentence in self.gold)
        if len(self.gold) * width**2 > MAX_DISTANCES:
            raise InputError(
                f"{len(self.gold):,} sentences of up to {width} words are over the limit of "
                f"{MAX_DISTANCES:,} distances. Use fewer."
            )
        self.heads = np.full((len(self.gold), width), -1)
        self.scored = np.zeros(self.heads.shape, bool)
        for row, sentence in enumerate(self.gold):
            self.heads[row, : len(sentence.heads)] = sentence.heads
            self.scored[row, : len(sentence.heads)] = [
                not is_punctuation(w) for w in sentence.passage.words
            ]
        self._check_heads()
        self.rows = np.arange(len(self.gold))
        # A word whose attachment is an outcome has no say in the filter, even through other edges.
        self.filtered = self.scored.copy()
        for name in settings.outcomes:
            for word in range(width):
                below = self._lineage(np.full(len(self.rows), word))[self.rows, self.position(name)]
                self.filtered[below, word] = False
        self.ends = {
            name: tuple(map(self.position, pair.words)) for name, pair in settings.pairs.items()
        }
        self.paths = {
            name: self._lineage(a) ^ self._lineage(b) for name, (a, b) in self.ends.items()
        }

    def _check_heads(self) -> None:
        roots = (self.scored & (self.heads < 0)).sum(axis=1)
        above = self.heads
        for _ in range(self.heads.shape[1].bit_length()):
            above = np.where(above >= 0, np.take_along_axis(above, above, axis=1), -1)
        if (broken := (roots != 1) | (above >= 0).any(axis=1)).any():
            sentence = self.gold[int(broken.argmax())]
            headless = [name for name, word in sentence.words.items() if sentence.heads[word] < 0]
            raise InputError(
                f"`heads` does not make a tree of {sentence.passage.text!r}. Exactly one"
                f" word must lack a head, and here these do: {', '.join(headless) or 'none'}."
            )

    def position(self, name: str) -> Array:
        positions = np.array([sentence.words.get(name, -1) for sentence in self.gold])
        if (missing := (positions < 0) | ~self.scored[self.rows, positions]).any():
            sentence = self.gold[int(missing.argmax())]
            raise InputError(
                f"{name!r} is not a word of {sentence.passage.text!r}."
                f" {suggest(name, sentence.words)}"
            )
        return positions

    def _lineage(self, words: Array) -> Array:
        """Marks each sentence's given word and all that are above it."""
        marked = np.zeros(self.heads.shape, bool)
        while (going := words >= 0).any():
            marked[self.rows[going], words[going]] = True
            words = np.where(going, self.heads[self.rows, words], -1)
        return marked

    def measure(self, distances: Array) -> pd.DataFrame:
        """A row for each pair and sentence. `parsed` says if the tree holds the pair's gold
        path."""
        held = holds_edges(spanning_trees(distances, self.filtered), self.heads) | ~self.filtered
        measured = pd.concat(
            (
                pd.DataFrame(
                    {
                        "row": self.rows,
                        "pair": name,
                        "distance": distances[self.rows, a, b].astype(float),
                        "parsed": (held | ~self.paths[name]).all(axis=1),
                        "linear_distance": abs(a - b),
                    }
                )
                for name, (a, b) in self.ends.items()
            ),
            ignore_index=True,
        )
        return self._with_stimuli(measured)

    def trees(self, distances: Array) -> Array:
        """Each word's predicted parent, in the tree hung from the gold root."""
        return spanning_trees(
            distances, self.scored, (self.scored & (self.heads < 0)).argmax(axis=1)
        )

    def attachments(self, name: str, parents: Array) -> pd.DataFrame:
        """The slot that a word is attached to, in each sentence that has a parse."""
        words = self.position(name)
        found = parents[self.rows, words]
        slots = [
            next((slot for slot, word in sentence.words.items() if word == parent), "other")
            for sentence, parent in zip(self.gold, found.tolist(), strict=True)
        ]
        is_gold = found == self.heads[self.rows, words]
        table = pd.DataFrame(
            {"row": self.rows, "word": name, "attached_to": slots, "is_gold": is_gold}
        )
        return self._with_stimuli(table[found >= 0])

    def unequal_pairs(self) -> list[str]:
        """The pairs whose gold distance differs by condition."""
        lengths = pd.DataFrame({name: path.sum(axis=1) for name, path in self.paths.items()})
        means = lengths.groupby(self.table[self.settings.condition]).mean()
        return list(means.columns[means.max() - means.min() > 1e-9])

    def _with_stimuli(self, measured: pd.DataFrame) -> pd.DataFrame:
        """Adds the `condition`, and the `unit` that replicates it."""
        columns = {"condition": self.settings.condition, "unit": self.settings.unit}
        return measured.assign(
            **{role: self.column(name, measured) for role, name in columns.items()}
        )

    def column(self, name: str, measured: pd.DataFrame) -> pd.Series:
        values = self.table[name]
        if name not in self.settings.covariates:
            values = values.astype(pd.CategoricalDtype(values.dropna().unique()))
        return values.iloc[measured["row"]].set_axis(measured.index)
