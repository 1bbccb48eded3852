"""One match in every condition."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from syntaxlab.items.edited.attested import features_of
from syntaxlab.items.edited.edits import Condition, FormEdit, Inflect, SetForm
from syntaxlab.items.edited.inflection import Entry, Inflected, Inflector, starts_with_vowel
from syntaxlab.items.edited.restructuring import NO_WORD, restructured
from syntaxlab.items.edited.rules import Rule, agree
from syntaxlab.items.edited.sites import Place, Site, Tree
from syntaxlab.trees.editing import Draft
from syntaxlab.trees.letter_case import Casing
from syntaxlab.trees.scripts import is_unspaced
from syntaxlab.trees.sentence import Sentence
from syntaxlab.trees.surface import SPLIT_TOKEN, CannotEdit, check_capitals

JOINED = "the word is written together with its neighbour"
SANDHI = "the word before it would have to change too"
DISAGREES = "the attested sentence breaks the agreement"
AMBIGUOUS = "the controller's form also has the new value"
SAME = "two conditions are the same"
_JOINS_BEFORE = re.compile(r"\w['’\-‐‑\u200c]?$")
_JOINS_AFTER = re.compile(r"['’\-‐‑\u200c]?\w")
_Changes = dict[str, Inflected]


class Version(NamedTuple):
    """A match in one condition."""

    sentence: Sentence
    text: str
    words: dict[str, int]
    """The number there of each named word that is left."""
    firsts: dict[str, int]
    """Likewise of its first word, which is another if several were inserted under one name."""
    is_attested: bool


class Editor:
    def __init__(
        self,
        conditions: Sequence[Condition],
        inflectors: Mapping[str | None, Inflector],
        rules: Mapping[str | None, Sequence[Rule]],
    ) -> None:
        self.conditions = conditions
        self.inflectors = inflectors
        self.rules = rules
        self.needs_trees = any(condition.on_trees for condition in conditions)
        self._by_node = [_by_node(condition.on_forms) for condition in conditions]
        self._known: dict[tuple[str | None, int, str, Entry], Inflected | str] = {}

    @property
    def nodes(self) -> list[str]:
        """Those whose sites it needs."""
        changed = [edit.node for own in self.conditions for edit in own.on_forms]
        ruled = [name for own in self.rules.values() for rule in own for name in rule[:2]]
        return list(dict.fromkeys(changed + ruled))

    def texts(self, place: Place, tree: Tree | None) -> list[str]:
        """`tree` is for an editor that `needs_trees`. Raises `CannotEdit`."""
        if place.fault:
            raise CannotEdit(place.fault)
        if tree:
            texts = [version.text for version in self.versions(place, tree)]
        else:
            texts = [_spliced(place, changes) for changes in self._changes(place)]
        if len(set(texts)) < len(texts):
            raise CannotEdit(SAME)
        return texts

    def versions(self, place: Place, tree: Tree) -> list[Version]:
        original = Draft.of(tree.sentence)
        casing = Casing.of(place.language, place.text)
        versions = []
        for condition, changes in zip(self.conditions, self._changes(place), strict=True):
            draft = original
            for node, (form, feats, _) in changes.items():
                number = tree.words[node]
                draft = draft.changed(number, draft.words[number]._replace(form=form, feats=feats))
            draft, names = restructured(draft, tree.words, condition.on_trees)
            left = {name: draft.order.index(n) + 1 for name, n in names.items() if n in draft.order}
            firsts = {name: _first_inserted(draft, last) for name, last in left.items()}
            check_capitals(draft.original, draft.order)
            sentence = draft.sentence(casing)
            text = sentence.meta("text") or place.text
            versions.append(Version(sentence, text, left, firsts, text == place.text))
        return versions

    def _changes(self, place: Place) -> list[_Changes]:
        """For each condition, the words whose form it changes."""
        found = []
        for number, by_node in enumerate(self._by_node):
            changes = {node: self._changed(place, number, node) for node in by_node}
            found.append(
                {n: new for n, new in changes.items() if new.form != place.sites[n].entry.form}
            )
            if len({place.sites[node].number for node in changes}) < len(changes):
                raise CannotEdit("two edited nodes are one word")
        for rule in self.rules.get(place.language, ()):
            self._check_rule(place, rule, found)
        return found

    def _changed(self, place: Place, condition: int, node: str) -> Inflected:
        site = place.sites.get(node)
        if site is None:
            raise CannotEdit(NO_WORD)
        first = self._by_node[condition][node][0]
        if isinstance(first, SetForm):
            is_capital = site.is_first and site.entry.form[0].isupper()
            capital = Casing.of(place.language, place.text).capitalised(first.form)
            new = Inflected(capital if is_capital else first.form, site.entry.feats, {})
        else:
            new = self._inflected(place.language, condition, node, site.entry)
            new = new._replace(form=_with_own_capital(new.form, site))
        if new.form != site.entry.form:
            self._check_surroundings(place, site, new.form)
        return new

    def _inflected(self, language: str | None, condition: int, node: str, word: Entry) -> Inflected:
        key = (language, condition, node, word)
        if key not in self._known:
            edits = [edit for edit in self._by_node[condition][node] if isinstance(edit, Inflect)]
            try:
                self._known[key] = self.inflectors[language].inflected(word, edits)
            except CannotEdit as reason:
                self._known[key] = str(reason)
        known = self._known[key]
        if isinstance(known, str):
            raise CannotEdit(known)
        return known

    def _check_surroundings(self, place: Place, site: Site, form: str) -> None:
        if site.is_in_multiword:
            raise CannotEdit(SPLIT_TOKEN)
        before = place.text[max(site.start - 2, 0) : site.start]
        is_joined = _JOINS_BEFORE.search(before) or _JOINS_AFTER.match(place.text, site.end)
        if is_joined and not is_unspaced(site.entry.form[0]):
            raise CannotEdit(JOINED)
        inflector = self.inflectors.get(place.language)
        starts_otherwise = form[0] != site.entry.form[0] and starts_with_vowel(
            form
        ) != starts_with_vowel(site.entry.form)
        if starts_otherwise and inflector and inflector.depends_on_next(site.previous):
            raise CannotEdit(SANDHI)

    def _check_rule(self, place: Place, rule: Rule, conditions: Sequence[_Changes]) -> None:
        if rule.controller not in place.sites or rule.target not in place.sites:
            return
        controller, target = (place.sites[node].entry for node in (rule.controller, rule.target))
        values = [dict(features_of(word.feats)).get(rule.feature) for word in (controller, target)]
        if values[0] is None or values[1] is None:
            raise CannotEdit("the controller lacks the feature")
        if not agree(values[0], values[1]):
            raise CannotEdit(DISAGREES)
        for changes in conditions:
            new = changes[rule.target].changes.get(rule.feature) if rule.target in changes else None
            is_broken = new is not None and rule.controller not in changes
            if is_broken and self.inflectors[place.language].can_have(
                controller, rule.feature, str(new)
            ):
                raise CannotEdit(AMBIGUOUS)


def _by_node(edits: Sequence[FormEdit]) -> dict[str, list[FormEdit]]:
    return {edit.node: [own for own in edits if own.node == edit.node] for edit in edits}


def _first_inserted(draft: Draft, place: int) -> int:
    last = draft.order[place - 1]
    for word in reversed(draft.order[: place - 1]):
        if not len(draft.original.words) < word < last or draft.words[word].head != last:
            break
        place -= 1
    return place


def _with_own_capital(form: str, site: Site) -> str:
    """The capital of English "I" belongs to that form alone."""
    lemma = site.entry.lemma
    if len(lemma) > 1 or not lemma.isupper():
        return form
    if form.upper() == lemma:
        return lemma
    return form.lower() if site.entry.form == lemma and not site.is_first else form


def _spliced(place: Place, changes: _Changes) -> str:
    """A change of form alone moves no space and no capital, so it needs no tree."""
    text = place.text
    for node in sorted(changes, key=lambda node: -place.sites[node].start):
        site = place.sites[node]
        text = text[: site.start] + changes[node].form + text[site.end :]
    return text
