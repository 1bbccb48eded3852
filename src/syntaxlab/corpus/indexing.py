"""Corpora into a store, or out as CoNLL-U, converted on the way if asked."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from syntaxlab.arguments import checked
from syntaxlab.corpus.sources import Corpora, Part, Source, part_rows, parts, resolve, whole_parts
from syntaxlab.corpus.store import FIRST_FORMAT, Shard, Store, write_shard
from syntaxlab.corpus.workers import Workers
from syntaxlab.errors import InputError
from syntaxlab.files import StrPath, fingerprint
from syntaxlab.trees.rows import COLUMNS
lazy from syntaxlab.corpus.building import Earlier, Job, build_store
lazy from syntaxlab.trees.convert import to_sud
lazy from syntaxlab.trees.writing import format_rows

SHARD_BYTES = 48 << 20
# Raise this with any change to reading or converting, so that finished shards are made again.
_VERSION = 2


def check_target(to: str | None) -> None:
    if to not in (None, "sud"):
        raise InputError(f"Trees can be converted to 'sud', not to {to!r}.")


def needs_conversion(part: Part, to: str | None) -> bool:
    return to is not None and not (isinstance(part, Shard) and part.scheme == to)


def converted_rows(
    part: Part, to: str | None, columns: Collection[str] = COLUMNS, trees: bool = False
) -> pa.Table:
    if not needs_conversion(part, to):
        return part_rows(part, columns, trees)
    return to_sud(part_rows(part, trees=True), part.source)


@checked
def index(
    corpora: Corpora,
    out: StrPath,
    *,
    to: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
) -> Store:
    """Stream corpora into a Parquet store. Running it again redoes only what has changed."""
    earlier = Earlier.REPLACE if overwrite else Earlier.EXTEND
    return index_sources(resolve(corpora), Path(out), to, Workers(workers, scheduler), earlier)


def index_sources(
    sources: Sequence[Source], out: Path, to: str | None, workers: Workers, earlier: Earlier
) -> Store:
    check_target(to)
    paths = [Path(source).resolve() for source in sources]
    if out.resolve() in paths:
        raise InputError(f"{out} is also a source. Name another folder for the new store.")
    jobs = indexing_jobs(sources, to)
    return build_store(out, {"sources": list(map(str, paths)), "to": to}, jobs, workers, earlier)


def index_version() -> tuple[int, int]:
    return FIRST_FORMAT, _VERSION


def indexing_jobs(sources: Sequence[Source], to: str | None) -> Iterator[Job]:
    for part in parts(sources, SHARD_BYTES):
        yield fingerprint(*index_version(), to, _identity(part)), partial(_index_part, part, to)


def _identity(part: Part) -> list[str]:
    content = part.path.name if isinstance(part, Shard) else hashlib.sha256(part.data).hexdigest()
    return [Path(part.source).name, content]


def _index_part(part: Part, to: str | None, stem: Path) -> Shard:
    origin: dict[str, Any] = {"source": Path(part.source).name}
    return write_shard(
        stem, converted_rows(part, to), **part.origin if isinstance(part, Shard) else origin
    )


@checked
def convert(
    corpora: Corpora,
    *,
    to: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Iterator[str]:
    """CoNLL-U text, a run of whole sentences at a time."""
    check_target(to)
    tasks = (partial(_convert_part, part, to) for part in whole_parts(resolve(corpora)))
    return Workers(workers, scheduler).run(tasks, threads=to is None)


def _convert_part(part: Part, to: str | None) -> str:
    return format_rows(converted_rows(part, to))
