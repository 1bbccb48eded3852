"""The agreements that edits break, and how often the corpus itself obeys them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import pandas as pd

from syntaxlab.errors import some_of, warn
from syntaxlab.items.edited.edits import Inflect
from syntaxlab.query.compiler import UNDEFINED
from syntaxlab.query.matching import Searcher
from syntaxlab.query.syntax import CORPUS, Block, Clause, Field, Node, Request, Test

# Cohen's κ. Under this, two words are taken to share a value by chance, and not by a rule.
_A_RULE_FROM = 0.5
_OF_AGREEMENT = ("Number", "Person", "Gender")
RELIABLE_FROM = 0.9
_FEWEST_TO_DOUBT = 10
COLUMNS = ["language", "rule", "value", "matches", "obeyed", "share", "applied"]


class Rule(NamedTuple):
    target: str
    """The node that is re-inflected."""
    controller: str
    feature: str
    is_stated: bool
    """Whether the request demands it."""

    def __str__(self) -> str:
        return f"{self.target}.{self.feature} = {self.controller}.{self.feature}"

    @property
    def fields(self) -> list[Field]:
        name = self.feature.replace("[", "__").removesuffix("]")
        return [Field(self.controller, name), Field(self.target, name)]


@dataclass(frozen=True)
class Agreement:
    table: pd.DataFrame
    """By language, rule and the controller's value."""
    in_force: dict[str | None, list[Rule]]
    """By language."""


class _Tally(NamedTuple):
    """A rule in one language."""

    rule: Rule
    cells: Counter[tuple[str, str]]
    """Matches, by the controller's value and the target's."""

    @property
    def kappa(self) -> float:
        total = self.cells.total()
        observed = sum(n for values, n in self.cells.items() if agree(*values)) / total
        crossed = product(self.cells.items(), repeat=2)
        chance = sum(m * n for (a, m), (b, n) in crossed if agree(a[0], b[1])) / total**2
        return 1.0 if observed == 1 else (observed - chance) / (1 - chance)

    @property
    def is_applied(self) -> bool:
        return self.rule.is_stated or self.kappa >= _A_RULE_FROM

    def rows(self) -> Iterator[tuple[object, ...]]:
        for value in sorted({controller for controller, _ in self.cells}):
            own = {target: n for (other, target), n in self.cells.items() if other == value}
            matches = sum(own.values())
            obeyed = sum(n for target, n in own.items() if agree(value, target))
            yield str(self.rule), value, matches, obeyed, obeyed / matches, self.is_applied


def measure_agreement(searcher: Searcher, request: Request, edits: Sequence[Inflect]) -> Agreement:
    rows = []
    in_force: dict[str | None, list[Rule]] = {}
    for node, feature in sorted({(edit.node, edit.feature) for edit in edits}):
        by_language = _tallies(searcher, request, _candidates(request, node, feature))
        for language, tallies in by_language.items():
            for tally in _relevant(tallies):
                rows += [(language, *row) for row in tally.rows()]
                if tally.is_applied:
                    in_force.setdefault(language, []).append(tally.rule)
    table = pd.DataFrame(rows, columns=COLUMNS)
    _warn_of_weak_rules(table)
    return Agreement(table, in_force)


def _tallies(
    searcher: Searcher, request: Request, rules: Sequence[Rule]
) -> dict[str | None, list[_Tally]]:
    found: dict[str | None, list[_Tally]] = {}
    for rule in rules:
        lifted = rule.fields[1:] if rule.is_stated else rule.fields
        counts = searcher.count(
            _without(request, lifted), [Field(CORPUS, "language"), *rule.fields]
        )
        by_language = defaultdict[str, Counter[tuple[str, str]]](Counter)
        for (language, controller, target), count in sorted(counts.items()):
            if UNDEFINED not in (controller, target):
                by_language[language][controller, target] = count
        for language, cells in by_language.items():
            name = None if language == UNDEFINED else language
            found.setdefault(name, []).append(_Tally(rule, cells))
    return found


def _relevant(tallies: list[_Tally]) -> list[_Tally]:
    """The rules that are stated, or else the likeliest."""
    if tallies[0].rule.is_stated:
        return tallies
    best = max(tallies, key=lambda tally: (tally.kappa, tally.cells.total()))
    return [best] if best.is_applied or best.rule.feature.startswith(_OF_AGREEMENT) else []


def agree(value: str, other: str) -> bool:
    return not set(value.split(",")).isdisjoint(other.split(","))


def _warn_of_weak_rules(table: pd.DataFrame) -> None:
    weak = table[(table["share"] < RELIABLE_FROM) & (table["matches"] >= _FEWEST_TO_DOUBT)]
    for rule, rows in weak.fillna({"language": ""}).groupby("rule"):
        cases = [f"{r.language} {r.value} ({r.share:.1%})".lstrip() for r in rows.itertuples()]
        warn(
            f"The corpus obeys {rule} in under {RELIABLE_FROM:.0%} of matches with "
            f"{some_of(cases, 10)}. A sentence that breaks it there may be acceptable."
        )


def _candidates(request: Request, node: str, feature: str) -> list[Rule]:
    others = [str(name) for name in request.pattern.nodes if name != node]
    possible = [Rule(node, name, feature, False) for name in others]
    stated = [rule._replace(is_stated=True) for rule in possible if _states(request, rule)]
    return stated or possible


def _states(request: Request, rule: Rule) -> bool:
    signs = [(block, "=") for block in (request.pattern, *request.required)]
    signs += [(block, "<>") for block in request.excluded]
    return any(
        test.sign == sign and set(test.values) == set(rule.fields)
        for block, sign in signs
        for test in block.tests
    )


def _without(request: Request, fields: Sequence[Field]) -> Request:
    """The request without all that it demands of these features."""

    def is_about(test: Clause) -> bool:
        return isinstance(test, Test) and any(value in fields for value in test.values)

    def kept(block: Block) -> Iterator[Clause]:
        for clause in block.clauses:
            if isinstance(clause, Node):
                options = (
                    tuple(chain for chain in own if not any(map(is_about, chain)))
                    for own in clause.alternatives
                )
                yield Node(clause.name, tuple(options))
            elif not is_about(clause):
                yield clause

    return replace(
        request,
        pattern=Block(tuple(kept(request.pattern))),
        required=tuple(Block(tuple(kept(block))) for block in request.required),
        excluded=tuple(b for b in request.excluded if not any(map(is_about, b.tests))),
    )
