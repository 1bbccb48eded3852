"""Which column a feature's name refers to."""

import re

# UD's universal features. ExtPos is left out, since SUD long kept it in MISC.
_UNIVERSAL = frozenset(
    """PronType NumType Poss Reflex Foreign Abbr Typo Gender Animacy NounClass Number Case Definite
    Deixis DeixisRef Degree VerbForm Mood Tense Aspect Voice Evident Polarity Person Polite
    Clusivity""".split()  # noqa: SIM905
)
FEATS_ONLY, MISC_ONLY = "__FEATS__", "__MISC__"
LABEL_PARTS = {"1": "^([^:@]*)", "2": "^[^:@]*:([^@]*)", "deep": "@(.*)"}
"""Regexes, for Python and DuckDB alike, whose group is that part of a label."""


def place_of(name: str) -> tuple[tuple[str, ...], str]:
    """The columns in which a feature may be, and its name there. MISC can have a universal
    feature's name for something else, such as the case that a preposition governs."""
    if name.startswith(MISC_ONLY):
        return ("misc",), name.removeprefix(MISC_ONLY)
    if name.startswith(FEATS_ONLY) or name in _UNIVERSAL:
        return ("feats",), name.removeprefix(FEATS_ONLY)
    return ("feats", "misc"), name


def entry_pattern(name: str) -> str:
    """A regex whose group is the value. `Number__psor` also stands for `Number[psor]`."""
    layered = re.sub(r"^(.+?)__(.+)$", r"\1[\2]", name)
    return rf"(?:^|\|)(?:{re.escape(layered)}|{re.escape(name)})=([^|]*)"
