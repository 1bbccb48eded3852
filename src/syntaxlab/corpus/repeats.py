"""Sentences that repeat an earlier one, word for word, anywhere in a corpus."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from syntaxlab.corpus.database import connection
from syntaxlab.corpus.sources import Part, Source, part_rows, parts
from syntaxlab.corpus.wordless import refuse_wordless
from syntaxlab.corpus.workers import Workers
from syntaxlab.trees.rows import anchors


def _digests(number: int, part: Part) -> pa.Table:
    rows = part_rows(part, ["word", "form"])
    rows = rows.filter(rows["word"].is_valid())
    starts = np.append(anchors(rows), len(rows)).astype(np.int32)
    words = pa.ListArray.from_arrays(starts, rows["form"].combine_chunks())
    texts = pa.table({"sentence": np.arange(len(words)), "text": pc.binary_join(words, "\t")})
    with connection() as database:
        database.register("rows", rows)
        refuse_wordless(database, "form", part.source)
        database.register("texts", texts)
        query = "SELECT ? AS part, sentence, unhex(md5(nfc_normalize(text))) FROM texts"
        return database.sql(query, params=[number]).to_arrow_table()


def repeated_sentences(sources: Sequence[Source], workers: Workers) -> Iterator[pa.Table]:
    """For each part in turn, the `sentence` numbers of its repeats. DuckDB spills to disk."""
    tasks = (partial(_digests, *numbered) for numbered in enumerate(parts(sources)))
    with connection() as database:
        database.execute("CREATE TEMP TABLE seen (part INT, sentence INT, digest BLOB)")
        count = 0
        for digests in workers.run(tasks, threads=True):
            database.register("digests", digests)
            database.execute("INSERT INTO seen FROM digests")
            count += 1
        database.execute("""CREATE TEMP TABLE repeats AS SELECT part, sentence FROM seen
            QUALIFY row_number() OVER (PARTITION BY digest ORDER BY part, sentence) > 1
            ORDER BY part""")
        for number in range(count):
            query = "SELECT sentence FROM repeats WHERE part = ?"
            yield database.sql(query, params=[number]).to_arrow_table()
