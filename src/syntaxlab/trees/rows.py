"""Sentences as an Arrow table: the form in which they are stored, searched and converted.

Each sentence is an anchor row (word 0, with the comments), then a row for each of its lines.
`key` is the row's number, and `head_key` the number of its head's row, or -1. Multiword tokens and
empty nodes have an `id` instead of a `word`, and no `head`; nor has a word that is only tagged.
Other columns have `_` and not null where there is no value, since nulls double the time it takes
to read them.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from syntaxlab.files import composed
from syntaxlab.trees.sentence import Sentence, Token, Word

ANCHOR_FORM = "__0__"
FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
COLUMNS = ("sentence", "key", "head_key", "word", *FIELDS, "comments")


def integers(values: NDArray[Any], valid: NDArray[np.bool_] | None = None) -> pa.Array:
    """An int32 column. `pa.array` would import pandas, which takes longer than a small count."""
    mask = None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))
    data = pa.py_buffer(np.ascontiguousarray(values, dtype=np.int32))
    return pa.Array.from_buffers(pa.int32(), len(values), [mask, data])


def anchors(rows: pa.Table) -> NDArray[np.intp]:
    """The row at which each sentence starts."""
    return np.flatnonzero(rows["word"].to_numpy() == 0)


def has_unparsed_words(rows: pa.Table) -> bool:
    return bool(word_count(rows) > len(rows) - rows["head"].null_count)


def word_count(rows: pa.Table) -> int:
    anchor_count = len(rows) - rows["comments"].null_count
    return int(len(rows) - rows["word"].null_count - anchor_count)


def labels_of(rows: pa.Table) -> list[str]:
    return list(rows["deprel"].filter(rows["head"].is_valid()).unique().to_pylist())


def select_sentences(rows: pa.Table, numbers: Sequence[int]) -> pa.Table:
    """The rows of these sentences, for reading or writing out: their keys are not renumbered."""
    return rows.take(integers(np.flatnonzero(np.isin(rows["sentence"].to_numpy(), numbers))))


def sentences(rows: pa.Table) -> Iterator[Sentence]:
    """The trees of whole sentences' rows, with accents composed."""
    rows = rows.select(["id", "word", *Word._fields, "comments"])
    for start, stop in pairwise([*anchors(rows).tolist(), len(rows)]):
        part = rows.slice(start, stop - start).to_pydict()
        for name in ("form", "lemma"):
            part[name] = [value and composed(value) for value in part[name]]
        words = []
        multiword = []
        lines = zip(part["id"], *(part[name] for name in Word._fields), strict=True)
        for identifier, *fields in list(lines)[1:]:
            word = Word(*fields)
            if word.head is None:  # It is drawn and printed as a root.
                word = word._replace(head=0)
            if identifier is None:
                words.append(word)
            elif "-" in identifier:
                first, last = identifier.split("-")
                multiword.append(Token(int(first), int(last), word.form, word.misc))
        yield Sentence(tuple(words), tuple(multiword), composed(part["comments"][0]))
