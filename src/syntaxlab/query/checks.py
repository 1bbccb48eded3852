"""What a request must satisfy beyond its grammar."""

import re
from collections.abc import Collection
from typing import Any

from syntaxlab.errors import suggest
from syntaxlab.query.syntax import (
    EDGE_FIELDS,
    GLOBAL,
    MEASURES,
    META,
    SHAPES,
    Block,
    Edge,
    Field,
    FieldKey,
    Key,
    LinkKey,
    Measure,
    Node,
    OrderKey,
    Relation,
    Request,
    Test,
    TupleKey,
    is_number,
)

MAX_NODES = 20
MAX_FILTERS = 50
MAX_TESTS = 500
_GLOBAL_FIELDS = ["words", *(f"is_{no}{shape}" for shape in SHAPES for no in ("", "not_"))]


class Fault(Exception):
    """`at` is whatever has the line and column, most often a name from the request."""

    def __init__(self, at: Any, cause: str) -> None:
        self.at = at
        self.cause = cause


def check_request(request: Request) -> None:
    if len(request.blocks) - 1 > MAX_FILTERS:
        raise Fault(None, f"it is over the limit of {MAX_FILTERS} with and without blocks.")
    if sum(len(block.tests) + len(block.clauses) for block in request.blocks) > MAX_TESTS:
        raise Fault(None, f"it is over the limit of {MAX_TESTS} clauses and conditions.")
    _Scope(request.pattern, Block()).check()
    for block in request.blocks[1:]:
        _Scope(block, request.pattern).check()


def check_key(key: Key, request: Request) -> None:
    scope = _Scope(Block(), request.pattern)
    match key:
        case Block():
            _Scope(key, request.pattern).check()
        case TupleKey(parts):
            for part in parts:
                check_key(part, request)
        case FieldKey(fields):
            scope.check_values(fields)
        case Measure():
            scope.check_value(key)
        case OrderKey(nodes):
            scope.check_nodes(nodes)
        case LinkKey(source, target):
            scope.check_nodes([source, target])


def _check_numbers(test: Test, only_one: bool) -> None:
    if isinstance(test.right, Field):
        return
    values = test.right if isinstance(test.right, tuple) else ("",)
    are_numbers = all(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", value) for value in values)
    if not are_numbers or (only_one and len(values) > 1):
        raise Fault(test.sign, f"{test.sign} needs a number here.")


class _Scope:
    def __init__(self, block: Block, outer: Block) -> None:
        self.block = block
        self.nodes = list(dict.fromkeys(outer.nodes + block.nodes))
        named = outer.edges + block.edges
        self.edges = [edge.name for edge in named if not edge.name.startswith("#")]

    def check(self) -> None:
        self._check_size()
        self._check_names()
        for clause in self.block.clauses:
            if isinstance(clause, Edge):
                self._check_edge(clause)
            elif isinstance(clause, Relation):
                self._check_relation(clause)
        for test in self.block.tests:
            self._check_test(test)
        self._check_consistent()

    def _check_size(self) -> None:
        if len(self.nodes) > MAX_NODES or len(self.block.edges) > 2 * MAX_NODES:
            raise Fault(
                self.nodes[-1],
                f"it is over the limit of {MAX_NODES} nodes and {2 * MAX_NODES} edges.",
            )

    def _check_names(self) -> None:
        seen = {META, GLOBAL}
        for name in self.nodes + self.edges:
            if name in seen:
                raise Fault(name, f"the name {name} is already taken. Choose another.")
            seen.add(name)

    def _check_edge(self, edge: Edge) -> None:
        for test in edge.tests:
            if isinstance(test.left, Field) and test.left.name in EDGE_FIELDS[5:]:
                name = test.left.name
                raise Fault(name, f"name the edge, and test e.{name} in a clause of its own.")
        self.check_nodes([end for end in (edge.source, edge.target) if end])

    def check_nodes(self, names: Collection[str]) -> None:
        for name in names:
            if name not in self.nodes:
                raise Fault(name, f"{name} is not a declared node. Declare it, as in: {name} []")

    def check_values(self, values: Collection[Field]) -> None:
        for value in values:
            self.check_value(value)

    def check_value(self, value: Field | Measure) -> None:
        if isinstance(value, Measure):
            if MEASURES.get(value.function) != len(value.nodes):
                usage = "length(X,Y), delta(X,Y), proj_size(X) and height(X)"
                raise Fault(value.function, f"the functions are {usage}.")
            self.check_nodes(value.nodes)
        elif value.owner in (GLOBAL, *self.edges) or value.owner.startswith("#"):
            known = _GLOBAL_FIELDS if value.owner == GLOBAL else EDGE_FIELDS
            if value.name not in known:
                raise Fault(value.name, f"{value.name} is unknown. {suggest(value.name, known)}")
        elif value.owner != META:
            self.check_nodes([value.owner])

    def _check_test(self, test: Test) -> None:
        self.check_value(test.left)
        if isinstance(test.right, Field):
            self.check_value(test.right)
        if test.sign in ("<<", ">>", "><"):
            raise Fault(test.sign, f"{test.sign} compares nodes or edges, not values.")
        is_shape = isinstance(test.left, Field) and test.left.owner == GLOBAL
        if is_shape and isinstance(test.right, re.Pattern):
            raise Fault(test.sign, "a regular expression cannot test this value.")
        is_ordered = test.sign in ("<", "<=", ">", ">=")
        if (is_ordered or is_number(test.left, self.nodes)) and test.right is not None:
            _check_numbers(test, is_ordered)

    def _check_relation(self, relation: Relation) -> None:
        left = relation.left
        sign = relation.sign
        right = relation.right
        self.check_nodes([name for name in (left, right) if name not in self.edges])
        allowed = {
            (False, False): ("<", "<<", "->>"),
            (False, True): ("<<",),
            (True, True): ("<<", "><", "<>"),
        }.get((left in self.edges, right in self.edges), ())
        if sign not in allowed:
            raise Fault(sign, f"{left} and {right} cannot be related by {sign}.")

    def _check_consistent(self) -> None:
        allowed: dict[Field | Measure, set[str]] = {}
        for node in self.block.clauses:
            if isinstance(node, Node) and len(node.alternatives) == 1:
                for test, *fallbacks in node.alternatives[0]:
                    if test.sign == "=" and isinstance(test.right, tuple) and not fallbacks:
                        values = allowed.setdefault(test.left, set(test.right))
                        values &= set(test.right)
                        if not values:
                            cause = f"{node.name} is declared with values that exclude each other."
                            raise Fault(node.name, cause)
