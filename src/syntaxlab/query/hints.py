"""Warnings about a request that runs, but may not mean what it seems to."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from syntaxlab.corpus.naming import Corpus
from syntaxlab.errors import some_of, suggest
from syntaxlab.query.advice import values_of
from syntaxlab.query.compiler import UNDEFINED
from syntaxlab.query.syntax import (
    Aggregate,
    Block,
    Entry,
    Field,
    Key,
    Lookup,
    Request,
    Test,
    corpus_field,
    inner_parts,
)
from syntaxlab.trees.rows import ANCHOR_FORM

Count = Callable[[Request, Sequence[Key]], Counter[tuple[str, ...]]]


def _tests(request: Request, keys: Sequence[Key]) -> list[Test]:
    return [test for block in request.all_blocks(keys) for test in block.tests]


def unknown_corpora(request: Request, keys: Sequence[Key], corpora: Sequence[Corpus]) -> list[str]:
    parts = request.parts(keys)
    messages = []
    for field in filter(None, dict.fromkeys(corpus_field(part, request) for part in parts)):
        known = {getattr(corpus, field) for corpus in corpora} - {None}
        own = [test for test in _tests(request, keys) if corpus_field(test.left, request) == field]
        wanted = {term for test in own for term in values_of(test) if isinstance(term, str)}
        if not known:
            messages.append(f"No corpus here has a known {field}. Give them one in a catalogue.")
            continue
        for term in sorted(wanted - known):
            messages.append(f"No corpus here has {field}={term}. {suggest(term, known)}")
    return messages


def unlisted_values(request: Request, keys: Sequence[Key]) -> list[str]:
    messages = []
    for test in _tests(request, keys):
        if isinstance(entry := test.left, Entry) and not entry.is_number:
            known = request.lexicons[entry.lexicon].values(entry.column)
            for term in values_of(test):
                if isinstance(term, str) and term not in known:
                    lack = f"Lexicon {entry.lexicon} never has {entry.column}={term}."
                    messages.append(f"{lack} {suggest(term, known)}")
    return messages


def matched_anchors(request: Request) -> list[str]:
    """As in Grew, a regex like /.*[0-9].*/ fits the form of each sentence's extra node."""
    pattern = request.pattern
    dependents = {edge.target for edge in pattern.edges}
    messages = []
    for node in sorted(set(pattern.nodes) - dependents):
        own = [t for t in pattern.tests if isinstance(t.left, Field) and t.left.owner == node]
        if own and all(_lets_the_anchor_by(test) for test in own):
            messages.append(
                f"{node} also matches the extra node that each sentence starts with, whose form is "
                f"{ANCHOR_FORM}. To match only words, add: {node} [upos]"
            )
    return messages


def _lets_the_anchor_by(test: Test) -> bool:
    if test.left != Field(getattr(test.left, "owner", ""), "form"):
        return test.sign == "absent"
    if isinstance(test.right, re.Pattern):
        return bool(test.right.fullmatch(ANCHOR_FORM)) == (test.sign == "=")
    return test.sign == "<>" and isinstance(test.right, tuple) and ANCHOR_FORM not in test.right


def _lookups(key: Key) -> list[Lookup]:
    """Those that are about the pattern's own nodes."""
    inner = [] if isinstance(key, Block | Aggregate) else inner_parts(key)
    own = [key] if isinstance(key, Lookup) else []
    return own + [found for part in inner for found in _lookups(part)]


def missed_lookups(request: Request, keys: Sequence[Key], count: Count) -> list[str]:
    """A list may well lack some words; but not all, and not for their capitals alone."""
    messages = []
    distinct = {(own.lexicon, own.value) for key in keys for own in _lookups(key)}
    for name, value in sorted(distinct, key=str):
        column = request.lexicons[name].word_column
        listed = request.lexicons[name].values(column)
        folded = set(map(str.casefold, listed))
        words = [word for (word,), _ in count(request, [value]).most_common() if word != UNDEFINED]
        missed = [word for word in words if word not in listed]
        if missed and missed == words:
            messages.append(
                f"lookup finds no word in the first column of {name}, which is {column}. It looked "
                f"for {some_of(missed)}."
            )
        elif near := [word for word in missed if word.casefold() in folded]:
            messages.append(
                f"Lexicon {name} has {some_of(near)} only with other capitals, which lookup misses."
            )
    return messages
