"""One language of a study: its corpus as a store, and its request."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from syntaxlab.cache import cache_folder
from syntaxlab.corpus.building import Earlier
from syntaxlab.corpus.documents import text_sources
from syntaxlab.corpus.indexing import index_sources
from syntaxlab.corpus.parsers import make_parser
from syntaxlab.corpus.parsing import Limits, parse_sources
from syntaxlab.corpus.sources import identify, resolve
from syntaxlab.corpus.store import Store, is_store
from syntaxlab.corpus.workers import Workers
from syntaxlab.errors import InputError, suggest, warn
from syntaxlab.files import fingerprint
from syntaxlab.items.structure import Clauses, Language, Structure
from syntaxlab.query.contributions import Contribution
from syntaxlab.query.coverage import check_labels
from syntaxlab.query.finding import MAX_SAMPLE, Finding, Selection
from syntaxlab.query.found import Match
from syntaxlab.query.matching import Searcher
from syntaxlab.query.parse import parse_clauses, parse_key, parse_request
from syntaxlab.query.screening import RequestScreen
from syntaxlab.query.syntax import Block, Request

Tally = Counter[tuple[str, str | None, bool]]
"""Matches by order, reason for exclusion, and whether the lower head is beside its complement."""


@dataclass(frozen=True)
class Access:
    """How a study may reach its corpora."""

    find: Callable[[str], str]
    """A name in the study, as a path if it is one."""
    workers: Workers = field(default_factory=Workers)
    allow_command: bool = False


@dataclass(frozen=True)
class CorpusFacts:
    sentences: int
    words: int
    repeats: int | None
    """None if they were not looked for."""
    warnings: list[str]
    dropped: dict[str, int]
    sources: list[Any]
    contributions: list[Contribution]

    def plain(self) -> dict[str, Any]:
        return {
            "sentences": self.sentences,
            "words": self.words,
            "repeats": self.repeats,
            "warnings": self.warnings,
            "dropped": self.dropped,
            "sources": self.sources,
        }


class LanguageCorpus:
    def __init__(self, name: str, settings: Language, structure: Structure, access: Access) -> None:
        self.name = name
        self.settings = settings
        self.structure = structure
        self.access = access
        self.corpus = [access.find(corpus) for corpus in settings.corpus]
        self.parts = self.structure.pattern | self.settings.pattern
        self.travels = self.structure.travels | self.settings.travels
        for part in self.settings.loosen:
            if part not in self.parts:
                raise InputError(
                    f"{name} loosens an unknown part {part!r}. {suggest(part, self.parts)}"
                )
        for loosened in (False, True):
            self.request(loosened)
        if (self.settings.parser or "").startswith("command:") and not access.allow_command:
            raise InputError(
                f"The study asks to run a program for {name}: {self.settings.parser}\n"
                "If you trust it, add --allow-command."
            )
        if self.settings.parser:
            self.files = [s.name for s in text_sources(self.corpus, self.settings.max_shards)]
        else:
            self.files = [Path(source).name for source in resolve(self.corpus)]

    def clauses(self, clauses: Clauses, base: Request, place: str) -> list[Block]:
        listed = [clauses] if isinstance(clauses, str) else clauses
        return [
            parse_clauses(text, base, f"{self.name}, {place}") for text in listed if text.strip()
        ]

    def _base(self, loosened: bool) -> Request:
        parts = self.parts | (self.settings.loosen if loosened else {})
        text = "\n".join(f"pattern {{ {part}\n}}" for part in parts.values())
        base = parse_request(text, f"The pattern for {self.name}")
        for node in self.structure.nodes:
            if node not in base.pattern.nodes:
                raise InputError(
                    f"The pattern for {self.name} has no node {node}, which `factors` names."
                )
        return base

    def _exclusions(self, base: Request) -> list[tuple[str, Block]]:
        longest = self.structure.max_words
        reasons = {f"over {longest} words": f"global.words > {longest}"} | self.structure.exclude
        return [
            (reason, block)
            for reason, clauses in (reasons | self.settings.exclude).items()
            for block in self.clauses(clauses, base, f"exclusion {reason!r}")
        ]

    def request(self, loosened: bool = False, order: str | None = None) -> Request:
        """Without the excluded matches, and in one order if that is given."""
        base = self._base(loosened)
        request = replace(base, excluded=tuple(block for _, block in self._exclusions(base)))
        if order is None:
            return request
        names = {node.lower(): node for node in self.structure.nodes}
        first, second, third = (names[name] for name in order.split("-"))
        return request.requiring(
            *self.clauses(f"{first} << {second}; {second} << {third}", base, order)
        )

    @cached_property
    def stores(self) -> list[Store]:
        """The corpus as stores in the study's scheme, made once and kept in the cache."""
        to = "sud" if self.structure.scheme == "sud" else None
        parser = self.settings.parser
        sources = resolve(self._parsed(parser) if parser else self.corpus)
        stores = [source for source in sources if isinstance(source, Store)]
        shards = [shard for store in stores for shard in store.shards]
        if len(stores) == len(sources) and (to is None or all(s.scheme == to for s in shards)):
            return stores
        out = _cached_store(list(map(os.fspath, sources)), to)
        return [index_sources(sources, out, to, self.access.workers, Earlier.SHARE)]

    def _parsed(self, spec: str) -> Store:
        kind, _, model = spec.partition(":")
        if kind in ("udpipe", "spacy"):
            spec = f"{kind}:{self.access.find(model)}"
        parser = make_parser(spec)
        check_labels(self._base(False), [], parser.foreign_labels)
        settings = self.settings
        max_words = self.structure.max_words
        folder = _cached_store(self.corpus, spec, max_words)
        # A parse of all the text serves any pattern.
        screen = None if is_store(folder) or not parser.has_stages else self._screen()
        return parse_sources(
            text_sources(self.corpus, settings.max_shards),
            parser,
            _cached_store(self.corpus, spec, max_words, screen.identity) if screen else folder,
            Limits(max_words, settings.max_sentences),
            self.access.workers,
            Earlier.SHARE,
            screen,
        )

    def _screen(self) -> RequestScreen | None:
        """Exclusions play no part, since the excluded matches are counted too."""
        patterns = [self._base(loosened) for loosened in (False, True)]
        return RequestScreen(patterns, f"pattern {{ {'; '.join(self.parts.values())} }}") or None

    @cached_property
    def searcher(self) -> Searcher:
        return Searcher(self.stores, unique=self.settings.unique, workers=self.access.workers)

    def describe(self) -> CorpusFacts:
        summaries = [store.summary() for store in self.stores]
        sources = self.stores if self.settings.parser else resolve(self.corpus)
        return CorpusFacts(
            sum(summary["sentences"] for summary in summaries),
            sum(summary["words"] for summary in summaries),
            self.searcher.repeats,
            self.warnings,
            dict(sum((Counter(summary["dropped"]) for summary in summaries), Counter())),
            [identify(source) for source in sources],
            self.contributions,
        )

    @cached_property
    def contributions(self) -> list[Contribution]:
        return self.searcher.tally(self.request()).contributions

    @cached_property
    def warnings(self) -> list[str]:
        """Labels and features in any of the study's clauses that the corpus never has."""
        request = self.request()
        others = [
            *self.travels.values(),
            self.structure.stays_first,
            *self.settings.loosen.values(),
        ]
        blocks = [
            block for clauses in others for block in self.clauses(clauses, request, "clauses")
        ]
        messages = [
            f"{self.name}: {message}"
            for message in self.searcher.absences(request, blocks, self.contributions)
        ]
        for message in messages:
            warn(message)
        return messages

    def tally(self, loosened: bool = False) -> Tally:
        base = self._base(loosened)
        exclusions = self._exclusions(base)
        _, lower, complement = self.structure.nodes
        order = parse_key("#".join(self.structure.nodes), base)
        adjacent = parse_key(f"{{length({lower},{complement}) = 1}}", base)
        cells = self.searcher.count(base, [order, adjacent, *(block for _, block in exclusions)])
        tally = Tally()
        for (sequence, beside, *verdicts), number in cells.items():
            reason = exclusions[verdicts.index("Yes")][0] if "Yes" in verdicts else None
            tally[sequence.lower().replace(" << ", "-"), reason, beside == "Yes"] += number
        return tally

    def matches(self, request: Request) -> Iterator[Match]:
        return Finding(self.searcher, request).matches()

    def matches_in(self, order: str) -> Iterator[Match]:
        return self.matches(self.request(order=order))

    def sample(self, request: Request, size: int, seed: int) -> list[Match]:
        """A seeded sample in random order. A larger one starts with the same matches."""
        selection = Selection(sample=min(size, MAX_SAMPLE), seed=seed)
        return Finding(self.searcher, request, selection=selection).shuffled()


def _cached_store(corpus: Sequence[str], *settings: object) -> Path:
    names = [str(Path(name).resolve()) if Path(name).exists() else name for name in corpus]
    return cache_folder("stores") / fingerprint(names, settings)
