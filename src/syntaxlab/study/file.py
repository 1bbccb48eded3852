"""Studies: finding, reading, overriding and copying them."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from syntaxlab.arguments import checked
from syntaxlab.errors import InputError, Position, quote_advice, suggest
from syntaxlab.files import StrPath, read_json, read_text, write_json, write_text
from syntaxlab.outputs import check_output
from syntaxlab.report.record import Run
from syntaxlab.schema import Schema
from syntaxlab.study.builtins import BUILTIN, builtin_studies
from syntaxlab.study.schema import Study

_STARTER = Path(__file__).parent / "starter.toml"
SCHEMA_FILE = "syntaxlab.schema.json"


@dataclass(frozen=True)
class StudyFile:
    name: str
    study: Study
    folder: Path
    """What the file's paths are relative to."""
    guard: Callable[[str], None] | None = None
    """Sees each name before it is read, and may refuse it."""

    def find(self, name: str) -> str:
        """A path beside the study file, or else the name as it is."""
        beside = self.folder / name
        found = str(beside) if name and beside.exists() else name
        if self.guard:
            self.guard(found)
        return found

    def sources(self) -> dict[str, list[str | pd.DataFrame]]:
        """The `stimuli` of each analysis that has some."""
        settings = {name: getattr(self.study, name) for name in self.study.analysis_names}
        return {name: own.stimuli for name, own in settings.items() if hasattr(own, "stimuli")}

    def inputs(self) -> list[Path]:
        """The files of items, labels and text that the study names, or has in folders it names."""
        study = self.study
        names = [name for language in study.languages.values() for name in language.corpus]
        for sources in self.sources().values():
            names += [source for source in sources if isinstance(source, str)]
        if study.counts:
            names += study.counts.labels
        for table in study.matches.values():
            names += [
                *table.corpus,
                *table.labels,
                *([] if "{" in table.request else [table.request]),
            ]
        if study.interventions:
            files = [study.interventions.probe, study.interventions.directions]
            names += [name for name in files if isinstance(name, str)]
        sheets = [own for table in study.humans.values() for own in table.sources.values()]
        names += [*study.frequencies, *(own for own in sheets if isinstance(own, str))]
        names += [name for pairs in study.pairs.values() for name in pairs.files]
        names += [
            name for name in [study.catalogue, *study.lexicons.values()] if isinstance(name, str)
        ]
        found = []
        for path in (Path(self.find(name)) for name in names):
            found += (
                [file for file in path.glob("*") if file.is_file()] if path.is_dir() else [path]
            )
        return found


Source = StrPath | Mapping[str, Any] | Study | Run | StudyFile
"""A file, the name of a built-in study, its settings, or a run to repeat."""


def _path(study: StrPath) -> Path:
    builtin = builtin_studies()
    if Path(study).is_file():
        return Path(study)
    if str(study) not in builtin:
        raise InputError(
            f"{str(study)!r} is not a file or a built-in study. {suggest(str(study), builtin)}"
        )
    return builtin[str(study)]


def read_study(study: Source, overrides: Mapping[str, Any] | None = None) -> StudyFile:
    if isinstance(study, StudyFile):
        changed = _checked(study.name, study.study, overrides, study.folder, study.name)
        return replace(study, study=changed.study)
    if isinstance(study, Run):
        return _checked(
            study.folder.name,
            study.record["study"],
            overrides,
            Path(study.record["folder"]),
            study.folder,
        )
    if isinstance(study, Mapping | Study):
        return _checked("study", study, overrides, Path.cwd(), "The study")
    path = _path(study)
    folder = Path.cwd() if path.parent == BUILTIN else path.absolute().parent
    return _checked(path.stem, _parsed(path, study), overrides, folder, study)


def _parsed(path: Path, place: object) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        advice = quote_advice(text, error.lineno) or ""
        at = Position(str(place), error.lineno, error.colno)
        raise InputError(f"{place} is not valid TOML: {error}. {advice}".strip(), at) from None


def _checked(
    name: str, given: object, overrides: Mapping[str, Any] | None, folder: Path, place: object
) -> StudyFile:
    data = _as_data(given)
    for key, value in (overrides or {}).items():
        *outer, last = _key_path(str(key))
        table = data
        for step in outer:
            if table.get(step) is None:
                table[step] = {}
            table = table[step]
            if not isinstance(table, dict):
                raise InputError(f"Cannot set {key}: {step} is not a table. Set all of {step}.")
        table[last] = _as_data(value)
    return StudyFile(name, Study.checked(data, place), folder)


def _as_data(value: object) -> Any:
    """A copy in dicts and lists, which overrides can change without touching the user's own."""
    if isinstance(value, Schema):
        value = {name: getattr(value, name) for name in value.model_fields_set}
    if isinstance(value, Mapping):
        return {key: _as_data(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_as_data, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else value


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
    models = schema["properties"]["models"]
    definitions = schema["$defs"]
    models["items"] = {"anyOf": [{"type": "string"}, models["items"]]}
    slots = definitions["Template"]["properties"]["slots"]
    slots["additionalProperties"] = {"anyOf": [{"type": "array"}, slots["additionalProperties"]]}
    definitions["Language"]["properties"]["corpus"]["type"] = ["array", "string"]
    table = definitions["MatchTable"]["properties"]
    for name in ("corpus", "against", "means", "labels"):
        table[name]["type"] = ["array", "string"]
    for name in ("corpus", "balance", "forms", "labels"):
        definitions["PairTable"]["properties"][name]["type"] = ["array", "string"]
    table["cross"]["items"]["type"] = ["array", "string"]
    return schema


@checked
def new_study(file: StrPath, source: StrPath | None = None, *, overwrite: bool = False) -> Path:
    """Write a commented study file, and beside it the schema that gives editors completion."""
    path = Path(file)
    original = _path(source) if source else _STARTER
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
    except InputError, KeyError, TypeError:
        return False
