"""Scoring whatever a file holds: pairs, items with regions, or just sentences."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import pandas as pd

from syntaxlab.analyses.preferences.pair_sets import (
    PairScores,
    check_comparison,
    score_items,
    warn_of_repeats,
)
from syntaxlab.errors import InputError
from syntaxlab.items.items import BAD, GOOD, Items, is_condition
from syntaxlab.lm.model import Model
from syntaxlab.progress import say

Rows = Literal["sentence", "word", "token", "region"]


@dataclass(frozen=True)
class FileScores:
    table: pd.DataFrame
    pairs: PairScores | None
    """Given if there are items in conditions."""


@dataclass(frozen=True)
class FileScoring:
    """Making one checks that every option applies to the file."""

    items: Items
    by: Rows | None = None
    good: str | None = None
    bad: str | None = None
    mean: bool = False
    prefix: str | None = None
    separator: str | None = None
    correct: bool = True

    def __post_init__(self) -> None:
        if self.mean and self.by not in (None, "sentence"):
            raise InputError("--mean is for whole sentences.")
        if self.by == "region" and not self.items.regions:
            raise InputError(
                "There are no regions. Use a SyntaxGym suite, or a sheet with a row or a column "
                "for each region."
            )
        if self.prefix is not None and (self.by not in (None, "sentence") or self._has_items):
            raise InputError("--prefix is for whole sentences, and not for pairs or regions.")
        if self._must_compare:
            check_comparison(self.items, *self._conditions)

    @property
    def _conditions(self) -> tuple[str, str]:
        return self.good or GOOD, self.bad or BAD

    @property
    def _must_compare(self) -> bool:
        """Without --by, a table that has good or bad sentences in items is meant as pairs."""
        table = self.items.table
        if self.good or self.bad or self.items.formulas:
            return True
        if self.by or not {"item", "condition"} <= set(table):
            return False
        return any(is_condition(table["condition"], name).any() for name in (GOOD, BAD))

    @cached_property
    def compares(self) -> bool:
        try:
            check_comparison(self.items, *self._conditions)
        except InputError:
            return False
        return True

    @property
    def _has_items(self) -> bool:
        return self.compares or bool(self.items.regions)

    def run(self, model: Model) -> FileScores:
        pairs = None
        if self._has_items:
            warn_of_repeats(self.items)
            pairs = score_items(self.items, model, *self._conditions, self.mean)
        if not self.compares and not self.by and "condition" in self.items.table:
            say("Each sentence is scored by itself. To compare conditions, use --good and --bad.")
        return FileScores(self._table(model, pairs), pairs)

    def _table(self, model: Model, pairs: PairScores | None) -> pd.DataFrame:
        if self.by == "word" or self.by == "token":
            return model.surprisal(self.items.table, self.by, correct=self.correct)
        if pairs and self.by == "region":
            return pairs.regions
        if pairs:
            return pairs.items if self.compares and not self.by else pairs.sentences
        separator = None if self.prefix is None else self.separator
        table = model.score(
            self.items.table, prefixes=self.prefix, separator=separator, mean=self.mean
        )
        unused = ["tokens"] if table["unknown"].any() else ["tokens", "unknown"]
        return table.drop(columns=unused)
