"""A store: a folder of Parquet shards, and a manifest that says when it is whole."""

import io
import json
import re
import zlib
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
lazy import pyarrow.parquet as pq

from syntaxlab.arrays import Array
from syntaxlab.cache import Cache, is_settled, stamp
from syntaxlab.errors import InputError, check_format
from syntaxlab.files import read_json, write_bytes, write_json
from syntaxlab.folders import STORE_MANIFEST as MANIFEST
from syntaxlab.trees.conllu import NO_TREES
from syntaxlab.trees.rows import (
    COLUMNS,
    has_unparsed_words,
    integers,
    labels_of,
    numbers_of,
    rekeyed,
    sentence_count,
    word_count,
)
from syntaxlab.trees.schemes import scheme_of

FIRST_FORMAT, FORMAT = 1, 2
"""Only a store with a `where` or with `foreign_labels` needs the second."""
_UNLESS_EMPTY = ("has_unparsed_words", "where", "foreign_labels")
_SHARD_NAME = re.compile(r"[0-9a-f]{32}-(\d+|cut)-[0-9a-f]{8}")
_WORTH_RECALLING = 1 << 20
_found_intact: set[str] = set()
_METADATA_KEY = b"syntaxlab"
_ENCODINGS = {"sentence": "DELTA_BINARY_PACKED", "key": "DELTA_BINARY_PACKED", "head_key": "PLAIN"}
# Nearly every request reads these. Left uncompressed, they take a third off a count's time and add
# a fifth to a store's size.
_HOT_COLUMNS = ("key", "head_key", "upos", "deprel")


@dataclass(frozen=True)
class Shard:
    """Its file is named `<what it was made from>-<CRC-32 of the file>.parquet`."""

    path: Path
    source: str
    scheme: str
    sentences: int
    words: int
    is_parsed_text: bool
    dropped: dict[str, int]
    set_aside: list[str]
    """Documents that broke the parser."""
    has_unparsed_words: bool = False
    where: str = ""
    """If this is a request, only the sentences that it could match are parsed."""
    foreign_labels: Sequence[str] = ()
    """Those that its parser has, and UD lacks."""

    @property
    def origin(self) -> dict[str, Any]:
        """What a shard made from this one inherits."""
        names = ("source", "is_parsed_text", "dropped", "set_aside", "where", "foreign_labels")
        return {name: getattr(self, name) for name in names}

    @property
    def is_intact(self) -> bool:
        return _is_intact(self.path)

    def verify(self) -> None:
        if not self.is_intact:
            raise InputError(
                f"Shard {self.path} is missing or corrupt. Run the command that made the store "
                "again: it redoes only the damaged shards."
            )

    def require_trees(self) -> None:
        if self.has_unparsed_words:
            raise InputError(f"Part of {self.source}, in store {self.path.parent}, {NO_TREES}")

    def require_whole(self) -> None:
        if self.where:
            raise InputError(
                f"Store {self.path.parent} was parsed with --where, so most of its sentences lack "
                "trees. Save its matches with `search --out FILE.conllu`, or parse all the text."
            )

    def rows(self, columns: Collection[str] = COLUMNS) -> pa.Table:
        self.verify()
        with pq.ParquetFile(self.path) as file:
            return file.read([name for name in COLUMNS if name in columns])

    def sentence_rows(self, numbers: Array) -> pa.Table:
        """Those of a few sentences. Nothing after the last one is decoded."""
        wanted = np.flatnonzero(np.isin(numbers_of(self.rows(["sentence"])["sentence"]), numbers))
        return rekeyed(self.first_rows(int(wanted[-1]) + 1, COLUMNS).take(integers(wanted)))

    def first_rows(self, count: int, columns: Sequence[str]) -> pa.Table:
        self.verify()
        with pq.ParquetFile(self.path) as file:
            first = next(file.iter_batches(count, columns=columns), None)
            return file.read(columns) if first is None else pa.Table.from_batches([first])

    def describe(self) -> dict[str, Any]:
        facts = vars(self) | {"path": self.path.name}
        # An earlier release then opens the store too.
        return {name: own for name, own in facts.items() if own or name not in _UNLESS_EMPTY}


def _is_intact(path: Path) -> bool:
    if not path.is_file():
        return False
    if not is_settled(path):
        return _has_its_checksum(path)
    key = _state_of(path)
    if key not in _found_intact and _has_its_checksum(path):
        _found_intact.add(key)
        if path.stat().st_size > _WORTH_RECALLING:
            with suppress(OSError, InputError):  # Without a cache, it only takes longer.
                _checked_shards().put({key: b""})
    return key in _found_intact


def _has_its_checksum(path: Path) -> bool:
    return path.stem.endswith(f"-{zlib.crc32(path.read_bytes()):08x}")


def _state_of(path: Path) -> str:
    return f"{path.name} {stamp(path)}"


def _checked_shards() -> Cache:
    return Cache("checks", 1, "intact shards")


