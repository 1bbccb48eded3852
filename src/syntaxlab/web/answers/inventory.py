"""What the chosen corpora have: for browsing, and for the editor's completions."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from syntaxlab.errors import InputError, warn
from syntaxlab.query.compiler import UNDEFINED
from syntaxlab.query.matching import Searcher
from syntaxlab.query.parse import parse_key, parse_request
from syntaxlab.web.answers.asked import Chosen
from syntaxlab.web.workspace import Workspace


class Edges(NamedTuple):
    label: str
    head: str | None
    dependent: str | None
    is_head_first: bool
    matches: int


class Feature(NamedTuple):
    name: str
    value: str
    words: int


@dataclass(frozen=True)
class Inventory:
    edges: list[Edges]
    features: list[Feature]
    """`upos` is among them."""


def inventory(workspace: Workspace, asked: Chosen) -> Inventory:
    searcher = asked.searcher(workspace)
    features = _features(searcher)
    try:
        return Inventory(_edges(searcher), features)
    except InputError as error:  # A corpus that is only tagged has features all the same.
        warn(str(error))
        return Inventory([], features)


def _counted(searcher: Searcher, pattern: str, *keys: str) -> Counter[tuple[str, ...]]:
    request = parse_request(f"pattern {{ {pattern} }}")
    return searcher.count(request, [parse_key(key, request) for key in keys])


def _edges(searcher: Searcher) -> list[Edges]:
    cells = _counted(searcher, "e: H -> D", "e.label", "H.upos", "D.upos", "{H << D}")
    return [
        Edges(label, _defined(head), _defined(dependent), order == "Yes", number)
        for (label, head, dependent, order), number in cells.most_common()
    ]


def _defined(label: str) -> str | None:
    return None if label == UNDEFINED else label


def _features(searcher: Searcher) -> list[Feature]:
    found = Counter[tuple[str, str]]()
    for (upos, feats), number in _counted(searcher, "X []", "X.upos", "X.feats").items():
        pairs = [entry.partition("=")[::2] for entry in feats.split("|")]
        for name, value in dict.fromkeys([("upos", upos), *pairs]):
            if value and value != UNDEFINED:
                found[_as_in_a_request(name), value] += number
    return [Feature(*pair, number) for pair, number in found.most_common()]


def _as_in_a_request(name: str) -> str:
    return re.sub(r"\[(.+)\]$", r"__\1", name)
