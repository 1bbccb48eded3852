"""A store: a folder of Parquet shards, and a manifest that says when it is whole."""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from syntaxlab.errors import InputError, check_format
from syntaxlab.files import atomic, read_json
from syntaxlab.trees.rows import COLUMNS

FORMAT = 1
MANIFEST = "store.json"
_METADATA_KEY = b"syntaxlab"
_COUNTING_COLUMNS = ("sentence", "key", "head_key")


@dataclass(frozen=True)
class Shard:
    path: Path
    source: str
    scheme: str | None
    sentences: int
    words: int
    dropped: dict[str, int] = field(default_factory=dict)

    def rows(self, columns: Collection[str] = COLUMNS) -> pa.Table:
        import pyarrow.parquet as pq

        with self.reading(), pq.ParquetFile(self.path, page_checksum_verification=True) as file:
            return file.read([name for name in COLUMNS if name in columns])

    @contextmanager
    def reading(self, *errors: type[Exception]) -> Iterator[None]:
        try:
            yield
        except (OSError, pa.ArrowException, *errors) as error:
            raise InputError(
                f"Shard {self.path} is missing or corrupt ({str(error).strip()[:120]}). Run the "
                "command that made the store again: it redoes only the damaged shards."
            ) from None

    def describe(self) -> dict[str, Any]:
        return {"file": self.path.name} | {k: v for k, v in vars(self).items() if k != "path"}


def write_shard(
    path: Path, rows: pa.Table, source: str, scheme: str | None, dropped: Mapping[str, int]
) -> Shard:
    import pyarrow.parquet as pq

    words = len(rows) - rows["head"].null_count
    sentences = len(rows) - rows["comments"].null_count
    shard = Shard(path, source, scheme, sentences, words, dict(dropped))
    with atomic(path) as partial:
        pq.write_table(
            rows.replace_schema_metadata({_METADATA_KEY: json.dumps(shard.describe())}),
            partial,
            compression="zstd",
            row_group_size=max(len(rows), 1),
            use_dictionary=[name for name in COLUMNS if name not in _COUNTING_COLUMNS],
            column_encoding=dict.fromkeys(_COUNTING_COLUMNS, "DELTA_BINARY_PACKED"),
            dictionary_pagesize_limit=1 << 23,
            write_page_checksum=True,
        )
    return shard


def finished_shard(path: Path) -> Shard | None:
    """The shard at `path`, if all of it is there and passes its checksums."""
    try:
        metadata = Shard(path, "", None, 0, 0).rows().schema.metadata
    except InputError:
        return None
    return _shard(path.parent, json.loads(metadata[_METADATA_KEY]))


def _shard(folder: Path, entry: dict[str, Any]) -> Shard:
    return Shard(folder / Path(entry["file"]).name, **{k: v for k, v in entry.items() if k != "file"})


def read_manifest(folder: Path) -> dict[str, Any]:
    manifest: dict[str, Any] = read_json(folder / MANIFEST)
    check_format(manifest.get("format"), FORMAT, f"Store {folder}")
    return manifest


@dataclass(frozen=True)
class Store:
    folder: Path
    settings: dict[str, Any]
    shards: list[Shard] = field(repr=False)

    @classmethod
    def open(cls, folder: Path) -> "Store":
        manifest = read_manifest(folder)
        if not manifest["complete"]:
            raise InputError(
                f"Store {folder} is unfinished, so its counts would be too low. Wait for the "
                "command that is making it, or run that command again to resume."
            )
        shards = [_shard(folder.absolute(), entry) for entry in manifest["shards"]]
        return cls(folder, manifest["settings"], shards)

    def __fspath__(self) -> str:
        return str(self.folder)

    def summary(self) -> dict[str, Any]:
        return {
            "store": str(self.folder),
            "shards": len(self.shards),
            "sentences": sum(shard.sentences for shard in self.shards),
            "words": sum(shard.words for shard in self.shards),
            "dropped": dict(sum((Counter(shard.dropped) for shard in self.shards), Counter())),
        }
