"""Sentences as an Arrow table: the form in which they are stored, searched and converted.

Each sentence is an anchor row (word 0, with the comments), then a row for each of its lines.
`key` is the row's number, and `head_key` the number of its head's row, or -1. Multiword tokens and
empty nodes have an `id` instead of a `word`, and no `head`; nor has a word that is only tagged.
Other columns have `_` and not null where there is no value, since nulls double the time it takes
to read them.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from syntaxlab.arrays import Array
from syntaxlab.files import composed
from syntaxlab.trees.sentence import Sentence, Token, Word

ANCHOR_FORM = "__0__"
FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
COLUMNS = ("sentence", "key", "head_key", "word", *FIELDS, "comments")
_CONVERTED_TOGETHER = 100
PIECE_SHIFT = 23
"""In the rows of several files or shards, a `sentence` has its piece's number above these bits."""


def integers(values: Array, valid: NDArray[np.bool_] | None = None) -> pa.Array:
    """An int32 column. `pa.array` would import pandas, which takes longer than a small count."""
    mask = None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))
    data = pa.py_buffer(np.ascontiguousarray(values, dtype=np.int32))
    return pa.Array.from_buffers(pa.int32(), len(values), [mask, data])


def strings(values: Sequence[str | None]) -> pa.Array:
    """A text column, likewise."""
    encoded = [(value or "").encode() for value in values]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    mask = np.packbits(np.array([value is not None for value in values], bool), bitorder="little")
    buffers = [pa.py_buffer(mask), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(values), buffers)


def numbers_of(column: pa.ChunkedArray | pa.Array) -> NDArray[np.int32]:
    """With −1 for null. `to_numpy` too would import pandas."""
    whole = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    array = whole if whole.type == pa.int32() else whole.cast(pa.int32())
    if array.null_count:
        array = array.fill_null(integers(np.array([-1]))[0])
    return np.asarray(np.from_dlpack(array) if len(array) else [], np.int32)


def where(column: pa.ChunkedArray, test: Callable[[str], bool]) -> NDArray[np.bool_]:
    """Whether each value passes, in a column that has few different ones. Null never does."""
    encoded = column.combine_chunks().dictionary_encode()
    passes = np.array([*map(test, encoded.dictionary.to_pylist()), False])
    return np.asarray(passes[numbers_of(encoded.indices)])


def anchors(rows: pa.Table) -> NDArray[np.intp]:
    """The row at which each sentence starts."""
    return np.flatnonzero(numbers_of(rows["word"]) == 0)


def has_unparsed_words(rows: pa.Table) -> bool:
    return bool(word_count(rows) > len(rows) - rows["head"].null_count)


def sentence_count(rows: pa.Table) -> int:
    """Only an anchor has comments."""
    return int(len(rows) - rows["comments"].null_count)


def word_count(rows: pa.Table) -> int:
    return int(len(rows) - rows["word"].null_count - sentence_count(rows))


def labels_of(rows: pa.Table) -> list[str]:
    return list(rows["deprel"].filter(rows["head"].is_valid()).unique().to_pylist())


def select_sentences(rows: pa.Table, numbers: Sequence[int] | Array) -> pa.Table:
    """The rows of these sentences, which keep their numbers."""
    is_wanted = np.isin(numbers_of(rows["sentence"]), numbers)
    return rows if is_wanted.all() else rekeyed(rows.take(integers(np.flatnonzero(is_wanted))))


def rekeyed(rows: pa.Table) -> pa.Table:
    """Whole sentences' rows, with keys that count from 0 again."""
    keys = np.arange(len(rows))
    if "head_key" in rows.column_names:
        heads = numbers_of(rows["head_key"])
        moved = heads + keys - numbers_of(rows["key"])
        rows = with_column(rows, "head_key", integers(np.where(heads < 0, -1, moved)))
    return with_column(rows, "key", integers(keys))


def with_column(rows: pa.Table, name: str, column: pa.Array) -> pa.Table:
    """In place of any that has this name."""
    return pa.table(dict(zip(rows.column_names, rows.columns, strict=True)) | {name: column})


def _as_lists(rows: pa.Table) -> Iterator[dict[str, list[Any]]]:
    """Each sentence's columns. Arrow converts many sentences at once far faster than each alone."""
    starts = [*anchors(rows).tolist(), len(rows)]
    for first in range(0, len(starts) - 1, _CONVERTED_TOGETHER):
        some = starts[first : first + _CONVERTED_TOGETHER + 1]
        columns = rows[some[0] : some[-1]].to_pydict()
        for start, stop in pairwise(row - some[0] for row in some):
            yield {name: values[start:stop] for name, values in columns.items()}


def sentences(rows: pa.Table, as_written: bool = False) -> Iterator[Sentence]:
    """The trees of whole sentences' rows, with accents composed unless `as_written`."""
    spelt = str if as_written else composed
    present = [
        name for name in ("id", "word", *Word._fields, "comments") if name in rows.column_names
    ]
    for part in _as_lists(rows.select(present)):
        unread = {name: [blank] * len(part["id"]) for name, blank in Word._field_defaults.items()}
        part |= {name: blanks for name, blanks in unread.items() if name not in part}
        for name in () if as_written else ("form", "lemma"):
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
        yield Sentence(tuple(words), tuple(multiword), spelt(part["comments"][0]))
