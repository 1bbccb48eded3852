"""A UniMorph file, as a second source of forms."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path

from syntaxlab.errors import InputError
from syntaxlab.files import read_text
from syntaxlab.items.edited.attested import Features

Tags = frozenset[str]
_TAGS = {
    "Number": {"Sing": "SG", "Plur": "PL", "Dual": "DU"},
    "Person": {"1": "1", "2": "2", "3": "3"},
    "Gender": {"Masc": "MASC", "Fem": "FEM", "Neut": "NEUT"},
    "Tense": {"Past": "PST", "Pres": "PRS", "Fut": "FUT"},
    "Mood": {"Ind": "IND", "Sub": "SBJV", "Imp": "IMP", "Cnd": "COND"},
    "Case": {name: name.upper() for name in "Nom Acc Gen Dat Ins Abl Voc Erg Abs".split()},  # noqa: SIM905
    "Definite": {"Def": "DEF", "Ind": "INDF"},
    "Voice": {"Act": "ACT", "Pass": "PASS"},
    "Polarity": {"Pos": "POS", "Neg": "NEG"},
    "Animacy": {"Anim": "ANIM", "Inan": "INAN"},
    "Degree": {"Cmp": "CMPR", "Sup": "SPRL"},
    "VerbForm": {"Fin": "FIN", "Inf": "NFIN", "Part": "V.PTCP", "Conv": "V.CVB"},
}
_CLASSES = {"VERB": "V", "AUX": "V", "NOUN": "N", "PROPN": "N", "ADJ": "ADJ"}


class UniMorph:
    def __init__(self, path: Path, plain: Callable[[str], str]) -> None:
        """`plain` spells a form as the corpus's forms are compared."""
        self._entries = defaultdict[str, set[tuple[str, Tags]]](set)
        for number, line in enumerate(read_text(path).split("\n"), 1):
            cells = [cell.strip() for cell in line.split("\t")]
            if len(cells) >= 3 and all(cells[:3]):
                lemma, form, tags = cells[:3]
                self._entries[lemma].add((plain(form), frozenset(tags.upper().split(";"))))
            elif line.strip() and not line.startswith("#"):
                raise InputError(
                    f"{path}, line {number}: UniMorph has a lemma, a form and its tags, with tabs "
                    "between them."
                )
        if not self._entries:
            raise InputError(f"{path} is empty.")

    def readings(self, lemma: str, form: str, upos: str, features: Features) -> set[Tags]:
        """The tags under which this form can be a word with these features."""
        entries = self._entries.get(lemma, set())
        return {tags for own, tags in entries if own == form and _fits(tags, upos, features)}

    def forms(
        self, lemma: str, form: str, upos: str, features: Features, changes: Mapping[str, str]
    ) -> set[str]:
        """Those whose tags differ from this form's in just these changes."""
        old = {_TAGS.get(name, {}).get(dict(features)[name], "") for name in changes}
        new = {_TAGS.get(name, {}).get(value, "") for name, value in changes.items()}
        readings = [tags for tags in self.readings(lemma, form, upos, features) if old <= tags]
        wanted = {tags - old | new for tags in readings}
        return {own for own, tags in self._entries.get(lemma, set()) if tags in wanted}


def _fits(tags: Tags, upos: str, features: Features) -> bool:
    if not any(tag.partition(".")[0] == _CLASSES.get(upos) for tag in tags):
        return False
    for name, value in features:
        own = _TAGS.get(name, {})
        stated = tags.intersection(own.values())
        if value in own and stated and own[value] not in stated:
            return False
    return True
