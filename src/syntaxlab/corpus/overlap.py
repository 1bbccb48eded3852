"""Sources that hold the same sentences, and so would count them twice."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from syntaxlab.corpus.store import Store
from syntaxlab.errors import InputError, SyntaxlabWarning
from syntaxlab.files import without_compression
from syntaxlab.trees.conllu import parse_block, read_blocks

_OPENING_BYTES = 1 << 16
_OPENING_WORDS = 200


def check_apart(sources: Sequence[Path | Store]) -> None:
    files = [source for source in sources if isinstance(source, Path)]
    _check_compression(files)
    _warn_of_copies(files)
    stores = [source for source in sources if isinstance(source, Store)]
    for number, store in enumerate(stores):
        others: list[Path | Store] = [*stores[:number], *files]
        for other in others:
            if overlap(store, other):
                raise InputError(
                    f"Store {store.folder} holds the sentences of {Path(other)}, which would count "
                    "twice. Name only one of them."
                )


def overlap(first: Path | Store, second: Path | Store) -> bool:
    """By where they came from; or, since files move, by a file's name and opening words."""
    if _origins(first) & _origins(second):
        return True
    for name in _names(first) & _names(second):
        if not set(_openings(first, name)).isdisjoint(_openings(second, name)):
            return True
    return False


def _origins(source: Path | Store) -> set[str]:
    return {str(Path(source).resolve()), *(source.origins if isinstance(source, Store) else ())}


def _plain_name(name: str) -> str:
    return without_compression(Path(name)).name


def _names(source: Path | Store) -> set[str]:
    if isinstance(source, Path):
        return {_plain_name(source.name)}
    return set(map(_plain_name, {shard.source for shard in source.shards}))


def _openings(source: Path | Store, name: str) -> Iterator[tuple[str, ...]]:
    """The first words of each part that comes from a file of this name."""
    columns = ["word", "form"]
    if isinstance(source, Path):
        first = next(read_blocks(source, _OPENING_BYTES), None)
        tables = iter([parse_block(first, columns)] if first else [])
    else:
        tables = (s.rows(columns) for s in source.shards if _plain_name(s.source) == name)
    for rows in tables:
        start = rows[: 2 * _OPENING_WORDS]
        if words := start["form"].filter(start["word"].is_valid()).to_pylist():
            yield tuple(words[:_OPENING_WORDS])


def _check_compression(files: Sequence[Path]) -> None:
    seen = set()
    for plain in map(without_compression, files):
        if plain in seen:
            raise InputError(
                f"{plain} is there both plain and compressed, and would count twice. Remove one."
            )
        seen.add(plain)


def _warn_of_copies(files: Sequence[Path]) -> None:
    """Two files are the user's to tell apart, since a short text can truly occur twice."""
    by_size = defaultdict(list)
    for file in files:
        by_size[file.stat().st_size].append(file)
    for size, alike in by_size.items():
        if not size or len(alike) < 2:
            continue
        seen: dict[int, Path] = {}
        for file in alike:
            with file.open("rb") as opened:
                earlier = seen.setdefault(hash(opened.read(_OPENING_BYTES)), file)
            if earlier != file:
                message = f"{file} looks like a copy of {earlier}, and both count."
                warnings.warn(
                    f"{message} Remove one, or use --unique.", SyntaxlabWarning, stacklevel=1
                )
                return
