"""Parts of a corpus on which a request's count would not mean what it seems to."""

from collections.abc import Sequence

from syntaxlab.corpus.bundles import Origin
from syntaxlab.corpus.database import Connection
from syntaxlab.corpus.wordless import refuse_wordless
from syntaxlab.errors import InputError
from syntaxlab.query.compiler import Query
from syntaxlab.query.features import FEATS_ONLY, MISC_ONLY, entry_pattern
from syntaxlab.query.relations import BROKEN_DEPENDENCY
from syntaxlab.trees.rows import PIECE_SHIFT


def check_suitable(database: Connection, query: Query, origins: Sequence[Origin]) -> None:
    """The bundle is the view `rows`."""
    if "deps" in query.columns:
        _check_dependencies(database, query, origins)
    for column in query.written:
        refuse_wordless(database, column, origins)
    for name in sorted(query.unplaced):
        _check_one_column(database, name, origins)


def _check_dependencies(database: Connection, query: Query, origins: Sequence[Origin]) -> None:
    if broken := database.execute(query.preamble + BROKEN_DEPENDENCY).fetchone():
        sentence, dependency = broken
        raise InputError(
            f"{origins[sentence >> PIECE_SHIFT].source}: DEPS has {dependency}, which is not "
            "head:label with a head in the sentence. Correct it, or leave out --enhanced."
        )


def _check_one_column(database: Connection, name: str, origins: Sequence[Origin]) -> None:
    query = f"""SELECT $2[(sentence >> {PIECE_SHIFT}) + 1] AS source FROM rows GROUP BY source
        HAVING bool_or(regexp_matches(feats, $1)) AND bool_or(regexp_matches(misc, $1))
        ORDER BY min(sentence)"""
    sources = [f"{origin.source}\n{origin.corpus.name}" for origin in origins]
    if found := database.execute(query, [entry_pattern(name), sources]).fetchone():
        raise InputError(
            f"{found[0].rpartition('\n')[0]} has {name} in both FEATS and MISC. "
            f"Write {FEATS_ONLY}{name} or {MISC_ONLY}{name}."
        )
