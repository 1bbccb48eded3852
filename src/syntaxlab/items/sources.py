"""How a study names the files or DataFrames that hold its items."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from pydantic import BeforeValidator, InstanceOf, PlainSerializer, WithJsonSchema


def as_sources(sources: Any) -> Any:
    listed = sources if isinstance(sources, list | tuple) else [sources]
    return [os.fspath(source) if isinstance(source, os.PathLike) else source for source in listed]


def _names(sources: Sequence[Any]) -> list[str]:
    return [source for source in sources if isinstance(source, str)]


Sources = Annotated[
    list[str | InstanceOf[pd.DataFrame]],
    BeforeValidator(as_sources),
    PlainSerializer(_names),
    WithJsonSchema({"type": ["array", "string"], "items": {"type": "string"}}),
]


def located(sources: Sources, find: Callable[[str], str]) -> list[Path | pd.DataFrame]:
    return [Path(find(source)) if isinstance(source, str) else source for source in sources]
