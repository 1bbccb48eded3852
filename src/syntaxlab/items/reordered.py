"""The matches of a [structure] as items, each in all four orders."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import pandas as pd

from syntaxlab.errors import InputError
from syntaxlab.items.items import CELL, Items, Tree
from syntaxlab.items.languages import LanguageCorpus
from syntaxlab.query.found import Match
from syntaxlab.query.syntax import Block
from syntaxlab.trees.reorder import Chain, permutation, permuted
from syntaxlab.trees.surface import CannotEdit

# Matches tried for each item wanted: enough to fill the cap when most cannot be reordered.
_TRIED_PER_ITEM = 50
COLUMNS = [*CELL, "sentence", "attested", "source", "origin", "head"]
_Identity = tuple[tuple[int, int], tuple[int, ...]]
_Losses = Counter[tuple[str, str]]
"""Matches by reason and attested order."""


class _Item(NamedTuple):
    match: Match
    attested: str
    orders: dict[str, Tree]


@dataclass(frozen=True)
class Reordered:
    items: Items
    """A language is a paradigm, and an order a condition."""
    dropped: pd.DataFrame
    """The `count` of matches that gave no item, by `language`, `reason` and attested `order`."""


def reordered(
    reorderings: Sequence[Reordering], cap: int, seed: int, compared: Collection[str]
) -> Reordered:
    """Up to `cap` items for each language, from matches in none of the `compared` orders, so that
    a comparison is between constructed sentences only."""
    rows, trees, dropped = [], [], []
    for reordering in reorderings:
        language = reordering.language.name
        items, losses = reordering.items(cap, seed, compared)
        dropped += [(language, reason, order, n) for (reason, order), n in losses.items()]
        for number, (match, attested, orders) in enumerate(items, 1):
            facts = (attested, match.sentence.text, match.origin, reordering.head(match))
            for order, tree in orders.items():
                rows.append((language, str(number), order, tree.passage.text, *facts))
                trees.append(tree)
    table = pd.DataFrame(rows, columns=COLUMNS, dtype="str")
    is_attested = list(table["condition"] == table["attested"])
    return Reordered(
        Items(table, trees=trees, attested=is_attested),
        pd.DataFrame(dropped, columns=["language", "reason", "order", "count"]),
    )


def pairs_table(items: Items) -> pd.DataFrame:
    """As `reorder` gives it."""
    names = {"paradigm": "language", "condition": "order", "sentence": "text", "source": "sentence"}
    return items.table[COLUMNS].rename(columns=names).astype({"item": int})


class Reordering:
    def __init__(self, language: LanguageCorpus) -> None:
        self.language = language
        self.structure = language.structure
        self.request = language.request(loosened=True)
        upper, lower, _ = self.structure.nodes
        if unknown := language.travels.keys() - {upper, lower}:
            raise InputError(f"Words can travel with {upper} or {lower}, not with {min(unknown)}.")
        self.roles = {
            role: language.clauses(clauses, self.request, role.replace("_", " "))
            for role, clauses in (
                ("with_upper", language.travels.get(upper, [])),
                ("with_lower", language.travels.get(lower, [])),
                ("stays_first", self.structure.stays_first),
            )
        }

    def items(self, cap: int, seed: int, compared: Collection[str]) -> tuple[list[_Item], _Losses]:
        excluded, eligible = self._tally()
        matches = self.language.sample(self.request, cap * _TRIED_PER_ITEM, seed)
        usable = [match for match in matches if self._order_of(match) not in compared]
        made, failed = self._made(usable)
        items = made[:cap]
        rest = eligible - Counter(item.attested for item in items)
        for (_, order), count in failed.items():
            rest[order] -= count
        beyond_cap = f"beyond the cap of {cap} items"
        unused = _Losses()
        for order, count in (+rest).items():
            unused[
                "attested in an order that is compared" if order in compared else beyond_cap, order
            ] = count
        return items, excluded + failed + unused

    def _tally(self) -> tuple[_Losses, Counter[str]]:
        """The matches that the study excludes, and the others by order."""
        excluded, eligible = _Losses(), Counter[str]()
        for (order, reason, _), count in self.language.tally(loosened=True).items():
            if reason:
                excluded[reason, order] += count
            else:
                eligible[order] += count
        return excluded, eligible

    def _made(self, matches: Sequence[Match]) -> tuple[list[_Item], _Losses]:
        companions = {role: self._words_of(blocks, matches) for role, blocks in self.roles.items()}
        by_texts: dict[tuple[str, ...], _Item] = {}
        failed = _Losses()
        for match in matches:
            attested = self._order_of(match)
            try:
                orders = self._orders(match, self._chain(match, companions))
            except CannotEdit as reason:
                failed[str(reason), attested] += 1
                continue
            texts = tuple(tree.passage.text for tree in orders.values())
            if len(set(texts)) < len(texts):
                failed["two orders read the same", attested] += 1
            elif texts in by_texts:
                failed["same as another item", attested] += 1
            else:
                by_texts[texts] = _Item(match, attested, orders)
        return list(by_texts.values()), failed

    def _order_of(self, match: Match) -> str:
        nodes = sorted(self.structure.nodes, key=lambda name: match.words.get(name, 0))
        return "-".join(nodes).lower()

    def _chain(
        self, match: Match, companions: Mapping[str, Mapping[_Identity, list[int]]]
    ) -> Chain:
        are_words = set(self.structure.nodes) <= match.words.keys()
        if not are_words or self._order_of(match) not in self.structure.cells:
            raise CannotEdit("discontinuous phrase")
        upper, lower, complement = (match.words[name] for name in self.structure.nodes)
        others = {role: tuple(words[self._identity(match)]) for role, words in companions.items()}
        return Chain(upper, lower, complement, **others)

    def _orders(self, match: Match, chain: Chain) -> dict[str, Tree]:
        return {
            name: self._tree(match, permutation(match.sentence, chain, *sides))
            for name, sides in self.structure.cells.items()
        }

    def _tree(self, match: Match, order: list[int]) -> Tree:
        sentence = permuted(match.sentence, order, match.occurrence.corpus.language)
        words = {name: order.index(match.words[name]) for name in self.structure.nodes}
        regions = {name: sentence.passage.spans[word] for name, word in words.items()}
        return Tree(sentence.passage, words, [word.head - 1 for word in sentence.words], regions)

    def head(self, match: Match) -> str:
        """The upper head's lemma."""
        word = match.sentence.word(match.words[self.structure.nodes[0]])
        return (word.form if word.lemma == "_" else word.lemma).lower()

    def _identity(self, match: Match) -> _Identity:
        words = tuple(match.words.get(name, 0) for name in self.request.pattern.nodes)
        return match.occurrence.place, words

    def _words_of(
        self, blocks: Sequence[Block], matches: Sequence[Match]
    ) -> dict[_Identity, list[int]]:
        """For each match, the words that these clauses' own nodes take."""
        wanted = set(map(self._identity, matches))
        found = defaultdict[_Identity, list[int]](list)
        pattern = self.request.pattern
        for block in blocks:
            request = replace(self.request, pattern=Block(pattern.clauses + block.clauses))
            for match in self.language.matches(request):
                if (identity := self._identity(match)) in wanted:
                    own = [word for name, word in match.words.items() if name not in pattern.nodes]
                    found[identity] += own
        return found
