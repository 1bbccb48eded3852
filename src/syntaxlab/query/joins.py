"""A block as a join: a table for each name that it binds, and the conditions on their rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations

from syntaxlab.query.conditions import Conditions, chooses_rows
from syntaxlab.query.scope import Ends, Join, Scope
from syntaxlab.query.sql import Sql, sql
from syntaxlab.query.syntax import (
    Block,
    Field,
    Key,
    Measure,
    Relation,
    Request,
    Test,
    all_parts,
    lexicons_of,
)
from syntaxlab.query.values import Values

_Links = Sequence[set[str | None]]
"""The pairs of nodes that a basic edge links."""


def bind(block: Block, outer: Scope | None, conditions: Conditions) -> tuple[Scope, Join]:
    """The names that hold within `block`, and the join whose rows are its matches.

    `outer` is the pattern's scope, or None if this is the pattern. `conditions` writes the
    clauses, and keeps account of what the whole query needs.
    """
    values = conditions.values
    inherited = outer.nodes if outer else {}
    new = {name: values.alias("n") for name in block.nodes if name not in inherited}
    links = [] if values.enhanced else [{edge.source, edge.target} for edge in block.edges]

    implied = {} if outer else _implied_heads(block, new, values)
    join = _node_tables({n: alias for n, alias in new.items() if n not in implied}, links, values)
    join += Join(conditions=tuple(sql("{}.key >= 0", head) for head in implied.values()))
    new |= implied
    if outer:
        scope = replace(outer, nodes={**inherited, **new})
    elif new:
        scope = _pattern_scope(new[block.nodes[0]], new)
    else:
        scope = _pattern_scope(Sql("anchor"), {})
        join += Join((sql("{} anchor", values.nodes),), (Sql("anchor.word = 0"),))
    scope, edges = _bind_edges(block, scope, values)
    join += edges
    row_tests = [c for c in block.clauses if isinstance(c, Test) and chooses_rows(c)]
    scope = replace(scope, row_tests=(*scope.row_tests, *row_tests), rows={})
    lexicons = sorted({name for test in row_tests for name in lexicons_of(test)})
    join += Join(conditions=tuple(conditions.has_row(name, scope) for name in lexicons))
    join += _clauses(block, scope, conditions)
    join += _distinct_nodes(scope, new, links)
    ties = _same_sentence(block, outer, scope, links)
    values.reads_places |= bool(ties.conditions)
    return scope, join + ties


def _implied_heads(block: Block, new: Mapping[str, Sql], values: Values) -> dict[str, Sql]:
    """A dependent's row says where its head is. If nothing more is asked, that saves a join."""
    template = "struct_pack(key := {}, word := {head}, position := {head}, sentence := {}.sentence)"
    heads = {}
    for edge in block.edges:
        if edge.source in values.only_placed and edge.source not in heads:
            dependent = new[str(edge.target)]
            key, word = values.column(dependent, "head_key"), values.column(dependent, "head")
            heads[str(edge.source)] = sql(f"({template})", key, dependent, head=word)
    return heads


def only_placed(request: Request, keys: Sequence[Key]) -> set[str]:
    """The pattern's nodes of which nothing is asked but their place and their dependents."""
    parts = request.parts(keys)
    read = {part.owner for part in parts if isinstance(part, Field) and part.name != "position"}
    for part in parts:
        if isinstance(part, Block):
            read.update(str(edge.target) for edge in part.edges)
            # DuckDB plans a subquery better if its head has a row.
            read.update(part.nodes if part is not request.pattern else [])
        elif isinstance(part, Measure) and part.function not in ("length", "delta"):
            read.update(part.nodes or request.pattern.nodes)
    return set(request.pattern.nodes) - read


def _pattern_scope(first: Sql, nodes: Mapping[str, Sql]) -> Scope:
    """A match's sentence is that of its first table."""
    return Scope(sql("{}.sentence", first), nodes)


def _node_tables(new: Mapping[str, Sql], links: _Links, values: Values) -> Join:
    linked = {name for link in links for name in link}
    tables = []
    for name, alias in new.items():
        relation = values.relation("linked") if name in linked else values.nodes
        tables.append(sql("{} {}", relation, alias))
    return Join(tuple(tables))


