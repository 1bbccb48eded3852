"""What a request must satisfy beyond its grammar."""

import re
from collections.abc import Collection
from typing import Any

from syntaxlab.errors import suggest
from syntaxlab.query.syntax import (
    CORPUS,
    CORPUS_FIELDS,
    EDGE_FIELDS,
    GLOBAL,
    META,
    SHAPES,
    Aggregate,
    Block,
    Edge,
    Entry,
    Field,
    Key,
    LinkKey,
    Measure,
    Node,
    Operation,
    OrderKey,
    Relation,
    Request,
    Test,
    Value,
    all_parts,
    inner_parts,
    kind_of,
    lexicons_in,
    lexicons_of,
)

MAX_NODES = 20
MAX_FILTERS = 50
MAX_TESTS = 500
NUMBER = r"-?[0-9]+(\.[0-9]+)?"
_GLOBAL_FIELDS = ["words", *(f"is_{no}{shape}" for shape in SHAPES for no in ("", "not_"))]


class Fault(Exception):
    """`at` is whatever has the line and column, most often a name from the request."""

    def __init__(self, at: Any, cause: str) -> None:
        self.at = at
        self.cause = cause


def check_request(request: Request) -> None:
    if len(request.blocks) - 1 > MAX_FILTERS:
        raise Fault(None, f"it is over the limit of {MAX_FILTERS} with and without blocks.")
    blocks = request.all_blocks()
    if sum(len(block.tests) + len(block.clauses) for block in blocks) > MAX_TESTS:
        raise Fault(None, f"it is over the limit of {MAX_TESTS} clauses and conditions.")
    _Scope(request.pattern, Block(), request.lexicons).check()
    for block in request.blocks[1:]:
        _Scope(block, request.pattern, request.lexicons).check()


def check_key(key: Key, request: Request) -> None:
    if sum(1 for _ in all_parts(key)) > MAX_TESTS:
        raise Fault(None, f"it is over the limit of {MAX_TESTS} clauses and conditions.")
    scope = _Scope(Block(), request.pattern, request.lexicons)
    scope.check_part(key)
    if not isinstance(key, Block):
        scope.check_rows_are_chosen(key)


def _check_numbers(test: Test, only_one: bool) -> None:
    if isinstance(test.right, Value):
        return
    values = test.right if isinstance(test.right, tuple) else ("",)
    are_numbers = all(re.fullmatch(NUMBER, value) for value in values)
    if not are_numbers or (only_one and len(values) > 1):
        raise Fault(test.sign, f"{test.sign} needs a number here.")


class _Scope:
    def __init__(self, block: Block, outer: Block, lexicons: Collection[str]) -> None:
        self.block = block
        self.whole = Block(outer.clauses + block.clauses)
        self.lexicons = lexicons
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
        seen = {META, GLOBAL, *self.lexicons}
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

    def check_part(self, key: Key) -> None:
        match key:
            case Block():
                _Scope(key, self.whole, self.lexicons).check()
                return
            case Aggregate():
                self._check_aggregate(key)
                return
            case Field():
                self._check_field(key)
            case Measure(nodes=nodes) | OrderKey(nodes):
                self.check_nodes(nodes)
            case LinkKey(source, target):
                self.check_nodes([source, target])
            case Operation(function, operands) if function != "lower":
                self._check_not_text(operands)
        for part in inner_parts(key):
            self.check_part(part)

    def _check_aggregate(self, aggregate: Aggregate) -> None:
        inner = _Scope(aggregate.block, self.whole, self.lexicons)
        inner.check()
        if aggregate.value:
            inner.check_part(aggregate.value)
            inner.check_rows_are_chosen(aggregate.value)
            inner._check_not_text([aggregate.value])

    def _check_not_text(self, operands: Collection[Value]) -> None:
        """A feature's values may be numbers, but a phrase never is."""
        for operand in operands:
            if isinstance(operand, Measure) and not kind_of(operand, self.nodes).is_number:
                raise Fault(operand.function, f"{operand.function} is text, and not a number.")

    def check_rows_are_chosen(self, key: Key) -> None:
        tested = {name for test in self.whole.tests for name in lexicons_of(test)}
        for name in lexicons_in(key) - tested:
            cause = f"no clause says which row of {name} is meant."
            raise Fault(name, f"{cause} Write lookup(X.lemma, {name}.COLUMN).")

    def _check_field(self, value: Field) -> None:
        if value.owner in (META, *self.nodes):
            return
        if value.owner in self.edges or value.owner.startswith("#"):
            known: Collection[str] = EDGE_FIELDS
        else:
            known = {GLOBAL: _GLOBAL_FIELDS, CORPUS: CORPUS_FIELDS}.get(value.owner, ())
        if not known:
            name = value.owner
            remedy = (
                f"Declare it, as in: {name} []; or give the word list, as --lexicon {name}=FILE."
            )
            raise Fault(name, f"{name} is not a declared node or a lexicon. {remedy}")
        if value.name not in known:
            raise Fault(value.name, f"{value.name} is unknown. {suggest(value.name, known)}")

    def _check_test(self, test: Test) -> None:
        for value in test.values:
            self.check_part(value)
        if test.sign in ("<<", ">>", "><"):
            raise Fault(test.sign, f"{test.sign} compares nodes or edges, not values.")
        is_plain = isinstance(test.left, Field) and test.left.owner != GLOBAL
        if isinstance(test.right, re.Pattern) and not (is_plain or isinstance(test.left, Entry)):
            raise Fault(test.sign, "a regular expression cannot test this value.")
        is_ordered = test.sign in ("<", "<=", ">", ">=")
        if (is_ordered or kind_of(test.left, self.nodes).is_number) and test.right is not None:
            _check_numbers(test, is_ordered)
        if (names := lexicons_of(test)) and (len(names) > 1 or test not in self.block.clauses):
            cause = "test one lexicon at a time, and not in an alternative with | or /."
            raise Fault(min(names), cause)
        inner = [part for own in test.values for part in all_parts(own) if isinstance(part, Block)]
        if names and any(lexicons_of(own) for block in inner for own in block.tests):
            raise Fault(
                min(names), "a test of a lexicon cannot have another inside it. Use lookup."
            )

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
        allowed: dict[Value, set[str]] = {}
        for node in self.block.clauses:
            if isinstance(node, Node) and len(node.alternatives) == 1:
                for test, *fallbacks in node.alternatives[0]:
                    if test.sign == "=" and isinstance(test.right, tuple) and not fallbacks:
                        values = allowed.setdefault(test.left, set(test.right))
                        values &= set(test.right)
                        if not values:
                            cause = f"{node.name} is declared with values that exclude each other."
                            raise Fault(node.name, cause)
