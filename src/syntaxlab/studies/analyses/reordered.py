"""A language's matches as items, each in all four orders."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from syntaxlab.errors import InputError
from syntaxlab.query.search import Match
from syntaxlab.query.syntax import Block, Request
from syntaxlab.studies.languages import LanguageCorpus
from syntaxlab.trees.reorder import CannotReorder, Chain, permutation, permuted

# Matches tried for each item wanted: enough to fill the cap when most cannot be reordered.
_TRIED_PER_ITEM = 50
_Identity = tuple[tuple[int, int], tuple[int, ...]]


class Reordering:
    def __init__(self, language: LanguageCorpus) -> None:
        self.language, self.structure = language, language.structure
        self.request = language.request(loosened=True)
        upper, lower, _ = self.structure.nodes
        travels = self.structure.travels | language.settings.travels
        if unknown := travels.keys() - {upper, lower}:
            raise InputError(f"Words can travel with {upper} or {lower}, not with {min(unknown)}.")
        self.roles = {
            role: language.clauses(clauses, self.request, role.replace("_", " "))
            for role, clauses in (
                ("with_upper", travels.get(upper, [])),
                ("with_lower", travels.get(lower, [])),
                ("stays_first", self.structure.stays_first),
            )
        }

    def items(self, cap: int, seed: int) -> tuple[list[dict[str, Any]], Counter[tuple[str, str]]]:
        """A row for each item and order; and the matches left out, by reason and attested order."""
        language, structure = self.language, self.structure
        dropped, untried = Counter[tuple[str, str]](), Counter[str]()
        for (order, reason, _), count in language.tally(loosened=True).items():
            if reason:
                dropped[reason, order] += count
            else:
                untried[order] += count
        matches = language.sample(self.request, cap * _TRIED_PER_ITEM, seed)
        extra = {role: self._extra_words(blocks, matches) for role, blocks in self.roles.items()}
        rows: list[dict[str, Any]] = []
        seen: set[tuple[str, ...]] = set()
        for match in matches:
            attested = "-".join(
                sorted(structure.nodes, key=lambda n: match.words.get(n, 0))
            ).lower()
            try:
                if (
                    attested not in structure.cells
                    or not set(structure.nodes) <= match.words.keys()
                ):
                    raise CannotReorder("discontinuous phrase")
                upper, lower, complement = (match.words[name] for name in structure.nodes)
                others = {
                    role: tuple(words[self._identity(match)]) for role, words in extra.items()
                }
                texts = self._texts(match, Chain(upper, lower, complement, **others))
                if texts in seen:
                    raise CannotReorder("same as another item")
            except CannotReorder as reason:
                dropped[str(reason), attested] += 1
                untried[attested] -= 1
                continue
            seen.add(texts)
            if len(seen) <= cap:
                untried[attested] -= 1
                facts = {
                    "attested": attested,
                    "sentence": match.sentence.text,
                    "origin": match.origin,
                }
                head = match.sentence.word(upper)
                facts["head"] = (head.form if head.lemma == "_" else head.lemma).lower()
                item = {"language": language.name, "item": len(seen)}
                rows += [
                    item | {"order": o, "text": t} | facts
                    for o, t in zip(structure.cells, texts, strict=True)
                ]
        dropped.update(
            {(f"beyond the cap of {cap} items", order): n for order, n in untried.items() if n}
        )
        return rows, dropped

    def _texts(self, match: Match, chain: Chain) -> tuple[str, ...]:
        orders = (
            permutation(match.sentence, chain, *sides) for sides in self.structure.cells.values()
        )
        texts = tuple(permuted(match.sentence, order).text for order in orders)
        if len(set(texts)) < len(texts):
            raise CannotReorder("two orders read the same")
        return texts

    def _identity(self, match: Match) -> _Identity:
        return match.occurrence.place, tuple(
            match.words.get(n, 0) for n in self.request.pattern.nodes
        )

    def _extra_words(
        self, blocks: Sequence[Block], matches: Sequence[Match]
    ) -> dict[_Identity, list[int]]:
        """For each match, the words that these clauses' own nodes take."""
        found, wanted = defaultdict[_Identity, list[int]](list), set(map(self._identity, matches))
        pattern = self.request.pattern
        for block in blocks:
            request: Request = replace(self.request, pattern=Block(pattern.clauses + block.clauses))
            for match in self.language.matches(request):
                if (identity := self._identity(match)) in wanted:
                    found[identity] += [
                        w for name, w in match.words.items() if name not in pattern.nodes
                    ]
        return found
