"""The cache folder, atomic writes, checksums, and text files."""

import bz2
import gzip
import hashlib
import json
import lzma
import os
import shutil
import unicodedata
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from platformdirs import user_cache_path

from syntaxlab.errors import InputError

StrPath = str | os.PathLike[str]
PARTIAL = ".partial"
_OWN_FOLDER = ".made-by-syntaxlab"
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def cache_root() -> Path:
    return Path(os.environ.get("SYNTAXLAB_CACHE") or user_cache_path("syntaxlab")).absolute()


def cache_folder(kind: str) -> Path:
    folder = cache_root() / kind
    if not folder.is_dir():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _OWN_FOLDER).touch()
    return folder


def clear_cache(kind: str) -> None:
    folder = cache_root() / kind
    if (folder / _OWN_FOLDER).exists():
        shutil.rmtree(folder)
    elif folder.exists():
        raise InputError(f"syntaxlab did not make {folder}, so it leaves clearing that to you.")


def folder_bytes(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def visible_files(folder: Path) -> list[Path]:
    """Hidden folders hold editors' and git's copies, and a UD repository has its sources too."""
    return sorted(
        file
        for file in folder.rglob("*")
        if file.is_file()
        and not any(
            part.startswith(".") or part == "not-to-release"
            for part in file.relative_to(folder).parts
        )
    )


def fingerprint(*parts: object) -> str:
    """A name for whatever these JSON-like parts determine."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A path to write to, which becomes `path` only if the block finishes."""
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        if error.filename is None or str(error.filename) == str(partial):
            raise OSError(error.errno, error.strerror or str(error), str(path)) from error
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def without_compression(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in _OPENERS else path


def plain_suffix(path: Path) -> str:
    """`.conllu` for `a.conllu.gz`."""
    return without_compression(path).suffix.lower()


@contextmanager
def reading(path: Path, *, binary: bool = False) -> Iterator[IO[Any]]:
    """Open a user's file, plain or compressed, and name it in any failure to read it."""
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
