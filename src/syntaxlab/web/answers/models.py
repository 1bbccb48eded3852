"""Trying a model, which stays loaded."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from pydantic import Field

from syntaxlab.errors import InputError
from syntaxlab.lm.model import Model, load_model
from syntaxlab.probes.apply import parse_with_probe
from syntaxlab.probes.saved import Probe, Training, load_probe, shipped_probe
from syntaxlab.progress import say
from syntaxlab.schema import Schema
from syntaxlab.trees.joining import is_mostly_unspaced
from syntaxlab.trees.scripts import runs_leftward
from syntaxlab.web.workspace import Workspace

MAX_SENTENCES = 50


class Sentences(Schema):
    model: str = Field(min_length=1)
    sentences: list[str] = Field(min_length=1, max_length=MAX_SENTENCES)


class Tried(Sentences):
    probe: str = ""
    """By default, the one that is shipped for the model."""
    by: Literal["word", "token"] = "word"


@dataclass(frozen=True)
class Piece:
    text: str
    surprisal: float
    is_unknown: bool


@dataclass(frozen=True)
class Reading:
    sentence: str
    is_leftward: bool
    is_causal: bool
    by: str
    pieces: list[Piece]
    tree: str | None
    """As SVG."""
    no_tree: str | None
    """Why there is none."""


@lru_cache(maxsize=1)
def _loaded(name: str) -> Model:
    say(f"Loading {name}, which is downloaded the first time")
    return load_model(name)


def _model(workspace: Workspace, name: str) -> Model:
    workspace.check(name)
    if _loaded(name).checkpoint.has_changed:
        _loaded.cache_clear()
    return _loaded(name)


def readings(workspace: Workspace, asked: Tried) -> Iterator[Reading]:
    workspace.check(asked.probe)
    model = _model(workspace, asked.model)
    probe = load_probe(asked.probe) if asked.probe else shipped_probe(model.checkpoint, Training())
    for sentence in asked.sentences:
        by: Literal["word", "token"] = "token" if is_mostly_unspaced(sentence) else asked.by
        table = model.surprisal([sentence], by)
        rows = table[[by, "surprisal", "unknown"]].itertuples(index=False)
        pieces = [Piece(text, float(bits), bool(unknown > 0)) for text, bits, unknown in rows]
        tree, no_tree = _tree(probe, sentence, model)
        yield Reading(sentence, runs_leftward(sentence), model.is_causal, by, pieces, tree, no_tree)


def _tree(probe: Probe | None, sentence: str, model: Model) -> tuple[str | None, str | None]:
    if probe is None:
        return None, "No probe is shipped for this model. `syntaxlab probe train` makes one."
    try:
        return parse_with_probe(probe, sentence, model=model).svg(), None
    except InputError as error:
        return None, str(error)


def scores(workspace: Workspace, asked: Sentences) -> list[float]:
    """Log-probabilities, in bits like all else on the page."""
    nats = _model(workspace, asked.model).score(asked.sentences)["logprob"]
    return list(nats / math.log(2))
