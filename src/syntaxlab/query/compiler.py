"""A request as one SQL query: a join for its pattern, and a subquery for each filter."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

from syntaxlab.query.syntax import (
    GLOBAL,
    META,
    Block,
    Clause,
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
from syntaxlab.query.values import Values, simplified

UNDEFINED = "__undefined__"


class RegexTable(NamedTuple):
    """A table to be filled with those values of `candidates` that the regex matches.

    Python does the matching, once for each distinct value, since DuckDB's regexes lack
    back-references and take only ASCII for letters.
    """

    name: str
    candidates: str
    regex: re.Pattern[str]


@dataclass(frozen=True)
class Query:
    """`matches` has a row for each match: `sentence`, then `node0`…, then `value0`… for the
    keys."""

    preamble: str
    matches: str
    parameters: dict[str, str]
    regex_tables: list[RegexTable]
    columns: frozenset[str]
    key_count: int
    unplaced: frozenset[str]
    """The features that are looked for in both FEATS and MISC."""
    written: frozenset[str]
    """Which of `form` and `lemma` are read."""


class _BoundEdge(NamedTuple):
    source: str
    target: str
    label: str


@dataclass
class _Scope:
    """The SQL aliases of the names that are bound."""

    nodes: dict[str, str] = field(default_factory=dict)
    edges: dict[str, _BoundEdge] = field(default_factory=dict)
    sentence: str = ""


def compile_request(request: Request, keys: Sequence[Key], enhanced: bool) -> Query:
    compiler = _Compiler(enhanced)
    scope, tables, conditions = compiler.bind(request.pattern, _Scope())
    conditions += [compiler.holds(block, scope) for block in request.required]
    conditions += [f"NOT {compiler.holds(block, scope)}" for block in request.excluded]
    selected = [f"{scope.sentence} AS sentence"]
    selected += [f"{alias}.word AS node{n}" for n, alias in enumerate(scope.nodes.values())]
    selected += [f"{compiler.key(key, scope)} AS value{n}" for n, key in enumerate(keys)]
    sql = compiler.sql
    return Query(
        sql.preamble(),
        _select(", ".join(selected), tables, conditions),
        sql.parameters,
        compiler.regex_tables,
        frozenset(sql.columns),
        len(keys),
        frozenset(sql.unplaced),
        frozenset(sql.written),
    )


def _all(conditions: Sequence[str]) -> str:
    return "(" + "\n  AND ".join(conditions or ["true"]) + ")"


def _select(what: str, tables: Sequence[str], conditions: Sequence[str]) -> str:
    """Joins come before subqueries. Given both in one WHERE, DuckDB may run the subqueries on
    every combination of a shard's words."""
    if len(tables) == 1:
        return f"SELECT {what} FROM {tables[0]} WHERE {_all(conditions)}"
    nested = [condition for condition in conditions if "FROM " in condition]
    plain = [condition for condition in conditions if condition not in nested]
    joined = f"{' CROSS JOIN '.join(tables[:-1])} JOIN {tables[-1]} ON {_all(plain)}"
    return f"SELECT {what} FROM {joined} WHERE {_all(nested)}"


