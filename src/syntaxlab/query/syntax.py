"""The parts of a Grew request."""

import re
from collections.abc import Container
from dataclasses import dataclass, replace

META, GLOBAL = "meta", "global"
SHAPES = ("tree", "forest", "cyclic", "projective")
MEASURES = {"length": 2, "delta": 2, "proj_size": 1, "height": 1}
EDGE_FIELDS = ("label", "1", "2", "deep", "enhanced", "length", "delta")


@dataclass(frozen=True)
class Field:
    """`X.upos`, `e.label`, `meta.text` or `global.is_tree`."""

    owner: str
    name: str


@dataclass(frozen=True)
class Measure:
    """`delta(X,Y)` or `height(X)`."""

    function: str
    nodes: tuple[str, ...]


def is_number(value: Field | Measure, nodes: Container[str]) -> bool:
    """A node's or a sentence's own feature is text, whatever it is called."""
    if isinstance(value, Measure):
        return True
    is_own = value.owner == META or value.owner in nodes
    return not is_own and value.name in ("length", "delta", "words")


@dataclass(frozen=True)
class Test:
    """`sign` is a comparison, `present` or `absent`. Only `absent` holds of a missing value."""

    left: Field | Measure
    sign: str
    right: Field | tuple[str, ...] | re.Pattern[str] | None = None


@dataclass(frozen=True)
class Node:
    """Fits if any alternative does. An alternative is a conjunction of chains, and the first
    test of a chain whose feature is there (or else the last) decides that chain."""

    name: str
    alternatives: tuple[tuple[tuple[Test, ...], ...], ...]


@dataclass(frozen=True)
class Edge:
    """An end is None for `*`."""

    name: str
    source: str | None
    target: str | None
    tests: tuple[Test, ...]


@dataclass(frozen=True)
class Relation:
    """Order, dominance, or how edges lie."""

    left: str
    sign: str
    right: str


Clause = Test | Node | Edge | Relation


@dataclass(frozen=True)
class Block:
    clauses: tuple[Clause, ...] = ()

    @property
    def edges(self) -> list[Edge]:
        """Those that the block binds. A starred edge is only a condition."""
        return [c for c in self.clauses if isinstance(c, Edge) and c.source and c.target]

    @property
    def nodes(self) -> list[str]:
        """The names that the block declares, in order of appearance."""
        names: list[str] = []
        for clause in self.clauses:
            if isinstance(clause, Node):
                names.append(clause.name)
            elif isinstance(clause, Edge) and clause.source and clause.target:
                names += [clause.source, clause.target]
        return list(dict.fromkeys(names))

    @property
    def tests(self) -> list[Test]:
        tests: list[Test] = []
        for clause in self.clauses:
            if isinstance(clause, Node):
                tests += [t for option in clause.alternatives for chain in option for t in chain]
            elif isinstance(clause, Edge):
                tests += clause.tests
            elif isinstance(clause, Test):
                tests.append(clause)
        return tests


@dataclass(frozen=True)
class Request:
    pattern: Block
    required: tuple[Block, ...]
    excluded: tuple[Block, ...]

    @property
    def blocks(self) -> tuple[Block, ...]:
        return (self.pattern, *self.required, *self.excluded)

    def requiring(self, *blocks: Block) -> "Request":
        return replace(self, required=self.required + blocks)


@dataclass(frozen=True)
class FieldKey:
    """The first of these fields that is there."""

    fields: tuple[Field, ...]


@dataclass(frozen=True)
class TupleKey:
    parts: tuple[FieldKey | Measure, ...]


@dataclass(frozen=True)
class OrderKey:
    nodes: tuple[str, ...]


@dataclass(frozen=True)
class LinkKey:
    source: str
    target: str
    both_ways: bool


Key = FieldKey | Measure | TupleKey | OrderKey | LinkKey | Block
"""A block as a key asks whether it holds."""
