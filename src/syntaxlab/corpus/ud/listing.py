"""Which treebanks there are, and which of them are at hand."""

from fnmatch import fnmatchcase
from typing import NamedTuple

lazy import pandas as pd

from syntaxlab.arguments import checked
from syntaxlab.corpus.ud import catalogue
from syntaxlab.corpus.ud.github import treebank_folder
from syntaxlab.corpus.ud.names import local_data, local_treebanks, parse_name
from syntaxlab.errors import InputError, suggest


class Treebank(NamedTuple):
    treebank: str
    language: str
    genus: str | None
    family: str | None
    where: str


@checked
def treebanks(name: str = "ud:*") -> pd.DataFrame:
    """The treebanks that a name like `ud:Russian-*` or `ud:*@2.18` can mean, with the language,
    genus and family of each. `where` is `local` (in SYNTAXLAB_DATA), `downloaded` or `online`."""
    return pd.DataFrame(listed_treebanks(name))


def listed_treebanks(name: str = "ud:*") -> list[Treebank]:
    wanted = parse_name(name)
    data = local_data()
    release = wanted.release or (data.release if data else catalogue.DEFAULT_RELEASE)
    local = local_treebanks(data) if data and data.release == release else []
    names = sorted({*catalogue.in_release(release), *local})
    rows = []
    for treebank in [each for each in names if fnmatchcase(each, wanted.pattern)]:
        language = catalogue.language_of(treebank)
        where = "local" if treebank in local else _elsewhere(treebank, release)
        rows.append(Treebank(treebank, language.name, language.genus, language.family, where))
    if not rows:
        raise InputError(
            f"The catalogue has no treebank {wanted.pattern} in release {release}. "
            + suggest(wanted.pattern, names)
        )
    return rows


def _elsewhere(treebank: str, release: str) -> str:
    if treebank in catalogue.WITHOUT_WORDS:
        return "published without words"
    return "downloaded" if any(treebank_folder(treebank, release).glob("*.conllu")) else "online"
