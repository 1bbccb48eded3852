"""People's rows, each tied to its word or its sentence."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from syntaxlab.analyses.humans.settings import HumanTable
from syntaxlab.analyses.predictions.evidence import plain_level
from syntaxlab.arrays import Array
from syntaxlab.errors import InputError, suggest
from syntaxlab.items.judgements import split_judgement
from syntaxlab.items.words.texts import DOCUMENT, Texts, texts_of
from syntaxlab.sheets.cells import is_missing
from syntaxlab.sheets.given import Given, joined

EFFECT = "effect"
_Open = Callable[[str | pd.DataFrame, Sequence[str]], Given]


class Exclusions:
    """Each row that goes is counted under the first reason."""

    def __init__(self, size: int) -> None:
        self.kept = np.ones(size, bool)
        self.counts = Counter[str]()

    def drop(self, reason: str, rows: Array | pd.Series) -> None:
        lost = self.kept & np.asarray(rows)
        if lost.any():
            self.counts[reason] += int(lost.sum())
        self.kept &= ~lost

    def require_some(self, place: object) -> None:
        if not self.kept.any():
            [(reason, _)] = self.counts.most_common(1)
            raise InputError(f"{place} has no row left. The commonest reason is: {reason}.")


@dataclass(frozen=True)
class Observed:
    given: Given
    """The rows that are kept, with a word or a sentence each."""
    values: Array
    """Their times or mean ratings."""
    left_out: Counter[str]
    texts: Texts | None = None
    """With the word of each row."""
    singles: Sequence[Array] = ()
    """The ratings of each row."""
    effects: pd.DataFrame | None = None
    """People's, by `item` and `by`, if they were given."""


def _chosen(given: Given, settings: HumanTable) -> Exclusions:
    given.require(settings.columns)
    exclusions = Exclusions(len(given.table))
    wanted = {name: own if isinstance(own, list) else [own] for name, own in settings.only.items()}
    if settings.condition and settings.levels:
        wanted[settings.condition] = list(settings.levels)
    for name, values in wanted.items():
        cells = given.text(name)
        found = cells.map({cell: plain_level(cell) for cell in cells.unique()})
        levels = list(map(plain_level, values))
        if unknown := [level for level in levels if not (found == level).any()]:
            advice = suggest(unknown[0], found.unique())
            raise InputError(f"{given.place}: {name} is never {unknown[0]!r}. {advice}")
        exclusions.drop(f"{name} is not {' or '.join(levels)}", ~found.isin(levels))
    return exclusions


def read_words(settings: HumanTable, opened: _Open) -> Observed:
    given = opened(settings.data, [*settings.word_columns, *settings.columns, DOCUMENT])
    exclusions = _chosen(given, settings)
    times = given.numbers(settings.time).to_numpy() if settings.time else np.zeros(len(given.table))
    exclusions.drop("no time", np.isnan(times))
    if settings.times:
        least, most = settings.times
        exclusions.drop(f"time under {least:g} or over {most:g}", (times < least) | (times > most))
    if settings.time and not (times < 0).any():
        exclusions.drop("time of 0, as for a skipped word", times == 0)
    for name in filter(None, [settings.text, *settings.by]):
        exclusions.drop(f"no {name}", is_missing(given.text(name)))
    kept = _some(given, exclusions)
    settings = _with_document(given, settings)
    _check_versions(kept, settings)
    is_read = exclusions.kept | _gives_context(given, kept, settings)
    texts = _texts(given.only(is_read), settings, opened)
    own = Texts(texts.words, texts.passages, texts.word_of_row[exclusions.kept[is_read]])
    effects = _effects(kept, settings, opened)
    return Observed(kept, times[exclusions.kept], exclusions.counts, own, effects=effects)


def _with_document(given: Given, settings: HumanTable) -> HumanTable:
    if settings.document or settings.text:
        return settings
    design = [*filter(None, [settings.item, settings.condition])]
    document = [DOCUMENT] if DOCUMENT in given.table else design
    return settings.model_copy(update={"document": document})


def _check_versions(kept: Given, settings: HumanTable) -> None:
    if settings.text or not (settings.item and settings.condition):
        return
    conditions = kept.filled(settings.condition)
    by_text = conditions.groupby(kept.keys([*settings.document, settings.item]))
    if (is_mixed := by_text.transform("nunique") > 1).any():
        raise InputError(
            f"{kept.at(is_mixed)}: one text has both conditions of an item, so one would be the "
            f"other's context. Add {settings.condition} to `document`."
        )


