"""A request's clauses as SQL conditions on the nodes and edges that are bound."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from syntaxlab.query.sql import ROWS, Sql, all_of, joined, select, sql, table
from syntaxlab.query.syntax import (
    GLOBAL,
    META,
    Clause,
    Edge,
    Field,
    Measure,
    Node,
    Relation,
    Test,
    is_number,
)
from syntaxlab.query.values import Values, simplified

# One edge reaches from a to b, and the other from c to d.
_EDGE_RELATIONS = {
    "<<": "({c} <= {a} AND {b} <= {d})",
    "<>": "({b} <= {c} OR {d} <= {a})",
    "><": "({a} < {c} AND {c} < {b} AND {b} < {d} OR {c} < {a} AND {a} < {d} AND {d} < {b})",
}


class RegexTable(NamedTuple):
    """A table to be filled with those values of `candidates` that the regex matches.

    Python does the matching, once for each distinct value, since DuckDB's regexes lack
    back-references and take only ASCII for letters.
    """

    name: str
    candidates: Sql
    regex: re.Pattern[str]


class Ends(NamedTuple):
    source: Sql
    target: Sql


@dataclass(frozen=True)
class Scope:
    """The SQL for the names that are bound."""

    sentence: Sql
    nodes: Mapping[str, Sql]
    """Each node's alias."""
    labels: Mapping[str, Sql]
    """Each edge's label."""
    ends: Mapping[str, Ends]
    """The aliases of each edge's nodes, unless it is starred."""


class Conditions:
    """A condition on a missing value is NULL, which every use treats as false."""

    def __init__(self, values: Values) -> None:
        self.values = values
        self.regex_tables: list[RegexTable] = []

    def of(self, clause: Clause, scope: Scope) -> Sql:
        """Whether the clause holds. Dominance and an edge's own link are left to joins."""
        match clause:
            case Node(_, alternatives):
                options = [all_of([self._chain(c, scope) for c in each]) for each in alternatives]
                return sql("({})", joined(" OR ", options))
            case Edge(_, source, target, tests) if source and target:
                return all_of([self._test(test, scope) for test in tests])
            case Edge():
                return self._starred(clause, scope)
            case Relation():
                return _relation(clause, scope)
        return self._test(clause, scope)

    def value(self, value: Field | Measure, scope: Scope) -> Sql:
        """What a field or a measure comes to in a match, or NULL if it is missing."""
        if isinstance(value, Measure):
            return self._measure(value, scope)
        if value.owner == GLOBAL:
            return self.values.shape(scope.sentence, value.name)
        if value.owner == META:
            found = self.values.metadata(Sql("m"), value.name)
            template = "(SELECT {} FROM {} m WHERE m.word = 0 AND m.sentence = {})"
            return sql(template, found, ROWS, scope.sentence)
        if value.owner in scope.nodes:
            return self.values.feature(scope.nodes[value.owner], value.name)
        if value.name in ("length", "delta"):
            return _offset(value.name, *scope.ends[value.owner])
        return self.values.label_part(scope.labels[value.owner], value.name)

    def _measure(self, measure: Measure, scope: Scope) -> Sql:
        aliases = [scope.nodes[name] for name in measure.nodes]
        if len(aliases) == 2:
            return _offset(measure.function, *aliases)
        column = Sql(str(measure.function))
        subtrees = self.values.relation("subtrees")
        return sql("(SELECT {} FROM {} s WHERE s.key = {}.key)", column, subtrees, aliases[0])

    def _starred(self, edge: Edge, scope: Scope) -> Sql:
        alias = self.values.alias("e")
        edges = sql("{} {}", self.values.relation("edges"), alias)
        inner = replace(scope, labels={edge.name: sql("{}.label", alias)})
        tests = [self._test(test, inner) for test in edge.tests]
        end = Sql("source" if edge.source else "target")
        node = scope.nodes[str(edge.source or edge.target)]
        return sql("{}.key IN ({})", node, select(end, [edges], tests))

    def _chain(self, tests: Sequence[Test], scope: Scope) -> Sql:
        first = self._test(tests[0], scope)
        if len(tests) == 1:
            return first
        deciding = self.value(tests[0].left, scope)
        return sql("if({} IS NULL, {}, {})", deciding, self._chain(tests[1:], scope), first)

    def _test(self, test: Test, scope: Scope) -> Sql:
        left = self.value(test.left, scope)
        right = test.right
        if right is None:
            return sql("{} IS NOT NULL" if test.sign == "present" else "{} IS NULL", left)
        if isinstance(right, re.Pattern):
            found = sql("{}::TEXT IN (FROM {})", left, self._matching(test.left, right, scope))
            return found if test.sign == "=" else sql("({} IS NOT NULL AND NOT {})", left, found)
        if isinstance(right, tuple):
            if test.sign == "=":
                left = simplified(left, right)
            return _comparison(test, left, list(map(self.values.text, right)), scope)
        if isinstance(test.left, Field) and test.left.name == right.name == "__id__":
            one, other = scope.nodes[test.left.owner], scope.nodes[right.owner]
            return sql("{}.key {} {}.key", one, Sql(str(test.sign)), other)
        return _comparison(test, left, [self.value(right, scope)], scope)

    def _matching(self, value: Field | Measure, regex: re.Pattern[str], scope: Scope) -> Sql:
        """A table of the field's values that the regex matches."""
        assert isinstance(value, Field)
        name = self.values.fresh("matching")
        self.regex_tables.append(RegexTable(name, self._candidates(value, scope), regex))
        return table(name)

    def _candidates(self, field: Field, scope: Scope) -> Sql:
        """A query for every value that a field takes."""
        if field.owner == META:
            found = self.values.metadata(Sql("n"), field.name)
            return sql("SELECT DISTINCT {} FROM {} n WHERE word = 0", found, ROWS)
        if field.owner in scope.nodes:
            return self.values.distinct_features(field.name)
        return self.values.distinct_label_parts(field.name)


def _comparison(test: Test, left: Sql, others: Sequence[Sql], scope: Scope) -> Sql:
    is_numeric = test.sign not in ("=", "<>") or is_number(test.left, scope.nodes)
    cast = "TRY_CAST({} AS DOUBLE)" if is_numeric else "{}::TEXT"
    left = sql(cast, left)
    right = joined(", ", [sql(cast, other) for other in others])
    if len(others) == 1:
        return sql("{} {} {}", left, Sql(str(test.sign)), right)
    return sql("{} IN ({})" if test.sign == "=" else "{} NOT IN ({})", left, right)


def _relation(relation: Relation, scope: Scope) -> Sql:
    a, b = _extent(relation.left, scope)
    c, d = _extent(relation.right, scope)
    if relation.right in scope.nodes:
        return sql("{} + 1 = {}" if relation.sign == "<" else "{} < {}", a, c)
    if relation.left in scope.nodes:
        return sql("({c} < {a} AND {a} < {d})", a=a, c=c, d=d)
    return sql(_EDGE_RELATIONS[relation.sign], a=a, b=b, c=c, d=d)


def _extent(name: str, scope: Scope) -> tuple[Sql, Sql]:
    """The first and the last position of a node or an edge."""
    if name in scope.nodes:
        position = sql("{}.position", scope.nodes[name])
        return position, position
    positions = sql("{}.position, {}.position", *scope.ends[name])
    return sql("least({})", positions), sql("greatest({})", positions)


def _offset(function: str, source: Sql, target: Sql) -> Sql:
    delta = sql("({}.position - {}.position)", target, source)
    return delta if function == "delta" else sql("abs{}", delta)
