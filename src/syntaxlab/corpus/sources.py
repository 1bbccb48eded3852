"""What a CORPUS argument names, as parts that can be worked on separately."""

import os
import warnings
from collections.abc import Collection, Iterator, Sequence
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from syntaxlab.corpus.overlap import check_apart
from syntaxlab.corpus.store import Shard, Store, is_store
from syntaxlab.corpus.ud.names import PREFIX, parse_name, treebank_files
from syntaxlab.errors import InputError
from syntaxlab.files import (
    StrPath,
    checksum,
    fingerprint,
    plain_suffix,
    refuse_unreadable,
    without_compression,
)
from syntaxlab.folders import first_names, holds, list_folder, warn_unread
from syntaxlab.trees.conllu import Block, parse_block, read_blocks
from syntaxlab.trees.rows import COLUMNS, sentences
from syntaxlab.trees.sentence import Sentence

Corpora = StrPath | Sequence[StrPath]
Source = Path | Store
Part = Block | Shard
BLOCK_BYTES = 16 << 20
_SUFFIXES = (".conllu", ".conllup", ".conll", ".conllx")


def as_list(named: Corpora) -> list[str]:
    if isinstance(named, str | os.PathLike):
        return [os.fspath(named)]
    return [os.fspath(name) for name in named]


class Named(NamedTuple):
    source: Source
    argument: str
    """What the user wrote."""
    treebank: str | None = None
    """If that was a `ud:` name."""


def resolve(corpora: Corpora) -> list[Source]:
    """Each file and store once, however often it is named."""
    return [named.source for named in resolve_named(corpora)]


def resolve_named(corpora: Corpora) -> list[Named]:
    arguments = [corpora] if isinstance(corpora, str | os.PathLike) else corpora
    if not arguments or "" in arguments:
        raise InputError("No corpus is named. If a pattern was to list files, it found none.")
    found = [named for argument in arguments for named in _resolve_one(argument)]
    found = list(compress(found, first_names(Path(named.source) for named in found)))
    check_apart([named.source for named in found])
    return found


def named_paths(name: str) -> list[Path]:
    with warnings.catch_warnings(action="ignore"):  # Reading them says what is passed over.
        return [Path(named.source) for named in _resolve_one(name)]


def _resolve_one(argument: StrPath) -> list[Named]:
    name = os.fspath(argument)
    if isinstance(argument, Store):  # As it was opened, even if another run has added to it since.
        return [Named(argument, name)]
    if name.startswith(PREFIX):
        found = treebank_files(name)
        return [Named(file, name, treebank) for treebank in found for file in found[treebank]]
    return [Named(source, name) for source in _at_path(name)]


def check_named(name: str) -> None:
    """As far as that can be done at once, and without a download."""
    if name.startswith(PREFIX):
        parse_name(name)
    elif not name or not Path(name).expanduser().exists():
        raise _no_corpus(name)


def _no_corpus(name: str) -> InputError:
    shown = f"{name[:60]!r}…, which is too long for a name" if "\n" in name else repr(name)
    return InputError(
        f"There is no corpus {shown}. Name a CoNLL-U file, a folder, a store, "
        "or a treebank like ud:Basque-BDT."
    )


def _at_path(name: str) -> Sequence[Source]:
    path = Path(name).expanduser()
    if is_store(path):
        return [Store.open(path)]
    if path.is_dir():
        return _folder_files(path)
    if not path.is_file():
        raise _no_corpus(name)
    return [path]


def _folder_files(folder: Path) -> list[Path]:
    listing = list_folder(folder)
    files = list(filter(is_corpus_file, listing.files))
    others = [file for file in listing.files if not is_corpus_file(file)]
    names = set(map(without_compression, files)) if others else set()
    # UD puts each file's raw text beside it.
    unread = [file for file in others if file.with_suffix(".conllu") not in names]
    for file in unread:
        if is_corpus_file(file.with_suffix("")) and file.with_suffix("") not in names:
            refuse_unreadable(file)
    if not files:
        stores = f" Name the stores in it, such as {listing.stores[0]}." if listing.stores else ""
        raise InputError(
            f"Folder {folder} is not a store, and holds no {' or '.join(_SUFFIXES)} files.{stores}"
        )
    unread += listing.stores + [hidden for hidden in listing.hidden if holds(hidden, _SUFFIXES)]
    warn_unread(folder, unread, "Name any that are corpora by themselves.")
    return files


def is_corpus_file(path: Path) -> bool:
    return plain_suffix(path) in _SUFFIXES


def identify(source: Source) -> dict[str, str]:
    if isinstance(source, Store):
        # A shard's name holds the checksum of what it was made from.
        names = [shard.path.name for shard in source.shards]
        return {"name": source.folder.name, "checksum": fingerprint(names)}
    return {"name": source.name, "checksum": checksum(source)}


def is_empty_file(source: Source | Shard) -> bool:
    """One that is empty now may be where a pipeline writes this command's own output."""
    return isinstance(source, Path) and not source.stat().st_size


def parts(sources: Sequence[Source], size: int = BLOCK_BYTES) -> Iterator[Part]:
    filled = [source for source in sources if not is_empty_file(source)]
    for source in filled:
        yield from source.shards if isinstance(source, Store) else read_blocks(source, size)


def part_rows(part: Part, columns: Collection[str] = COLUMNS, trees: bool = False) -> pa.Table:
    """With `trees`, a part with sentences that are only tagged is refused."""
    if not isinstance(part, Shard):
        return parse_block(part, columns, trees)
    if trees:
        part.require_trees()
    return part.rows(columns)


def whole_parts(sources: Sequence[Source]) -> Iterator[Part]:
    """For those who take every sentence."""
    for shard in (shard for own in sources if isinstance(own, Store) for shard in own.shards):
        shard.require_whole()
    return parts(sources)


def read_sentences(sources: Sequence[Source]) -> Iterator[Sentence]:
    for part in whole_parts(sources):
        yield from sentences(part_rows(part, trees=True))
