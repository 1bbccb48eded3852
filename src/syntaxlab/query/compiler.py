"""A request as one SQL query: a join for its pattern, and a subquery for each filter."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from syntaxlab.query.conditions import Conditions, RegexTable
from syntaxlab.query.joins import bind, only_placed
from syntaxlab.query.scope import Scope
from syntaxlab.query.sieve import Sieve, sieve_for
from syntaxlab.query.sql import Sql, all_of, joined, select, sql
from syntaxlab.query.syntax import (
    Block,
    Cell,
    FieldKey,
    Key,
    LinkKey,
    OrderKey,
    Request,
    TupleKey,
    Value,
)
from syntaxlab.query.values import Values

UNDEFINED = "__undefined__"


@dataclass(frozen=True)
class Query:
    """`matches` has a row for each match: `sentence`, then `node0`…, then `value0`… for the
    keys."""

    preamble: str
    matches: Sql
    regex_tables: list[RegexTable]
    lexicons: Mapping[str, pa.Table]
    """By the name of their table."""
    columns: frozenset[str]
    """The stored ones that it reads."""
    derived: frozenset[str]
    corpus_fields: frozenset[str]
    enhanced: bool
    node_count: int
    key_count: int
    unplaced: frozenset[str]
    """The features that are looked for in both FEATS and MISC."""
    written: frozenset[str]
    """Which of `form` and `lemma` are read."""
    seed: int
    sieve: Sieve | None
    is_local: bool
    """Whether it reads no rows but those of the words that it binds."""
    reads_places: bool
    """If not, a local query's count is the same whatever is in `word` and `head`, and
    needs of `sentence` only its piece."""

    @property
    def needs_trees(self) -> bool:
        return "head_key" in self.columns


def compile_request(
    request: Request, keys: Sequence[Key], enhanced: bool, *, typed: bool = False, seed: int = 0
) -> Query:
    """The query for `request`'s matches, with each one's value of every key: as Grew labels its
    clusters, or `typed`. With `enhanced`, empty nodes and the edges in DEPS can match too."""
    all_keys = [*keys, *(cell.key for cell in request.cells)]
    values = Values(enhanced, request.lexicons, () if enhanced else only_placed(request, all_keys))
    conditions = Conditions(values, bind)
    scope, join = bind(request.pattern, None, conditions)
    required = [_holds(block, scope, conditions) for block in request.required]
    required += [_is_in(cell, scope, conditions) for cell in request.cells]
    excluded = [sql("NOT {}", _holds(block, scope, conditions)) for block in request.excluded]
    words = [sql("{}.word", alias) for alias in scope.nodes.values()]
    keyed = [(_typed if typed else _label)(key, scope, conditions) for key in keys]
    sentence = sql("{} AS sentence", scope.sentence)
    selected = joined(", ", [sentence, *_numbered("node", words), *_numbered("value", keyed)])
    return Query(
        preamble=values.preamble(),
        matches=select(selected, join.tables, [*join.conditions, *required, *excluded]),
        regex_tables=conditions.regex_tables,
        lexicons={name: lexicon.cells for name, lexicon in values.lexicons.items()},
        columns=frozenset(values.columns),
        derived=frozenset(values.derived),
        corpus_fields=frozenset(values.corpus_fields),
        enhanced=enhanced,
        node_count=len(words),
        key_count=len(keys),
        unplaced=frozenset(values.unplaced),
        written=frozenset(values.written),
        seed=seed,
        sieve=None if enhanced else sieve_for(request, all_keys),
        is_local=values.is_local,
        reads_places=values.reads_places,
    )


def _numbered(prefix: str, columns: Sequence[Sql]) -> list[Sql]:
    return [sql("{} AS {}", column, Sql(f"{prefix}{n}")) for n, column in enumerate(columns)]


def _holds(block: Block, outer: Scope, conditions: Conditions) -> Sql:
    _, join = bind(block, outer, conditions)
    if not join.tables:
        return sql("coalesce({}, false)", all_of(join.conditions))
    return sql("EXISTS ({})", select(Sql("1"), join.tables, join.conditions))


def _is_in(cell: Cell, scope: Scope, conditions: Conditions) -> Sql:
    return sql("({}) = {}", _label(cell.key, scope, conditions), conditions.values.text(cell.label))


def _typed(key: Key, scope: Scope, conditions: Conditions) -> Sql:
    match key:
        case Block():
            return _holds(key, scope, conditions)
        case TupleKey(parts):
            texts = [_label(part, scope, conditions) for part in parts]
            return sql("'(' || {} || ')'", joined(" || ',' || ", texts))
        case OrderKey():
            return _order(key, scope, conditions.values)
        case LinkKey():
            return _link(key, scope, conditions.values)
        case FieldKey(fields):
            texts = [conditions.expressions.text(field, scope) for field in fields]
            return sql("coalesce({})", joined(", ", texts))
    return conditions.expressions.of(key, scope)


def _label(key: Key, scope: Scope, conditions: Conditions) -> Sql:
    if isinstance(key, Block):
        return sql("if({}, 'Yes', 'No')", _holds(key, scope, conditions))
    if isinstance(key, Value):
        return sql("coalesce({}, '{}')", conditions.expressions.text(key, scope), Sql(UNDEFINED))
    return sql("coalesce({}, '{}')", _typed(key, scope, conditions), Sql(UNDEFINED))


def _order(key: OrderKey, scope: Scope, values: Values) -> Sql:
    """Names that share a word come in alphabetical order."""
    names = sorted(key.nodes)
    keys = [sql("{}.key", scope.nodes[name]) for name in names]
    ranks = []
    for own, place in enumerate(keys):
        earlier = [sql("({} <= {})::INT", other, place) for other in keys[:own]]
        later = [sql("({} < {})::INT", other, place) for other in keys[own + 1 :]]
        ranks.append(joined(" + ", earlier + later))
    slots = []
    for slot in range(len(names)):
        cases = [
            sql("WHEN {} = {} THEN {}", rank, Sql(str(slot)), values.text(name))
            for rank, name in zip(ranks, names, strict=True)
        ]
        slots.append(sql("CASE {} END", joined(" ", cases)))
    return sql("concat_ws(' << ', {})", joined(", ", slots))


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
