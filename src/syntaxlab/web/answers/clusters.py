"""A count as a grid, and by language."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from syntaxlab.corpus.naming import Corpus
from syntaxlab.query.contributions import Contribution
from syntaxlab.query.syntax import CORPUS, Field
from syntaxlab.stats.proportions import wilson_interval
from syntaxlab.web.answers.asked import Search, version_of
from syntaxlab.web.workspace import Workspace

MAX_ROWS, MAX_COLUMNS = 1000, 20
Labels = tuple[str, ...]


@dataclass(frozen=True)
class Row:
    labels: Labels
    total: int
    cells: list[int]
    """For each column that is shown."""


@dataclass(frozen=True)
class Grid:
    """With several keys, the last one's values are the columns. The largest come first."""

    total: int
    rows: list[Row]
    row_count: int
    columns: list[tuple[str, int]]
    column_count: int


@dataclass(frozen=True)
class Share:
    matches: int
    low: float
    high: float


@dataclass(frozen=True)
class Point:
    """A language, or a corpus whose language is not known."""

    key: str
    label: str
    family: str | None
    words: int
    matches: int
    shares: list[Share]
    """Of each of the plot's values, if there are any matches."""


@dataclass(frozen=True)
class Clusters:
    grid: Grid
    values: list[str]
    """The commonest of the last key."""
    points: list[Point]
    version: str


def clusters(workspace: Workspace, asked: Search) -> Clusters:
    request = asked.whole()
    keys = asked.parsed_keys()
    searcher = asked.searcher(workspace)
    is_plotted = len(set(map(_point_of, searcher.corpora))) > 1
    is_plotted &= CORPUS not in [*request.pattern.nodes, *(e.name for e in request.pattern.edges)]
    if not keys and not is_plotted:  # The page of matches has the total.
        return Clusters(Grid(0, [], 0, [], 0), [], [], version_of(searcher))
    by_corpus = [Field(CORPUS, "name")] if is_plotted else []
    counted, contributions = searcher.tally(request, [*keys, *by_corpus], asked.seed)
    searcher.advise(request, keys, contributions)
    cells = Counter[Labels]()
    for labels, number in counted.items():
        cells[labels[: len(keys)]] += number
    values = [label for label, _ in _commonest_last(cells)[:MAX_COLUMNS]] if keys else []
    points = _points(_within_cell(counted, asked), contributions, values) if is_plotted else []
    return Clusters(_grid(cells, len(keys)), values, points, version_of(searcher))


def _within_cell(counted: Counter[Labels], asked: Search) -> Counter[Labels]:
    """The plot keeps to the row that is chosen."""
    wanted = {n: asked.cell[key] for n, key in enumerate(asked.keys[:-1]) if key in asked.cell}
    kept = (own for own in counted if all(own[n] == label for n, label in wanted.items()))
    return Counter({labels: counted[labels] for labels in kept})


def _ranked[Key: (str, Labels)](counts: Mapping[Key, int]) -> list[tuple[Key, int]]:
    return sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))


def _commonest_last(cells: Counter[Labels]) -> list[tuple[str, int]]:
    totals = Counter[str]()
    for labels, number in cells.items():
        totals[labels[-1]] += number
    return _ranked(totals)


def _grid(cells: Counter[Labels], key_count: int) -> Grid:
    is_crossed = key_count > 1
    columns = _commonest_last(cells) if is_crossed else []
    shown = columns[:MAX_COLUMNS]
    totals = Counter[Labels]()
    for labels, number in cells.items():
        totals[labels[:-1] if is_crossed else labels] += number
    rows = [
        Row(labels, total, [cells[(*labels, column)] for column, _ in shown])
        for labels, total in _ranked(totals)[:MAX_ROWS]
    ]
    return Grid(cells.total(), rows, len(totals), shown, len(columns))


def _point_of(corpus: Corpus) -> tuple[str, str]:
    """The key and label that pick out its point's matches."""
    if corpus.language:
        return f"{CORPUS}.language", corpus.language
    return f"{CORPUS}.name", corpus.name


def _points(
    counted: Counter[Labels], contributions: Sequence[Contribution], values: Sequence[str]
) -> list[Point]:
    """The last label of each of the `counted` is its corpus's name."""
    members = defaultdict[tuple[str, str], list[Contribution]](list)
    for each in contributions:
        members[_point_of(each.corpus)].append(each)
    hits = Counter[Labels]()
    totals = Counter[str]()
    for labels, number in counted.items():
        hits[labels[-2:]] += number
        totals[labels[-1]] += number
    points = []
    for (key, label), own in members.items():
        total = sum(totals[each.corpus.name] for each in own)
        numbers = [sum(hits[value, each.corpus.name] for each in own) for value in values]
        shares = [_share(number, total) for number in numbers] if total else []
        words = sum(each.words for each in own)
        points.append(Point(key, label, own[0].corpus.family, words, total, shares))
    return points


def _share(hits: int, total: int) -> Share:
    low, high = wilson_interval(hits, total)
    return Share(hits, float(low), float(high))