def recall_intact(shards: Sequence[Shard]) -> None:
    """So that a large shard is read whole again only after it has changed."""
    with suppress(OSError, InputError):
        large = [shard.path for shard in shards if shard.path.stat().st_size > _WORTH_RECALLING]
        keys = set(map(_state_of, large)) - _found_intact
        _found_intact.update(_checked_shards().get_many(keys) if keys else ())


def write_shard(
    stem: Path,
    rows: pa.Table,
    source: str,
    is_parsed_text: bool = False,
    dropped: Mapping[str, int] | None = None,
    set_aside: Sequence[str] = (),
    where: str = "",
    foreign_labels: Sequence[str] = (),
) -> Shard:
    facts: dict[str, Any] = {
        "source": source,
        "scheme": scheme_of(labels_of(rows)),
        "sentences": sentence_count(rows),
        "words": word_count(rows),
        "is_parsed_text": is_parsed_text,
        "dropped": dict(dropped or {}),
        "set_aside": list(set_aside),
    }
    if where:
        facts["where"] = where
    elif has_unparsed_words(rows):
        facts["has_unparsed_words"] = True
    if foreign_labels:
        facts["foreign_labels"] = list(foreign_labels)
    buffer = io.BytesIO()
    pq.write_table(
        rows.replace_schema_metadata({_METADATA_KEY: json.dumps(facts)}),
        buffer,
        compression={name: "none" if name in _HOT_COLUMNS else "zstd" for name in COLUMNS},
        row_group_size=max(len(rows), 1),
        use_dictionary=[name for name in COLUMNS if name not in _ENCODINGS],
        column_encoding=_ENCODINGS,
        dictionary_pagesize_limit=1 << 23,
    )
    path = stem.with_name(f"{stem.name}-{zlib.crc32(buffer.getbuffer()):08x}.parquet")
    write_bytes(path, buffer.getbuffer(), overwrite=True)
    return Shard(path, **facts)


def finished_shard(path: Path) -> Shard | None:
    if not _is_intact(path):
        return None
    return Shard(path, **json.loads(pq.read_schema(path).metadata[_METADATA_KEY]))


def shard_files(folder: Path) -> list[Path]:
    """Only those that syntaxlab named."""
    return [path for path in folder.glob("*.parquet") if _SHARD_NAME.fullmatch(path.stem)]


def is_store(folder: Path) -> bool:
    """Even if it has lost its manifest."""
    return (folder / MANIFEST).is_file() or bool(shard_files(folder))


class Manifest(NamedTuple):
    is_complete: bool
    settings: dict[str, Any]
    """All that the store was made with, including a list of its `sources`."""
    shards: list[Shard]

    @classmethod
    def read(cls, folder: Path) -> Manifest | None:
        """None if it is missing or damaged."""
        try:
            saved = read_json(folder / MANIFEST)
            version = saved["format"] + 0
        except InputError, KeyError, TypeError:
            return None
        check_format(version, FORMAT, f"Store {folder}")
        try:
            shards = [
                Shard(**entry | {"path": folder.absolute() / Path(entry["path"]).name})
                for entry in saved["shards"]
            ]
            sources = list(saved["settings"]["sources"])
            return cls(saved["complete"], saved["settings"] | {"sources": sources}, shards)
        except KeyError, TypeError:
            return None

    def write(self, folder: Path) -> None:
        is_special = any(shard.where or shard.foreign_labels for shard in self.shards)
        saved = {
            "format": FORMAT if is_special else FIRST_FORMAT,
            "complete": self.is_complete,
            "settings": self.settings,
            "shards": [shard.describe() for shard in self.shards],
        }
        write_json(folder / MANIFEST, saved, overwrite=True)


@dataclass(frozen=True)
class Store:
    folder: Path
    shards: list[Shard] = field(repr=False)

    @classmethod
    def open(cls, folder: Path) -> Store:
        manifest = Manifest.read(folder)
        if manifest is None:
            raise InputError(
                f"The {MANIFEST} of store {folder} is missing or damaged. Run the command that "
                "made the store again: it keeps every intact shard."
            )
        if not manifest.is_complete:
            raise InputError(
                f"Store {folder} is unfinished, so its counts would be too low. Wait for the "
                "command that is making it, or run that command again to resume."
            )
        recall_intact(manifest.shards)
        return cls(folder, manifest.shards)

    def __fspath__(self) -> str:
        return str(self.folder)

    @property
    def where(self) -> list[str]:
        return list(dict.fromkeys(shard.where for shard in self.shards if shard.where))

    def summary(self) -> dict[str, Any]:
        screened = {"where": self.where, "parsed": self._parsed_sentences()} if self.where else {}
        return {
            "store": str(self.folder),
            "shards": len(self.shards),
            "sentences": sum(shard.sentences for shard in self.shards),
            "words": sum(shard.words for shard in self.shards),
            "dropped": dict(sum((Counter(shard.dropped) for shard in self.shards), Counter())),
            **screened,
        }

    def _parsed_sentences(self) -> int:
        columns = (shard.rows(["word", "head"]) for shard in self.shards)
        firsts = (numbers_of(own["head"])[numbers_of(own["word"]) == 1] for own in columns)
        return sum(int(np.count_nonzero(heads >= 0)) for heads in firsts)
