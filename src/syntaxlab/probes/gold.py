"""Gold trees as arrays, in groups of equal length so that nothing needs padding."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syntaxlab.trees.sentence import Sentence

Array = NDArray[Any]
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


def control_heads(sentence: Sentence, scored: Sequence[bool], seed: int) -> list[int]:
    """Each word type attaches, at random but always alike, to nothing, the first word or the
    last."""
    content = [index for index, keep in enumerate(scored) if keep] or [0]
    choices = (-1, content[0], content[-1])
    heads = [choices[zlib.crc32(f"{seed} {word.form}".encode()) % 3] for word in sentence.words]
    heads[content[0]] = heads[content[-1]] = -1
    return heads


def make_groups(
    sentences: Sequence[Sentence], first_row: int = 0, control_seed: int | None = None
) -> list[Group]:
    """`sentences` must be sorted by length."""
    ptb = uses_ptb_tags(sentences)
    groups = []
    for _, run in groupby(sentences, key=lambda sentence: len(sentence.words)):
        members = list(run)
        scored = [
            [w.xpos not in _PTB_PUNCTUATION if ptb else w.upos != "PUNCT" for w in s.words]
            for s in members
        ]
        if control_seed is None:
            heads = np.array([[word.head - 1 for word in s.words] for s in members])
        else:
            pairs = zip(members, scored, strict=True)
            heads = np.array([control_heads(s, keep, control_seed) for s, keep in pairs])
        labels = np.array([[w.deprel.partition(":")[0] for w in s.words] for s in members])
        rows = slice(first_row, first_row + heads.size)
        is_control = control_seed is not None
        groups.append(
            Group(rows, heads, labels, np.array(scored), *tree_geometry(heads), is_control)
        )
        first_row = rows.stop
    return groups


def split_vectors(vectors: Array, groups: Sequence[Group]) -> list[Array]:
    """Exactly these groups' word vectors, reshaped to sentences × words × rank for each."""
    ends = np.cumsum([group.heads.size for group in groups[:-1]], dtype=int)
    pieces = zip(np.split(vectors, ends), groups, strict=True)
    return [piece.reshape(*group.heads.shape, -1) for piece, group in pieces]
