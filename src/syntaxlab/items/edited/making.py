"""From a request and its edits to items, with every match that gives none counted."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd

from syntaxlab.corpus.naming import Catalogue, Member
from syntaxlab.corpus.sources import Corpora, as_list
from syntaxlab.corpus.ud.names import PREFIX
from syntaxlab.corpus.workers import Workers
from syntaxlab.errors import InputError, SyntaxlabWarning, suggest, warn
from syntaxlab.items.edited.attested import attested_words
from syntaxlab.items.edited.batches import Batch, Batcher
from syntaxlab.items.edited.editor import Editor, Version
from syntaxlab.items.edited.edits import Condition, Inflect
from syntaxlab.items.edited.inflection import Inflector
from syntaxlab.items.edited.rules import Agreement, measure_agreement
from syntaxlab.items.edited.sampling import LOT, Sampling
from syntaxlab.items.edited.sites import trees
from syntaxlab.items.edited.unimorph import UniMorph
from syntaxlab.query.finding import Finding, Selection
from syntaxlab.query.found import Kept
from syntaxlab.query.matching import Searcher
from syntaxlab.query.parse import parse_request
from syntaxlab.query.syntax import Key, Request

REPEAT, UNSAMPLED = "repeats an earlier item", "not in the sample"
ABOUT = ("origin", "corpus", "language")
_TAKEN = {*ABOUT, "good", "bad", "item", "paradigm", "condition", "sentence", "attested", "model"}


@dataclass(frozen=True)
class Recipe:
    request: Request
    conditions: Sequence[Condition]
    columns: Mapping[str, Key]
    sampling: Sampling
    seed: int = 0
    forms: Sequence[str] = ()
    """More corpora to take forms from."""
    unimorph: Mapping[str | None, Path] = field(default_factory=dict)
    """By language, or under None for the only one."""

    def __post_init__(self) -> None:
        factors = set(self.factors)
        if taken := (_TAKEN | factors).intersection(self.columns) or _TAKEN & factors:
            raise InputError(
                f"The items have a column {min(taken)!r} already. Choose another name."
            )
        known = [*ABOUT[1:], *self.columns]
        if unknown := [name for name in self.sampling.balance if name not in known]:
            raise InputError(
                f"There is no column {unknown[0]!r} to balance. {suggest(unknown[0], known)}"
            )
        if (self.forms or self.unimorph) and not self.inflections:
            raise InputError("`forms` and `unimorph` are for edits that re-inflect a word.")

    @property
    def factors(self) -> list[str]:
        return [name for name in self.conditions[0].levels if name != "condition"]

    @property
    def inflections(self) -> list[Inflect]:
        return [edit for own in self.conditions for edit in own.edits if isinstance(edit, Inflect)]

    @property
    def capped_node(self) -> str:
        """The first whose form is edited, or else the pattern's first."""
        edits = [edit for own in self.conditions for edit in own.on_forms]
        return edits[0].node if edits else str(self.request.pattern.nodes[0])


