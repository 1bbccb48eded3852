"""A word's form under other features, or the reason why the evidence gives none."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from syntaxlab.files import composed
from syntaxlab.items.edited.attested import Attestation, Attested, Features, features_of
from syntaxlab.items.edited.edits import Inflect
from syntaxlab.items.edited.rules import agree
from syntaxlab.items.edited.unimorph import UniMorph
from syntaxlab.trees.letter_case import shared_start
from syntaxlab.trees.surface import CannotEdit

LACKS_FEATURE = "the word lacks the feature"
NO_OTHER_VALUE = "the feature has no single other value"
NO_FORM = "no form is attested with the new features"
SYNCRETIC = "the new form also has the original features"
VARIANT = "the word is a contraction or a spelling variant"
UNSETTLED = "the evidence does not settle the new form"
_DOMINANCE = 9
_APOSTROPHE = re.compile("['’`´]")
_VOWELS = "aeiouyhœæøαεηιουω"
_KEPT_BY_A_CONTROLLER = ("Case",)
_VERBAL = {"VERB", "AUX"}


class Entry(NamedTuple):
    form: str
    lemma: str
    upos: str
    feats: str


class Inflected(NamedTuple):
    form: str
    feats: str
    changes: Mapping[str, str]


class Inflector:
    """For one language."""

    def __init__(self, attested: Attested, unimorph: UniMorph | None = None) -> None:
        self.attested = attested
        self.unimorph = unimorph
        self._analogies: dict[tuple[str, Features, Features], Counter[tuple[str, str]]] = {}
        self.can_have = cache(self._can_have)

    def inflected(self, word: Entry, edits: Sequence[Inflect]) -> Inflected:
        """Raises `CannotEdit`."""
        old = dict(features_of(word.feats))
        if any(edit.feature not in old for edit in edits):
            raise CannotEdit(LACKS_FEATURE)
        values = {e.feature: e.value or self._other(word, e.feature, old[e.feature]) for e in edits}
        changes = {name: value for name, value in values.items() if value != old[name]}
        if not changes:
            return Inflected(word.form, word.feats, {})
        self._check_standard(word)
        form = self._settled(word, changes)
        if form == self.attested.plain(word.form) or self._can_be(word._replace(form=form)):
            raise CannotEdit(SYNCRETIC)
        feats = "|".join(f"{name}={(old | changes)[name]}" for name in sorted(old, key=str.lower))
        return Inflected(self.attested.casing.like(word.form, form), feats, changes)

    def _can_have(self, word: Entry, feature: str, value: str) -> bool:
        """Whether its form can also have this value, if need be under another lemma or gender, as
        German "sie" is both "she" and "they"."""
        kept = {name: own for name, own in features_of(word.feats) if name in _KEPT_BY_A_CONTROLLER}
        feats = "|".join(f"{name}={own}" for name, own in (kept | {feature: value}).items())
        lemmas = self._lemmas_by_form.get(self.attested.plain(word.form), ())
        others = {word.lemma, *(lemmas if word.upos == "PRON" else ())}
        return any(self._can_be(word._replace(lemma=own, feats=feats)) for own in others)

    def _can_be(self, word: Entry) -> bool:
        """Whether the form is ever attested with features that do not rule out the word's."""
        form, features = self.attested.plain(word.form), features_of(word.feats)
        if self.unimorph and self.unimorph.readings(word.lemma, form, word.upos, features):
            return True
        return any(
            own.form == form
            and _is_same_class(own.upos, word.upos)
            and _are_compatible(own.features, features)
            for own in self.attested.of(word.lemma)
        )

    def _other(self, word: Entry, feature: str, value: str) -> str:
        values = self._values[word.upos, feature]
        if feature.startswith("Number") and value in ("Sing", "Plur"):
            values = {"Sing", "Plur"}
        if len(others := values - {value}) != 1:
            raise CannotEdit(NO_OTHER_VALUE)
        return min(others)

    def _forms(self, lemma: str, upos: str, features: Features) -> Counter[str]:
        forms = Counter[str]()
        for own in self.attested.of(lemma):
            if own.is_standard and own.features == features and own.upos == upos:
                forms[own.form] += own.times
        return forms

    def _check_standard(self, word: Entry) -> None:
        form = self.attested.plain(word.form)
        forms = self._forms(word.lemma, word.upos, features_of(word.feats))
        is_contracted = _is_contracted(form, word.lemma)
        rivals = [own for own in forms if own != form and not _is_contracted(own, word.lemma)]
        is_rare = forms[form] <= max((forms[own] for own in rivals), default=0)
        if is_contracted or is_rare or word.form != composed(word.form):
            raise CannotEdit(VARIANT)

    def _settled(self, word: Entry, changes: Mapping[str, str]) -> str:
        old, own = features_of(word.feats), self.attested.plain(word.form)
        new = frozenset((dict(old) | dict(changes)).items())
        found = self._forms(word.lemma, word.upos, new)
        forms = Counter({f: n for f, n in found.items() if not _is_contracted(f, word.lemma)})
        listed = (
            self.unimorph.forms(word.lemma, own, word.upos, old, changes)
            if self.unimorph
            else set()
        )
        if not forms and not listed:
            raise CannotEdit(NO_FORM)
        [(form, times)] = forms.most_common(1) or [(min(listed), 0)]
        if listed - {form} or times < _DOMINANCE * (forms.total() - times):
            raise CannotEdit(UNSETTLED)
        is_sure = form in (own, *listed) or times > 1
        # One occurrence may be an unmarked typo or a wrong tag, unless other words inflect alike.
        if not is_sure and self._alike(word.upos, old, new)[_change(own, form)] < 2:
            raise CannotEdit(UNSETTLED)
        return form

    def _alike(self, upos: str, old: Features, new: Features) -> Counter[tuple[str, str]]:
        """How many lemmas show each change of letters between these features."""
        if (upos, old, new) not in self._analogies:
            changes = Counter[tuple[str, str]]()
            for lemma in self._lemmas[upos, old] & self._lemmas[upos, new]:
                before, after = (self._forms(lemma, upos, features) for features in (old, new))
                changes.update({_change(a, b) for a in before for b in after})
            self._analogies[upos, old, new] = changes
        return self._analogies[upos, old, new]

    @cached_property
    def _lemmas(self) -> Mapping[tuple[str, Features], set[str]]:
        lemmas = defaultdict(set)
        for lemma in self.attested:
            for own in self.attested.of(lemma):
                lemmas[own.upos, own.features].add(lemma)
        return lemmas

    @cached_property
    def _lemmas_by_form(self) -> Mapping[str, set[str]]:
        """Of pronouns, which treebanks lemmatise in many ways."""
        lemmas = defaultdict(set)
        for lemma in {
            own for (upos, _), some in self._lemmas.items() if upos == "PRON" for own in some
        }:
            for own in self.attested.of(lemma):
                lemmas[own.form].add(lemma)
        return lemmas

    @property
    def features(self) -> set[tuple[str, str]]:
        """All that are attested, each with a value."""
        return {feature for _, features in self._lemmas for feature in features}

    @cached_property
    def _values(self) -> Mapping[tuple[str, str], set[str]]:
        values = defaultdict(set)
        for upos, features in list(self._lemmas):
            for name, value in features:
                if "," not in value:
                    values[upos, name].add(value)
        return values

    def depends_on_next(self, word: Entry) -> bool:
        """Whether it has another form before a vowel, like French "ne" and English "a"."""
        form = self.attested.plain(word.form)

        def is_other_form(own: Attestation) -> bool:
            is_elided = own.form[0] == form[0] and bool(_APOSTROPHE.match(own.form[-1]))
            shorter, longer = sorted([own.form, form], key=len)
            is_article = word.upos == "DET" and own.features == features_of(word.feats)
            return is_elided or (is_article and longer[:-1] == shorter)

        return any(map(is_other_form, self.attested.of(word.lemma)))


def starts_with_vowel(form: str) -> bool:
    return unicodedata.normalize("NFD", form.lower())[0] in _VOWELS


def _is_contracted(form: str, lemma: str) -> bool:
    """Some spellings have an apostrophe as a letter, or between a name and its ending."""
    marks = [found.start() for found in _APOSTROPHE.finditer(form)]
    is_at_edge = bool(marks) and (marks[0] == 0 or marks[-1] == len(form) - 1)
    return is_at_edge and not _APOSTROPHE.search(lemma)


def _is_same_class(upos: str, other: str) -> bool:
    return upos == other or {upos, other} == _VERBAL


def _are_compatible(features: Features, others: Features) -> bool:
    """No feature that both have tells them apart."""
    values = dict(others)
    return all(name not in values or agree(value, values[name]) for name, value in features)


def _change(old: str, new: str) -> tuple[str, str]:
    """What differs, without all that they start and end with."""
    start = shared_start(old, new)
    end = shared_start(old[start:][::-1], new[start:][::-1])
    return old[start : len(old) - end], new[start : len(new) - end]
