"""What a word must be to take part in a match, as far as single columns and edges show. It may
pass words that cannot, but never stops one that can."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from syntaxlab.files import composed
from syntaxlab.query.features import LABEL_PARTS, entry_pattern, place_of
from syntaxlab.query.syntax import Block, Edge, Field, Key, Node, Request, Test

_COLUMNS = ("deprel", "upos", "xpos", "lemma", "form")
"""The cheapest to read come first."""


class Wanted(NamedTuple):
    """The column's value, or with `part` that regex's group in it, is one of `values`."""

    column: str
    values: frozenset[str]
    part: str | None = None

    def accepts(self, value: str) -> bool:
        if self.part is None:
            return composed(value) in self.values
        found = re.search(self.part, value)
        return found is not None and composed(found[1]) in self.values


Options = list[list[Wanted]]
"""All of any one must hold."""


class Shape(NamedTuple):
    nodes: Sequence[str]
    needs: dict[str, list[Options]]
    edges: list[tuple[str, str]]


class Sieve(NamedTuple):
    pattern: Shape
    others: list[Shape]
    """Of its filters, and the blocks in its keys."""


def sieve_for(request: Request, keys: Sequence[Key]) -> Sieve | None:
    """None if it would pass every word."""
    pattern = _shape(request.pattern)
    if not pattern.needs:
        return None
    others = [block for block in request.all_blocks(keys) if block is not request.pattern]
    return Sieve(pattern, list(map(_shape, others)))


def _shape(block: Block) -> Shape:
    needs = defaultdict[str, list[Options]](list)
    for name, options in _needs(block):
        if all(options):
            needs[name].append(options)
    for own in needs.values():
        own.sort(key=lambda options: max(_cost(each[0]) for each in options))
    edges = [(str(edge.source), str(edge.target)) for edge in block.edges]
    return Shape(list(map(str, block.nodes)), dict(needs), edges)


def _cost(wanted: Wanted) -> int:
    return _COLUMNS.index(wanted.column if wanted.column in _COLUMNS else "xpos")


def _needs(block: Block) -> Iterator[tuple[str, Options]]:
    for clause in block.clauses:
        match clause:
            case Node(name, alternatives):
                options = [[chain[0] for chain in own if len(chain) == 1] for own in alternatives]
                yield str(name), [_of_node(tests) for tests in options]
            case Edge(target=str(target), tests=tests):
                yield str(target), [[each for test in tests for each in _of_edge(test)]]
            case Test(Field(owner)) if owner in block.nodes:
                yield str(owner), [_of_node([clause])]


def _equalities(tests: Sequence[Test]) -> Iterator[tuple[str, frozenset[str]]]:
    for test in tests:
        if test.sign == "=" and isinstance(test.left, Field) and isinstance(test.right, tuple):
            yield str(test.left.name), frozenset(map(str, test.right))


def _of_node(tests: Sequence[Test]) -> list[Wanted]:
    wanted = []
    for name, values in _equalities(tests):
        columns, entry = place_of(name)
        if name in _COLUMNS:
            wanted.append(Wanted(name, values))
        elif columns == ("feats",):
            wanted.append(Wanted("feats", values, entry_pattern(entry)))
    return sorted(wanted, key=_cost)


def _of_edge(test: Test) -> list[Wanted]:
    return [
        Wanted("deprel", values, LABEL_PARTS.get(name))
        for name, values in _equalities([test])
        if name in ("label", *LABEL_PARTS)
    ]
