"""A shard's columns, each read when it is first needed, and its text only as codes."""

from typing import Self

import pyarrow as pa
lazy import pyarrow.parquet as pq

from syntaxlab.arrays import Array
from syntaxlab.corpus.store import Shard
from syntaxlab.trees.rows import COLUMNS, integers, numbers_of

_TEXTS = [name for name in COLUMNS if name not in ("sentence", "key", "head_key", "word", "head")]


class Coded:
    def __init__(self, shard: Shard) -> None:
        shard.verify()
        self.shard = shard
        self._file = pq.ParquetFile(
            shard.path, memory_map=True, read_dictionary=_TEXTS, pre_buffer=False
        )
        self.size: int = self._file.metadata.num_rows
        self._columns: dict[str, pa.Array] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def _column(self, name: str) -> pa.Array:
        if name not in self._columns:
            chunks = self._file.read([name], use_threads=False)[0]
            is_whole = chunks.num_chunks == 1
            self._columns[name] = chunks.chunk(0) if is_whole else chunks.combine_chunks()
        return self._columns[name]

    def numbers(self, name: str) -> Array:
        return numbers_of(self._column(name))

    def codes(self, name: str) -> tuple[Array, pa.Array]:
        """Each row's place among the column's values, and those values."""
        column = self._column(name)
        return numbers_of(column.indices), column.dictionary

    def take_codes(self, name: str, rows: Array) -> pa.Array:
        """Without Arrow's compute functions, which take long to import."""
        codes, values = self.codes(name)
        taken = codes.take(rows)
        return pa.DictionaryArray.from_arrays(integers(taken, taken >= 0), values, safe=False)

    def take(self, name: str, rows: Array) -> pa.Array:
        taken = self._column(name).take(integers(rows))
        return taken.dictionary_decode() if name in _TEXTS else taken
