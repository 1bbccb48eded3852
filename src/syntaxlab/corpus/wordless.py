"""Treebanks that are published with _ in place of their words, for reasons of copyright."""

from collections.abc import Sequence

import numpy as np

from syntaxlab.corpus.bundles import Origin
from syntaxlab.corpus.coded import Coded
from syntaxlab.corpus.database import Connection
from syntaxlab.errors import InputError
from syntaxlab.trees.rows import PIECE_SHIFT, strings

_SAMPLE_ROWS = 2000


def refuse_wordless(database: Connection, column: str, origins: Sequence[Origin]) -> None:
    """Before `form` or `lemma` is read from the view `rows`. Some such treebanks keep lemmas."""
    limit = f"LIMIT {_SAMPLE_ROWS}" if len(origins) == 1 else ""
    sample = f"SELECT sentence, form, {column} AS value, word FROM rows {limit}"
    query = f"""SELECT sentence >> {PIECE_SHIFT} AS piece FROM ({sample}) WHERE word > 0
        GROUP BY piece HAVING avg((form = '_' AND value = '_')::INT) > 0.5 ORDER BY piece"""
    if found := database.execute(query).fetchone():
        raise InputError(
            f"{origins[found[0]].source} is published without its words, which this needs. Restore "
            "them as its README says, or use only tags, features and edges."
        )


def may_be_wordless(coded: Coded, column: str) -> bool:
    """Much quicker, and true wherever `refuse_wordless` would refuse."""
    codes, values = coded.codes(column)
    is_blank = codes == values.index(strings(["_"])[0]).as_py()
    at_the_start = is_blank[:_SAMPLE_ROWS].mean() > 0.25
    return bool(at_the_start or np.count_nonzero(is_blank) > coded.shard.words / 2)
