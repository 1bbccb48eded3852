"""This process's DuckDB, within limits on memory and disk."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import duckdb

from syntaxlab.cores import reuse_freed_memory, usable_cores
from syntaxlab.corpus.workers import WORKER_COUNT

Connection = duckdb.DuckDBPyConnection
_UNITS = ["bytes", "KiB", "MiB", "GiB", "TiB", "PiB"]
_open_connections: set[Connection] = set()


@cache
def _database() -> Connection:
    reuse_freed_memory()
    temporary = Path(tempfile.gettempdir())
    database = duckdb.connect(
        config={
            "threads": usable_cores(),
            "temp_directory": str(temporary / f"syntaxlab-{os.getpid()}"),
            "max_temp_directory_size": f"{shutil.disk_usage(temporary).free // 2}B",
            "autoinstall_known_extensions": False,
            "enable_external_file_cache": False,
        }
    )
    database.execute(f"SET memory_limit = '{_memory_limit(database)}B'")
    atexit.register(database.close)  # That removes what it has spilled to disk.
    return database


def _memory_limit(database: Connection) -> int:
    """DuckDB's own default heeds a container's or a SLURM job's quota. Half of it is left for
    Arrow and Python, and workers share the rest."""
    [(default,)] = database.execute("SELECT current_setting('memory_limit')").fetchall()
    amount, unit = default.split()
    quota = float(amount) * 1024 ** _UNITS.index(unit)
    share = quota / 2 / int(os.environ.get(WORKER_COUNT, 1))
    return int(min(share, max(1e9, 5e8 * usable_cores())))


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
