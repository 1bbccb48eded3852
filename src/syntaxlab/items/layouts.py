"""The ways in which people lay sentences out in a table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from syntaxlab.errors import InputError, suggest, warn
from syntaxlab.items.items import (
    BAD,
    CELL,
    GOOD,
    ITEM,
    ROLES,
    WIDE_COLUMNS,
    Items,
    Regions,
    joined_levels,
)
from syntaxlab.items.judgements import split_judgement, with_judgements
from syntaxlab.sheets.cells import find_lookalike, is_missing
from syntaxlab.sheets.written import making_room
from syntaxlab.trees.joining import find_regions, join_regions
from syntaxlab.trees.sentence import Passage

_NUMBERED_REGION = r"(?i)(?:region|reg|r)[ _.]?(\d+)"
_NOT_A_SENTENCE = re.compile(r"(?i)[\W\d]*|true|false|yes|no")
_SENTENCE_END = r"[.?!]\W*$"


@dataclass(frozen=True)
class Layout:
    """What the user has said of a table."""

    factors: Sequence[str] = ()
    """Columns that stand in place of `condition`, or are crossed with it."""
    regions: Sequence[str] = ()
    """Columns that each hold a region."""
    separator: str | None = None
    """What goes between regions."""
    implied_factors: Sequence[str] = ()
    """Columns to take as factors if none is named, where a table's rows need some."""
    others: Sequence[str] = ()
    """More columns that a study names, which the header may spell in any letter case."""

    @property
    def known_columns(self) -> list[str]:
        return [
            *ROLES,
            *CELL,
            "sentence",
            "region",
            *(self.factors or self.implied_factors),
            *self.others,
            *self.regions,
        ]


