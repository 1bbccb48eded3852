"""This process's DuckDB, within limits on memory and disk."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import duckdb

from syntaxlab.corpus.workers import usable_cores

Connection = duckdb.DuckDBPyConnection
_open_connections: set[Connection] = set()


@cache
def _database() -> Connection:
    temporary = Path(tempfile.gettempdir())
    return duckdb.connect(
        config={
            "threads": usable_cores(),
            "memory_limit": f"{max(1000, 500 * usable_cores())}MB",
            "temp_directory": str(temporary / f"syntaxlab-{os.getpid()}"),
            "max_temp_directory_size": f"{shutil.disk_usage(temporary).free // 2}B",
            "autoinstall_known_extensions": False,
            "enable_external_file_cache": False,
        }
    )


@contextmanager
def connection() -> Iterator[Connection]:
    with _database().cursor() as cursor:
        _open_connections.add(cursor)
        try:
            yield cursor
        except RuntimeError as error:
            if "interrupted" in str(error):  # This is how DuckDB reports Ctrl-C.
                raise KeyboardInterrupt from None
            raise
        finally:
            _open_connections.discard(cursor)


@contextmanager
def interruptible() -> Iterator[None]:
    """Pass Ctrl-C on to queries in other threads, which do not see it."""
    try:
        yield
    except KeyboardInterrupt:
        for cursor in list(_open_connections):
            cursor.interrupt()
        raise
