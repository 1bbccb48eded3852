"""Gold trees as arrays, in groups of equal length so that nothing needs padding."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from syntaxlab.arrays import Array
from syntaxlab.trees.sentence import Sentence

_PTB_PUNCTUATION = frozenset({"``", "''", "-LRB-", "-RRB-", ",", ".", ":"})


@dataclass(frozen=True)
class Group:
    """Sentences of one length. Every array is sentences × words (× words)."""

    rows: slice
    """Where the words are among those of all groups."""
    heads: Array
    """Counted from 0, with -1 for a root."""
    labels: Array
    scored: Array
    """False for punctuation."""
    depths: Array
    distances: Array
    is_control: bool


def tree_geometry(heads: Array) -> tuple[Array, Array]:
    """Depths and path lengths. Several roots are two steps apart, as sisters are."""
    count, length = heads.shape
    lineage = np.zeros((count, length, length + 1), np.float32)
    places: Array = np.indices(heads.shape)
    sentence = places[0]
    word = places[1]
    above = places[1]
    while (above >= 0).any():
        lineage[sentence, word, above] = 1
        above = np.where(above >= 0, heads[sentence, above], -1)
    lineage = lineage[:, :, :length]
    steps = lineage.sum(-1)
    return steps - 1, steps[:, :, None] + steps[:, None] - 2 * lineage @ lineage.swapaxes(1, 2)


def uses_ptb_tags(sentences: Sequence[Sentence]) -> bool:
    """Whether the seven Penn punctuation tags cover most of this treebank's punctuation."""
    words = [word for sentence in sentences for word in sentence.words]
    marked = sum(word.upos == "PUNCT" for word in words)
    return 2 * sum(word.xpos in _PTB_PUNCTUATION for word in words) > marked


class Words(NamedTuple):
    """Of sentences that are sorted by length: all that a probe needs of their trees."""

    lengths: Array
    heads: Array
    labels: Array
    scored: Array
    forms: Array
    """Each one's place among the `types`."""
    types: Array
    """UTF-8, with tabs between."""

    @classmethod
    def of(cls, sentences: Sequence[Sentence]) -> Words:
        words = [word for sentence in sentences for word in sentence.words]
        if uses_ptb_tags(sentences):
            scored = [word.xpos not in _PTB_PUNCTUATION for word in words]
        else:
            scored = [word.upos != "PUNCT" for word in words]
        numbers: dict[str, int] = {}
        forms = [numbers.setdefault(word.form, len(numbers)) for word in words]
        return cls(
            np.array([len(sentence.words) for sentence in sentences]),
            np.array([word.head - 1 for word in words]),
            np.array([word.deprel.partition(":")[0] for word in words]),
            np.array(scored),
            np.array(forms),
            np.frombuffer("\t".join(numbers).encode(), np.uint8),
        )

    def groups(self, first_row: int = 0, control_seed: int | None = None) -> list[Group]:
        heads = self.heads if control_seed is None else self._control_heads(control_seed)
        groups = []
        start = 0
        for length, count in zip(*np.unique(self.lengths, return_counts=True), strict=True):
            stop = start + int(length * count)
            own = [
                each[start:stop].reshape(count, length)
                for each in (heads, self.labels, self.scored)
            ]
            rows = slice(first_row + start, first_row + stop)
            is_control = control_seed is not None
            groups.append(Group(rows, own[0], own[1], own[2], *tree_geometry(own[0]), is_control))
            start = stop
        return groups

    def _control_heads(self, seed: int) -> Array:
        """Each word type attaches, at random but always alike, to nothing, the first word or the
        last."""
        types = self.types.tobytes().decode().split("\t")
        choices = np.array([zlib.crc32(f"{seed} {form}".encode()) % 3 for form in types])[
            self.forms
        ]
        ends = np.cumsum(self.lengths)[:-1]
        parts = []
        for own, scored in zip(np.split(choices, ends), np.split(self.scored, ends), strict=True):
            first, last = np.flatnonzero(scored)[[0, -1]] if scored.any() else (0, 0)
            heads = np.array([-1, first, last])[own]
            heads[[first, last]] = -1
            parts.append(heads)
        return np.concatenate(parts)


def split_vectors(vectors: Array, groups: Sequence[Group]) -> list[Array]:
    """Exactly these groups' word vectors, reshaped to sentences × words × rank for each."""
    ends = np.cumsum([group.heads.size for group in groups[:-1]], dtype=int)
    pieces = zip(np.split(vectors, ends), groups, strict=True)
    return [piece.reshape(*group.heads.shape, -1) for piece, group in pieces]
