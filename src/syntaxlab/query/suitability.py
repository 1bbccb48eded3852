"""Parts of a corpus on which a request's count would not mean what it seems to."""

from syntaxlab.corpus.database import Connection
from syntaxlab.corpus.wordless import refuse_wordless
from syntaxlab.errors import InputError
from syntaxlab.query.compiler import Query
from syntaxlab.query.features import FEATS_ONLY, MISC_ONLY, entry_pattern
from syntaxlab.query.relations import BROKEN_DEPENDENCY


def check_suitable(database: Connection, query: Query, source: str) -> None:
    """The part is the view `rows`."""
    if "deps" in query.columns:
        _check_dependencies(database, query, source)
    for column in query.written:
        refuse_wordless(database, column, source)
    for name in sorted(query.unplaced):
        _check_one_column(database, name, source)


def _check_dependencies(database: Connection, query: Query, source: str) -> None:
    if broken := database.execute(query.preamble + BROKEN_DEPENDENCY).fetchone():
        raise InputError(
            f"{source}: DEPS has {broken[0]}, which is not head:label with a head "
            "in the sentence. Correct it, or leave out --enhanced."
        )


def _check_one_column(database: Connection, name: str, source: str) -> None:
    query = (
        "SELECT bool_or(regexp_matches(feats, $1)) AND bool_or(regexp_matches(misc, $1)) FROM rows"
    )
    if database.execute(query, [entry_pattern(name)]).fetchall() == [(True,)]:
        raise InputError(
            f"{source} has {name} in both FEATS and MISC. "
            f"Write {FEATS_ONLY}{name} or {MISC_ONLY}{name}."
        )
