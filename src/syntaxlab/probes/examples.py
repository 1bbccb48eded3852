"""A treebank's sentences, ready for one model. Reading and aligning them takes as long as
training a probe does, so their trees are kept in the cache."""

import io
import json
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from syntaxlab.cache import versions
from syntaxlab.errors import InputError, counted, warn
from syntaxlab.files import fingerprint
from syntaxlab.lm.states import Aligned, StateReader
from syntaxlab.probes.gold import Words
from syntaxlab.probes.treebank import Treebank, single_trees
from syntaxlab.trees.sentence import Sentence

_VERSION = 1


class Examples(NamedTuple):
    sentences: list[Sentence]
    aligned: list[Aligned]
    left_out: Counter[str]

    @property
    def with_unknown_tokens(self) -> int:
        return sum(sentence.unknown > 0 for sentence in self.aligned)


def examples(reader: StateReader, sentences: Sequence[Sentence], name: str) -> Examples:
    """The sentences that the model can take, shortest first."""
    trees, left_out = single_trees(sentences)
    aligned, unusable = reader.align([sentence.passage for sentence in trees])
    left_out += unusable
    if not aligned or len(trees[max(aligned)].words) < 2:
        raise InputError(
            f"{name} has no usable sentence of two words or more "
            f"(left out: {dict(left_out) or 'none'}). Use a larger treebank."
        )
    return Examples([trees[index] for index in aligned], list(aligned.values()), left_out)


def warn_of_unknown(name: str, unknown: int, sentences: int, model: str) -> None:
    if unknown:
        warn(
            f"{name}: there are unknown tokens in {unknown:,} of {counted(sentences, 'sentence')}, "
            f"which {model} cannot read. They are kept, as is usual for a probe."
        )


class Splits:
    """The train and dev splits. Their tokens are worked out only if some states are needed."""

    def __init__(self, reader: StateReader, treebank: Treebank) -> None:
        self._reader = reader
        self._treebank = treebank
        self._names = [f"The {split} split of {treebank.name}" for split in ("train", "dev")]
        checkpoint = reader.network.checkpoint
        packages = versions("transformers", "tokenizers")
        cache = checkpoint.cache("probes", _VERSION, "trees", packages, checkpoint.key)
        key = fingerprint(treebank.description)
        data = cache.get_many([key]).get(key)
        if data is None:
            data = self._packed()
            cache.put({key: data})
        with np.load(io.BytesIO(data)) as saved:
            self.train, self.dev = (
                Words(*(saved[f"{field}{n}"] for field in Words._fields)) for n in range(2)
            )
            facts = json.loads(saved["facts"].item())
        self.left_out: dict[str, int] = facts["left_out"]
        self.identity: str = facts["identity"]
        """Of the tokens of every word."""
        for name, unknown, words in zip(
            self._names, facts["unknown"], (self.train, self.dev), strict=True
        ):
            warn_of_unknown(name, unknown, len(words.lengths), checkpoint.name)

    @cached_property
    def _examples(self) -> list[Examples]:
        parts = zip(self._treebank.read(), self._names, strict=True)
        return [examples(self._reader, sentences, name) for sentences, name in parts]

    @cached_property
    def aligned(self) -> list[Aligned]:
        return [sentence for own in self._examples for sentence in own.aligned]

    @property
    def lengths(self) -> list[int]:
        return [*self.train.lengths.tolist(), *self.dev.lengths.tolist()]

    def _packed(self) -> bytes:
        train, dev = self._examples
        facts = {
            "left_out": train.left_out + dev.left_out,
            "unknown": [train.with_unknown_tokens, dev.with_unknown_tokens],
            "identity": fingerprint(self.aligned),
        }
        arrays = {
            f"{field}{n}": values
            for n, own in enumerate(self._examples)
            for field, values in Words.of(own.sentences)._asdict().items()
        }
        buffer = io.BytesIO()
        np.savez(buffer, facts=np.array(json.dumps(facts)), **arrays)
        return buffer.getvalue()
