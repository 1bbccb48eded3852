"""The study files in the working folder. What is on disk is the only copy."""

import codecs
import hashlib
import re
import shutil
import tomllib
from dataclasses import dataclass
from pathlib import Path

from syntaxlab.errors import InputError
from syntaxlab.files import atomic, read_text, write_text
from syntaxlab.folders import is_hidden
from syntaxlab.schema import Schema
from syntaxlab.study.builtins import builtin_studies
from syntaxlab.web.workspace import Workspace, own_path, unused_name
lazy from syntaxlab.study.file import new_study

_NOT_STUDIES = {"pyproject.toml", "ruff.toml", "uv.toml", "Cargo.toml"}


class Named(Schema):
    file: str

    @property
    def path(self) -> Path:
        if Path(self.file).suffix != ".toml" or not own_path(self.file).is_file():
            raise InputError(f"The working folder has no study {self.file}.")
        return own_path(self.file)


class Changed(Named):
    text: str
    version: str | None
    """Of the file that was edited. With None, the text is saved under a new name."""


class Copied(Schema):
    source: str = ""
    """A built-in study; by default, the starter."""


@dataclass(frozen=True)
class Listed:
    name: str
    title: str


@dataclass(frozen=True)
class Studies:
    files: list[Listed]
    builtin: list[Listed]


@dataclass(frozen=True)
class Saved:
    file: str
    version: str
    text: str
    is_conflict: bool = False
    """The file had changed, so it was left as it is, and this is its text."""


def studies(_: Workspace) -> Studies:
    paths = sorted([*Path().glob("*.toml"), *Path().glob("*/*.toml")])
    visible = [path for path in paths if not (is_hidden(path) or is_hidden(path.parent))]
    own = [path for path in visible if path.name not in _NOT_STUDIES]
    return Studies(
        [Listed(path.as_posix(), _title(path)) for path in own],
        [Listed(name, _title(path)) for name, path in builtin_studies().items()],
    )


def _title(path: Path) -> str:
    try:
        is_ours = path in builtin_studies().values()
        return str(tomllib.loads(read_text(path if is_ours else own_path(path))).get("title", ""))
    except InputError, tomllib.TOMLDecodeError:
        return ""


def _version(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _saved(file: str, data: bytes, is_conflict: bool = False) -> Saved:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8 text. Save it again as UTF-8.") from None
    return Saved(file, _version(data), re.sub("\r\n?", "\n", text), is_conflict)


def read_study(_: Workspace, asked: Named) -> Saved:
    return _saved(asked.file, asked.path.read_bytes())


def save_study(_: Workspace, asked: Changed) -> Saved:
    if asked.version is None:
        return created(Path(asked.file), asked.text)
    path = asked.path
    before = path.read_bytes()
    if _version(before) != asked.version:
        return _saved(asked.file, before, is_conflict=True)
    data = asked.text.replace("\n", "\r\n" if b"\r\n" in before else "\n").encode()
    if before.startswith(codecs.BOM_UTF8):
        data = codecs.BOM_UTF8 + data
    with atomic(path, overwrite=True) as partial:
        partial.write_bytes(data)
        shutil.copymode(path, partial)
    return _saved(asked.file, data)


def created(like: Path, text: str) -> Saved:
    """A new file, under that name or the next that is free."""
    path = unused_name(str(like.parent), like.stem, ".toml")
    write_text(path, text, overwrite=False)
    return _saved(path.as_posix(), text.encode())


def copy_study(_: Workspace, asked: Copied) -> Saved:
    source = builtin_studies().get(asked.source)
    if asked.source and not source:
        raise InputError(f"There is no built-in study {asked.source}.")
    path = new_study(unused_name(".", asked.source or "study", ".toml"), source)
    return _saved(path.as_posix(), path.read_bytes())
