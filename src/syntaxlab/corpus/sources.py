"""What a CORPUS argument names, as parts that can be worked on separately."""

import os
import warnings
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from syntaxlab.corpus.store import MANIFEST, Shard, Store
from syntaxlab.corpus.ud import treebank_files
from syntaxlab.errors import InputError, SyntaxlabWarning
from syntaxlab.files import (
    StrPath,
    checksum,
    fingerprint,
    plain_suffix,
    without_compression,
)
from syntaxlab.folders import list_folder
from syntaxlab.trees.conllu import Block, parse_block, read_blocks
from syntaxlab.trees.rows import COLUMNS, sentences
from syntaxlab.trees.sentence import Sentence

Corpora = StrPath | Sequence[StrPath]
Source = Path | Store
Part = Block | Shard
BLOCK_BYTES = 16 << 20
_SUFFIXES = (".conllu", ".conllup", ".conll", ".conllx")


def as_list(named: Corpora) -> list[str]:
    return [os.fspath(x) for x in ([named] if isinstance(named, str | os.PathLike) else named)]


def resolve(corpora: Corpora) -> list[Source]:
    sources = [source for name in as_list(corpora) for source in _resolve_one(name)]
    files = {source for source in sources if isinstance(source, Path)}
    for plain, copies in Counter(map(without_compression, files)).items():
        if copies > 1:
            raise InputError(
                f"{plain} is there both plain and compressed, and would count twice. Remove one."
            )
    for path, copies in Counter(Path(source).resolve() for source in sources).items():
        if copies > 1:
            message = f"{path} is named {copies} times, and counts each time."
            warnings.warn(message, SyntaxlabWarning, stacklevel=3)
    return sources


def named_paths(name: str) -> list[Path]:
    return list(map(Path, _resolve_one(name)))


def _resolve_one(name: str) -> Sequence[Source]:
    if name.startswith("ud:"):
        return treebank_files(name)
    path = Path(name).expanduser()
    if (path / MANIFEST).is_file():
        return [Store.open(path)]
    if path.is_dir():
        if found := [file for file in list_folder(path).files if plain_suffix(file) in _SUFFIXES]:
            return found
        raise InputError(f"Folder {path} is not a store, and holds no .conllu or .conllx files.")
    if not path.is_file():
        raise InputError(
            f"There is no corpus {name!r}. Name a CoNLL-U file, a folder, a store, "
            "or a treebank like ud:Basque-BDT."
        )
    return [path]


def identify(source: Source) -> dict[str, str]:
    if isinstance(source, Store):
        # A shard's name holds the checksum of what it was made from.
        names = [shard.path.name for shard in source.shards]
        return {"name": source.folder.name, "checksum": fingerprint(names)}
    return {"name": source.name, "checksum": checksum(source)}


def parts(sources: Sequence[Source], size: int = BLOCK_BYTES) -> Iterator[Part]:
    for source in sources:
        yield from source.shards if isinstance(source, Store) else read_blocks(source, size)


def part_rows(part: Part, columns: Collection[str] = COLUMNS, trees: bool = False) -> pa.Table:
    """With `trees`, a part with sentences that are only tagged is refused."""
    if not isinstance(part, Shard):
        return parse_block(part, columns, trees)
    if trees:
        part.require_trees()
    return part.rows(columns)


def read_sentences(sources: Sequence[Source]) -> Iterator[Sentence]:
    for part in parts(sources):
        yield from sentences(part_rows(part, trees=True))
