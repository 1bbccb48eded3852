"""Where each row's word stands in its text. An order that is in doubt is refused."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from syntaxlab.arrays import Array
from syntaxlab.errors import InputError, warn
from syntaxlab.sheets.cells import is_missing
from syntaxlab.sheets.given import Given
from syntaxlab.stats.contrasts import distinct_within

_A_POSITION = re.compile(
    r"(?i)(word|token|w)?[ _.]?(pos|position)|zone|ia[ _.]?id"
    r"|(word|token|w)[ _.]?(id|n|no|nr|num|number|index|idx)"
)
_FEWEST_TO_JUDGE = 12
_NAME_IT = "Name the column that numbers the words, with --position (or `position`)."


def places_of(sheet: Given, words: pd.Series, documents: Array, position: Sequence[str]) -> Array:
    """From 0. Rows of one document that have the same place are trials of one word."""
    codes = pd.factorize(words)[0]
    position = position or _found_position(sheet, codes, documents, str(words.name))
    if position:
        return _by_position(sheet, codes, documents, position)
    _check_as_they_lie(sheet, words, codes, documents)
    return np.asarray(pd.Series(documents).groupby(documents).cumcount())


def _by_position(sheet: Given, words: Array, documents: Array, position: Sequence[str]) -> Array:
    numbers = pd.DataFrame({n: sheet.numbers(name).to_numpy() for n, name in enumerate(position)})
    names = " and ".join(position)
    if (is_odd := (numbers % 1 != 0).any(axis=1)).any():
        raise InputError(f"{sheet.at(is_odd)}: {names} must be a whole number.")
    *outer, last = (numbers[column].to_numpy() for column in numbers)
    runs = numbers.groupby([documents, *outer]).ngroup().to_numpy()
    slots = numbers.groupby([runs, last]).ngroup().to_numpy()
    if (is_shared := distinct_within(slots, words) > 1).any():
        raise InputError(
            f"{sheet.at(slots == slots[is_shared][0])}: different words have the same {names} in "
            "one text. Name all the columns that tell texts apart with --document; or, if the "
            "numbers start again in each sentence, give --position for the sentence's too."
        )
    _check_gaps(sheet, last, runs, names)
    if outer:
        _check_gaps(sheet, outer[0], documents, position[0])
    return np.asarray(slots - pd.Series(slots).groupby(documents).transform("min"))


def _check_gaps(sheet: Given, numbers: Array, runs: Array, names: str) -> None:
    distinct = pd.DataFrame({"run": runs, "number": numbers}).drop_duplicates()
    ordered = distinct.sort_values(["run", "number"])
    steps = ordered.groupby("run")["number"].diff()
    starts = ordered["number"][steps.isna()]
    is_running = distinct["number"].is_unique and len(starts) > 1
    late = starts[(starts > min(starts.min(), 1)) & (not is_running)]
    if len(after_gap := steps[steps > 1].index.union(late.index)):
        raise InputError(
            f"{sheet.at(np.isin(np.arange(len(runs)), after_gap))}: by {names}, words are missing "
            "before these, and so is their context. Give every word a row, or name a column that "
            "has the whole text with --text (in a study, `text` or `texts`)."
        )


def _found_position(sheet: Given, words: Array, documents: Array, word: str) -> list[str]:
    whole = [name for name in sheet.table if name != word and _holds_whole_numbers(sheet, name)]
    named = [name for name in whole if _A_POSITION.fullmatch(str(name))]
    orders = {name: _tried(sheet, words, documents, name) for name in named or whole}
    fitting = {name: places for name, places in orders.items() if places is not None}
    if misfits := [name for name in named if name not in fitting]:
        return misfits[:1]  # Reading it says what is wrong.
    as_they_lie = pd.Series(documents).groupby(documents).cumcount().to_numpy()
    differing = [name for name, places in fitting.items() if (places != as_they_lie).any()]
    is_one_order = len({places.tobytes() for places in fitting.values()}) <= 1
    if differing and not (named and is_one_order):
        raise InputError(
            f"{sheet.place}: the rows are not in the order of {differing[0]!r}, which could be the "
            f"words' order. {_NAME_IT}"
        )
    if differing:
        warn(f"The words are read in the order of {differing[0]!r}, and not that of their rows.")
    return named[:1]


def _holds_whole_numbers(sheet: Given, name: str) -> bool:
    cells = sheet.text(name).drop_duplicates()
    given = cells[~is_missing(cells)]
    return len(given) > 1 and bool(given.str.fullmatch(r"-?\d+([.,]0)?").all())


def _tried(sheet: Given, words: Array, documents: Array, name: str) -> Array | None:
    try:
        return _by_position(sheet, words, documents, [name])
    except InputError:
        return None


def _check_as_they_lie(sheet: Given, words: pd.Series, codes: Array, documents: Array) -> None:
    is_new = np.diff(documents, prepend=-1) != 0
    if (resumes := is_new & pd.Series(documents).duplicated().to_numpy()).any():
        raise InputError(f"{sheet.at(resumes)}: a text goes on after another's rows. {_NAME_IT}")
    for rows in np.split(np.arange(len(codes)), np.flatnonzero(is_new)[1:]):
        if fault := _fault(words.iloc[rows], codes[rows]):
            first = np.arange(len(codes)) == rows[0]
            raise InputError(f"{sheet.at(first)}: this text's words {fault}. {_NAME_IT}")


def _fault(words: pd.Series, codes: Array) -> str | None:
    if len(codes) < 6:
        return None
    if (codes[1:] == codes[:-1]).mean() >= 0.5:
        return "each come several times, as trials do"
    periods = (n for n in range(3, len(codes) // 2 + 1) if len(codes) % n == 0)
    if any((codes[period:] == codes[:-period]).all() for period in periods):
        return "come again in the same order, as trials do"
    lower = words.str.lower().to_numpy()
    is_sorted = len(codes) >= _FEWEST_TO_JUDGE and (lower[1:] >= lower[:-1]).mean() > 0.9
    return "are in alphabetical order" if is_sorted else None
