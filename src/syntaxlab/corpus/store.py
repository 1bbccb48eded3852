"""A store: a folder of Parquet shards, and a manifest that says when it is whole."""

import io
import json
import zlib
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from syntaxlab.errors import InputError, check_format
from syntaxlab.files import read_json, write_bytes
from syntaxlab.trees.conllu import NO_TREES
from syntaxlab.trees.rows import COLUMNS, has_unparsed_words, labels_of, word_count
from syntaxlab.trees.schemes import scheme_of

FORMAT = 1
MANIFEST = "store.json"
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

    @property
    def origin(self) -> dict[str, Any]:
        """What a shard made from this one inherits."""
        return {
            name: getattr(self, name)
            for name in ("source", "is_parsed_text", "dropped", "set_aside")
        }

    def verify(self) -> None:
        if not _is_intact(self.path):
            raise InputError(
                f"Shard {self.path} is missing or corrupt. Run the command that made the store "
                "again: it redoes only the damaged shards."
            )

    def require_trees(self) -> None:
        if self.has_unparsed_words:
            raise InputError(f"Part of {self.source}, in store {self.path.parent}, {NO_TREES}")

    def rows(self, columns: Collection[str] = COLUMNS) -> pa.Table:
        import pyarrow.parquet as pq

        self.verify()
        with pq.ParquetFile(self.path) as file:
            return file.read([name for name in COLUMNS if name in columns])

    def describe(self) -> dict[str, Any]:
        facts = vars(self) | {"path": self.path.name}
        if not self.has_unparsed_words:  # An earlier release then opens the store too.
            del facts["has_unparsed_words"]
        return facts


def _is_intact(path: Path) -> bool:
    return path.is_file() and path.stem.endswith(f"-{zlib.crc32(path.read_bytes()):08x}")


def write_shard(
    stem: Path,
    rows: pa.Table,
    source: str,
    is_parsed_text: bool = False,
    dropped: Mapping[str, int] | None = None,
    set_aside: Sequence[str] = (),
) -> Shard:
    import pyarrow.parquet as pq

    facts: dict[str, Any] = {
        "source": source,
        "scheme": scheme_of(labels_of(rows)),
        "sentences": len(rows) - rows["comments"].null_count,
        "words": word_count(rows),
        "is_parsed_text": is_parsed_text,
        "dropped": dict(dropped or {}),
        "set_aside": list(set_aside),
    }
    if has_unparsed_words(rows):
        facts["has_unparsed_words"] = True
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
    import pyarrow.parquet as pq

    if not _is_intact(path):
        return None
    return Shard(path, **json.loads(pq.read_schema(path).metadata[_METADATA_KEY]))


def read_manifest(folder: Path) -> dict[str, Any]:
    manifest: dict[str, Any] = read_json(folder / MANIFEST)
    check_format(manifest.get("format"), FORMAT, f"Store {folder}")
    return manifest


@dataclass(frozen=True)
class Store:
    folder: Path
    shards: list[Shard] = field(repr=False)

    @classmethod
    def open(cls, folder: Path) -> "Store":
        manifest = read_manifest(folder)
        if not manifest["complete"]:
            raise InputError(
                f"Store {folder} is unfinished, so its counts would be too low. Wait for the "
                "command that is making it, or run that command again to resume."
            )
        shards = [
            Shard(**entry | {"path": folder.absolute() / Path(entry["path"]).name})
            for entry in manifest["shards"]
        ]
        return cls(folder, shards)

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
