"""A page of matches, their total, and the sentences around one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from syntaxlab.errors import InputError
from syntaxlab.files import fingerprint
from syntaxlab.query.finding import drawn_ranks
from syntaxlab.query.found import Match
from syntaxlab.query.paging import Pager, neighbours
from syntaxlab.trees.drawing import Drawing
from syntaxlab.trees.scripts import runs_leftward
from syntaxlab.trees.sentence import Sentence
from syntaxlab.web.answers.asked import Chosen, Search, version_of
from syntaxlab.web.workspace import Workspace

_KEPT_SEARCHES = 20
_NEIGHBOURS = 2
_pagers: dict[str, Pager] = {}


class Paged(Search):
    start: int = Field(0, ge=0, lt=1 << 53)
    size: int = Field(10, ge=1, le=100)
    shuffled: bool = False


class Around(Chosen):
    place: tuple[int, int]
    version: str


@dataclass(frozen=True)
class Text:
    text: str
    is_leftward: bool
    name: str | None


@dataclass(frozen=True)
class Shown:
    corpus: str
    origin: str
    place: tuple[int, int]
    pieces: list[tuple[str, str]]
    is_leftward: bool
    translation: str
    svg: str
    words: list[dict[str, Any]]
    values: dict[str, Any]


@dataclass(frozen=True)
class Page:
    matches: list[Shown]


@dataclass(frozen=True)
class Total:
    total: int
    words: int
    repeats: int | None
    version: str


@dataclass(frozen=True)
class Names:
    nodes: list[str]
    edges: list[str]


def check_request(_: Workspace, asked: Search) -> Names:
    pattern = asked.parsed().pattern
    edges = [str(edge.name) for edge in pattern.edges if not edge.name.startswith("#")]
    return Names(list(map(str, pattern.nodes)), edges)


def matches(workspace: Workspace, asked: Paged) -> Iterator[Page | Total]:
    """In order, the page comes first, since it need not wait for the whole count."""
    pager = _pager(workspace, asked)
    stop = asked.start + asked.size
    if asked.shuffled:
        yield _total(pager)
        ranks = drawn_ranks(pager.count(), stop, asked.seed)[asked.start :]
        yield Page(list(map(_shown, pager.matches(ranks))))
    else:
        yield Page(list(map(_shown, pager.matches(range(asked.start, stop)))))
        yield _total(pager)
    if not asked.start and not asked.cell:
        pager.searcher.advise(pager.request, [], pager.contributions)


def _pager(workspace: Workspace, asked: Paged) -> Pager:
    request = asked.parsed()
    columns = dict(zip(asked.keys, asked.parsed_keys(), strict=True))
    searcher = asked.searcher(workspace)
    key = fingerprint(version_of(searcher), asked.model_dump(include=set(Search.model_fields)))
    is_known = key in _pagers
    _pagers[key] = _pagers.pop(key) if is_known else Pager(searcher, request, columns, asked.seed)
    if len(_pagers) > _KEPT_SEARCHES:
        del _pagers[next(iter(_pagers))]
    return _pagers[key]


def _total(pager: Pager) -> Total:
    total = pager.count()
    words = sum(each.words for each in pager.contributions)
    return Total(total, words, pager.searcher.repeats, version_of(pager.searcher))


def _shown(match: Match) -> Shown:
    sentence = match.sentence
    return Shown(
        match.occurrence.corpus.name,
        match.origin,
        match.occurrence.place,
        match.pieces(),
        runs_leftward(sentence.text),
        sentence.translation,
        Drawing.from_sentence(sentence, match.words).svg(),
        [word._asdict() for word in sentence.words],
        match.values,
    )


def context(workspace: Workspace, asked: Around) -> list[list[Text]]:
    """The sentences before, and those after."""
    searcher = asked.searcher(workspace)
    if version_of(searcher) != asked.version:
        raise InputError("The corpus has changed since this match was found. Search again.")
    sides = neighbours(searcher, asked.place, _NEIGHBOURS)
    return [list(map(_text, side)) for side in sides]


def _text(sentence: Sentence) -> Text:
    return Text(sentence.text, runs_leftward(sentence.text), sentence.meta("sent_id"))
