"""Which forms each word has in a language's treebanks, and which words those mark as faulty."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from syntaxlab.arrays import Array
from syntaxlab.corpus.bundles import Bundle
from syntaxlab.corpus.database import connection
from syntaxlab.files import composed
from syntaxlab.query.matching import Searcher
from syntaxlab.trees.letter_case import Casing
from syntaxlab.trees.passages import is_in_multiword
from syntaxlab.trees.rows import PIECE_SHIFT, integers, numbers_of, where
from syntaxlab.trees.schemes import main_type

Features = frozenset[tuple[str, str]]
_FAULT = r"(^|\|)(Typo=Yes|Foreign=Yes|Correct\w*=)"
_NONSTANDARD = r"(^|\|)(Style=|Abbr=Yes)"
_COLUMNS = ("word", "id", "form", "lemma", "upos", "feats", "deprel", "misc")


class Attestation(NamedTuple):
    form: str
    """In lower case."""
    upos: str
    features: Features
    times: int
    is_standard: bool
    """Not part of a multiword token, and not marked as an abbreviation or for its style."""


@cache
def features_of(feats: str) -> Features:
    entries = (entry.partition("=") for entry in feats.split("|") if entry != "_")
    return frozenset((name, value) for name, _, value in entries)


def _has(rows: pa.Table, pattern: str) -> Array:
    found = np.zeros(len(rows), bool)
    for name in ("feats", "misc"):
        encoded = rows[name].combine_chunks().dictionary_encode()
        fits = pc.match_substring_regex(encoded.dictionary, pattern)
        found |= numbers_of(fits.take(encoded.indices)) == 1
    return found


def is_faulty(rows: pa.Table) -> Array:
    """For each row: whether it is marked as a typo, as foreign, or as taken back."""
    is_repair = where(rows["deprel"], lambda label: main_type(label) in ("reparandum", "goeswith"))
    return np.asarray(_has(rows, _FAULT) | is_repair)


def _word_types(bundle: Bundle) -> list[tuple[str | None, pa.Table]]:
    rows = bundle.rows(_COLUMNS)
    languages = list(dict.fromkeys(origin.corpus.language for origin in bundle.origins))
    of_piece = np.array([languages.index(origin.corpus.language) for origin in bundle.origins])
    marks = {
        "language": of_piece[numbers_of(rows["sentence"]) >> PIECE_SHIFT],
        "is_sound": (numbers_of(rows["word"]) > 0) & ~is_faulty(rows),
        "is_standard": ~(is_in_multiword(rows) | _has(rows, _NONSTANDARD)),
    }
    for name, values in marks.items():
        rows = rows.append_column(name, integers(values))
    with connection() as database:
        database.register("rows", rows)
        query = """SELECT language, lemma, form, upos, feats, is_standard, count(*) FROM rows
            WHERE is_sound = 1 AND upos <> 'PUNCT' AND lemma <> '_'
            GROUP BY ALL ORDER BY ALL"""
        types = database.sql(query).to_arrow_table()
    starts = np.searchsorted(numbers_of(types["language"]), np.arange(len(languages) + 1))
    return [(name, types[starts[n] : starts[n + 1]]) for n, name in enumerate(languages)]


class Attested:
    """The words of one language."""

    def __init__(self, casing: Casing) -> None:
        self.casing = casing
        self._counts = defaultdict[str, Counter[tuple[str, str, str, int]]](Counter)
        self._read: dict[str, list[Attestation]] = {}

    def add(self, types: pa.Table) -> None:
        columns = (column.to_pylist() for column in types.columns[1:])
        for lemma, form, upos, feats, is_standard, times in zip(*columns, strict=True):
            self._counts[lemma][form, upos, feats, is_standard] += times

    def __iter__(self) -> Iterator[str]:
        """Its lemmas."""
        return iter(self._counts)

    def of(self, lemma: str) -> list[Attestation]:
        if lemma not in self._read:
            self._read[lemma] = [
                Attestation(self.plain(form), upos, features_of(feats), times, bool(is_standard))
                for (form, upos, feats, is_standard), times in self._counts.get(
                    lemma, Counter()
                ).items()
            ]
        return self._read[lemma]

    def plain(self, form: str) -> str:
        return self.casing.lower(composed(form))


def attested_words(searcher: Searcher) -> dict[str | None, Attested]:
    """By language. Corpora of unknown language are taken for one."""
    found: dict[str | None, Attested] = {}
    for parts in searcher.each(_word_types):
        for language, types in parts:
            found.setdefault(language, Attested(Casing.of(language))).add(types)
    return found
