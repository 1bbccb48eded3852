"""A request's clauses as SQL conditions on the nodes and edges that are bound."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from syntaxlab.query.expressions import Expressions, as_number
from syntaxlab.query.scope import Join, Scope
from syntaxlab.query.sql import ROWS, Sql, all_of, joined, select, sql, table
from syntaxlab.query.syntax import (
    CORPUS,
    META,
    Block,
    Clause,
    Edge,
    Entry,
    Field,
    Node,
    Relation,
    Test,
    Value,
    kind_of,
    lexicons_of,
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


Binder = Callable[[Block, Scope, "Conditions"], tuple[Scope, Join]]


def chooses_rows(test: Test) -> bool:
    """Of a lexicon. `X.lemma <> lex.word` chooses none, and says that no chosen row has it."""
    return bool(lexicons_of(test)) and not (test.sign == "<>" and isinstance(test.right, Entry))


class Conditions:
    """A condition on a missing value is NULL, which every use treats as false."""

    def __init__(self, values: Values, bind: Binder) -> None:
        self.values = values
        self.expressions = Expressions(values, self)
        self.regex_tables: list[RegexTable] = []
        self._bind = bind

    def within(self, block: Block, outer: Scope) -> tuple[Scope, Join]:
        return self._bind(block, outer, self)

    def rows_of(self, lexicon: str, scope: Scope) -> tuple[Scope, Join]:
        """The lexicon's rows that pass all the tests in force."""
        alias = self.values.alias("l")
        inner = replace(scope, rows={**scope.rows, lexicon: alias})
        tests = [self._test(t, inner) for t in scope.row_tests if lexicon in lexicons_of(t)]
        return inner, Join((sql("{} {}", self.values.lexicon(lexicon), alias),), tuple(tests))

    def has_row(self, lexicon: str, scope: Scope) -> Sql:
        _, join = self.rows_of(lexicon, scope)
        return sql("EXISTS ({})", select(Sql("1"), join.tables, join.conditions))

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
                return _relation(clause, scope, self.values)
        if isinstance(clause.right, Entry) and not chooses_rows(clause):
            return self._in_no_row(clause.left, clause.right, scope)
        return self._test(clause, scope)

    def _in_no_row(self, value: Value, entry: Entry, scope: Scope) -> Sql:
        equal = replace(scope, row_tests=(*scope.row_tests, Test(value, "=", entry)))
        is_listed = self.has_row(entry.lexicon, equal)
        return sql("({} IS NOT NULL AND NOT {})", self.expressions.of(value, scope), is_listed)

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
        deciding = self.expressions.of(tests[0].left, scope)
        return sql("if({} IS NULL, {}, {})", deciding, self._chain(tests[1:], scope), first)

    def _test(self, test: Test, scope: Scope) -> Sql:
        left = self.expressions.of(test.left, scope)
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
        if _is_id(test.left, scope) and _is_id(right, scope):
            assert isinstance(test.left, Field) and isinstance(right, Field)
            one, other = scope.nodes[test.left.owner], scope.nodes[right.owner]
            return sql("{}.key {} {}.key", one, Sql(str(test.sign)), other)
        return _comparison(test, left, [self.expressions.of(right, scope)], scope)

    def _matching(self, value: Value, regex: re.Pattern[str], scope: Scope) -> Sql:
        """A table of the field's values that the regex matches."""
        assert isinstance(value, Field | Entry)
        name = self.values.fresh("matching")
        self.regex_tables.append(RegexTable(name, self._candidates(value, scope), regex))
        return table(name)

    def _candidates(self, field: Field | Entry, scope: Scope) -> Sql:
        """A query for every value that a field takes."""
        if isinstance(field, Entry):
            cell = self.values.cell(Sql("l"), field)
            return sql("SELECT DISTINCT {} FROM {} l", cell, self.values.lexicon(field.lexicon))
        if field.owner == META:
            found = self.values.metadata(Sql("n"), field.name)
            return sql("SELECT DISTINCT {} FROM {} n WHERE word = 0", found, ROWS)
        if field.owner in scope.nodes:
            return self.values.distinct_features(field.name)
        if field.owner == CORPUS and CORPUS not in scope.labels:
            return self.values.distinct_of_corpus(field.name)
        return self.values.distinct_label_parts(field.name)


def _is_id(value: Value, scope: Scope) -> bool:
    return isinstance(value, Field) and value.name == "__id__" and value.owner in scope.nodes


def _comparison(test: Test, left: Sql, others: Sequence[Sql], scope: Scope) -> Sql:
    has_number = any(kind_of(value, scope.nodes).is_number for value in test.values)
    cast = as_number if has_number or test.sign not in ("=", "<>") else _as_text
    left = cast(left)
    right = joined(", ", map(cast, others))
    if len(others) == 1:
        return sql("{} {} {}", left, Sql(str(test.sign)), right)
    return sql("{} IN ({})" if test.sign == "=" else "{} NOT IN ({})", left, right)


def _relation(relation: Relation, scope: Scope, values: Values) -> Sql:
    if relation.sign == "<<" and relation.right in scope.nodes:
        # Keys are in the same order as positions, and most joins have read them already.
        return sql("{}.key < {}.key", scope.nodes[relation.left], scope.nodes[relation.right])
    a, b = _extent(relation.left, scope, values)
    c, d = _extent(relation.right, scope, values)
    if relation.right in scope.nodes:
        return sql("{} + 1 = {}", a, c)
    if relation.left in scope.nodes:
        return sql("({c} < {a} AND {a} < {d})", a=a, c=c, d=d)
    return sql(_EDGE_RELATIONS[relation.sign], a=a, b=b, c=c, d=d)


def _extent(name: str, scope: Scope, values: Values) -> tuple[Sql, Sql]:
    """The first and the last position of a node or an edge."""
    if name in scope.nodes:
        position = values.position(scope.nodes[name])
        return position, position
    positions = joined(", ", map(values.position, scope.ends[name]))
    return sql("least({})", positions), sql("greatest({})", positions)


def _as_text(value: Sql) -> Sql:
    return sql("{}::TEXT", value)
