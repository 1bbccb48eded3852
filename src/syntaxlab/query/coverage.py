"""Whether parsed text can answer a request: that it was not screened for another, and that its
labels are of the request's scheme."""

import re
from collections.abc import Callable, Iterable, Sequence

from syntaxlab.corpus.parsers.stages import Stage
from syntaxlab.corpus.store import Shard
from syntaxlab.errors import InputError, some_of
from syntaxlab.query.advice import Term, values_of
from syntaxlab.query.compiler import compile_request
from syntaxlab.query.parse import parse_request
from syntaxlab.query.screening import weakened
from syntaxlab.query.syntax import Entry, Field, Key, Request, Test

_OF_WORDS = {"sentence", "key", "word", "id", "form", "comments"}
_COLUMNS = {Stage.WORDS: _OF_WORDS, Stage.TAGS: {*_OF_WORDS, "lemma", "upos", "xpos", "feats"}}
_LABEL_FIELDS = ("label", "1", "deprel")
_STOPPED_AT = {Stage.WORDS: "!upos", Stage.TAGS: "upos"}


def check_covered(
    request: Request,
    keys: Sequence[Key],
    shards: Sequence[Shard],
    count: Callable[[Request], int],
    needs_trees: bool,
) -> None:
    """A request is covered if its own screen stops every sentence that was stopped, or if it reads
    nothing that they lack. It `needs_trees` if its matches' sentences are to be used."""
    screened = next((shard for shard in shards if shard.where), None)
    if not screened:
        return
    columns = compile_request(request, keys, False).columns
    for stage in Stage:
        if columns <= _COLUMNS[stage] and not needs_trees:
            return
        stopped = parse_request(f"pattern {{ X [position=1, !deprel, {_STOPPED_AT[stage]}] }}")
        if missed := count(weakened(request, stage).requiring(stopped.pattern)):
            raise InputError(
                f"The store was parsed only where this could match:\n{screened.where.strip()}\n"
                f"It does not cover this request, which could match in {missed:,} of the sentences "
                "that were skipped. Parse the text again, with this as --where or with none."
            )


def _labels_in(test: Test, request: Request) -> Iterable[Term]:
    """Those that a test compares an edge's label with, itself or through a lexicon."""
    if not any(isinstance(own, Field) and own.name in _LABEL_FIELDS for own in test.values):
        return []
    for own in test.values:
        if isinstance(own, Entry):
            return request.lexicons[own.lexicon].values(own.column)
    return values_of(test)


def check_labels(request: Request, keys: Sequence[Key], foreign: Sequence[str]) -> None:
    """`foreign` are a parser's labels that UD lacks. Those that it shares may mean other things."""
    if not foreign:
        return
    tests = [test for block in request.all_blocks(keys) for test in block.tests]
    named = [label for test in tests for label in _labels_in(test, request)]
    patterns = [re.compile(re.escape(own)) if isinstance(own, str) else own for own in named]
    if named and not any(pattern.fullmatch(label) for pattern in patterns for label in foreign):
        raise InputError(
            f"The request has UD's labels, and the parser has others: "
            f"{some_of(foreign)}. Use a model of UD, or write the request for this "
            "one, with at least one of those labels."
        )
