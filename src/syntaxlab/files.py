"""Atomic writes, checksums, and text files."""

import bz2
import gzip
import hashlib
import json
import lzma
import os
import unicodedata
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from syntaxlab.errors import InputError

StrPath = str | os.PathLike[str]
PARTIAL = ".partial"
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_ARCHIVE = "is an archive. Unpack it, and name the files or their folder."
_WORKBOOK = "is a kind of workbook that syntaxlab does not read. Save it as .xlsx or .csv."
_NOT_TEXT = {
    **dict.fromkeys([".zip", ".tar", ".tgz", ".tbz2", ".txz", ".7z", ".rar"], _ARCHIVE),
    **dict.fromkeys([".zst", ".lz4"], "is compressed, but not as .gz, .bz2 or .xz. Unpack it."),
    **dict.fromkeys([".xls", ".xlsb", ".ods", ".numbers"], _WORKBOOK),
    **dict.fromkeys([".xlsx", ".xlsm"], "is a workbook, and this takes a text file."),
    **dict.fromkeys([".doc", ".docx", ".odt", ".pdf", ".rtf"], "is a document. Save it as text."),
    **dict.fromkeys([".rds", ".rdata", ".rda", ".sav", ".dta"], "is not text. Save it as CSV."),
}


def fingerprint(*parts: object) -> str:
    """A name for whatever these JSON-like parts determine."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def exists_error(path: Path) -> InputError:
    return InputError(
        f"{path} exists. Name a new file, or add --overwrite (in Python, overwrite=True)."
    )


@contextmanager
def atomic(path: Path, *, overwrite: bool) -> Iterator[Path]:
    """A path to write to, which becomes `path` only if the block finishes."""
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
    try:
        yield partial
        if not overwrite:
            _claim(path)
        partial.replace(path)
    except OSError as error:
        if error.filename is None or str(error.filename) == str(partial):
            raise OSError(error.errno, error.strerror or str(error), str(path)) from error
        raise
    finally:
        partial.unlink(missing_ok=True)


def _claim(path: Path) -> None:
    """Of two runs that write the same file, only one gets past this."""
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        raise exists_error(path) from None


def write_bytes(path: Path, data: bytes | memoryview, *, overwrite: bool) -> None:
    with atomic(path, overwrite=overwrite) as partial:
        partial.write_bytes(data)


def write_text(path: Path, text: str, *, overwrite: bool) -> None:
    write_bytes(path, text.encode(), overwrite=overwrite)


def write_json(path: Path, value: object, *, overwrite: bool) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n", overwrite=overwrite)


def without_compression(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in _OPENERS else path


def plain_suffix(path: Path) -> str:
    """`.conllu` for `a.conllu.gz`."""
    return without_compression(path).suffix.lower()


def refuse_unreadable(path: Path) -> None:
    if cause := _NOT_TEXT.get(plain_suffix(path)):
        raise InputError(f"{path} {cause}")


@contextmanager
def reading(path: Path, *, binary: bool = False) -> Iterator[IO[Any]]:
    """Open a user's file, plain or compressed, and name it in any failure to read it."""
    refuse_unreadable(path)
    opener = _OPENERS.get(path.suffix.lower(), open)
    try:
        with opener(path, "rb") if binary else opener(path, "rt", encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is damaged or cut short ({error}). Fetch it again.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def read_text(path: Path) -> str:
    with reading(path) as file:
        return composed(file.read())


def parse_json(text: str, place: object) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{place} is not valid JSON: {error}.") from None


def read_json(path: Path) -> Any:
    with reading(path) as file:
        return parse_json(file.read(), path)
