"""Treebanks from GitHub, whose API answers only 60 anonymous calls an hour.

A file's name follows from its treebank's, and asking for its size is no API call. Only the few
treebanks that cut a split into several files need their folder listed.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from syntaxlab.cache import cache_folder
from syntaxlab.corpus.ud.catalogue import file_prefix, split_of
from syntaxlab.errors import InputError, counted
from syntaxlab.files import read_json, write_json
from syntaxlab.progress import Progress, say
lazy from syntaxlab.corpus.download import a_few_at_a_time, download, remote_size

LISTING_URL = "https://api.github.com/repos/UniversalDependencies/{folder}/contents?ref={release}"
FILE_URL = "https://raw.githubusercontent.com/UniversalDependencies/{folder}/{release}/{file}"


class RemoteFile(NamedTuple):
    url: str
    path: Path
    """In the cache."""
    size: int

    def is_whole(self, path: Path) -> bool:
        return path.is_file() and path.stat().st_size == self.size


def treebank_folder(name: str, release: str) -> Path:
    return cache_folder("downloads") / f"ud-r{release}" / f"UD_{name}"


class _Repository(NamedTuple):
    name: str
    release: str

    @property
    def folder(self) -> Path:
        return treebank_folder(self.name, self.release)

    def url(self, template: str, file: str = "") -> str:
        return template.format(folder=f"UD_{self.name}", release=f"r{self.release}", file=file)

    def known_sizes(self, split: str) -> dict[str, int] | None:
        """By file, from the cache alone."""
        for listing in ("listing.json", f"{split}.json"):
            if (sizes := _read_listing(self.folder / listing)) is not None:
                is_data = [name for name in sizes if name.endswith(".conllu")]
                return {name: sizes[name] for name in is_data if split_of(name) == split}
        return None

    def look_up(self, splits: Sequence[str]) -> None:
        for split in splits:
            if self.known_sizes(split) is None:
                self._look_up(split)

    def _look_up(self, split: str) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        size = self._size(split)
        if size is None and self._has_other_names(split):
            download(self.url(LISTING_URL), self.folder / "listing.json", _is_listing)
            return
        entries = [] if size is None else [{"name": self._usual_name(split), "size": size}]
        write_json(self.folder / f"{split}.json", entries, overwrite=True)

    def _has_other_names(self, split: str) -> bool:
        """Every treebank has a test split, and one too large for a single file has a dev split."""
        if split == "test" or self._size("test") is None:
            return True
        return split == "train" and self._size("dev") is not None

    def _usual_name(self, split: str) -> str:
        return f"{file_prefix(self.name)}-ud-{split}.conllu"

    def _size(self, split: str) -> int | None:
        if (known := self.known_sizes(split)) is not None:
            return known.get(self._usual_name(split))
        return remote_size(self.url(FILE_URL, self._usual_name(split)))

    def files(self, splits: Sequence[str]) -> list[RemoteFile]:
        return [
            RemoteFile(self.url(FILE_URL, name), self.folder / Path(name).name, size)
            for split in splits
            for name, size in (self.known_sizes(split) or {}).items()
        ]


def _read_listing(path: Path) -> dict[str, int] | None:
    """None if it is missing or damaged."""
    try:
        return {str(entry["name"]): int(entry["size"]) for entry in read_json(path)}
    except InputError, KeyError, TypeError, ValueError:
        return None


def _is_listing(path: Path) -> bool:
    return _read_listing(path) is not None


def list_files(
    names: Sequence[str], release: str, splits: Sequence[str]
) -> dict[str, list[RemoteFile]]:
    """By treebank."""
    repositories = [_Repository(name, release) for name in names]
    unknown = [each for each in repositories if None in map(each.known_sizes, splits)]
    if unknown:
        # What is known of the later splits saves asking about the earlier ones.
        tasks = [
            partial(each.look_up, sorted(splits, key="test dev train".find)) for each in unknown
        ]
        with Progress("Looking up treebanks", len(tasks), "treebanks") as bar:
            for _ in a_few_at_a_time(tasks):
                bar.update()
    return {each.name: each.files(splits) for each in repositories}


def fetch(files: Sequence[RemoteFile]) -> None:
    missing = [file for file in files if not file.is_whole(file.path)]
    if not missing:
        return
    size = sum(file.size for file in missing)
    treebanks = counted(len({file.path.parent for file in missing}), "treebank")
    say(f"Downloading {counted(len(missing), 'file')} of {treebanks}: {size / 1e6:,.1f} MB.")
    with Progress("Downloading", size, "bytes") as bar:
        tasks = [partial(download, file.url, file.path, file.is_whole, bar) for file in missing]
        list(a_few_at_a_time(tasks))
