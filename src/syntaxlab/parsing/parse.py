"""Raw text into a store: all of it, or only what a request could match."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from syntaxlab.arguments import checked
from syntaxlab.corpus.building import Earlier
from syntaxlab.corpus.documents import text_sources
from syntaxlab.corpus.parsers import Parser, make_parser
from syntaxlab.corpus.parsing import Limits, parse_sources
from syntaxlab.corpus.sources import Corpora, as_list
from syntaxlab.corpus.store import Store
from syntaxlab.corpus.workers import Workers
from syntaxlab.errors import InputError, some_of, warn
from syntaxlab.files import StrPath
from syntaxlab.parsing import DEFAULT_MAX_WORDS
lazy from syntaxlab.query.coverage import check_labels
lazy from syntaxlab.query.parse import read_request, request_text
lazy from syntaxlab.query.screening import RequestScreen


@checked
def parse(
    texts: Corpora,
    parser: str,
    out: StrPath,
    *,
    where: StrPath | None = None,
    lexicons: Mapping[str, Any] | None = None,
    max_words: int = DEFAULT_MAX_WORDS,
    max_shards: int | None = None,
    max_sentences: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
) -> Store:
    """Parse text with `spacy:MODEL`, `stanza:LANGUAGE`, `udpipe:FILE` or `command:COMMAND`.

    With a request as `where`, and any `lexicons` that it uses, a sentence is tagged only if its
    words allow a match, and parsed only if its tags do. A rerun resumes.
    """
    limits = Limits(max_words, max_sentences)
    sources = text_sources(as_list(texts), max_shards)
    if lexicons and where is None:
        raise InputError("Lexicons are for the request in --where.")
    made = make_parser(parser)
    screen = None if where is None else _screen(where, lexicons, made)
    if made.foreign_labels:
        warn(
            f"This parser's labels are not UD's: it has {some_of(made.foreign_labels)}. Requests "
            "that are written for UD will be refused."
        )
    earlier = Earlier.EXTEND
    if overwrite:
        earlier = Earlier.REPLACE if made.is_fully_identified else Earlier.REDO
    working = Workers(workers, scheduler)
    store = parse_sources(sources, made, Path(out), limits, working, earlier, screen)
    if screen and not store.summary().get("parsed"):
        warn(
            "The request could match in no sentence. `count` may say which of its terms is absent."
        )
    return store


def _screen(where: StrPath, lexicons: Mapping[str, Any] | None, parser: Parser) -> RequestScreen:
    request = read_request(where, lexicons)
    check_labels(request, [], parser.foreign_labels)
    if not parser.has_stages:
        raise InputError("A command tags and parses in one go, so --where could save nothing.")
    screen = RequestScreen([request], request_text(where))
    if not screen:
        raise InputError(
            "The request asks nothing of any word's form or tags, so every sentence could match. "
            "Add such a test, or leave out --where."
        )
    return screen