def _gives_context(given: Given, kept: Given, settings: HumanTable) -> Array:
    """A word that is left out is still read, if others of its text are kept."""
    if settings.text or settings.texts is not None:
        return np.zeros(len(given.table), bool)
    is_word = given.text(settings.word) != ""
    for name in [*settings.document, *settings.position]:
        is_word &= ~is_missing(given.text(name))
    is_word[is_word] = (
        given.only(is_word).keys(settings.document).isin(kept.keys(settings.document))
    )
    return np.asarray(is_word)


def _some(given: Given, exclusions: Exclusions) -> Given:
    exclusions.require_some(given.place)
    return given.only(exclusions.kept)


def _texts(given: Given, settings: HumanTable, opened: _Open) -> Texts:
    if settings.texts is None:
        return texts_of(given, settings)
    words = opened(settings.texts, [*settings.word_columns, DOCUMENT])
    places = joined(given, words, [*settings.document, *settings.position])
    if settings.word in given.table:
        _check_same(given, words, places, settings.word)
    texts = texts_of(words, settings)
    return Texts(texts.words, texts.passages, texts.word_of_row[places])


def _check_same(given: Given, other: Given, places: Array, column: str) -> None:
    own, theirs = given.text(column).to_numpy(), other.text(column).to_numpy()[places]
    if (differs := own != theirs).any():
        raise InputError(
            f"{given.at(differs)}: {own[differs][0]!r} is {theirs[differs][0]!r} in {other.place}. "
            "The two are out of step, or of different versions."
        )


def _effects(given: Given, settings: HumanTable, opened: _Open) -> pd.DataFrame | None:
    if settings.effects is None or settings.item is None:
        return None
    keys = [*settings.by, settings.item]
    people = opened(settings.effects, [*keys, EFFECT])
    joined(given, people, keys)
    joined(people, given.only(~given.keys(keys).duplicated()), keys)
    values = people.numbers(EFFECT)
    if values.isna().any():
        raise InputError(f"{people.at(values.isna())}: {EFFECT} is blank.")
    return pd.DataFrame({name: people.text(name) for name in keys} | {EFFECT: values})


def read_ratings(settings: HumanTable, opened: _Open) -> Observed:
    """A row for each sentence."""
    design = [*filter(None, [settings.item, settings.condition])]
    given = opened(settings.data, [settings.sentence, *settings.columns])
    exclusions = _chosen(given, settings)
    singles = _singles(given, settings)
    exclusions.drop("no rating", np.array([not len(own) for own in singles]))
    given = _some(given, exclusions)
    if settings.texts is not None:
        sentences = opened(settings.texts, [settings.sentence, *design])
        places = joined(given, sentences, design)
        if settings.sentence in given.table:
            _check_same(given, sentences, places, settings.sentence)
        texts = sentences.filled(settings.sentence).array[places]
        given = replace(given, table=given.table.assign(**{settings.sentence: texts}))
    unmarked = [split_judgement(text)[1] for text in given.filled(settings.sentence)]
    given = replace(given, table=given.table.assign(**{settings.sentence: unmarked}))
    codes = pd.factorize(given.keys([*design, settings.sentence]))[0]
    rows = np.flatnonzero(exclusions.kept)
    members = pd.Series(rows).groupby(codes).agg(list)
    pooled = [np.concatenate([singles[row] for row in own]) for own in members]
    # What differs between a sentence's ratings, such as the rater, is not true of their mean.
    shared = [name for name in given.table if given.text(name).groupby(codes).nunique().max() == 1]
    first = replace(given, table=given.table[shared]).only(~pd.Series(codes).duplicated())
    means = np.array([own.mean() for own in pooled])
    return Observed(first, means, exclusions.counts, singles=pooled)


def _singles(given: Given, settings: HumanTable) -> list[Array]:
    if settings.rating:
        values = given.numbers(settings.rating).to_numpy()
        return [own[~np.isnan(own)] for own in values[:, None]]
    assert settings.ratings
    cells = given.text(settings.ratings)
    cells = cells.mask(is_missing(cells), "").str.strip("[]")
    number = r"-?\d+(?:\.\d+)?"
    if (is_odd := ~cells.str.fullmatch(rf"(?:{number}(?:[,; ]+{number})*)?")).any():
        raise InputError(f'{given.at(is_odd)}: {settings.ratings} must be numbers, as in "4,2,3".')
    return [np.array(re.findall(number, cell), float) for cell in cells]
