"""Raw text into a store, one shard of documents at a time."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from syntaxlab.corpus.building import Job, build_store
from syntaxlab.corpus.documents import Document, TextSource, read_documents, text_sources
from syntaxlab.corpus.parsers import Parser, make_parser
from syntaxlab.corpus.sources import Corpora, as_list
from syntaxlab.corpus.store import FORMAT, Shard, Store, write_shard
from syntaxlab.corpus.workers import Workers
from syntaxlab.errors import InputError
from syntaxlab.files import StrPath, fingerprint
from syntaxlab.trees.conllu import MAX_WORDS, Block, parse_block

# Shards start small, so that a short text uses every core, and grow, so that a long one makes
# few files.
_FIRST_SHARD_CHARACTERS = 40_000
_LARGEST_SHARD_CHARACTERS = 2_000_000
_SHARD_GROWTH = 1.05
_REPLACED_COMMENTS = re.compile(r"(?m)^#\s*(newdoc|newpar|sent_id|global\.columns)\b.*\n")
Parsed = list[str | None] | Exception


@dataclass(frozen=True)
class _Task:
    parser: Parser
    max_words: int
    source: str
    documents: list[Document]


def parse(
    texts: Corpora,
    parser: str,
    out: StrPath,
    *,
    max_words: int = 40,
    max_shards: int | None = None,
    max_sentences: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    keep_unused: bool = False,
) -> Store:
    """Parse text with `stanza:LANGUAGE`, `udpipe:FILE` or `command:COMMAND`. A rerun resumes.

    `keep_unused` keeps the shards that earlier runs made and this one does not need.
    """
    if not 1 <= max_words <= MAX_WORDS:
        raise InputError(f"The most words a sentence may have is from 1 to {MAX_WORDS}.")
    if any(limit is not None and limit < 1 for limit in (max_shards, max_sentences)):
        raise InputError("A limit on shards or sentences is 1 or more.")
    sources, made = text_sources(as_list(texts), max_shards), make_parser(parser)
    settings = {
        "sources": [source.url or str(source.path.resolve()) for source in sources],
        "parser": made.identify(),
        "max_words": max_words,
        "max_sentences": max_sentences,
    }
    jobs = _jobs(sources, made, str(settings["parser"]), max_words)
    return build_store(
        Path(out), settings, jobs, Workers(workers, scheduler), overwrite, keep_unused
    )


def _jobs(
    sources: Sequence[TextSource], parser: Parser, identity: str, max_words: int
) -> Iterator[Job]:
    for source in sources:
        for documents in _batches(source):
            key = fingerprint(FORMAT, identity, max_words, source.name, documents)
            yield key, partial(_parse_shard, _Task(parser, max_words, source.name, documents))


def _batches(source: TextSource) -> Iterator[list[Document]]:
    batch, size = list[Document](), 0
    # A downloaded shard is known to be large.
    target: float = _LARGEST_SHARD_CHARACTERS if source.url else _FIRST_SHARD_CHARACTERS
    for document in read_documents(source):
        if document.text.strip():
            batch.append(document)
            size += len(document.text)
        if size >= target:
            yield batch
            batch, size, target = [], 0, min(target * _SHARD_GROWTH, _LARGEST_SHARD_CHARACTERS)
    if batch:
        yield batch


def _parse_shard(task: _Task, stem: Path) -> Shard:
    pieces, dropped, set_aside = [], Counter[str](), []
    for document, parsed in zip(task.documents, _parse_all(task), strict=True):
        if isinstance(parsed, Exception):
            dropped["documents that broke the parser"] += 1
            set_aside.append(f"{document.name}: {str(parsed)[:200]}")
            continue
        for number, sentence in enumerate(parsed, 1):
            if sentence is None:
                dropped[f"sentences over {task.max_words} words"] += 1
            else:
                origin = f"# source = {task.source}\n# document = {document.name}\n"
                body = _REPLACED_COMMENTS.sub("", sentence).strip("\r\n")
                pieces.append(f"{origin}# sent_id = {document.name}#{number}\n{body}\n\n")
    rows = parse_block(Block("".join(pieces).encode(), "The parser's output"))
    return write_shard(stem, rows, task.source, True, dropped, set_aside)


def _parse_all(task: _Task) -> list[Parsed]:
    """A batch that fails is halved until the documents that break the parser stand alone."""
    results: list[Parsed] = []
    waiting = [[document.text for document in task.documents]]
    while waiting:
        texts = waiting.pop()
        try:
            parsed = task.parser.parse(texts, task.max_words)
            trees = "\n\n".join(tree for document in parsed for tree in document if tree)
            parse_block(Block(trees.encode(), "its output"), ["word"])
            results += parsed
        except (MemoryError, OSError):
            raise
        except Exception as error:  # Whatever a parser raises on one document must not end the run.
            if len(texts) > 1:
                waiting += [texts[len(texts) // 2 :], texts[: len(texts) // 2]]
                continue
            results.append(error)
            _check_parser_works(task.parser)
    return results


def _check_parser_works(parser: Parser) -> None:
    """A parser that fails on anything at all must not have every document set aside."""
    try:
        [trees] = parser.parse(["Test."], MAX_WORDS)
        parse_block(Block("\n\n".join(filter(None, trees)).encode(), "its output"), ["word"])
    except Exception as error:
        raise InputError(f"The parser fails even on the text 'Test.': {error}") from None
