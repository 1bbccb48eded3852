"""A trained probe, and its file."""

from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

import numpy as np

from syntaxlab.arguments import checked
from syntaxlab.arrays import Array
from syntaxlab.errors import InputError, warn
from syntaxlab.files import StrPath, fingerprint, write_bytes
from syntaxlab.lm.checkpoint import DECLARED_START, IN_MEMORY, Checkpoint, locate
from syntaxlab.lm.scoring import Scoring
from syntaxlab.outputs import check_output
from syntaxlab.probes.tensor_files import DAMAGE, packed, unpacked

FORMAT = 1
Kind = Literal["distance", "depth", "polar", "control"]
SELECTION_SCORE = {"distance": "uuas", "depth": "nspr", "polar": "las", "control": "uuas"}


@dataclass(frozen=True)
class Training:
    kind: Kind = "distance"
    rank: int = 128
    seed: int = 0
    recipe: bool = False

    def __post_init__(self) -> None:
        if self.kind not in SELECTION_SCORE:
            raise InputError(f"A probe's kind is one of {', '.join(SELECTION_SCORE)}.")
        if not 1 <= self.rank <= 8192:
            raise InputError(f"A probe's rank is from 1 to 8192, not {self.rank}.")
        if self.recipe and self.kind == "polar":
            raise InputError("The published recipe does not cover polar probes. Leave it out.")


@dataclass(frozen=True, eq=False, repr=False)
class Probe:
    matrix: Array
    """State size × rank."""
    prototypes: Array
    """Relations × rank for a polar probe; empty otherwise."""
    labels: list[str]
    layer: int
    training: Training
    model: dict[str, Any]
    treebank: dict[str, Any]
    layers: list[dict[str, Any]]
    """Dev scores of every layer that this one was chosen from."""
    baseline: dict[str, Any]
    """Dev scores of the linear chain."""
    left_out: dict[str, int]

    @property
    def scores(self) -> dict[str, Any]:
        return next(row for row in self.layers if row["layer"] == self.layer)

    @property
    def key(self) -> str:
        return fingerprint(self.layer, self.matrix.tobytes().hex())

    def __repr__(self) -> str:
        return f"<{self.training.kind} probe for {self.model['name']}: {self.scores}>"

    def describe(self) -> dict[str, Any]:
        described = {k: v for k, v in vars(self).items() if not isinstance(v, np.ndarray)}
        return described | {"training": vars(self.training)}

    @checked
    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        """A file that exists is replaced only with `overwrite`."""
        check_output(Path(path), overwrite)
        write_bytes(Path(path), self.to_bytes(), overwrite=overwrite)

    def to_bytes(self) -> bytes:
        tensors = {"matrix": self.matrix, "prototypes": self.prototypes}
        return packed(tensors, self.describe(), FORMAT)

    @classmethod
    def from_bytes(cls, data: bytes, place: object) -> Probe:
        try:
            tensors, facts = unpacked(data, FORMAT, f"Probe {place}")
            facts["training"] = Training(**facts["training"])
            return cls(tensors["matrix"], tensors["prototypes"], **facts)
        except DAMAGE:
            raise InputError(f"{place} is not a syntaxlab probe, or is damaged.") from None

    def checkpoint(self, model: StrPath | Scoring | None, trust_remote_code: bool) -> Checkpoint:
        """The model that the probe was trained on, under its own name or another. A module in the
        user's hands is taken on trust."""
        trained_on = self.model["name"]
        found = self._find(model, trust_remote_code)
        if found.live:
            if (found.name, found.weights) != (trained_on, self.model["weights"]):
                warn(
                    f"This probe was trained on {trained_on}, and nothing checks that the module "
                    f"of {found.name} still has those weights."
                )
        elif found.weights != self.model["weights"]:
            raise InputError(
                f"This probe was trained on {trained_on}, and {found.name} has "
                "other weights. Train a probe for it with: syntaxlab probe train"
            )
        # A probe that names no start token was trained with the declared one.
        return replace(found, start=self.model.get("start", DECLARED_START))

    def _find(self, model: StrPath | Scoring | None, trust_remote_code: bool) -> Checkpoint:
        if isinstance(model, Scoring):
            return model.checkpoint
        if model:
            return locate(model, trust_remote_code=trust_remote_code)
        if self.model["weights"] == IN_MEMORY:
            raise InputError(
                "This probe was trained on a module in memory, which no file holds. "
                "Give that model too, in Python, as model=load_model(module, tokenizer=…)."
            )
        name = self.model["name"]
        return locate(name, self.model["revision"], trust_remote_code=trust_remote_code)


@checked
def load_probe(path: StrPath) -> Probe:
    """A probe's file, or the name of a model for which one is shipped."""
    if not Path(path).is_file():
        for probe in shipped_probes():
            if str(path) in (probe.model["name"], probe.model["name"].partition("/")[2]):
                return probe
        names = ", ".join(probe.model["name"] for probe in shipped_probes())
        raise InputError(f"There is no probe file {str(path)!r}. Probes are shipped for: {names}.")
    return Probe.from_bytes(Path(path).read_bytes(), path)


def shipped_probes() -> list[Probe]:
    folder = Path(str(files("syntaxlab.probes") / "shipped"))
    return [load_probe(file) for file in sorted(folder.glob("*.safetensors"))]


def shipped_probe(checkpoint: Checkpoint, training: Training) -> Probe | None:
    if checkpoint.start is not None:
        return None
    for probe in shipped_probes():
        if probe.model["weights"] == checkpoint.weights and probe.training == training:
            return probe
    return None
