"""The parts of a Grew request."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from syntaxlab.query.lexicons import Lexicon

META, GLOBAL, CORPUS = "meta", "global", "corpus"
SHAPES = ("tree", "forest", "cyclic", "projective")
SIZES = ("proj_size", "height", "constituent_size", "cont_proj_size")
CONTEXTS = ("left", "hit", "right")
EDGE_FIELDS = ("label", "1", "2", "deep", "enhanced", "length", "delta")
CORPUS_FIELDS = ("name", "language", "genus", "family")


@dataclass(frozen=True)
class Field:
    """`X.upos`, `e.label`, `meta.text`, `global.is_tree` or `corpus.name`."""

    owner: str
    name: str


@dataclass(frozen=True)
class Measure:
    """A function of nodes: `delta(X,Y)`, `text(X)` or `dependency_length()`."""

    function: str
    nodes: tuple[str, ...]


@dataclass(frozen=True)
class RandomLength:
    orders: int


@dataclass(frozen=True)
class Constant:
    """A number."""

    text: str


@dataclass(frozen=True)
class Operation:
    """`+`, `-`, `abs` or `lower`."""

    function: str
    operands: tuple[Value, ...]


@dataclass(frozen=True)
class Binned:
    value: Value
    gap: float
    least: float | None
    most: float | None


@dataclass(frozen=True)
class Split:
    value: Value
    separator: str
    index: int


@dataclass(frozen=True)
class Entry:
    """`lex.column`, in the rows that the match's other tests leave."""

    lexicon: str
    column: str
    is_number: bool


@dataclass(frozen=True)
class Lookup:
    """The entry in the row whose first column is `value`."""

    value: Value
    lexicon: str
    column: str
    is_number: bool


@dataclass(frozen=True)
class Aggregate:
    """`count { … }`, which has no value, or `sum(value) { … }` and its like."""

    function: str
    value: Value | None
    block: Block


Value = (
    Field
    | Measure
    | RandomLength
    | Constant
    | Operation
    | Binned
    | Split
    | Entry
    | Lookup
    | Aggregate
)


@dataclass(frozen=True)
class Test:
    """`sign` is a comparison, `present` or `absent`. Only `absent` holds of a missing value."""

    left: Value
    sign: str
    right: Value | tuple[str, ...] | re.Pattern[str] | None = None

    @property
    def values(self) -> list[Value]:
        return [self.left, self.right] if isinstance(self.right, Value) else [self.left]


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
class Cell:
    """The matches to which a count by this key gives this label."""

    key: Key
    label: str


@dataclass(frozen=True)
class Request:
    pattern: Block
    required: tuple[Block, ...]
    excluded: tuple[Block, ...]
    lexicons: Mapping[str, Lexicon] = field(default_factory=dict)
    cells: tuple[Cell, ...] = ()

    @property
    def blocks(self) -> tuple[Block, ...]:
        return (self.pattern, *self.required, *self.excluded)

    def parts(self, keys: Iterable[Key]) -> list[Key]:
        """Its blocks and these keys, and all inside them."""
        return [part for key in [*self.blocks, *keys] for part in all_parts(key)]

    def all_blocks(self, keys: Iterable[Key] = ()) -> list[Block]:
        """Its own, and those at any depth in its tests and in these keys."""
        return [part for part in self.parts(keys) if isinstance(part, Block)]

    def requiring(self, *blocks: Block) -> Request:
        return replace(self, required=self.required + blocks)


@dataclass(frozen=True)
class FieldKey:
    """The first of these fields that is there."""

    fields: tuple[Field, ...]


@dataclass(frozen=True)
class TupleKey:
    parts: tuple[FieldKey | Value, ...]


@dataclass(frozen=True)
class OrderKey:
    nodes: tuple[str, ...]


@dataclass(frozen=True)
class LinkKey:
    source: str
    target: str
    both_ways: bool


Key = FieldKey | Value | TupleKey | OrderKey | LinkKey | Block
"""A block as a key asks whether it holds."""


def inner_parts(key: Key) -> list[Key]:
    """Those directly inside it."""
    match key:
        case Operation(operands=parts) | TupleKey(parts) | FieldKey(parts):
            return list(parts)
        case Binned(value) | Split(value) | Lookup(value):
            return [value]
        case Aggregate(_, value, block):
            return [value, block] if value else [block]
        case Block():
            return [value for test in key.tests for value in test.values]
    return []


def all_parts(key: Key) -> Iterator[Key]:
    """Itself, and all inside it at any depth."""
    yield key
    for part in inner_parts(key):
        yield from all_parts(part)


def lexicons_in(key: Key) -> set[str]:
    """Those whose rows it reads, other than in a block of its own."""
    if isinstance(key, Entry):
        return {key.lexicon}
    inner = [] if isinstance(key, Aggregate) else inner_parts(key)
    return {name for part in inner for name in lexicons_in(part)}


def lexicons_of(test: Test) -> set[str]:
    return {name for value in test.values for name in lexicons_in(value)}


def corpus_field(key: Key, request: Request) -> str | None:
    """`language` for `corpus.language`, unless the request has its own use for that name."""
    if not isinstance(key, Field) or key.owner != CORPUS:
        return None
    taken = [*request.pattern.nodes, *(edge.name for edge in request.pattern.edges)]
    return None if CORPUS in taken else str(key.name)


def corpus_fields(key: Key, request: Request) -> tuple[str | None, ...]:
    """The field that the key is, or nothing if it ignores the corpus. It is (None,) if the key
    depends on the corpus in some other way."""
    if field := corpus_field(key, request):
        return (field,)
    return (None,) if any(corpus_field(part, request) for part in all_parts(key)) else ()


class Kind(Enum):
    TEXT = auto()
    INTEGER = auto()
    REAL = auto()
    BOOLEAN = auto()

    @property
    def is_number(self) -> bool:
        return self in (Kind.INTEGER, Kind.REAL)


def kind_of(key: Key, nodes: Collection[str]) -> Kind:
    """`nodes` are the names of those that are bound."""
    match key:
        case Block():
            return Kind.BOOLEAN
        case Field():
            return Kind.INTEGER if _is_number(key, nodes) else Kind.TEXT
        case Measure(function):
            return Kind.TEXT if function in ("text", *CONTEXTS) else Kind.INTEGER
        case Entry(is_number=True) | Lookup(is_number=True) | RandomLength():
            return Kind.REAL
        case Constant(text):
            return Kind.REAL if "." in text else Kind.INTEGER
        case Operation() | Aggregate():
            return _kind_of_result(key, nodes)
    return Kind.TEXT


def _is_number(value: Field, nodes: Collection[str]) -> bool:
    """A node's or a sentence's own feature is text, whatever it is called."""
    if value.owner in nodes:
        return value.name == "position"
    return value.owner != META and value.name in ("length", "delta", "words")


def _kind_of_result(key: Operation | Aggregate, nodes: Collection[str]) -> Kind:
    if key.function == "lower":
        return Kind.TEXT
    if isinstance(key, Operation):
        kinds = [kind_of(operand, nodes) for operand in key.operands]
    else:
        kinds = [kind_of(key.value, {*nodes, *key.block.nodes})] if key.value else []
    is_whole = key.function != "mean" and all(kind is Kind.INTEGER for kind in kinds)
    return Kind.INTEGER if is_whole else Kind.REAL
