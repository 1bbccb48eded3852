"""What the workbench may read and write: its corpora and its working folder."""

from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path

from syntaxlab.errors import InputError
from syntaxlab.folders import is_hidden, list_folder
lazy from syntaxlab.corpus.sources import is_corpus_file

SAMPLES = Path(__file__).parent / "samples"
UPLOADS, EXPORTS, RESULTS = "corpora", "exports", "results"


@dataclass(frozen=True)
class Workspace:
    """The working folder is the current one."""

    corpora: list[str]
    """As they were named when the workbench was started."""
    catalogue: str | None = None

    @cached_property
    def _granted(self) -> list[Path]:
        named = [*self.corpora, *filter(None, [self.catalogue]), str(SAMPLES)]
        paths = [Path(name).expanduser() for name in named]
        return [inner.resolve() for path in paths if path.exists() for inner in _reached(path)]

    def check(self, name: str) -> None:
        """Refuse a path that leads elsewhere, even by a link. Other names, such as a model's or a
        treebank's, pass."""
        path = Path(name).expanduser()
        is_path = path.is_absolute() or ".." in path.parts
        if not name or not (is_path or path.exists()):
            return
        if not self._holds(path) or not all(map(self._holds, _reached(path))):
            raise _outside(
                name, " Copy it into the folder, or name it when you start the workbench."
            )

    def _holds(self, path: Path) -> bool:
        return any(map(path.resolve().is_relative_to, [Path.cwd().resolve(), *self._granted]))


def _outside(name: str | Path, remedy: str = "") -> InputError:
    return InputError(
        f"{name} is outside the working folder, or links to something that is.{remedy}"
    )


def _reached(path: Path) -> list[Path]:
    """Itself, and whatever reading it as a folder would reach by a link."""
    if not path.is_dir():
        return [path]
    listing = list_folder(path)
    real = path.resolve()
    inner = [*listing.files, *listing.stores, *listing.documentation]
    return [path, *(each for each in inner if not each.resolve().is_relative_to(real))]


def own_path(name: str | Path) -> Path:
    """A path in the working folder itself, to write to or to serve."""
    real = Path(name).resolve()
    if not real.is_relative_to(Path.cwd().resolve()):
        raise _outside(name)
    return real


def unused_name(folder: str, stem: str, suffix: str) -> Path:
    own_path(folder).mkdir(exist_ok=True)
    names = (Path(folder, stem + (f"-{n}" if n > 1 else "") + suffix) for n in count(1))
    return next(name for name in names if not name.exists(follow_symlinks=False))


def check_upload(name: str) -> Path:
    """Where a corpus that is added under this name goes."""
    path = Path(UPLOADS, name)
    if path.name != name or is_hidden(path) or not is_corpus_file(path):
        raise InputError(
            f"{name} is not CoNLL-U. Add .conllu files, plain or as .gz, .bz2 or .xz. To parse "
            "raw text first, use `syntaxlab parse`."
        )
    if path.exists(follow_symlinks=False):
        raise InputError(f"{path} is there already. Rename your file to add it too.")
    own_path(UPLOADS).mkdir(exist_ok=True)
    return own_path(path)
