"""Options and output that several commands share."""

import json
import math
import os
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from syntaxlab.errors import InputError

Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Device = Annotated[str | None, Option(help="cpu, cuda or mps. By default, the best there is.")]
Revision = Annotated[str | None, Option(help="A branch, tag or commit of the model.")]
WorkerCount = Annotated[int | None, Option(help="Local workers. By default, one for each core.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Work on this Dask cluster.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier work in that folder.")]


def print_json(value: Any) -> None:
    print(json.dumps(_finite(value), ensure_ascii=False))


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def check_output(
    path: Path | None,
    suffixes: tuple[str, ...] = (),
    inputs: list[Any] | None = None,
    read_back: str | None = None,
) -> None:
    """Before the work starts. `read_back` is a suffix that an input folder is searched for."""
    if path is None:
        return
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(
            f"The name of this output must end in {' or '.join(suffixes)}, and {path} does not."
        )
    if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise InputError(
            f"Cannot write to {path}. Name a file in a folder that exists and is writable."
        )
    for given in (Path(name).resolve() for name in inputs or []):
        if path.resolve() == given:
            raise InputError(f"{path} is one of the inputs, and would be lost. Name another file.")
        if path.suffix.lower() == read_back and path.resolve().is_relative_to(given):
            raise InputError(
                f"{path} would count as input next time. Name a file in another folder."
            )
