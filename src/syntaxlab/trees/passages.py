"""What `Sentence` says of text and comments, for a whole table of rows at once."""

import re
import unicodedata
from typing import NamedTuple

import numpy as np
import pyarrow as pa
lazy import pyarrow.compute as pc

from syntaxlab.arrays import Array
from syntaxlab.files import composed
from syntaxlab.trees.rows import (
    anchors,
    integers,
    numbers_of,
    select_sentences,
    sentences,
    strings,
    where,
)

COLUMNS = ("sentence", "key", "word", "id", "form", "misc", "comments")


class Passages(NamedTuple):
    text: pa.Array
    """For each sentence."""
    start: Array
    """For each row: where in its sentence's text the word starts, or −1 if it is no word."""
    end: Array


def joined(values: pa.Array, starts: Array, separator: str = "") -> pa.Array:
    """One text for each run of values."""
    runs = pa.ListArray.from_arrays(integers(np.append(starts, len(values))), values)
    return pc.binary_join(runs, strings([separator])[0])


def _composed(values: pa.Array) -> pa.Array:
    [whole] = joined(values.drop_null(), np.zeros(1), "\n").to_pylist()
    if unicodedata.is_normalized("NFC", whole):
        return values
    encoded = values.dictionary_encode()
    return strings(list(map(composed, encoded.dictionary.to_pylist()))).take(encoded.indices)


def meta_values(rows: pa.Table, key: str, as_written: bool = False) -> pa.Array:
    """For each sentence, the value of its last comment `# key = value`, or null."""
    comments = rows["comments"].take(integers(anchors(rows))).combine_chunks()
    lines = pc.split_pattern(comments, "\n")
    has_key = pc.match_substring_regex(lines.flatten(), rf"^[ \t]*#[ \t]*{re.escape(key)}[ \t]*=")
    halves = pc.split_pattern(lines.flatten().filter(has_key), "=", max_splits=1).flatten()
    values = pc.utf8_trim(halves.take(integers(np.arange(1, len(halves), 2))), " \t")
    last = np.full(len(comments), -1)
    owners = numbers_of(pc.list_parent_indices(lines).filter(has_key))
    np.maximum.at(last, owners, np.arange(len(owners)))
    return (values if as_written else _composed(values)).take(integers(last, last >= 0))


def passages(rows: pa.Table, as_written: bool = False) -> Passages:
    """Accents are composed, unless `as_written`."""
    found = _from_tokens(rows, as_written)
    differs = numbers_of(pc.not_equal(found.text, meta_values(rows, "text", as_written))) == 1
    return _mended(found, rows, np.flatnonzero(differs), as_written) if differs.any() else found


def _from_tokens(rows: pa.Table, as_written: bool) -> Passages:
    """By SpaceAfter, which in nearly all sentences gives their `# text`."""
    stored = rows["form"].combine_chunks()
    forms = stored if as_written else _composed(stored)
    length = numbers_of(pc.utf8_length(forms))
    word = numbers_of(rows["word"])
    multiword = _multiword(rows, word)
    is_token = word > 0
    is_token[multiword.parts] = False
    is_token[multiword.rows] = True
    tokens = np.flatnonzero(is_token)

    firsts = np.searchsorted(tokens, anchors(rows))
    is_closed = pc.match_substring_regex(rows["misc"], r"(^|\|)SpaceAfter=No(\||$)")
    has_space = numbers_of(is_closed)[tokens] != 1
    has_space[firsts - 1] = False
    gaps = strings(["", " "])
    spaced = pc.binary_join_element_wise(
        forms.take(integers(tokens)), gaps.take(integers(has_space)), gaps[0]
    )
    start = np.full(len(rows), -1)
    start[tokens] = _offsets(length[tokens] + has_space, firsts)
    end = start + length
    _place_parts(multiword, forms, start, end)
    return Passages(
        joined(spaced, firsts), np.where(word > 0, start, -1), np.where(word > 0, end, -1)
    )


def _offsets(widths: Array, firsts: Array) -> Array:
    """How much comes before each item in its own run."""
    before = np.cumsum(widths) - widths
    return np.asarray(before - np.repeat(before[firsts], np.diff(firsts, append=len(widths))))


class _Multiword(NamedTuple):
    rows: Array
    sizes: Array
    parts: Array
    """The rows of their words, one token after another."""

    @property
    def firsts(self) -> Array:
        return np.asarray(np.cumsum(self.sizes) - self.sizes)


def is_in_multiword(rows: pa.Table) -> Array:
    """For each row, whether it is one of a multiword token's words."""
    is_part = np.zeros(len(rows), bool)
    is_part[_multiword(rows, numbers_of(rows["word"])).parts] = True
    return is_part


def _multiword(rows: pa.Table, word: Array) -> _Multiword:
    ranges = np.flatnonzero(where(rows["id"], lambda identifier: "-" in identifier))
    ends = pc.split_pattern(rows["id"].take(integers(ranges)).combine_chunks(), "-").flatten()
    first, last = numbers_of(ends).reshape(-1, 2).T
    sizes = last - first + 1
    words = np.flatnonzero(word > 0)
    place = _offsets(np.ones(sizes.sum(), int), np.cumsum(sizes) - sizes)
    return _Multiword(
        ranges, sizes, words[np.repeat(np.searchsorted(words, ranges), sizes) + place]
    )


def _place_parts(multiword: _Multiword, forms: pa.Array, start: Array, end: Array) -> None:
    """Fills in `start` and `end`. Fused words share all their token's characters."""
    parts = forms.take(integers(multiword.parts))
    is_spelt_out = pc.equal(joined(parts, multiword.firsts), forms.take(integers(multiword.rows)))
    is_apart = np.repeat(numbers_of(is_spelt_out) == 1, multiword.sizes)
    token = np.repeat(multiword.rows, multiword.sizes)
    length = numbers_of(pc.utf8_length(parts))
    own_start = start[token] + _offsets(length, multiword.firsts)
    start[multiword.parts] = np.where(is_apart, own_start, start[token])
    end[multiword.parts] = np.where(is_apart, own_start + length, end[token])


def _mended(found: Passages, rows: pa.Table, odd: Array, as_written: bool) -> Passages:
    """The `odd` sentences, as `Sentence` reads them."""
    numbers = numbers_of(rows["sentence"])
    wanted = numbers[anchors(rows)[odd]]
    own = [sentence.passage for sentence in sentences(select_sentences(rows, wanted), as_written)]
    words = np.isin(numbers, wanted) & (numbers_of(rows["word"]) > 0)
    start, end = found.start.copy(), found.end.copy()
    start[words], end[words] = np.array([span for passage in own for span in passage.spans]).T
    place = np.arange(len(found.text))
    place[odd] = len(place) + np.arange(len(odd))
    texts = pa.concat_arrays([found.text, strings([passage.text for passage in own])])
    return Passages(texts.take(integers(place)), start, end)
