"""Corpora opened for searching, with each `ud:` treebank read from its index in the cache."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from syntaxlab.cache import cache_folder, is_settled, stamp
from syntaxlab.corpus.indexing import index_version, indexing_jobs
from syntaxlab.corpus.naming import Catalogue, Member, members
from syntaxlab.corpus.sources import Corpora, resolve_named
from syntaxlab.corpus.store import Manifest, Shard, recall_intact
from syntaxlab.corpus.workers import Workers
from syntaxlab.files import fingerprint
from syntaxlab.progress import Progress
lazy from syntaxlab.corpus.building import Earlier, build_store


def open_corpora(
    corpora: Corpora, to: str | None, workers: Workers, catalogue: Catalogue, index_all: bool
) -> list[Member]:
    """With `index_all`, the user's own files are indexed too."""
    found = resolve_named(corpora)
    wanted = [named.source for named in found if named.treebank or index_all]
    indexed = _indexed([source for source in wanted if isinstance(source, Path)], to, workers)
    opened = []
    for part, corpus in members(found, catalogue):
        own = indexed.get(part) if isinstance(part, Path) else None
        opened += [Member(shard, corpus) for shard in own] if own else [Member(part, corpus)]
    return opened


def _indexed(files: Sequence[Path], to: str | None, workers: Workers) -> dict[Path, list[Shard]]:
    stores = cache_folder("stores") if files else Path()
    folders = {file: stores / fingerprint(str(file.absolute()), to) for file in files}
    checks = [partial(_kept, file, folders[file]) for file in files]
    checked: Iterator[list[Shard]] = Workers(workers.count).run(checks, threads=True)
    kept = {file: shards for file, shards in zip(files, checked, strict=True) if shards}
    stale = [file for file in files if file not in kept]
    if stale:
        tasks = [partial(_index, file, folders[file], to) for file in stale]
        results: Iterator[list[Shard]] = workers.run(tasks, threads=to is None)
        with Progress("Indexing, just this once", len(tasks), "files") as bar:
            for file, shards in zip(stale, results, strict=True):
                kept[file] = shards
                bar.update()
    return kept


def _identity(file: Path) -> str:
    return fingerprint(stamp(file), index_version())


def _kept(file: Path, folder: Path) -> list[Shard]:
    """Nothing if the file may have changed, or a shard is damaged."""
    manifest = Manifest.read(folder)
    is_current = manifest and manifest.settings.get("identity") == _identity(file)
    if not (manifest and is_current and manifest.is_complete):
        return []
    recall_intact(manifest.shards)
    return manifest.shards if all(shard.is_intact for shard in manifest.shards) else []


def _index(file: Path, folder: Path, to: str | None) -> list[Shard]:
    identity = _identity(file) if is_settled(file) else None
    settings = {"sources": [str(file.resolve())], "to": to, "identity": identity}
    jobs = indexing_jobs([file], to)
    return build_store(folder, settings, jobs, Workers(1), Earlier.SHARE).shards
