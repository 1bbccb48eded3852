"""Raw text into a store, one shard of documents at a time."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from syntaxlab.corpus.building import Earlier, Job, build_store
from syntaxlab.corpus.documents import Document, TextSource, read_documents
from syntaxlab.corpus.parsers import SKIPPED, Parser, serbian
from syntaxlab.corpus.parsers.literacy import Literacy
from syntaxlab.corpus.parsers.running import parse_all
from syntaxlab.corpus.parsers.stages import Screen
from syntaxlab.corpus.store import FIRST_FORMAT, Shard, Store, write_shard
from syntaxlab.corpus.workers import Workers
from syntaxlab.errors import InputError
from syntaxlab.files import fingerprint
from syntaxlab.trees.conllu import MAX_WORDS, Block, parse_block
from syntaxlab.trees.scripts import main_script

# Shards start small, so that a short text uses every core, and grow, so that a long one makes
# few files.
_FIRST_SHARD_CHARACTERS = 40_000
_LARGEST_SHARD_CHARACTERS = 2_000_000
_SHARD_GROWTH = 1.05
_SCREENED_GAIN = 8
_REPLACED_COMMENTS = re.compile(r"(?m)^#\s*(newdoc|newpar|sent_id|global\.columns)\b.*\n")


@dataclass(frozen=True)
class Limits:
    max_words: int
    max_sentences: int | None

    def __post_init__(self) -> None:
        if not 1 <= self.max_words <= MAX_WORDS:
            raise InputError(f"The most words a sentence may have is from 1 to {MAX_WORDS}.")
        if self.max_sentences is not None and self.max_sentences < 1:
            raise InputError("A limit on sentences is 1 or more.")


@dataclass(frozen=True)
class _Batch:
    source: str
    documents: list[Document] = field(default_factory=list)
    transliterated: set[str] = field(default_factory=set)
    """The names of the documents that were in Cyrillic."""
    unread: Counter[str] = field(default_factory=Counter)
    """By script, the documents left out since the parser has not seen it."""


def parse_sources(
    sources: Sequence[TextSource],
    parser: Parser,
    out: Path,
    limits: Limits,
    workers: Workers,
    earlier: Earlier,
    screen: Screen | None = None,
) -> Store:
    """What a `screen` stops is stored too, as far as it has come."""
    identity = parser.identify()
    settings: dict[str, Any] = {
        "sources": [source.url or str(source.path.resolve()) for source in sources],
        "parser": identity,
        "max_words": limits.max_words,
        "max_sentences": limits.max_sentences,
        "screen": screen and screen.identity,
    }
    literacy = Literacy(parser, identity, afresh=earlier is Earlier.REDO)

    def jobs() -> Iterator[Job]:
        read = 0
        unread = Counter[str]()
        for source in sources:
            for documents in _batches(source, _SCREENED_GAIN if screen else 1):
                batch = _readable(source, documents, literacy)
                read += len(batch.documents)
                unread += batch.unread
                if unread.total() > read:
                    raise _unseen_script(source, unread)
                parts = [FIRST_FORMAT, identity, limits.max_words, source.name, batch.documents]
                if batch.unread or batch.transliterated:
                    parts += [batch.unread, sorted(batch.transliterated)]
                if screen:
                    parts += [screen.identity]
                write = partial(_parse_shard, parser, limits.max_words, screen, batch)
                yield fingerprint(*parts), write

    return build_store(out, settings, jobs(), workers, earlier)


def _batches(source: TextSource, scale: int) -> Iterator[list[Document]]:
    batch = list[Document]()
    size = 0
    # A downloaded shard is known to be large.
    target: float = _LARGEST_SHARD_CHARACTERS if source.url else _FIRST_SHARD_CHARACTERS * scale
    for document in read_documents(source):
        if document.text.strip():
            batch.append(document)
            size += len(document.text)
        if size >= target:
            yield batch
            batch = []
            size = 0
            target = min(target * _SHARD_GROWTH, _LARGEST_SHARD_CHARACTERS)
    if batch:
        yield batch


def _readable(source: TextSource, documents: list[Document], literacy: Literacy) -> _Batch:
    """The documents in a script that the parser has seen, or that can be put into one."""
    scripts = [main_script(document.text) for document in documents]
    texts = defaultdict(list)
    for document, script in zip(documents, scripts, strict=True):
        texts[script].append(document.text)
    reads = {script: literacy.reads(script, texts[script]) for script in texts if script}
    wants_latin = "Cyrillic" in reads and not reads["Cyrillic"]
    wants_latin = wants_latin and (
        source.name.startswith("c4-sr.") or literacy.knows_latin_serbian()
    )
    batch = _Batch(source.name)
    for document, script in zip(documents, scripts, strict=True):
        if script == "Cyrillic" and wants_latin and serbian.could_be_serbian(document.text):
            batch.documents.append(document._replace(text=serbian.to_latin(document.text)))
            batch.transliterated.add(document.name)
        elif script and reads[script] is False:
            batch.unread[script] += 1
        else:
            batch.documents.append(document)
    return batch


def _unseen_script(source: TextSource, unread: Counter[str]) -> InputError:
    [(script, _)] = unread.most_common(1)
    return InputError(
        f"Most of the text so far, up to {source.name}, is in {script} script. The parser has not "
        "seen that script, so its trees would mean nothing. Use another parser, or transliterate "
        "the text."
    )


def _parse_shard(
    parser: Parser, max_words: int, screen: Screen | None, batch: _Batch, stem: Path
) -> Shard:
    pieces = []
    set_aside = []
    dropped = Counter({f"documents in {script} script": n for script, n in batch.unread.items()})
    results = parse_all(parser, [document.text for document in batch.documents], max_words, screen)
    for document, parsed in zip(batch.documents, results, strict=True):
        if isinstance(parsed, Exception):
            dropped["documents that broke the parser"] += 1
            set_aside.append(f"{document.name}: {str(parsed)[:200]}")
            continue
        origin = f"# source = {batch.source}\n# document = {document.name}\n"
        if document.name in batch.transliterated:
            origin += "# transliterated_from = Cyrillic\n"
        for number, sentence in enumerate(parsed, 1):
            if sentence is None:
                dropped[f"sentences over {max_words} words"] += 1
            elif sentence == SKIPPED:
                dropped["passages that the parser skipped"] += 1
            else:
                body = _REPLACED_COMMENTS.sub("", sentence).strip("\r\n")
                pieces.append(f"{origin}# sent_id = {document.name}#{number}\n{body}\n\n")
    rows = parse_block(Block("".join(pieces).encode(), "The parser's output"))
    where = screen.description if screen else ""
    return write_shard(
        stem, rows, batch.source, True, dropped, set_aside, where, parser.foreign_labels
    )
