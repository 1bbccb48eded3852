"""Treebanks that are published with _ in place of their words, for reasons of copyright."""

from syntaxlab.corpus.database import Connection
from syntaxlab.errors import InputError

_SAMPLE_ROWS = 2000


def refuse_wordless(database: Connection, column: str, source: str) -> None:
    """Before `form` or `lemma` is read from the view `rows`. Some such treebanks keep lemmas."""
    sample = f"SELECT form, {column} AS value, word FROM rows LIMIT {_SAMPLE_ROWS}"
    query = f"SELECT avg((form = '_' AND value = '_')::INT) FROM ({sample}) WHERE word > 0"
    [(blank_share,)] = database.execute(query).fetchall()
    if (blank_share or 0) > 0.5:
        raise InputError(
            f"{source} is published without its words, which this needs. Restore them as its "
            "README says, or use only tags, features and edges."
        )
