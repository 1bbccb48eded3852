"""A sheet's rows as the words of whole texts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from syntaxlab.arrays import Array
from syntaxlab.errors import InputError, warn
from syntaxlab.items.words.order import places_of
from syntaxlab.items.words.settings import WordSheet
from syntaxlab.sheets.given import Given
from syntaxlab.trees.joining import join_words
from syntaxlab.trees.sentence import Passage

DOCUMENT = "document"
_OF_TEXTS = re.compile(r"(?i)(doc|story|text|item|trial|article|passage|sent|stim).*")


class _Text(NamedTuple):
    words: tuple[str, ...]
    starts: tuple[int, ...]
    """Of the parts that are read apart."""


@dataclass(frozen=True)
class Texts:
    words: pd.DataFrame
    """`text`, `position` and `word`, for each word of each different text."""
    passages: Sequence[Passage]
    """With a span for each of those words in turn."""
    word_of_row: Array


def texts_of(sheet: Given, settings: WordSheet) -> Texts:
    sheet.require(settings.word_columns)
    words = sheet.filled(settings.word)
    if (is_broken := words.str.contains("\n")).any():
        raise InputError(f"{sheet.at(is_broken)}: a word has a line break. Check the quotes.")
    if (is_encoded := words.str.contains("%2C|%0A")).any():
        raise InputError(
            f"{sheet.at(is_encoded)}: a word has %2C or %0A, as Ibex writes commas and line breaks."
            " Put back what people saw."
        )
    if settings.text:
        return _from_whole_texts(sheet, settings, words)
    documents = pd.factorize(sheet.keys(settings.document or _found_document(sheet)))[0]
    places = places_of(sheet, words, documents, settings.position)
    parts = sheet.filled(settings.reset).to_numpy() if settings.reset else 0
    rows = pd.DataFrame({"text": documents, "place": places, "word": words.array, "part": parts})
    distinct = rows.drop_duplicates(["text", "place"]).sort_values(["text", "place"])
    cuts = np.flatnonzero(distinct["place"] == 0)[1:]
    own_words, own_parts = (np.split(distinct[name].to_numpy(), cuts) for name in ("word", "part"))
    texts = [
        _Text(tuple(own), (0, *(np.flatnonzero(part[1:] != part[:-1]) + 1).tolist()))
        for own, part in zip(own_words, own_parts, strict=True)
    ]
    return _texts(texts, documents, places, settings.separator)


def _found_document(sheet: Given) -> list[str]:
    if DOCUMENT in sheet.table:
        return [DOCUMENT]
    likely = [name for name in sheet.table if _OF_TEXTS.fullmatch(str(name))]
    if varying := [name for name in likely if 1 < sheet.table[name].nunique() < len(sheet.table)]:
        warn(
            f"All the rows are read as one text. If {varying[0]!r} tells texts apart, name it with "
            "--document (or `document`)."
        )
    return []


def _from_whole_texts(sheet: Given, settings: WordSheet, words: pd.Series) -> Texts:
    assert settings.text
    documents, wholes = pd.factorize(sheet.filled(settings.text))
    texts = [_Text(tuple(whole.split()), (0,)) for whole in wholes]
    [position] = settings.position
    numbers = sheet.numbers(position).fillna(-1).to_numpy().astype(int)
    rows = list(zip(documents.tolist(), numbers.tolist(), words.tolist(), strict=True))

    def misfits(first: int) -> Array:
        fits = {
            (text, number, word)
            for text, number, word in set(rows)
            if number >= first and texts[text].words[number - first : number - first + 1] == (word,)
        }
        return np.array([row not in fits for row in rows])

    first = min((1, 0), key=lambda first: misfits(first).sum())
    if (is_odd := misfits(first)).any():
        _, number, word = rows[int(is_odd.argmax())]
        raise InputError(
            f"{sheet.at(is_odd)}: {word!r} is not word {number} of its {settings.text}, counting "
            f"from {first} what stands between spaces."
        )
    return _texts(texts, documents, numbers - first, " ")


def _texts(texts: list[_Text], documents: Array, places: Array, separator: str | None) -> Texts:
    numbers = {text: number for number, text in enumerate(dict.fromkeys(texts))}
    sizes = [len(text.words) for text in numbers]
    offsets = np.cumsum([0, *sizes])
    words = pd.DataFrame(
        {
            "text": np.repeat(np.arange(len(sizes)), sizes),
            "position": np.concatenate([np.arange(size) for size in sizes]) + 1,
            "word": pd.array([word for text in numbers for word in text.words], "str"),
        }
    )
    passages = [
        join_words(text.words[start:end], separator)
        for text in numbers
        for start, end in pairwise([*text.starts, len(text.words)])
    ]
    own_offsets = offsets[[numbers[text] for text in texts]]
    return Texts(words, passages, own_offsets[documents] + places)