class Making:
    """`dropped` is known once the items have been gone through."""

    def __init__(
        self,
        recipe: Recipe,
        corpora: Corpora,
        to: str | None,
        workers: Workers,
        catalogue: Catalogue,
        matches: int | None = None,
    ) -> None:
        """With `matches`, only a sample of so many is edited."""
        self.recipe = recipe
        self.searcher = Searcher(corpora, to, workers=workers, catalogue=catalogue)
        self.finding = Finding(
            self.searcher,
            recipe.request,
            recipe.columns,
            Selection(sample=matches, seed=recipe.seed),
        )
        self.dropped = Counter[tuple[str | None, str]]()
        """Matches, by language and reason."""
        self.agreement: Agreement = measure_agreement(
            self.searcher, recipe.request, recipe.inflections
        )
        self._with_forms = [*map(_whole_treebank, as_list(corpora)), *recipe.forms]
        self._with_items: set[str | None] = set()
        self._catalogue = catalogue
        self.members_with_forms: Sequence[Member] = ()

    @cached_property
    def editor(self) -> Editor:
        inflectors = self._inflectors() if self.recipe.inflections else {}
        _warn_of_slips(self.recipe.inflections, inflectors.values())
        return Editor(self.recipe.conditions, inflectors, self.agreement.in_force)

    def _inflectors(self) -> dict[str | None, Inflector]:
        searcher = self.searcher
        sources = list(dict.fromkeys(self._with_forms))
        with warnings.catch_warnings(action="ignore", category=SyntaxlabWarning):  # Given once.
            wider = Searcher(sources, workers=searcher.workers, catalogue=self._catalogue)
        try:
            wider.check_answerable(parse_request("pattern { X [upos] }"), [])
        except InputError:
            raise InputError(
                "Other forms of a word come from all the tagged text, and this store was parsed "
                "with --where, which left some untagged. Parse it for a request without `form`."
            ) from None
        self.members_with_forms = wider.members
        attested = attested_words(wider)
        languages = list(dict.fromkeys(corpus.language for corpus in searcher.corpora))
        if strays := [name or "unknown" for name in attested if name not in languages]:
            raise InputError(
                f"`forms` has a corpus whose language, {strays[0]}, is not that of any searched "
                "corpus. Give them the same one in a catalogue."
            )
        files = self._unimorph_files(languages)
        return {
            name: Inflector(words, UniMorph(files[name], words.plain) if name in files else None)
            for name, words in attested.items()
        }

    def _unimorph_files(self, languages: Sequence[str | None]) -> dict[str | None, Path]:
        files = dict(self.recipe.unimorph)
        if None in files and len(languages) > 1:
            raise InputError(
                "The corpora are in several languages, so say whose UniMorph file it is."
            )
        if unknown := [name for name in files if name and name not in languages]:
            advice = suggest(unknown[0], filter(None, languages))
            raise InputError(
                f"No corpus here is in {unknown[0]}, which has a UniMorph file. {advice}"
            )
        return {name or languages[0]: path for name, path in files.items()}

    def batches(self) -> Iterator[pd.DataFrame]:
        """Indexed by the place of each one's match, with a `text_column` for each condition."""
        self.dropped.clear()
        self._with_items.clear()
        sampling = self.recipe.sampling
        if sampling.takes_all:
            yield from self._all()
        else:
            sample = sampling.drawn(self._counting(self._all()))
            if sample is not None:
                self.dropped.subtract(_by_language(sample, UNSAMPLED))
                yield sample
        self.dropped = +self.dropped
        self.finding.advise()
        self._warn_of_lost_languages()

    def _warn_of_lost_languages(self) -> None:
        reasons = dict(key for key, _ in reversed(self.dropped.most_common()))
        for language, reason in reasons.items():
            if self._with_items and language and language not in self._with_items:
                warn(f"{language} gives no item. The commonest reason is: {reason}.")

    def _counting(self, batches: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        for batch in batches:
            self.dropped.update(_by_language(batch, UNSAMPLED))
            yield batch

    def _all(self) -> Iterator[pd.DataFrame]:
        editor = self.editor
        # Editing trees is slow enough to repay other processes, unless they need the lexicon too.
        is_shared = editor.needs_trees and not editor.inflectors
        workers = self.searcher.workers if is_shared else Workers(1)
        matches = self.finding.batches(Kept(rows=True))
        tasks = (partial(self._batcher.edited, found) for found in matches)
        batches: Iterator[Batch] = workers.run(tasks)
        seen: set[int] = set()
        for items, dropped in batches:
            lots = items[LOT].tolist()
            is_repeat = items[LOT].duplicated() | np.array([lot in seen for lot in lots], bool)
            seen.update(lots)
            self._with_items.update(items["language"].unique())
            self.dropped.update(dropped)
            self.dropped.update(_by_language(items[is_repeat], REPEAT))
            if not is_repeat.all():
                yield items[~is_repeat]

    @cached_property
    def _batcher(self) -> Batcher:
        return Batcher(self.editor, self.recipe.capped_node, self.recipe.seed)

    def versions(self, ranks: Sequence[int]) -> Iterator[list[Version]]:
        """The trees of the items at these places, which must be in order."""
        for found in self.finding.only(ranks).batches(Kept(rows=True)):
            yield from map(
                self.editor.versions, self._batcher.places(found), trees(found), strict=True
            )


def _warn_of_slips(edits: Sequence[Inflect], inflectors: Iterable[Inflector]) -> None:
    known = {feature for inflector in inflectors for feature in inflector.features}
    for edit in dict.fromkeys(edits):
        values = sorted(value for name, value in known if name == edit.feature)
        if not values:
            advice = suggest(edit.feature, sorted({name for name, _ in known}))
            warn(f"No word has the feature {edit.feature}. {advice}")
        elif edit.value and edit.value not in values:
            warn(f"No word has {edit.feature}={edit.value}. {suggest(edit.value, values)}")


def _by_language(items: pd.DataFrame, reason: str) -> dict[tuple[str | None, str], int]:
    sizes = items["language"].fillna("").value_counts()
    return {(language or None, reason): int(size) for language, size in sizes.items()}


def _whole_treebank(name: str) -> str:
    """All its splits have forms."""
    return re.sub(r"/[a-z, ]+", "", name) if name.startswith(PREFIX) else name
