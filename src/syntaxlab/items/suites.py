"""Sentences to score, from any source, as one long table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from syntaxlab.errors import InputError
from syntaxlab.items.syntaxgym import Prediction
from syntaxlab.trees.sentence import Passage

GOOD, BAD = "good", "bad"
ITEM = ["paradigm", "item"]
CELL = [*ITEM, "condition"]
WIDE_COLUMNS = [
    (GOOD, BAD),
    ("sentence_good", "sentence_bad"),
    ("good_sentence", "bad_sentence"),
    ("grammatical", "ungrammatical"),
    ("acceptable", "unacceptable"),
    ("source_sentence", "target_sentence"),
    ("sen", "wrong_sen"),
]
ROLES = {name: role for pair in WIDE_COLUMNS for name, role in zip(pair, (GOOD, BAD), strict=True)}
Regions = dict[tuple[str, str, str], tuple[list[str], Passage]]
"""By paradigm, item and condition: the regions' names, and where they are."""


@dataclass(frozen=True)
class Suite:
    table: pd.DataFrame
    """`sentence`, and whatever else the source has. Items have `paradigm`, `item` and
    `condition`."""
    regions: Regions = field(default_factory=dict)
    predictions: dict[str, list[Prediction]] = field(default_factory=dict)
    """By paradigm."""
    files: list[Path] = field(default_factory=list)
    not_items: str | None = None
    """Why the sentences are not items in conditions, if they are not."""

    def require_items(self) -> None:
        if self.not_items:
            raise InputError(self.not_items)


def is_condition(conditions: pd.Series, name: str) -> pd.Series:
    """`good` and `bad` also stand for their usual synonyms, in any letter case."""
    is_named = conditions == name
    return is_named | (conditions.str.lower().map(ROLES) == name)


def joined_levels(table: pd.DataFrame, factors: Sequence[str]) -> list[str]:
    """The name of each row's condition."""
    return ["-".join(levels) for levels in table[list(factors)].astype("str").to_numpy()]


def repeats_an_item(table: pd.DataFrame) -> pd.Series:
    """Marks the rows of items whose sentences are all those of an earlier item of the paradigm."""
    return table["item"] != _original_items(table)


def item_copies(table: pd.DataFrame) -> pd.Series:
    """For each row, how many items of its paradigm have just its item's sentences."""
    return table["item"].groupby([table["paradigm"], _original_items(table)]).transform("nunique")


def _original_items(table: pd.DataFrame) -> pd.Series:
    cells = pd.util.hash_pandas_object(table[["condition", "sentence"]], index=False)
    whole = cells.groupby([table["paradigm"], table["item"]]).transform("sum")
    return table["item"].groupby([table["paradigm"], whole]).transform("first")
