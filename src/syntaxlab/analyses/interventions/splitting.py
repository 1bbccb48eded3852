"""Which items train a direction, which choose a site, and which test both. No word of a unit is
on both sides."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from syntaxlab.analyses.interventions.pairing import (
    Paired,
    differing_regions,
    region_names,
    text_of,
)
from syntaxlab.arrays import Array
from syntaxlab.errors import InputError, suggest
from syntaxlab.items.template_items import unit_column
from syntaxlab.lm.interventions.frames import Frame, Twins

# Half of them must leave an interval some degrees of freedom.
VALUES_FOR_A_UNIT = 6
# The words that carry the contrast matter most, however few.
_VALUES_FOR_A_CONTRAST = 3
KNOWN, HELD_OUT, MIXED, _OPEN = 1, -1, 0, 2
ITEM_UNIT = "item"
Words = tuple[str, ...]


@dataclass(frozen=True)
class Unit:
    name: str
    words: Sequence[Words]
    """For each pair, what its two sides have there; nothing, if it lacks the unit."""

    @property
    def size(self) -> int:
        return len(set(self.words) - {()})

    @property
    def values(self) -> list[str]:
        return [" / ".join(dict.fromkeys(own)) for own in self.words]

    def by_side(self) -> list[Unit]:
        """Two, if words are paired off in several ways."""
        distinct = set(self.words)
        if len({word for own in distinct for word in own}) == sum(map(len, map(set, distinct))):
            return [self]
        return [
            Unit(f"{place} {self.name}", [own[side : side + 1] for own in self.words])
            for side, place in enumerate(["first", "second"])
        ]

    def where_it_varies(self, groups: Sequence[str]) -> Unit:
        """A word that a whole group has is no sample there, and cannot be held out."""
        sizes = Counter(group for group, _ in set(zip(groups, self.words, strict=True)))
        words = zip(groups, self.words, strict=True)
        return Unit(self.name, [own if sizes[group] > 1 else () for group, own in words])


def units_of(pairs: Paired, named: Sequence[str]) -> list[Unit]:
    """Those that are named, or else the regions that have enough values; and last the item."""
    regions = region_names(pairs.twins)
    if unknown := [name for name in named if name not in regions and name not in pairs.rows]:
        advice = suggest(unknown[0], [*regions, *pairs.rows])
        raise InputError(f"The items have no region or column {unknown[0]!r}. {advice}")
    units = []
    for name, fewest in (dict.fromkeys(named, 0) or _candidates(pairs, regions)).items():
        unit = _unit(pairs, name)
        if named and unit.size < 2:
            raise InputError(f"The unit {name} has just one value. Add items with other words.")
        sides = [own.where_it_varies(pairs.groups) for own in unit.by_side()]
        units += [own for own in sides if own.size >= max(fewest, 1)]
    return [*units, Unit(ITEM_UNIT, list(map(_what_matters, pairs.twins)))]


def _candidates(pairs: Paired, regions: Sequence[str]) -> dict[str, int]:
    """The regions up to the last difference, each with the values that make it a unit."""
    differing = differing_regions(pairs.twins)
    continuation = pairs.twins[0][0].continuation
    last = max(map(regions.index, [*differing, continuation]))
    contrasted = set(differing) - {continuation}
    return {
        name: _VALUES_FOR_A_CONTRAST if name in contrasted else VALUES_FOR_A_UNIT
        for name in regions[: last + 1]
    }


def uses_any(pairs: Paired, units: Sequence[Unit], words: set[str]) -> Array:
    """For each pair: whether a unit, or any other region, has one of these."""
    if not words:
        return np.zeros(len(pairs.twins), bool)
    regions = region_names(pairs.twins)
    every = [*units, *(_unit(pairs, name) for name in regions)]
    return np.asarray(np.any([[not words.isdisjoint(w) for w in own.words] for own in every], 0))


def _unit(pairs: Paired, name: str) -> Unit:
    if name in pairs.rows:
        values = pairs.rows[unit_column(pairs.rows, name)].astype("str").fillna("").tolist()
    else:
        values = [text_of(frame, name) for twins in pairs.twins for frame in twins]
    folded = [value.casefold() for value in values]
    sides = zip(folded[::2], folded[1::2], strict=True)
    return Unit(name, [(a or b, b or a) if a or b else () for a, b in sides])


def _what_matters(twins: Twins) -> Words:
    """Up to the last difference. To a causal model, items that share that are the same."""

    def start(frame: Frame, other: Frame) -> str:
        differing = [name for name in frame.regions if text_of(frame, name) != text_of(other, name)]
        return frame.text[: max(frame.regions[name][1] for name in differing)]

    whole = " / ".join([start(*twins), start(*twins[::-1])])
    return whole, whole


def sides_of(units: Sequence[Unit], groups: Sequence[str], rng: np.random.Generator) -> Array:
    """For each pair: whether its words are all KNOWN, all HELD_OUT, or MIXED."""
    sides = np.full(len(groups), _OPEN)
    by_word: dict[str, int] = {}
    for unit in sorted(units, key=lambda unit: unit.size):
        for words, side in _wishes(unit, sides, groups, rng):
            taken = [by_word[word] for word in words if word in by_word]
            for word in words:
                by_word.setdefault(word, taken[0] if taken else side)
        for number, words in enumerate(unit.words):
            own = {sides[number], *(by_word[word] for word in words)} - {_OPEN}
            sides[number] = MIXED if len(own) > 1 else min(own, default=_OPEN)
    return sides


def _wishes(
    unit: Unit, sides: Array, groups: Sequence[str], rng: np.random.Generator
) -> list[tuple[Words, int]]:
    """A value whose pairs are all on one side goes there. The rest are halved in each group."""
    codes, values = pd.factorize(pd.Series(unit.words))
    lean = np.where(np.isin(sides, [KNOWN, HELD_OUT]), sides, np.nan)
    table = pd.DataFrame({"code": codes, "lean": lean, "group": groups})
    by_value = table.groupby("code").agg({"lean": "mean", "group": "first"}).fillna({"lean": 0})
    shuffled = by_value.iloc[rng.permutation(len(by_value))].sort_values("lean", kind="stable")
    has_words = np.array([bool(values[code]) for code in shuffled.index])
    free = shuffled[(shuffled["lean"].abs() < 1) & has_words]
    in_group = free.groupby("group")["lean"]
    is_held = in_group.cumcount() < in_group.transform("size") // 2
    wishes = shuffled["lean"].astype(int)
    wishes[free.index] = np.where(is_held, HELD_OUT, KNOWN)
    return [(values[code], side) for code, side in wishes.items()]
