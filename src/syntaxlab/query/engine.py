"""Running a compiled request on one bundle of a corpus."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import duckdb
import numpy as np
import pyarrow as pa

from syntaxlab.corpus.bundles import Bundle, Origin
from syntaxlab.corpus.database import Connection, connection
from syntaxlab.errors import InputError
from syntaxlab.query.compiler import Query
from syntaxlab.query.conditions import RegexTable
from syntaxlab.query.contributions import Contribution
from syntaxlab.query.expressions import AMBIGUOUS
from syntaxlab.query.narrowing import narrowed
from syntaxlab.query.sql import Sql, sql
from syntaxlab.query.suitability import check_suitable
from syntaxlab.trees.derived import with_derived
from syntaxlab.trees.rows import PIECE_SHIFT, integers

_PIECE = f"sentence >> {PIECE_SHIFT}"
_WITHOUT_REPEATS = "ANTI JOIN repeats USING (sentence)"


class Tally(NamedTuple):
    cells: Counter[tuple[str, ...]]
    contributions: list[Contribution]


@contextmanager
def opened(
    rows: Bundle | pa.Table, columns: Collection[str], trees: bool = False
) -> Iterator[Connection]:
    """A connection that has the view `rows`."""
    with connection() as database:
        if isinstance(rows, Bundle) and rows.shards:
            # Under a subquery, DuckDB reads every column that the view has.
            database.execute(f"CREATE TEMP VIEW rows AS {rows.scan(columns, trees)}")
        else:
            database.register(
                "rows", rows.rows(columns, trees) if isinstance(rows, Bundle) else rows
            )
        try:
            yield database
        except duckdb.OutOfMemoryException:
            raise InputError(
                "The request has too many partial matches to hold. Link its nodes with edges."
            ) from None
        except duckdb.InvalidInputException as error:
            _, cause, values = str(error).partition(AMBIGUOUS)
            if not cause:
                raise
            raise InputError(
                f"{cause}{values}. Test another column too, or remove a row."
            ) from None


@contextmanager
def ready(query: Query, rows: Bundle | pa.Table, origins: Sequence[Origin]) -> Iterator[Connection]:
    """A connection that has all that the query reads."""
    if query.derived:
        stored = rows.rows(query.columns, query.needs_trees) if isinstance(rows, Bundle) else rows
        rows = with_derived(stored, query.derived, query.seed)
    with opened(rows, query.columns, query.needs_trees) as database:
        for field in query.corpus_fields:
            by_piece = [getattr(origin.corpus, field) for origin in origins]
            database.execute(f"SET VARIABLE corpus_{field} = ?::TEXT[]", [by_piece])
        for name, cells in query.lexicons.items():
            database.register(name, cells)
        for table in query.regex_tables:
            database.register(table.name, _matching_values(database, query.preamble, table))
        yield database


def _matching_values(database: Connection, preamble: str, table: RegexTable) -> pa.Table:
    candidates = database.sql(preamble + table.candidates.text, params=table.candidates.parameters)
    values = candidates.to_arrow_table()
    fits = [v is not None and bool(table.regex.fullmatch(v)) for v in values[0].to_pylist()]
    return values.take(integers(np.flatnonzero(fits)))


def run(
    database: Connection, query: Query, select: str, ending: str, repeats: pa.Table | None = None
) -> duckdb.DuckDBPyRelation:
    """A query on the matches, other than those in repeated sentences."""
    matches = sql("({})", query.matches)
    if repeats is not None:
        database.register("repeats", repeats)
        matches = sql("{} {}", matches, Sql(_WITHOUT_REPEATS))
    whole = sql("SELECT {} FROM {} {}", Sql(select), matches, Sql(ending))
    return database.sql(query.preamble + whole.text, params=whole.parameters)


def count_bundle(query: Query, bundle: Bundle) -> Tally:
    keys = [f"value{n}" for n in range(query.key_count)]
    # With one piece, grouping by it too would only take time.
    piece = _PIECE if len(bundle.pieces) > 1 else "0"
    select = ", ".join([f"{piece} AS piece", "count(*)", *keys])
    few = narrowed(query, bundle)
    if few is not None and not len(few):
        return Tally(Counter(), _stored_sizes(bundle, [0] * len(bundle.pieces)))
    with ready(query, bundle if few is None else few, bundle.origins) as database:
        if few is None:
            check_suitable(database, query, bundle.origins)
        rows = run(database, query, select, "GROUP BY ALL", bundle.repeats).fetchall()
        cells = Counter[tuple[str, ...]]()
        matches = [0] * len(bundle.pieces)
        for number, count, *values in rows:
            cells[tuple(values)] += count
            matches[number] += count
        return Tally(cells, contributions(database, bundle, matches))


def contributions(
    database: Connection, bundle: Bundle, matches: Sequence[int]
) -> list[Contribution]:
    """Of each piece."""
    if bundle.shards and bundle.repeats is None:
        return _stored_sizes(bundle, matches)
    kept = "rows"
    if bundle.repeats is not None:
        database.register("repeats", bundle.repeats)
        kept = f"rows {_WITHOUT_REPEATS}"
    query = f"SELECT {_PIECE}, count(*) FILTER (word = 0), count(*) FILTER (word > 0)"
    found = database.execute(f"{query} FROM {kept} GROUP BY ALL").fetchall()
    sizes = {number: (sentences, words) for number, sentences, words in found}
    return [
        Contribution(origin.corpus, *sizes.get(number, (0, 0)), int(matches[number]))
        for number, origin in enumerate(bundle.origins)
    ]


def _stored_sizes(bundle: Bundle, matches: Sequence[int]) -> list[Contribution]:
    return [
        Contribution(origin.corpus, shard.sentences, shard.words, int(own))
        for origin, shard, own in zip(bundle.origins, bundle.shards, matches, strict=True)
    ]