def _bind_edges(block: Block, scope: Scope, values: Values) -> tuple[Scope, Join]:
    link = _enhanced_link if values.enhanced else _basic_link
    labels = dict(scope.labels)
    ends = dict(scope.ends)
    join = Join()
    for edge in block.edges:
        ends[edge.name] = Ends(scope.nodes[str(edge.source)], scope.nodes[str(edge.target)])
        labels[edge.name], linking = link(ends[edge.name], values)
        join += linking
    return replace(scope, labels=labels, ends=ends), join


def _basic_link(ends: Ends, values: Values) -> tuple[Sql, Join]:
    """An edge's label and its join. A word's own row has its basic edge."""
    is_head = sql("{} = {}.key", values.column(ends.target, "head_key"), ends.source)
    return values.column(ends.target, "deprel"), Join(conditions=(is_head,))


def _enhanced_link(ends: Ends, values: Values) -> tuple[Sql, Join]:
    alias = values.alias("e")
    edges = sql("{} {}", values.relation("edges"), alias)
    leaves = sql("{}.source = {}.key", alias, ends.source)
    arrives = sql("{}.target = {}.key", alias, ends.target)
    return sql("{}.label", alias), Join((edges,), (leaves, arrives))


def _clauses(block: Block, scope: Scope, conditions: Conditions) -> Join:
    join = Join()
    for clause in block.clauses:
        if isinstance(clause, Relation) and clause.sign == "->>":
            join += _dominance(clause, scope, conditions.values)
        elif clause not in scope.row_tests:
            join += Join(conditions=(conditions.of(clause, scope),))
    return join


def _dominance(relation: Relation, scope: Scope, values: Values) -> Join:
    alias = values.alias("d")
    pairs = sql("{} {}", values.relation("dominance"), alias)
    top = sql("{}.top = {}.key", alias, scope.nodes[relation.left])
    below = sql("{}.key = {}.key", alias, scope.nodes[relation.right])
    return Join((pairs,), (top, below))


def _distinct_nodes(scope: Scope, new: Mapping[str, Sql], links: _Links) -> Join:
    """Two names match different nodes, unless one ends in $. A basic edge's ends always do."""
    names = [name for name in scope.nodes if not name.endswith("$")]
    pairs = [(a, b) for a, b in combinations(names, 2) if b in new and {a, b} not in links]
    differ = [sql("{}.key <> {}.key", scope.nodes[a], scope.nodes[b]) for a, b in pairs]
    return Join(conditions=tuple(differ))


def _same_sentence(block: Block, outer: Scope | None, scope: Scope, links: _Links) -> Join:
    """Basic edges keep a match within its sentence. With any other link, DuckDB must be told, or
    it may pair words across the whole shard first."""
    placed = list(outer.nodes) if outer else block.nodes[:1]
    others = [name for name in scope.nodes if name not in placed]
    if _connects(links, placed, others) and all(pair in links for pair in _compared(block)):
        return Join()
    ties = [sql("{}.sentence = {}", scope.nodes[name], scope.sentence) for name in others]
    return Join(conditions=tuple(ties))


def is_connected(block: Block) -> bool:
    """Whether edges tie all its nodes together, which keeps its matches few."""
    links = [{edge.source, edge.target} for edge in block.edges]
    return _connects(links, block.nodes[:1], block.nodes)


def _connects(links: _Links, starts: Sequence[str], others: Sequence[str]) -> bool:
    reached: set[str | None] = set(starts)
    while growing := [link for link in links if link & reached and link - reached]:
        reached.update(*growing)
    return reached.issuperset(others)


def _compared(block: Block) -> list[set[str]]:
    """The pairs of names that something other than an edge relates."""
    pairs = [{c.left, c.right} for c in block.clauses if isinstance(c, Relation)]
    for test in block.tests:
        parts = [part for value in test.values for part in all_parts(value)]
        names = {part.owner for part in parts if isinstance(part, Field)}
        names.update(*(part.nodes for part in parts if isinstance(part, Measure)))
        if len(names) > 1:
            pairs.append(names)
    return pairs
