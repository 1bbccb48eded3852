"""Finding a model's files and saying exactly which model they are, without PyTorch."""

import re
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from syntaxlab.errors import InputError
from syntaxlab.files import StrPath, checksum, fingerprint

_SMALL_FILES = ["*.json", "*.txt", "*.model"]
_WEIGHTS = ["model.safetensors", "model-*.safetensors"]


@dataclass(frozen=True)
class Checkpoint:
    name: str
    folder: Path
    revision: str | None
    weights: str
    """Identifies the weights, wherever they lie and whatever they are called."""
    settings: str
    """Identifies the configuration and the tokenizer."""
    untrained_seed: int | None = None

    @property
    def key(self) -> str:
        return fingerprint(self.weights, self.settings)

    def untrained(self, seed: int) -> "Checkpoint":
        """The same architecture with random weights."""
        weights = fingerprint("untrained", self.settings, seed)
        return replace(self, name=f"{self.name} (untrained)", weights=weights, untrained_seed=seed)

    def describe(self) -> dict[str, str | None]:
        return {"name": self.name, "revision": self.revision, "weights": self.weights}


def locate(name: StrPath, revision: str | None = None, *, weights: bool = True) -> Checkpoint:
    """A folder's model, or a Hugging Face model, which is downloaded if need be."""
    patterns = _WEIGHTS if weights else []
    folder, commit = Path(name).expanduser(), None
    if not folder.is_dir():
        folder = _download(str(name), revision, _SMALL_FILES + patterns)
        commit = folder.name
    elif revision:
        raise InputError(f"{name} is a folder, which has no revision {revision!r}. Remove one.")
    found = _checksums(folder, patterns)
    if (weights and not found) or not (folder / "config.json").is_file():
        raise InputError(
            f"Model {name} lacks config.json or safetensors weights. Pickled weights are not "
            "loaded: convert them with transformers' save_pretrained(), and name that folder."
        )
    settings = _checksums(folder, _SMALL_FILES)
    return Checkpoint(str(name), folder, commit, fingerprint(found), fingerprint(settings))


def _download(name: str, revision: str | None, patterns: list[str]) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    fetch = partial(
        snapshot_download, name, revision=revision, allow_patterns=patterns, ignore_patterns="*/*"
    )
    try:
        with ExitStack() as stack:
            with suppress(FileNotFoundError):
                fetch(local_files_only=True)
                stack.enter_context(
                    disable_progress_bars()
                )  # It is here; only check for a newer one.
            return Path(str(fetch()))
    except Exception as error:  # The hub's client raises many unrelated types.
        cause = str(error).strip().splitlines()[0] if str(error).strip() else type(error).__name__
        raise InputError(
            f"Cannot find model {name!r}: it is not a folder, and Hugging Face does not give it "
            f"({cause[:200]}). Check the name, the revision and your connection."
        ) from None


def _checksums(folder: Path, patterns: list[str]) -> list[str]:
    files = sorted(file for pattern in patterns for file in folder.glob(pattern))
    return [_stored_checksum(file) or checksum(file) for file in files]


def _stored_checksum(file: Path) -> str | None:
    """The hub's cache names a large file by its SHA-256, which saves reading it."""
    blob = file.resolve()
    is_blob = blob.parent.name == "blobs" and re.fullmatch("[0-9a-f]{64}", blob.name)
    return blob.name if is_blob else None


def model_files(folder: Path) -> list[Path]:
    return [file for pattern in _SMALL_FILES + _WEIGHTS for file in folder.glob(pattern)]
