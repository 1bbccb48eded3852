"""What editing must know of a batch's matches, without building their trees."""

from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from syntaxlab.arrays import Array
from syntaxlab.items.edited.attested import is_faulty
from syntaxlab.items.edited.inflection import Entry
from syntaxlab.query.found import Found
from syntaxlab.trees.passages import is_in_multiword, meta_values, passages
from syntaxlab.trees.rows import anchors, integers, numbers_of, sentences, strings, where
from syntaxlab.trees.sentence import Sentence

FAULTY = "the sentence is marked as faulty or foreign"
MISFIT = "the sentence's text differs from its words"


class Site(NamedTuple):
    """A matched word."""

    number: int
    entry: Entry
    start: int
    end: int
    """In the sentence's text."""
    is_in_multiword: bool
    is_first: bool
    previous: Entry


class Place(NamedTuple):
    """A match."""

    text: str
    """Exactly as the corpus has it."""
    language: str | None
    fault: str | None
    """Why the sentence cannot be used."""
    sites: dict[str, Site]


class Tree(NamedTuple):
    sentence: Sentence
    words: dict[str, int]
    """The number of each node that is a word."""


def trees(found: Found) -> Iterator[Tree]:
    """Of each match."""
    assert found.rows is not None
    nodes = list(map(str, found.names.nodes))
    numbers = [numbers_of(found.matches[f"node{n}"]).tolist() for n in range(len(nodes))]
    matches = zip(*numbers, strict=True)
    sizes = np.bincount(found.sentence_of_match, minlength=len(found.sentences)).tolist()
    for sentence, size in zip(sentences(found.rows, as_written=True), sizes, strict=True):
        for own in islice(matches, size):
            yield Tree(sentence, {node: n for node, n in zip(nodes, own, strict=True) if n > 0})


def places(found: Found, nodes: Collection[str]) -> Iterator[Place]:
    """With a site for each of these nodes that is a word."""
    rows = found.rows
    assert rows is not None
    text = passages(rows, as_written=True)
    faults = _faults(rows, text.text)
    texts = text.text.to_pylist()
    reader = _SiteReader(found, rows, text.start, text.end)
    by_node = [reader.sites(node) for node in nodes]
    languages = [origin.corpus.language for origin in found.origins]
    columns = zip(
        found.sentence_of_match.tolist(), found.piece_of_match.tolist(), *by_node, strict=True
    )
    for sentence, piece, *sites in columns:
        words = {node: site for node, site in zip(nodes, sites, strict=True) if site.number > 0}
        yield Place(texts[sentence], languages[piece], faults[sentence], words)


def _faults(rows: pa.Table, texts: pa.Array) -> list[str | None]:
    differs = numbers_of(pc.not_equal(texts, meta_values(rows, "text", as_written=True))) == 1
    is_marked = np.logical_or.reduceat(is_faulty(rows), anchors(rows))
    return [(None, MISFIT, FAULTY)[code] for code in np.where(is_marked, 2, differs).tolist()]


class _SiteReader:
    def __init__(self, found: Found, rows: pa.Table, start: Array, end: Array) -> None:
        self.found = found
        self.rows = rows
        self.start = start
        self.end = end
        self.nodes = np.flatnonzero(numbers_of(rows["word"]) >= 0)
        self.anchors = np.searchsorted(self.nodes, anchors(rows))[found.sentence_of_match]
        self.is_in_multiword = is_in_multiword(rows)
        self.words_so_far = np.cumsum(~where(rows["upos"], "PUNCT".__eq__)[self.nodes])

    def sites(self, node: str) -> Iterator[Site]:
        column = f"node{list(self.found.names.nodes).index(node)}"
        number = numbers_of(self.found.matches[column]).clip(0)
        place = self.anchors + number
        key = self.nodes[place]
        before = np.maximum(place - 1, 0)
        is_first = self.words_so_far[before] == self.words_so_far[self.anchors]
        facts = [self.start[key], self.end[key], self.is_in_multiword[key], is_first]
        lists = (values.tolist() for values in facts)
        return map(
            Site,
            number.tolist(),
            self._entries(key),
            *lists,
            self._entries(self.nodes[before]),
            strict=False,
        )

    def _entries(self, keys: Array) -> Iterator[Entry]:
        return map(
            Entry,
            *(self.rows[name].take(integers(keys)).to_pylist() for name in Entry._fields),
            strict=False,
        )


def origins(found: Found) -> pa.Array:
    """As `Match.origin` gives them."""
    assert found.rows is not None
    sentence = integers(found.sentence_of_match)
    parts = [meta_values(found.rows, key).take(sentence) for key in ("document", "sent_id")]
    sources = found.by_piece([Path(origin.source).name for origin in found.origins]).cast(
        pa.string()
    )
    return pc.binary_join_element_wise(sources, *parts, strings([" "])[0], null_handling="skip")
