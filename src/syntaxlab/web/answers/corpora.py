"""The corpora and models to choose from, and corpora made ready for searching."""

from dataclasses import dataclass
from pathlib import Path

from syntaxlab.corpus.sources import is_corpus_file
from syntaxlab.corpus.store import is_store
from syntaxlab.corpus.ud import catalogue
from syntaxlab.corpus.ud.listing import listed_treebanks
from syntaxlab.corpus.ud.names import PREFIX
from syntaxlab.folders import is_hidden
from syntaxlab.web.answers.asked import Chosen, version_of
from syntaxlab.web.workspace import EXPORTS, RESULTS, SAMPLES, UPLOADS, Workspace


@dataclass(frozen=True)
class Choice:
    name: str
    """As a command takes it."""
    title: str
    where: str
    """`given`, `folder`, `sample`, or as `treebanks` says."""
    language: str | None = None
    family: str | None = None


@dataclass(frozen=True)
class Choices:
    folder: str
    corpora: list[Choice]
    probes: list[str]


@dataclass(frozen=True)
class Size:
    words: int
    version: str


def choices(workspace: Workspace) -> Choices:
    found = [Choice(name, Path(name).name or name, "given") for name in workspace.corpora]
    found += [Choice(path.as_posix(), path.name, "folder") for path in _in_folder()]
    found += map(_sample, sorted(SAMPLES.glob("UD_*")))
    found += [
        Choice(PREFIX + row.treebank, row.treebank, row.where, row.language, row.family)
        for row in listed_treebanks()
        if row.where == "local" or row.treebank not in catalogue.WITHOUT_WORDS
    ]
    by_name = {choice.name: choice for choice in reversed(found)}
    unique = [choice for choice in found if by_name[choice.name] is choice]
    probes = [path.name for path in _entries(Path()) if path.suffix in (".probe", ".safetensors")]
    return Choices(str(Path.cwd()), unique, probes)


def _entries(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if not is_hidden(path))


def _in_folder() -> list[Path]:
    paths = [*_entries(Path()), *_entries(Path(UPLOADS))]
    others = {Path(UPLOADS), Path(EXPORTS), Path(RESULTS)}
    return [path for path in paths if path not in others and _is_corpus(path)]


def _is_corpus(path: Path) -> bool:
    if not path.is_dir():
        return is_corpus_file(path)
    return is_store(path) or any(map(is_corpus_file, _entries(path)))


def _sample(folder: Path) -> Choice:
    name = folder.name.removeprefix("UD_")
    language = catalogue.language_of(name)
    return Choice(str(folder), name, "sample", language.name, language.family)


def prepare(workspace: Workspace, asked: Chosen) -> Size:
    """Downloading and indexing take longer than a search may."""
    searcher = asked.searcher(workspace)
    return Size(sum(shard.words for shard in searcher.shards), version_of(searcher))
