"""Options and output that several commands share."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from syntaxlab.errors import InputError
lazy from syntaxlab.corpus.sources import named_paths
lazy from syntaxlab.lm.checkpoint import model_files

Corpora = Annotated[
    list[str], Argument(metavar="CORPUS...", help="CoNLL-U files, folders, stores or ud: names.")
]
Request = Annotated[str, Argument(help="A Grew request, or a file that holds one.")]
Lexicons = Annotated[
    list[str] | None, Option("--lexicon", metavar="NAME=FILE", help="A word list: a sheet or .lex.")
]
Catalogue = Annotated[
    Path | None, Option(help="A sheet with the corpus, language, genus and family of your corpora.")
]
Seed = Annotated[int, Option(min=0, help="For whatever is drawn at random.")]
To = Annotated[str | None, Option(metavar="sud", help="Convert UD trees to SUD first.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Device = Annotated[str | None, Option(help="cpu, cuda or mps. By default, the best there is.")]
Revision = Annotated[str | None, Option(help="A branch, tag or commit of the model.")]
Start = Annotated[
    str | None, Option(metavar="TOKEN", help="A causal model's start token, if not its own.")
]
Regions = Annotated[
    str | None, Option(metavar="A,B,…", help="The sheet's columns that are regions, in order.")
]
TrustRemoteCode = Annotated[
    bool, Option("--trust-remote-code", help="Let a model run the code that comes with it.")
]
WorkerCount = Annotated[int | None, Option(help="Local workers. By default, one for each core.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Work on this Dask cluster.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what is already there.")]


def print_json(value: Any) -> None:
    print(json.dumps(_finite(value), ensure_ascii=False))


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def corpus_paths(corpora: list[str]) -> list[Path]:
    """The files and stores that these names stand for."""
    return [path for name in corpora for path in named_paths(name)]


def comma_separated(text: str) -> list[str]:
    return [part.strip() for part in text.split(",")]


def named_files(given: list[str] | None, option: str) -> dict[str, str]:
    files: dict[str, str] = {}
    for each in given or []:
        name, _, file = each.partition("=")
        if not file or name in files:
            raise InputError(f"Write {option} NAME=FILE, once for each name, and not {each}.")
        files[name] = file
    return files


def request_inputs(
    request: str, corpora: list[str], files: Sequence[str | Path | None]
) -> list[Path]:
    named = [*files, None if "{" in request else request]
    return corpus_paths(corpora) + [Path(file) for file in named if file]


def model_paths(name: str) -> list[Path]:
    """The files of a model in a folder. Hugging Face's own cache is no place for an output."""
    folder = Path(name).expanduser()
    return model_files(folder) if folder.is_dir() else []
