"""Subspaces that were trained for interventions, and their file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from syntaxlab.arguments import checked
from syntaxlab.arrays import Array
from syntaxlab.errors import InputError, counted
from syntaxlab.files import StrPath, write_bytes
from syntaxlab.outputs import check_output
from syntaxlab.probes.tensor_files import DAMAGE, packed, unpacked

FORMAT = 1


class Label(NamedTuple):
    method: str
    trained_on: str
    seed: str
    """Blank for a method that has none."""
    layer: int
    region: str


@dataclass(frozen=True, eq=False, repr=False)
class Directions:
    bases: Array
    """Subspaces × state size × rank."""
    labels: Sequence[Label]
    words: Sequence[str]
    """Those that a test must hold out."""
    model: dict[str, Any]
    training: dict[str, Any]

    @property
    def table(self) -> pd.DataFrame:
        """A row for each of `bases`."""
        return pd.DataFrame(self.labels, columns=Label._fields)

    def __repr__(self) -> str:
        size = f"{counted(len(self.labels), 'subspace')} of rank {self.bases.shape[2]}"
        return f"<{size} in {self.model['name']}>"

    @checked
    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        """A file that exists is replaced only with `overwrite`."""
        check_output(Path(path), overwrite)
        write_bytes(Path(path), self.to_bytes(), overwrite=overwrite)

    def to_bytes(self) -> bytes:
        facts = {
            "labels": [label._asdict() for label in self.labels],
            "words": list(self.words),
            "model": self.model,
            "training": self.training,
        }
        return packed({"bases": self.bases}, facts, FORMAT)


@checked
def load_directions(path: StrPath) -> Directions:
    """A file that `intervene` or a study saved."""
    if not Path(path).is_file():
        raise InputError(f"There is no file of directions {str(path)!r}.")
    try:
        tensors, facts = unpacked(Path(path).read_bytes(), FORMAT, f"The file {path}")
        labels = [Label(**label) for label in facts["labels"]]
        return Directions(
            tensors["bases"], labels, facts["words"], facts["model"], facts["training"]
        )
    except DAMAGE:
        raise InputError(f"{path} holds no syntaxlab directions, or is damaged.") from None