class TableReader:
    """In a sheet, unlike in a published set, a cell may be R's NA or start with a judgement."""

    def __init__(self, place: object, paradigm: str, layout: Layout, is_sheet: bool) -> None:
        self.path = place
        self.paradigm = paradigm
        self.layout = layout
        self.is_sheet = is_sheet

    def read(self, table: pd.DataFrame) -> Items:
        if table.empty:
            raise InputError(f"{self.path} has no items.")
        pair = None if self.layout.regions else _wide_columns(table)
        if not self.layout.factors:
            implied = _needed_factors(table, self.layout.implied_factors)
            self.layout = replace(self.layout, factors=implied)
        items = self._wide(self._with_paradigm(table), *pair) if pair else self._long(table)
        return replace(items, factors=[name for name in self.layout.factors if name in items.table])

    def _long(self, table: pd.DataFrame) -> Items:
        table = self._with_condition(table)
        if names := self._region_columns(table):
            return self._by_columns(self._with_keys(table), names)
        if "sentence" not in table:
            raise InputError(
                f"{self.path} needs a column sentence, or sentences in the columns good and bad. "
                f"It has: {', '.join(table)}. If some of these are regions, name them in order "
                "with --regions (in a study, preferences.regions)."
            )
        if not {"item", "condition"} <= set(table):
            cause = f"{self.path} needs the columns good and bad, or item, condition and sentence."
            return Items(self._unmarked(table), not_items=cause)
        table = self._with_paradigm(table)
        if "region" in table:
            return self._by_rows(table)
        return Items(self._unmarked(table), not_items=self._key_fault(table))

    def _factors(self, table: pd.DataFrame) -> list[str]:
        return [name for name in self.layout.factors if name in table and name not in CELL]

    def _with_condition(self, table: pd.DataFrame) -> pd.DataFrame:
        if "condition" in table:
            return table.assign(condition=_roles_spelt_alike(table["condition"]))
        factors = self._factors(table)
        if factors:
            return table.assign(condition=joined_levels(table, factors))
        is_between_items = bool(self.layout.implied_factors) and "item" in table
        return table.assign(condition="all") if is_between_items else table

    def _with_paradigm(self, table: pd.DataFrame) -> pd.DataFrame:
        return table if "paradigm" in table else table.assign(paradigm=self.paradigm)

    def _with_keys(self, table: pd.DataFrame) -> pd.DataFrame:
        numbers = [str(number) for number in range(1, len(table) + 1)]
        missing = {"item": numbers, "condition": "all"}
        table = table.assign(**{name: missing[name] for name in missing if name not in table})
        return self._with_paradigm(table)

    def _key_fault(self, table: pd.DataFrame, once: bool = True) -> str | None:
        keys = [name for name in CELL if name in table] + self._factors(table)
        for column in keys:
            if (blank := is_missing(table[column])).any():
                return f"{self.path}, line {blank.idxmax()}: the {column} is blank. Fill it in."
            # Names like aB and Ab, in a balanced design, are no slip.
            if (slip := find_lookalike(table[column])) and slip.is_rarer:
                return f"{slip.describe(column, self.path)}. Spell them alike, or less alike."
        if once and (repeated := table.duplicated(keys)).any():
            row = table[repeated].iloc[0]
            return (
                f"{self.path}, line {repeated.idxmax()}: item {row['item']} has condition "
                f"{row['condition']!r} twice. Give each item a name of its own, or in a study name "
                "the `factors` that tell them apart."
            )
        return None

    def _require_keys(self, table: pd.DataFrame, once: bool) -> None:
        if fault := self._key_fault(table, once):
            raise InputError(fault)

    def _texts(self, cells: pd.Series) -> pd.Series:
        return cells.mask(is_missing(cells), "") if self.is_sheet else cells.str.strip()

    def _split(self, text: str) -> tuple[str, str]:
        return split_judgement(text) if self.is_sheet else ("", text)

    def _unmarked(self, table: pd.DataFrame) -> pd.DataFrame:
        marks, texts = zip(*map(self._split, self._texts(table["sentence"])), strict=True)
        return with_judgements(table.assign(sentence=list(texts)), list(marks))

    def _wide(self, table: pd.DataFrame, good: str, bad: str) -> Items:
        factors = self._factors(table)
        self._require_keys(table[["paradigm", *factors]], once=False)
        table = making_room(table, ["condition", "sentence"])
        if not _names_its_items(table, factors):
            table = making_room(table, ["item"])
            table["item"] = (table.groupby("paradigm").cumcount() + 1).astype("str")
        sides = [
            table.drop(columns=[good, bad]).assign(condition=condition, sentence=table[column])
            for condition, column in ((GOOD, good), (BAD, bad))
        ]
        return Items(self._unmarked(pd.concat(sides).sort_index(kind="stable")))

    def _joined(self, texts: list[str], sentence: str = "") -> tuple[str, Passage | None]:
        """A sentence's mark, and its regions' places: in the sentence itself, if that is given."""
        first = next((index for index, text in enumerate(texts) if text), 0)
        mark, texts[first] = self._split(texts[first])
        for later in range(first + 1, len(texts)):
            if re.match(r"[*?#]+\w", texts[later]):  # The mark may be on the offending word.
                own_mark, texts[later] = self._split(texts[later])
                mark = mark or own_mark
        if not sentence:
            return mark, join_regions(texts, self.layout.separator)
        own_mark, sentence = self._split(sentence)
        return own_mark or mark, find_regions(sentence, texts)

    def _by_rows(self, table: pd.DataFrame) -> Items:
        self._require_keys(table, once=False)
        table = table.assign(sentence=self._texts(table["sentence"]))
        cell = CELL + self._factors(table)
        groups = table.groupby(cell, sort=False)
        is_new = groups["region"].shift() != table["region"]
        if (resumed := table.duplicated([*cell, "region"]) & is_new).any():
            raise InputError(
                f"{self.path}, line {resumed.idxmax()}: this item and condition had this region "
                "earlier. Give each item, and each separate region, a name of its own."
            )
        regions, marks = [], []
        for _, rows in groups:
            mark, passage = self._joined(list(rows["sentence"]))
            assert passage
            regions.append(Regions(list(rows["region"]), passage))
            marks.append(mark)
        return _with_regions(groups.head(1).drop(columns="region"), regions, marks)

    def _by_columns(self, table: pd.DataFrame, names: list[str]) -> Items:
        self._require_keys(table, once=True)
        texts = table[names].apply(self._texts)
        is_whole = "sentence" in table and "sentence" not in names
        regions, marks = [], []
        for line in table.index:
            sentence = table["sentence"][line] if is_whole else ""
            mark, passage = self._joined(list(texts.loc[line]), sentence)
            if passage is None:
                raise InputError(
                    f"{self.path}, line {line}: the regions ({', '.join(names)}) do not make up "
                    f"the sentence {sentence!r}. Correct one of them."
                )
            regions.append(Regions(names, passage))
            marks.append(mark)
        return _with_regions(table, regions, marks)

    def _region_columns(self, table: pd.DataFrame) -> list[str]:
        for name in self.layout.regions:
            if name not in table:
                raise InputError(f"{self.path} has no column {name!r}. {suggest(name, table)}")
        if self.layout.regions:
            return list(self.layout.regions)
        others = [name for name in table if name not in (*CELL, *self.layout.factors)]
        numbered = _numbered_regions(table)
        if "sentence" in table or (numbered and set(numbered) == set(others)):
            return numbered
        others = numbered or (others if _read_as_sentences(table[others]) else [])
        if not others:
            return []
        message = f"The columns {', '.join(others)} of {self.path} are read as its regions."
        warn(f"{message} To choose others, use --regions.")
        return others


