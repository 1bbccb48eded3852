"""Making a store, in such a way that a killed run resumes and a half-made store is never used."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from enum import Enum, auto
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock

from syntaxlab.cache import waiting_for
from syntaxlab.corpus.store import Manifest, Shard, Store, finished_shard, shard_files, write_shard
from syntaxlab.corpus.workers import Workers
from syntaxlab.errors import InputError
from syntaxlab.files import PARTIAL, fingerprint
from syntaxlab.progress import Progress
from syntaxlab.trees.rows import anchors

Job = tuple[str, Callable[[Path], Shard]]
"""A fingerprint of all that determines a shard, and a function that writes it under a stem."""
_LOCK = ".lock"


class Earlier(Enum):
    """What becomes of the work that is already in a store's folder."""

    EXTEND = auto()
    """It is built on, and a store of other sources or settings is refused."""
    REPLACE = auto()
    """What still applies is used, and the rest removed."""
    REDO = auto()
    """None of it is used."""
    SHARE = auto()
    """In the cache: other runs are awaited, and nothing is removed, since they may read it."""


def build_store(
    folder: Path, settings: dict[str, Any], jobs: Iterable[Job], workers: Workers, earlier: Earlier
) -> Store:
    """`settings` lists the `sources`, and may set `max_sentences`."""
    folder = folder.absolute()
    with _locked(folder, wait=earlier is Earlier.SHARE):
        before = Manifest.read(folder)
        _check_claim(folder, before, settings, earlier)
        removable = _removable(folder, before, settings, earlier)
        plan = _Plan(folder, settings, earlier is Earlier.REDO)
        shards = _make_shards(plan, jobs, workers)
        Manifest(True, settings, shards).write(folder)
        if earlier is not Earlier.SHARE:
            removable |= plan.made_paths()
        for path in (removable - {s.path for s in shards}) | set(folder.glob(f".*{PARTIAL}")):
            path.unlink(missing_ok=True)
    return Store(folder, shards)


class _Plan:
    """Which shards are finished, and what the others will be called."""

    def __init__(self, folder: Path, settings: dict[str, Any], redo: bool) -> None:
        self.folder = folder
        self.settings = settings
        self.redo = redo
        self.limit: int | None = settings.get("max_sentences")
        self.present = {path.stem.rpartition("-")[0]: path for path in shard_files(folder)}
        self.cut_stems: list[Path] = []
        """Each shard's stem, were it cut short."""

    def made_paths(self) -> set[Path]:
        return set(shard_files(self.folder)) - set(self.present.values())

    def tasks(self, jobs: Iterable[Job]) -> Iterator[Callable[[], Shard] | Shard]:
        """Finished shards, and tasks for the rest."""
        history = fingerprint(self.limit)
        has_begun = False
        copies = Counter[str]()
        for key, write in jobs:
            # A name says nothing of position, so that new input leaves finished shards as they are.
            copies[key] += 1
            stem = f"{key}-{copies[key]}"
            history = fingerprint(history, key)
            self.cut_stems.append(self.folder / f"{history}-cut")
            if cut := self._finished(self.cut_stems[-1].name):
                yield cut
                return
            if shard := self._finished(stem):
                yield shard
                continue
            if not has_begun:
                self._begin()
                has_begun = True
            yield partial(write, self.folder / stem)

    def _finished(self, stem: str) -> Shard | None:
        if self.redo or stem not in self.present:
            return None
        return finished_shard(self.present[stem])

    def _begin(self) -> None:
        Manifest(False, self.settings, []).write(self.folder)
        if self.redo:  # Or a run that resumed this one would mix old shards with new.
            for path in shard_files(self.folder):
                path.unlink()


def _make_shards(plan: _Plan, jobs: Iterable[Job], workers: Workers) -> list[Shard]:
    shards: list[Shard] = []
    sentences = 0
    limit = plan.limit
    with (
        closing(workers.run(plan.tasks(jobs))) as results,
        Progress("Making the store", limit, "sentences") as bar,
    ):
        for shard in results:
            if limit and sentences + shard.sentences > limit:
                rows = shard.rows()
                rows = rows[: anchors(rows)[limit - sentences]]
                shard = write_shard(plan.cut_stems[len(shards)], rows, **shard.origin)
            shards.append(shard)
            sentences += shard.sentences
            bar.update(shard.sentences)
            if sentences == limit:
                break
    return shards


@contextmanager
def _locked(folder: Path, wait: bool) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK)
    with ExitStack() as held:
        try:
            held.enter_context(waiting_for(lock) if wait else lock.acquire(blocking=False))
        except TimeoutError:
            raise InputError(
                f"Another run is writing to store {folder}. Wait for it, or name another folder."
            ) from None
        yield


def _check_claim(
    folder: Path, before: Manifest | None, settings: dict[str, Any], earlier: Earlier
) -> None:
    has_shards = bool(shard_files(folder))
    is_ours = before or has_shards or earlier is Earlier.SHARE
    if not is_ours and any(folder.glob("[!.]*")):
        raise InputError(f"{folder} holds other files. Name a new or empty folder for the store.")
    if earlier is not Earlier.EXTEND or not before or not has_shards:
        return
    # After an extension that failed, the command that first made the store must still work.
    is_retreat = not before.is_complete and _extends(settings, before.settings)
    if not is_retreat and not _extends(before.settings, settings):
        raise InputError(
            f"Store {folder} was made from other sources or settings, and that work would be "
            "lost. Name another folder, or add --overwrite."
        )


def _removable(
    folder: Path, before: Manifest | None, settings: dict[str, Any], earlier: Earlier
) -> set[Path]:
    """The shards that may go if this run does not use them."""
    if earlier is Earlier.SHARE:
        return set()
    if earlier is not Earlier.EXTEND:
        return set(shard_files(folder))
    if before and not before.is_complete and _extends(before.settings, settings):
        return set(shard_files(folder))
    # Nothing says what made a shard that no manifest lists.
    return {shard.path for shard in before.shards} if before else set()


def _extends(earlier: dict[str, Any], now: dict[str, Any]) -> bool:
    before, after = (settings.get("max_sentences") or float("inf") for settings in (earlier, now))
    same = all(earlier.get(k) == now[k] for k in now.keys() - {"sources", "max_sentences"})
    return same and after >= before and set(earlier["sources"]) <= set(now["sources"])
