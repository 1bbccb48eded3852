"""Study files: finding, reading, overriding and copying them."""

import json
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from syntaxlab.errors import InputError, quote_advice, suggest
from syntaxlab.files import StrPath, read_json, read_text, write_json, write_text
from syntaxlab.outputs import check_output
from syntaxlab.studies.schema import Study

_BUILTIN = Path(__file__).parent / "builtin"
_STARTER = Path(__file__).parent / "starter.toml"
SCHEMA_FILE = "syntaxlab.schema.json"


@dataclass(frozen=True)
class StudyFile:
    name: str
    study: Study
    folder: Path
    """What the file's paths are relative to."""

    def find(self, name: str) -> str:
        """A path beside the study file, or else the name as it is."""
        beside = self.folder / name
        return str(beside) if name and beside.exists() else name

    def inputs(self) -> list[Path]:
        """The files of items, labels and text that the study names, or has in folders it names."""
        study = self.study
        names = [name for language in study.languages.values() for name in language.corpus]
        names += study.preferences.stimuli if study.preferences else []
        names += study.counts.labels if study.counts else []
        found = []
        for path in (Path(self.find(name)) for name in names):
            found += (
                [file for file in path.glob("*") if file.is_file()] if path.is_dir() else [path]
            )
        return found


def _path(study: StrPath) -> Path:
    builtin = {path.stem: path for path in _BUILTIN.glob("*.toml")}
    if Path(study).is_file():
        return Path(study)
    if str(study) not in builtin:
        raise InputError(
            f"{str(study)!r} is not a file or a built-in study. {suggest(str(study), builtin)}"
        )
    return builtin[str(study)]


def read_study(study: StrPath, overrides: Mapping[str, Any] | None = None) -> StudyFile:
    path = _path(study)
    text = read_text(path)
    try:
        data = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        line = re.search(r"at line (\d+)", str(error))
        advice = quote_advice(text, int(line[1])) if line else None
        raise InputError(f"{study} is not valid TOML: {error}. {advice or ''}".strip()) from None
    for key, value in (overrides or {}).items():
        table, (*outer, last) = data, _key_path(key)
        for name in outer:
            table = table.setdefault(name, {})
            if not isinstance(table, dict):
                raise InputError(f"Cannot set {key}: {name} is not a table. Set all of {name}.")
        table[last] = value
    folder = Path.cwd() if path.parent == _BUILTIN else path.absolute().parent
    return StudyFile(path.stem, Study.checked(data, study), folder)


def _key_path(key: str) -> list[str]:
    return [quoted or bare.strip() for quoted, bare in re.findall(r'"([^"]*)"|([^."]+)', key)] or [
        key
    ]


def parse_setting(setting: str) -> tuple[str, Any]:
    key, _, value = setting.partition("=")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        if advice := quote_advice(value):
            raise InputError(f"Cannot read --set {setting}. {advice}") from None
        raise InputError(
            f"Cannot read --set {setting}. The value is TOML, so text needs quotes: "
            f"--set '{key}={json.dumps(value or 'text')}'"
        ) from None


def json_schema() -> dict[str, Any]:
    schema = Study.model_json_schema()
    # The short forms that the validators expand.
    models, definitions = schema["properties"]["models"], schema["$defs"]
    models["items"] = {"anyOf": [{"type": "string"}, models["items"]]}
    slots = definitions["Template"]["properties"]["slots"]
    slots["additionalProperties"] = {"anyOf": [{"type": "array"}, slots["additionalProperties"]]}
    definitions["Language"]["properties"]["corpus"]["type"] = ["array", "string"]
    return schema


def new_study(file: StrPath, source: StrPath | None = None, *, overwrite: bool = False) -> Path:
    """Write a commented study file, and beside it the schema that gives editors completion."""
    path, original = Path(file), _path(source) if source else _STARTER
    schema = path.parent / SCHEMA_FILE
    check_output(path, overwrite, [original])
    check_output(schema, overwrite or _is_our_schema(schema))
    text = read_text(original)
    if not text.startswith("#:schema"):
        text = f"#:schema ./{SCHEMA_FILE}\n{text}"
    write_text(path, text, overwrite=overwrite)
    write_json(schema, json_schema(), overwrite=True)
    return path


def _is_our_schema(path: Path) -> bool:
    """All the studies of a folder share one."""
    try:
        return bool(read_json(path)["title"] == Study.__name__)
    except (InputError, KeyError, TypeError):
        return False
