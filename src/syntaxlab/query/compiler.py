"""A request as one SQL query: a join for its pattern, and a subquery for each filter."""

from collections.abc import Sequence
from dataclasses import dataclass

from syntaxlab.query.conditions import Conditions, RegexTable, Scope
from syntaxlab.query.joins import bind
from syntaxlab.query.sql import Sql, all_of, joined, select, sql
from syntaxlab.query.syntax import Block, FieldKey, Key, LinkKey, OrderKey, Request, TupleKey
from syntaxlab.query.values import Values

UNDEFINED = "__undefined__"


@dataclass(frozen=True)
class Query:
    """`matches` has a row for each match: `sentence`, then `node0`…, then `value0`… for the
    keys."""

    preamble: str
    matches: Sql
    regex_tables: list[RegexTable]
    columns: frozenset[str]
    key_count: int
    unplaced: frozenset[str]
    """The features that are looked for in both FEATS and MISC."""
    written: frozenset[str]
    """Which of `form` and `lemma` are read."""


def compile_request(request: Request, keys: Sequence[Key], enhanced: bool) -> Query:
    """The query for `request`'s matches, with each one's value of every key. With `enhanced`,
    empty nodes and the edges in DEPS can match too."""
    values = Values(enhanced)
    conditions = Conditions(values)
    scope, join = bind(request.pattern, None, conditions)
    required = [_holds(block, scope, conditions) for block in request.required]
    excluded = [sql("NOT {}", _holds(block, scope, conditions)) for block in request.excluded]
    words = [sql("{}.word", alias) for alias in scope.nodes.values()]
    keyed = [_key(key, scope, conditions) for key in keys]
    sentence = sql("{} AS sentence", scope.sentence)
    selected = joined(", ", [sentence, *_numbered("node", words), *_numbered("value", keyed)])
    return Query(
        preamble=values.preamble(),
        matches=select(selected, join.tables, [*join.conditions, *required, *excluded]),
        regex_tables=conditions.regex_tables,
        columns=frozenset(values.columns),
        key_count=len(keys),
        unplaced=frozenset(values.unplaced),
        written=frozenset(values.written),
    )


def _numbered(prefix: str, columns: Sequence[Sql]) -> list[Sql]:
    return [sql("{} AS {}", column, Sql(f"{prefix}{n}")) for n, column in enumerate(columns)]


def _holds(block: Block, outer: Scope, conditions: Conditions) -> Sql:
    _, join = bind(block, outer, conditions)
    if not join.tables:
        return sql("coalesce({}, false)", all_of(join.conditions))
    return sql("EXISTS ({})", select(Sql("1"), join.tables, join.conditions))


def _key(key: Key, scope: Scope, conditions: Conditions) -> Sql:
    match key:
        case Block():
            return sql("if({}, 'Yes', 'No')", _holds(key, scope, conditions))
        case TupleKey(parts):
            texts = [_key(part, scope, conditions) for part in parts]
            return sql("'(' || {} || ')'", joined(" || ',' || ", texts))
        case OrderKey():
            return _order(key, scope, conditions.values)
        case LinkKey():
            return _link(key, scope, conditions.values)
    choices = key.fields if isinstance(key, FieldKey) else [key]
    texts = [sql("{}::TEXT", conditions.value(choice, scope)) for choice in choices]
    return sql("coalesce({}, '{}')", joined(", ", texts), Sql(UNDEFINED))


def _order(key: OrderKey, scope: Scope, values: Values) -> Sql:
    placed = [sql("({}.position, {})", scope.nodes[name], values.text(name)) for name in key.nodes]
    return sql("array_to_string([x[2] FOR x IN list_sort([{}])], ' << ')", joined(", ", placed))


def _link(key: LinkKey, scope: Scope, values: Values) -> Sql:
    edges = values.relation("edges")
    links = sql("FROM {}", edges)
    if key.both_ways:
        links = sql("{} UNION ALL SELECT target, source, '-' || label FROM {}", links, edges)
    return sql(
        """(SELECT CASE count(*) WHEN 0 THEN '__none__'
            WHEN 1 THEN nfc_normalize(min(label)) ELSE '__multi__' END
            FROM ({links}) WHERE source = {source}.key AND target = {target}.key)""",
        links=links,
        source=scope.nodes[key.source],
        target=scope.nodes[key.target],
    )