class _Compiler:
    """A condition on a missing value is NULL, which every use here treats as false."""

    def __init__(self, enhanced: bool) -> None:
        self.sql = Values(enhanced)
        self.regex_tables: list[RegexTable] = []
        self.sql.relation("nodes")

    def bind(self, block: Block, outer: _Scope) -> tuple[_Scope, list[str], list[str]]:
        new = {name: self.sql.fresh("n") for name in block.nodes if name not in outer.nodes}
        scope = _Scope(outer.nodes | new, dict(outer.edges), outer.sentence)
        links = [] if self.sql.enhanced else [{edge.source, edge.target} for edge in block.edges]
        linked = set[str | None]().union(*links)
        tables, conditions = [], []
        for name, alias in new.items():
            tables.append(f"{self.sql.relation('linked' if name in linked else 'nodes')} {alias}")
        if not scope.nodes and not outer.sentence:
            tables.append("nodes anchor")
            conditions.append("anchor.word = 0")
            scope.sentence = "anchor.sentence"
        scope.sentence = scope.sentence or f"{next(iter(new.values()))}.sentence"
        for edge in block.edges:
            source, target = scope.nodes[str(edge.source)], scope.nodes[str(edge.target)]
            if self.sql.enhanced:
                alias = self.sql.fresh("e")
                tables.append(f"{self.sql.relation('edges')} {alias}")
                conditions += [f"{alias}.source = {source}.key", f"{alias}.target = {target}.key"]
                label = f"{alias}.label"
            else:
                conditions.append(f"{self.sql.column(target, 'head_key')} = {source}.key")
                label = self.sql.column(target, "deprel")
            scope.edges[edge.name] = _BoundEdge(source, target, label)
        for clause in block.clauses:
            if isinstance(clause, Relation) and clause.sign == "->>":
                alias = self.sql.fresh("d")
                tables.append(f"{self.sql.relation('dominance')} {alias}")
                top, below = scope.nodes[clause.left], scope.nodes[clause.right]
                conditions += [f"{alias}.top = {top}.key", f"{alias}.key = {below}.key"]
            else:
                conditions.append(self._condition(clause, scope))
        for a, b in combinations([name for name in scope.nodes if not name.endswith("$")], 2):
            if b in new and {a, b} not in links:
                conditions.append(f"{scope.nodes[a]}.key <> {scope.nodes[b]}.key")
        # Basic edges keep a match within its sentence. With any other link, DuckDB must be told,
        # or it may pair words across the whole shard first.
        is_tied = bool(outer.nodes) or not outer.sentence
        if not (is_tied and _needs_only(links, block, list(outer.nodes), list(new))):
            others = [alias for alias in new.values() if f"{alias}.sentence" != scope.sentence]
            conditions += [f"{alias}.sentence = {scope.sentence}" for alias in others]
        return scope, tables, conditions

    def holds(self, block: Block, outer: _Scope) -> str:
        _, tables, conditions = self.bind(block, outer)
        if not tables:
            return f"coalesce({_all(conditions)}, false)"
        return f"EXISTS ({_select('1', tables, conditions)})"

    def _condition(self, clause: Clause, scope: _Scope) -> str:
        match clause:
            case Node(_, alternatives):
                options = [_all([self._chain(c, scope) for c in chains]) for chains in alternatives]
                return "(" + " OR ".join(options) + ")"
            case Edge(_, source, target, tests) if source and target:
                return _all([self._test(test, scope) for test in tests])
            case Edge(name, source, target, tests):
                alias = self.sql.fresh("e")
                inner = _Scope(scope.nodes, {name: _BoundEdge("", "", f"{alias}.label")})
                end, node = ("source", source) if source else ("target", str(target))
                edges = [f"{self.sql.relation('edges')} {alias}"]
                ends = _select(end, edges, [self._test(test, inner) for test in tests])
                return f"{scope.nodes[node]}.key IN ({ends})"
            case Relation():
                return self._relation(clause, scope)
        return self._test(clause, scope)

    def _chain(self, tests: Sequence[Test], scope: _Scope) -> str:
        first = self._test(tests[0], scope)
        if len(tests) == 1:
            return first
        is_missing = f"{self._value(tests[0].left, scope)} IS NULL"
        return f"if({is_missing}, {self._chain(tests[1:], scope)}, {first})"

    def _relation(self, relation: Relation, scope: _Scope) -> str:
        def extent(name: str) -> tuple[str, str]:
            if name in scope.nodes:
                return (f"{scope.nodes[name]}.position",) * 2
            ends = "{0.source}.position, {0.target}.position".format(scope.edges[name])
            return f"least({ends})", f"greatest({ends})"

        (a, b), (c, d) = extent(relation.left), extent(relation.right)
        if relation.right in scope.nodes:
            return f"{a} + 1 = {c}" if relation.sign == "<" else f"{a} < {c}"
        if relation.left in scope.nodes:
            return f"({c} < {a} AND {a} < {d})"
        return {
            "<<": f"({c} <= {a} AND {b} <= {d})",
            "<>": f"({b} <= {c} OR {d} <= {a})",
            "><": (
                f"({a} < {c} AND {c} < {b} AND {b} < {d} OR {c} < {a} AND {a} < {d} AND {d} < {b})"
            ),
        }[relation.sign]

    def _test(self, test: Test, scope: _Scope) -> str:
        left, sign, right = self._value(test.left, scope), test.sign, test.right
        if right is None:
            return f"{left} IS {'NOT ' if sign == 'present' else ''}NULL"
        if isinstance(right, re.Pattern):
            table = self.sql.fresh("matching")
            self.regex_tables.append(RegexTable(table, self._candidates(test.left, scope), right))
            found = f"{left}::TEXT IN (FROM {table})"
            return found if sign == "=" else f"({left} IS NOT NULL AND NOT {found})"
        if isinstance(right, Field):
            if isinstance(test.left, Field) and test.left.name == right.name == "__id__":
                return f"{scope.nodes[test.left.owner]}.key {sign} {scope.nodes[right.owner]}.key"
            others = [self._value(right, scope)]
        else:
            others = list(map(self.sql.text, right))
            left = simplified(left, right) if sign == "=" else left
        if sign not in ("=", "<>") or is_number(test.left, scope.nodes):
            left, *others = (f"TRY_CAST({value} AS DOUBLE)" for value in (left, *others))
        else:
            left, *others = (f"{value}::TEXT" for value in (left, *others))
        if len(others) == 1:
            return f"{left} {sign} {others[0]}"
        return f"{left} {'IN' if sign == '=' else 'NOT IN'} ({', '.join(others)})"

    def _candidates(self, value: Field | Measure, scope: _Scope) -> str:
        """A query for every value that a field takes."""
        assert isinstance(value, Field)
        if value.owner == META:
            return (
                f"SELECT DISTINCT {self.sql.metadata('n', value.name)} FROM rows n WHERE word = 0"
            )
        if value.owner in scope.nodes:
            return f"SELECT DISTINCT {self.sql.feature('n', value.name)} FROM nodes n"
        labels = f"(SELECT DISTINCT label FROM {self.sql.relation('edges')})"
        return f"SELECT DISTINCT {self.sql.label_part('label', value.name)} FROM {labels}"

    def _value(self, value: Field | Measure, scope: _Scope) -> str:
        if isinstance(value, Measure):
            aliases = [scope.nodes[name] for name in value.nodes]
            if len(aliases) == 2:
                return _offset(value.function, *aliases)
            subtrees = self.sql.relation("subtrees")
            return f"(SELECT {value.function} FROM {subtrees} s WHERE s.key = {aliases[0]}.key)"
        if value.owner == GLOBAL:
            return self.sql.shape(scope.sentence, value.name)
        if value.owner == META:
            found = self.sql.metadata("m", value.name)
            return (
                f"(SELECT {found} FROM rows m WHERE m.word = 0 AND m.sentence = {scope.sentence})"
            )
        if value.owner in scope.nodes:
            return self.sql.feature(scope.nodes[value.owner], value.name)
        edge = scope.edges[value.owner]
        if value.name in ("length", "delta"):
            return _offset(value.name, edge.source, edge.target)
        return self.sql.label_part(edge.label, value.name)

    def key(self, key: Key, scope: _Scope) -> str:
        match key:
            case Block():
                return f"if({self.holds(key, scope)}, 'Yes', 'No')"
            case TupleKey(parts):
                return "'(' || " + " || ',' || ".join(self.key(p, scope) for p in parts) + " || ')'"
            case OrderKey(nodes):
                placed = [
                    f"({scope.nodes[name]}.position, {self.sql.text(name)})" for name in nodes
                ]
                return f"array_to_string([x[2] FOR x IN list_sort([{', '.join(placed)}])], ' << ')"
            case LinkKey(source, target, both_ways):
                edges = self.sql.relation("edges")
                links = f"FROM {edges}"
                if both_ways:
                    links += f" UNION ALL SELECT target, source, '-' || label FROM {edges}"
                return f"""(SELECT CASE count(*) WHEN 0 THEN '__none__'
                    WHEN 1 THEN nfc_normalize(min(label)) ELSE '__multi__' END
                    FROM ({links}) WHERE source = {scope.nodes[source]}.key
                    AND target = {scope.nodes[target]}.key)"""
        values = key.fields if isinstance(key, FieldKey) else [key]
        return (
            f"coalesce({', '.join(f'{self._value(v, scope)}::TEXT' for v in values)},"
            f" '{UNDEFINED}')"
        )


def _offset(function: str, source: str, target: str) -> str:
    delta = f"({target}.position - {source}.position)"
    return delta if function == "delta" else f"abs{delta}"


def _needs_only(
    links: list[set[str | None]], block: Block, outer: list[str], new: list[str]
) -> bool:
    """Whether these edges connect all the new nodes, and nothing else compares two nodes."""
    compared = [{c.left, c.right} for c in block.clauses if isinstance(c, Relation)]
    for test in block.tests:
        if isinstance(test.left, Field) and isinstance(test.right, Field):
            compared.append({test.left.owner, test.right.owner})
    reached: set[str | None] = set(outer or new[:1])
    while growing := [link for link in links if link & reached and link - reached]:
        reached.update(*growing)
    return reached.issuperset(new) and all(pair in links for pair in compared)
