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


class TokenScores(NamedTuple):
    """Of a text's own tokens, without those that the model adds."""

    offsets: list[Span]
    logprobs: list[float]
    boundaries: list[float] | None = None
    """The log-probability of a word boundary before each token, and after the last."""


def span_logprobs(
    text: str, scores: TokenScores, spans: Sequence[Span]
) -> list[tuple[float, int, bool]]:
    """For each span: its log-probability, its number of tokens, and whether one of them crosses
    its edge. A token goes to the span of its first letter, and a space to the span after it."""
    ends = [end for _, end in spans]
    members: list[list[int]] = [[] for _ in spans]
    crossed = [False] * len(spans)
    for token, (start, end) in enumerate(scores.offsets):
        piece = text[start:end]
        start += len(piece) - len(piece.lstrip())
        first = min(bisect_right(ends, start), len(spans) - 1)
        members[first].append(token)
        for later in range(first + 1, len(spans)):
            if spans[later][0] >= start + len(piece.strip()):
                break
            if spans[later][0] < spans[later][1]:
                crossed[first] = crossed[later] = True
    totals = [sum(scores.logprobs[token] for token in tokens) for tokens in members]
    if boundaries := scores.boundaries:
        for index, tokens in enumerate(members):
            totals[index] += boundaries[tokens[-1] + 1] - boundaries[tokens[0]] if tokens else 0
    return list(zip(totals, map(len, members), crossed, strict=True))
