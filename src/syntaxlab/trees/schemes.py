"""Telling UD from SUD, and from other schemes, by their labels."""

import re
from collections.abc import Iterable

_SHARED = frozenset(
    [
        "cc",
        "clf",
        "compound",
        "conj",
        "det",
        "discourse",
        "dislocated",
        "flat",
        "goeswith",
        "list",
        "orphan",
        "parataxis",
        "punct",
        "reparandum",
        "root",
        "vocative",
    ]
)
UD_ONLY = frozenset(
    [
        "acl",
        "advcl",
        "advmod",
        "amod",
        "appos",
        "aux",
        "case",
        "ccomp",
        "cop",
        "csubj",
        "dep",
        "expl",
        "fixed",
        "iobj",
        "mark",
        "nmod",
        "nsubj",
        "nummod",
        "obj",
        "obl",
        "xcomp",
    ]
)
SUD_ONLY = frozenset({"comp", "mod", "subj", "udep", "unk"})
UD_V1_ONLY = frozenset(
    {"auxpass", "csubjpass", "dobj", "foreign", "mwe", "name", "neg", "nsubjpass", "remnant"}
)
# What a neural parser writes, once in a long while, when it has no label.
_PARSER_UNKNOWNS = frozenset({"<UNK>", "<PAD>"})
# Some SUD releases keep these UD labels.
_KEPT_IN_SUD = frozenset({"appos", "dep", "fixed"})


def main_type(label: str) -> str:
    return re.split("[:@]", label, maxsplit=1)[0]


def foreign_labels(labels: Iterable[str]) -> list[str]:
    """The labels that are neither UD v2 nor SUD."""
    known = _SHARED | UD_ONLY | SUD_ONLY | _PARSER_UNKNOWNS
    return sorted(x for x in labels if main_type(x) not in known)


def scheme_of(labels: Iterable[str]) -> str:
    """`ud`, `sud`, `mixed` or `other`."""
    labels = list(labels)
    types = set(map(main_type, labels))
    if types & SUD_ONLY or any("@" in label for label in labels):
        if types & UD_ONLY - _KEPT_IN_SUD:
            return "mixed"
        # Natively annotated SUD adds labels of its own, but Stanford's or Prague's are not SUD.
        return "sud" if len(foreign_labels(types)) <= len(types) / 4 else "other"
    return "other" if foreign_labels(labels) else "ud"
