"""Subword tokens, and which words they belong to."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from syntaxlab.trees.sentence import Span


class Encoded(NamedTuple):
    ids: list[int]
    offsets: list[Span]
    """Characters of each token; (0, 0) for the tokens that the model adds."""
    words: list[int | None]
    """The tokenizer's own word number of each token; None for those added."""


def word_tokens(offsets: Sequence[Span], spans: Sequence[Span]) -> list[list[int]]:
    """The tokens of each word. A token that spans several words goes to the first of them,
    and also to any that would otherwise have none."""
    ends = [end for _, end in spans]
    found: list[list[int]] = [[] for _ in spans]
    for token, (start, end) in enumerate(offsets):
        word = bisect_right(ends, start)
        while start < end and word < len(spans) and spans[word][0] < end:
            found[word].append(token)
            word += 1
    owned, last = [], -1
    for tokens in found:
        owned.append([token for token in tokens if token > last] or tokens)
        last = max([last, *tokens])
    return owned
