"""Treebanks named like `ud:Basque-BDT/dev,test`."""

import hashlib
import os
import re
from collections.abc import Collection
from functools import partial
from pathlib import Path

from syntaxlab.cache import cache_folder
from syntaxlab.errors import InputError
from syntaxlab.files import plain_suffix, read_json
from syntaxlab.folders import entries, is_hidden

RELEASE = "r2.16"
SPLITS = ("train", "dev", "test")
LISTING_URL = "https://api.github.com/repos/UniversalDependencies/{folder}/contents?ref={release}"
FILE_URL = "https://raw.githubusercontent.com/UniversalDependencies/{folder}/{release}/{file}"
_WITHOUT_TEXT = frozenset(
    {
        "Arabic-NYUAD",
        "English-ESL",
        "English-GUMReddit",
        "French-FTB",
        "Hindi_English-HIENCS",
        "Japanese-BCCWJ",
        "Japanese-BCCWJLUW",
        "Mbya_Guarani-Dooley",
    }
)


def split_of(file_name: str) -> str | None:
    """`train` for `ru_syntagrus-ud-train-a.conllu`."""
    found = re.findall(r"(?<![a-z])(train|dev|test)(?![a-z])", file_name.lower())
    return found[-1] if found else None


def treebank_files(spec: str) -> list[Path]:
    name, _, named = spec.removeprefix("ud:").removeprefix("UD_").partition("/")
    splits = [split.strip() for split in named.split(",")] if named else []
    if not re.fullmatch(r"\w+-\w+", name) or not set(splits) <= set(SPLITS):
        raise InputError(f"Cannot read {spec!r}. Write it like ud:Basque-BDT/dev,test.")
    if data := os.environ.get("SYNTAXLAB_DATA"):
        if not Path(data).is_dir():
            raise InputError(f"SYNTAXLAB_DATA is {data!r}, which is not a folder.")
        if (folder := Path(data) / f"UD_{name}").is_dir():
            names = [file.name for file in entries(folder) if not is_hidden(file)]
            return [folder / file for file in _choose(names, splits, folder)]
    if name in _WITHOUT_TEXT:
        raise InputError(
            f"UD publishes {name} without its words. Restore them as its README says, "
            "and name the restored files."
        )
    return _download(f"UD_{name}", splits)


def _choose(names: Collection[str], splits: list[str], place: object) -> list[str]:
    names = sorted(name for name in names if plain_suffix(Path(name)) == ".conllu")
    present = [split for split in SPLITS if split in map(split_of, names)]
    for split in splits or ([] if present else SPLITS):
        if split not in present:
            raise InputError(
                f"{place} has no {split} split (it has: {', '.join(present) or 'none'}). "
                "Add the file, or name other splits."
            )
    return [name for name in names if split_of(name) in (splits or present)]


def _download(folder: str, splits: list[str]) -> list[Path]:
    from syntaxlab.corpus.download import download

    local = cache_folder("downloads") / f"ud-{RELEASE}" / folder
    listing = download(
        LISTING_URL.format(folder=folder, release=RELEASE),
        local / "listing.json",
        _is_listing,
    )
    hashes = {entry["name"]: entry["sha"] for entry in read_json(listing)}
    return [
        download(
            FILE_URL.format(folder=folder, release=RELEASE, file=file),
            local / Path(file).name,
            partial(_has_git_hash, hashes[file]),
        )
        for file in _choose(hashes, splits, f"{folder} {RELEASE}")
    ]


def _is_listing(path: Path) -> bool:
    try:
        return all(entry["name"] and entry["sha"] for entry in read_json(path))
    except (InputError, KeyError, TypeError):
        return False


def _has_git_hash(expected: str, path: Path) -> bool:
    data = path.read_bytes()
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest() == expected