def _needed_factors(table: pd.DataFrame, candidates: Sequence[str]) -> list[str]:
    """Those that it takes to tell an item's sentences apart."""
    if "item" not in table:
        return []
    keys = [name for name in [*CELL, "region"] if name in table]
    needed = [name for name in candidates if name in table]
    for name in reversed(needed.copy()):
        others = [other for other in needed if other != name]
        if table.duplicated(keys + others).sum() == table.duplicated(keys + needed).sum():
            needed = others
    return needed


def _names_its_items(wide: pd.DataFrame, factors: list[str]) -> bool:
    if "item" not in wide or (wide["item"] == "").any():
        return False
    return not wide.duplicated(ITEM + factors).any()


def _roles_spelt_alike(conditions: pd.Series) -> pd.Series:
    """Good and GOOD are one condition."""
    lower = conditions.str.lower()
    return conditions.mask(lower.isin(list(ROLES)), conditions.groupby(lower).transform("first"))


def _numbered_regions(table: pd.DataFrame) -> list[str]:
    """Columns like region1, region2…, if none is missing and they can be a sentence's regions."""
    numbers = {name: re.fullmatch(_NUMBERED_REGION, name) for name in table}
    numbered = {int(found[1]): name for name, found in numbers.items() if found}
    names = [numbered[number] for number in sorted(numbered)]
    if len(names) < 2 or max(numbered) - min(numbered) >= len(names):
        return []
    if "sentence" in table:  # They may be two raters' answers.
        first = table.iloc[0]
        return names if all(first[name] in first["sentence"] for name in names) else []
    return [] if all(_holds_no_sentences(table[name]) for name in names) else names


def _with_regions(table: pd.DataFrame, regions: list[Regions], marks: list[str]) -> Items:
    texts = [passage.text for _, passage in regions]
    return Items(with_judgements(table.assign(sentence=texts), marks), regions)


def _holds_no_sentences(cells: pd.Series) -> bool:
    """Such as counts of votes, or ratings."""
    given = cells[~is_missing(cells)]
    return 2 * sum(bool(_NOT_A_SENTENCE.fullmatch(cell)) for cell in given) > len(given)


def _wide_columns(table: pd.DataFrame) -> tuple[str, str] | None:
    """The columns of good and of bad sentences. Others of those names hold votes, or the words
    for a gap in `sentence`."""
    for good, bad in WIDE_COLUMNS:
        if good not in table or bad not in table or _holds_no_sentences(table[good]):
            continue
        if "sentence" not in table or not _fills_gaps(table[good], table["sentence"]):
            return good, bad
    return None


def _fills_gaps(cells: pd.Series, sentences: pd.Series) -> bool:
    is_short = cells.str.len().median() < sentences.str.len().median() / 2
    are_words = [len(cell.split()) < 3 and cell[-1:].isalpha() for cell in cells]
    return bool(is_short and 2 * sum(are_words) > len(cells))


def _read_as_sentences(columns: pd.DataFrame) -> bool:
    """Whether each row has its one capital at the start and its one full stop at the end, so that
    no column can be a factor or a note."""
    if columns.shape[1] < 2 or any(
        _holds_no_sentences(columns[name]) for name in columns.columns[:-1]
    ):
        return False
    for cells in columns.to_numpy().tolist():
        texts = [text for text in cells if text]
        if len(texts) < 2 or not split_judgement(texts[0])[1][:1].isupper():
            return False
        ends = [bool(re.search(_SENTENCE_END, text)) for text in texts]
        if not ends[-1] or any(ends[:-1]) or texts[1][0].isupper():
            return False
    return True
