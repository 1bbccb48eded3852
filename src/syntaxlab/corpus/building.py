"""Making a store, in such a way that a killed run resumes and a half-made store is never used."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from syntaxlab.corpus.store import (
    FORMAT,
    MANIFEST,
    Shard,
    Store,
    finished_shard,
    read_manifest,
    write_shard,
)
from syntaxlab.corpus.workers import Workers
from syntaxlab.errors import InputError
from syntaxlab.files import PARTIAL, fingerprint, write_json
from syntaxlab.progress import progress
from syntaxlab.trees.rows import anchors

Job = tuple[str, Callable[[Path], Shard]]
"""A fingerprint of all that determines a shard, and a function that writes it under a stem."""
_LOCK = ".lock"
_SHARDS = "*-*-*.parquet"


def build_store(
    folder: Path,
    settings: dict[str, Any],
    jobs: Iterable[Job],
    workers: Workers,
    overwrite: bool,
    keep_unused: bool = False,
) -> Store:
    """`settings` lists the `sources`, and may set `max_sentences`."""
    folder = folder.absolute()
    limit = settings.get("max_sentences")
    with _claimed(folder, settings, overwrite):
        shards: list[Shard] = []
        cut_stems: list[Path] = []
        sentences = 0
        tasks = _tasks(folder, jobs, settings, cut_stems)
        with (
            closing(workers.run(tasks)) as results,
            progress(folder.name, limit, "sentences") as bar,
        ):
            for shard in results:
                if limit and sentences + shard.sentences > limit:
                    rows = shard.rows()
                    rows = rows[: anchors(rows)[limit - sentences]]
                    stem = cut_stems[len(shards)]
                    shard = write_shard(stem, rows, **shard.origin)
                shards.append(shard)
                sentences += shard.sentences
                bar.update(shard.sentences)
                if sentences == limit:
                    break
        current = {shard.path for shard in shards}
        stale = [path for path in folder.glob(_SHARDS) if path not in current and not keep_unused]
        _write_manifest(folder, settings, shards)
        for path in [*stale, *folder.glob(f".*{PARTIAL}")]:
            path.unlink(missing_ok=True)
    return Store.open(folder)


def _tasks(
    folder: Path, jobs: Iterable[Job], settings: dict[str, Any], cut_stems: list[Path]
) -> Iterator[Callable[[], Shard] | Shard]:
    """Finished shards, and tasks for the rest. Also lists each shard's stem were it cut short."""
    present = {path.stem.rpartition("-")[0]: path for path in folder.glob(_SHARDS)}

    def finished(stem: str) -> Shard | None:
        return finished_shard(present[stem]) if stem in present else None

    history, begun = fingerprint(settings.get("max_sentences")), False
    copies = Counter[str]()
    for key, write in jobs:
        # A name says nothing of position, so that new input leaves finished shards as they are.
        copies[key] += 1
        stem = f"{key}-{copies[key]}"
        history = fingerprint(history, key)
        cut_stems.append(folder / f"{history}-cut")
        if cut := finished(cut_stems[-1].name):
            yield cut
            return
        if shard := finished(stem):
            yield shard
            continue
        if not begun:
            _write_manifest(folder, settings, None)
            begun = True
        yield partial(write, folder / stem)


def _write_manifest(folder: Path, settings: dict[str, Any], shards: list[Shard] | None) -> None:
    manifest = {"format": FORMAT, "complete": shards is not None, "settings": settings}
    manifest["shards"] = [shard.describe() for shard in shards or []]
    write_json(folder / MANIFEST, manifest, overwrite=True)


@contextmanager
def _claimed(folder: Path, settings: dict[str, Any], overwrite: bool) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    is_store = (folder / MANIFEST).exists()
    if not is_store and any(folder.glob("[!.]*")):
        raise InputError(f"{folder} holds other files. Name a new or empty folder for the store.")
    try:
        lock = FileLock(folder / _LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another run is writing to store {folder}. Wait for it, or name another folder."
        ) from None
    with lock:
        earlier = read_manifest(folder)["settings"] if is_store else settings
        if not overwrite and any(folder.glob(_SHARDS)) and not _extends(earlier, settings):
            raise InputError(
                f"Store {folder} was made from other sources or settings, and that work would be "
                "lost. Name another folder, or add --overwrite."
            )
        yield


def _extends(earlier: dict[str, Any], now: dict[str, Any]) -> bool:
    before, after = (settings.get("max_sentences") or float("inf") for settings in (earlier, now))
    same = all(earlier.get(k) == now[k] for k in now.keys() - {"sources", "max_sentences"})
    return same and after >= before and set(earlier["sources"]) <= set(now["sources"])
