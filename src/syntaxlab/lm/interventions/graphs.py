"""An item's tokens in both conditions and with both continuations, and which sees which."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from syntaxlab.arrays import Array
from syntaxlab.lm.interventions.frames import Frame, Twins
from syntaxlab.lm.scoring import Scoring
from syntaxlab.lm.tokens import Encoded, unknown_spans
from syntaxlab.trees.sentence import Span

MAX_TOKENS = 256
# A masked model has a copy of the sentence for each token of a continuation.
MAX_NODES = 1024
TOO_LONG = "too long"
UNKNOWN = "unknown tokens"
CROSSING = "a token crosses the edge of the continuation"
ALIKE = "the model reads the two conditions alike"


class Reads(NamedTuple):
    """The log-odds of one side's own continuation are the sum of these log-probabilities, each
    times its sign."""

    nodes: Array
    targets: Array
    signs: Array


@dataclass(frozen=True, eq=False)
class Graph:
    """A node is a token in its context. Sides 0 and 1 are the conditions."""

    ids: Array
    positions: Array
    sees: Array
    """Nodes × nodes: whether the first attends to the second."""
    reads: tuple[Reads, ...]
    """By side."""
    sites: dict[str, Array]
    """By region, a row for each place where it is patched, with its node on each side. A masked
    model has a place for each token that it predicts."""


class _View(NamedTuple):
    """One sequence that a plain pass would run."""

    ids: list[int]
    predicted: list[tuple[int, int]]
    """Positions, each with the token that is predicted there."""
    sites: dict[str, int]


class _Unusable(Exception):
    """Its message is the reason."""


def graphs(model: Scoring, items: Sequence[Twins]) -> list[Graph | str]:
    """Or, for an item that the model cannot take, the reason."""
    is_causal = model.network.causal
    crossed = [
        [base.with_answer(source.answer) for base, source in product(twins, repeat=2)]
        for twins in items
    ]
    if is_causal:
        crossed = [[frame.up_to_answer() for frame in frames] for frames in crossed]
    tokens = dict(model.encoded(list({frame.text for frames in crossed for frame in frames})))
    found: list[Graph | str] = []
    for frames in crossed:
        try:
            found.append(_graph([_views(model, frame, tokens) for frame in frames], is_causal))
        except _Unusable as reason:
            found.append(str(reason))
    return found


def _views(model: Scoring, frame: Frame, encoded: Mapping[str, Encoded]) -> list[_View]:
    network, tokens = model.network, encoded.get(frame.text)
    window = getattr(network.architecture.config, "sliding_window", None) or MAX_TOKENS
    if tokens is None or len(tokens.ids) > min(window, MAX_TOKENS):
        raise _Unusable(TOO_LONG)
    if unknown_spans(frame.text, tokens, network.tokenizer.unk_token_id):
        raise _Unusable(UNKNOWN)
    spans = {at: _letters(frame.text, tokens.offsets[at]) for at in tokens.own}
    answer = _answer_tokens(spans, frame.regions[frame.continuation])
    sites = {
        name: at
        for name, span in frame.regions.items()
        if name != frame.continuation and (at := _last_token(spans, span))
    }
    if network.causal:
        return [_View(tokens.ids[:-1], [(at - 1, tokens.ids[at]) for at in answer], sites)]
    mask, within_word = network.tokenizer.mask_token_id, model.settings.pll == "within-word"
    return [
        _View(
            tokens.masked(at, mask, within_word),
            [(at, tokens.ids[at])],
            sites | {frame.continuation: at},
        )
        for at in answer
    ]


def _letters(text: str, offsets: Span) -> Span:
    """A token that is only a space stands for the character after it."""
    start, end = offsets
    piece = text[start:end]
    first = start + len(piece) - len(piece.lstrip())
    return first, first + max(len(piece.strip()), 1)


def _overlapping(spans: Mapping[int, Span], region: Span) -> list[int]:
    return [at for at, (start, end) in spans.items() if max(start, region[0]) < min(end, region[1])]


def _answer_tokens(spans: Mapping[int, Span], region: Span) -> list[int]:
    own = _overlapping(spans, region)
    if not own or spans[own[0]][0] < region[0] or spans[own[-1]][1] > region[1]:
        raise _Unusable(CROSSING)
    return own


def _last_token(spans: Mapping[int, Span], region: Span) -> int | None:
    """None if the region is empty, or if that token holds some of the next region too."""
    own = _overlapping(spans, region)
    return own[-1] if own and spans[own[-1]][1] <= region[1] else None


def _graph(views: Sequence[list[_View]], is_causal: bool) -> Graph:
    """`views` are of side 0 with each side's continuation, and then of side 1 likewise."""
    sides = [views[0] + views[1], views[2] + views[3]]
    targets = [[token for view in own for _, token in view.predicted] for own in views]
    if targets[:2] != targets[2:]:
        raise _Unusable(CROSSING)
    if targets[0] == targets[1] or sides[0][0].ids == sides[1][0].ids:
        raise _Unusable(ALIKE)
    nodes = _Nodes(is_causal)
    paths = [[nodes.path(view.ids) for view in side] for side in sides]
    if len(nodes.numbers) > MAX_NODES:
        raise _Unusable(TOO_LONG)
    reads = []
    for side in (0, 1):
        signs = [1 - 2 * side] * len(views[0]) + [2 * side - 1] * len(views[1])
        rows = [
            (path[at], token, sign)
            for view, path, sign in zip(sides[side], paths[side], signs, strict=True)
            for at, token in view.predicted
        ]
        reads.append(Reads(*np.array(rows).T))
    return Graph(*nodes.arrays(), tuple(reads), _sites(sides, paths))


def _sites(sides: list[list[_View]], paths: list[list[list[int]]]) -> dict[str, Array]:
    sites = {}
    for name in sides[0][0].sites:
        if all(name in view.sites for side in sides for view in side):
            nodes = [
                [path[view.sites[name]] for view, path in zip(side, own, strict=True)]
                for side, own in zip(sides, paths, strict=True)
            ]
            sites[name] = np.array(list(dict.fromkeys(zip(*nodes, strict=True))))
    return sites


class _Nodes:
    """A causal model's sequences share the nodes that they start with."""

    def __init__(self, is_causal: bool) -> None:
        self.is_causal = is_causal
        self.numbers: dict[tuple[int, tuple[int, ...]], int] = {}
        self.paths: list[list[int]] = []

    def path(self, ids: list[int]) -> list[int]:
        keys = [(at, tuple(ids[: at + 1] if self.is_causal else ids)) for at in range(len(ids))]
        self.paths.append([self.numbers.setdefault(key, len(self.numbers)) for key in keys])
        return self.paths[-1]

    def arrays(self) -> tuple[Array, Array, Array]:
        """The ids and positions, and which sees which."""
        sees = np.zeros((len(self.numbers),) * 2, bool)
        for path in self.paths:
            sees[np.ix_(path, path)] = np.tri(len(path), dtype=bool) if self.is_causal else True
        ids = np.array([context[at] for at, context in self.numbers])
        return ids, np.array([at for at, _ in self.numbers]), sees
