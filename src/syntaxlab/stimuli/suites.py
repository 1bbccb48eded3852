"""Minimal-pair sets as their authors publish them, and users' own sheets, as one long table."""

import re
import warnings
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from syntaxlab.errors import InputError, SyntaxlabWarning
from syntaxlab.files import parse_json, plain_suffix, read_text, without_compression
from syntaxlab.sheets.reading import WORKBOOKS, read_sheet
from syntaxlab.stimuli.predictions import Prediction
from syntaxlab.stimuli.templates import FRAME, Stimuli, Template
from syntaxlab.trees.joining import join_regions
from syntaxlab.trees.sentence import Passage

GOOD, BAD = "good", "bad"
ITEM = ["paradigm", "item"]
_WIDE_COLUMNS = [
    (GOOD, BAD),
    ("sentence_good", "sentence_bad"),
    ("good_sentence", "bad_sentence"),
    ("grammatical", "ungrammatical"),
    ("acceptable", "unacceptable"),
    ("source_sentence", "target_sentence"),
    ("sen", "wrong_sen"),
]
_LONG_COLUMNS = ["item", "condition", "sentence"]
_CONDITIONS = {
    name: role for pair in _WIDE_COLUMNS for name, role in zip(pair, (GOOD, BAD), strict=True)
}
_SLIPS = {
    "a no-break space or another invisible character": r"[\x00-\x1f\xa0\xad\u200b\u202f\ufeff]",
    "two spaces in a row": "  ",
    "a judgement mark in front": r"^[*?#]+\s?\w",
}
_SHEETS = (".csv", ".tsv", *WORKBOOKS)
_SUFFIXES = (*_SHEETS, ".jsonl", ".json", ".txt")


@dataclass(frozen=True)
class Suite:
    table: pd.DataFrame
    """`paradigm`, `item`, `condition`, `sentence`, and whatever else the source has."""
    regions: dict[tuple[str, str, str], tuple[list[str], Passage]] = field(default_factory=dict)
    """By paradigm, item and condition: the regions' names, and where they are."""
    predictions: dict[str, list[Prediction]] = field(default_factory=dict)
    """By paradigm."""
    files: list[Path] = field(default_factory=list)


def is_condition(conditions: pd.Series, name: str) -> pd.Series:
    """`good` and `bad` also stand for their usual synonyms, in any letter case."""
    is_named = conditions == name
    return is_named | (conditions.str.lower().map(_CONDITIONS) == name)


def _lines(path: Path) -> list[tuple[int, str]]:
    lines = enumerate(read_text(path).split("\n"), 1)
    return [(number, line.strip()) for number, line in lines if line.strip()]


def read_sentence_list(path: Path) -> list[str] | None:
    """A text file's lines, or None if the path is a set of pairs."""
    if path.is_dir() or plain_suffix(path) in _SUFFIXES[:-1]:
        return None
    lines = [line for _, line in _lines(path)]
    if not lines:
        raise InputError(f"{path} is empty.")
    if any(line.lower().startswith(("true\t", "false\t")) for line in lines):
        return None
    _warn_of_slips(lines)
    return lines


def _warn_of_slips(sentences: Collection[str]) -> None:
    for slip, pattern in _SLIPS.items():
        if odd := [sentence for sentence in sentences if re.search(pattern, sentence)]:
            message = (
                f"{len(odd)} sentences have {slip}, which a model reads as written. The first is"
                f" {odd[0]!r}."
            )
            warnings.warn(message, SyntaxlabWarning, stacklevel=1)


def _repeats_an_item(table: pd.DataFrame) -> pd.Series:
    """Marks the rows of items whose sentences are all those of an earlier item of the paradigm."""
    cells = pd.util.hash_pandas_object(table[["condition", "sentence"]], index=False)
    whole = cells.groupby([table["paradigm"], table["item"]]).transform("sum")
    first = table["item"].groupby([table["paradigm"], whole]).transform("first")
    return table["item"] != first


def read_suite(paths: Sequence[Path], factors: Sequence[str] = ()) -> Suite:
    """A long sheet may have the columns `factors` in place of `condition`."""
    files = [(file, name) for path in paths for file, name in _files(path, path)]
    suites = [_read_file(file, name, factors) for file, name in files]
    table = pd.concat([suite.table for suite in suites], ignore_index=True)
    _warn_of_slips(table["sentence"])
    repeated = table.duplicated([*ITEM, "condition"])
    if repeated.any():
        row = table[repeated].iloc[0]
        raise InputError(
            f"In {row['paradigm']}, item {row['item']} has condition {row['condition']!r} twice. "
            "Give each item a name of its own."
        )
    if copies := len(table[_repeats_an_item(table)].drop_duplicates(ITEM)):
        message = f"{copies} items repeat an earlier one. Each counts, so intervals are too narrow."
        warnings.warn(message, SyntaxlabWarning, stacklevel=1)
    return Suite(
        table,
        {key: value for suite in suites for key, value in suite.regions.items()},
        {key: value for suite in suites for key, value in suite.predictions.items()},
        [file for file, _ in files],
    )


def _files(path: Path, root: Path) -> Iterator[tuple[Path, str]]:
    """A folder's own sets or, if it has none, those of its subfolders."""
    if not path.is_dir():
        named = Path(path.name) if path == root else path.relative_to(root)
        yield path, without_compression(named).with_suffix("").as_posix()
        return
    entries = [
        e
        for e in sorted(path.iterdir())
        if not e.name.upper().startswith((".", "~$", "README", "LICEN"))
    ]
    files = [entry for entry in entries if entry.is_file() and plain_suffix(entry) in _SUFFIXES]
    folders = [entry for entry in entries if entry.is_dir()]
    if not files and not folders:
        raise InputError(f"Folder {path} holds no sets ({', '.join(_SUFFIXES)}).")
    if files and folders:
        skipped = ", ".join(folder.name for folder in folders)
        warnings.warn(
            f"Only the files in {path} are read, not: {skipped}", SyntaxlabWarning, stacklevel=1
        )
    for entry in files or folders:
        yield from _files(entry, root)


def _read_file(path: Path, name: str, factors: Sequence[str]) -> Suite:
    suffix = plain_suffix(path)
    if suffix == ".json":
        return _syntaxgym(path, name)
    if suffix in _SHEETS:
        names = [*_CONDITIONS, *_LONG_COLUMNS, "paradigm", "region", *factors]
        table = read_sheet(path, names)
    else:
        table = _json_lines(path) if suffix == ".jsonl" else _clams(path)
    if table.empty:
        raise InputError(f"{path} has no items.")
    if "paradigm" not in table:
        table["paradigm"] = name
    for good, bad in _WIDE_COLUMNS:
        if good in table and bad in table:
            return Suite(_from_wide(table, good, bad))
    if factors and "condition" not in table and set(factors) <= set(table):
        table["condition"] = _conditions(table, factors)
    if not set(_LONG_COLUMNS) <= set(table):
        raise InputError(
            f"{path} needs the columns good and bad, or else item, condition and sentence. "
            f"It has: {', '.join(table.columns.drop('paradigm'))}."
        )
    return _from_long(table, path)


def _conditions(table: pd.DataFrame, factors: Sequence[str]) -> list[str]:
    return ["-".join(levels) for levels in table[list(factors)].astype("str").to_numpy()]


def _from_wide(table: pd.DataFrame, good: str, bad: str) -> pd.DataFrame:
    table = table.rename(columns={name: f"given_{name}" for name in ("condition", "sentence")})
    if "item" not in table or table.duplicated(ITEM).any() or (table["item"] == "").any():
        table = table.rename(columns={"item": "given_item"})
        table["item"] = (table.groupby("paradigm").cumcount() + 1).astype("str")
    sides = [
        table.drop(columns=[good, bad]).assign(
            condition=condition, sentence=table[column].str.strip()
        )
        for condition, column in ((GOOD, good), (BAD, bad))
    ]
    return pd.concat(sides).sort_index(kind="stable")


def _from_long(table: pd.DataFrame, path: Path) -> Suite:
    for column in ("item", "condition"):
        if (blank := table[column] == "").any():
            raise InputError(f"{path}, line {blank.idxmax()}: the {column} is blank. Fill it in.")
    if "region" not in table:
        return Suite(table)
    groups = table.groupby([*ITEM, "condition"], sort=False)
    resumed = table.duplicated([*ITEM, "condition", "region"]) & (
        groups["region"].shift() != table["region"]
    )
    if resumed.any():
        raise InputError(
            f"{path}, line {resumed.idxmax()}: this item and condition had this region earlier. "
            "Give each item, and each separate region, a name of its own."
        )
    regions = {key: (list(rows["region"]), join_regions(rows["sentence"])) for key, rows in groups}
    whole = groups.head(1).drop(columns="region")
    return Suite(whole.assign(sentence=[passage.text for _, passage in regions.values()]), regions)


def _json_lines(path: Path) -> pd.DataFrame:
    records = {number: parse_json(line, f"{path}, line {number},") for number, line in _lines(path)}
    for number, record in records.items():
        if not isinstance(record, dict):
            raise InputError(f"{path}, line {number}: expected an object, as in BLiMP.")
    return (
        pd.DataFrame(list(records.values()), list(records), dtype=object).fillna("").astype("str")
    )


def _clams(path: Path) -> pd.DataFrame:
    """Each False line is paired with the True line above it."""
    pairs: list[list[str]] = []
    for number, line in _lines(path):
        label, _, sentence = line.partition("\t")
        if label.lower() == "true":
            pairs.append([sentence, ""])
        elif label.lower() != "false" or not pairs:
            raise InputError(
                f"{path}, line {number}: expected True or False, a tab and a sentence, with True"
                " first."
            )
        elif pairs[-1][1]:
            pairs.append([pairs[-1][0], sentence])
        else:
            pairs[-1][1] = sentence
    return pd.DataFrame(pairs, columns=[GOOD, BAD])


def _syntaxgym(path: Path, name: str) -> Suite:
    data: Any = parse_json(read_text(path), path)
    rows, regions = [], {}
    try:
        if data["meta"].get("metric", "sum") != "sum":
            raise InputError(
                f"{path} uses the metric {data['meta']['metric']!r}; only sum is supported."
            )
        numbers = sorted(map(int, data["region_meta"]))
        names = [f"{number} {data['region_meta'][str(number)]}" for number in numbers]
        for item in data["items"]:
            for condition in item["conditions"]:
                key = (name, str(item["item_number"]), condition["condition_name"])
                texts = {
                    int(r["region_number"]): r["content"].strip() for r in condition["regions"]
                }
                if unknown := texts.keys() - set(numbers):
                    raise KeyError(f"region {min(unknown)} in region_meta")
                regions[key] = names, join_regions(texts.get(number, "") for number in numbers)
                rows.append((*key, regions[key][1].text))
        conditions = {condition for _, _, condition in regions}
        predictions = [
            Prediction(p["formula"], numbers, conditions, path) for p in data["predictions"]
        ]
    except InputError:
        raise
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise InputError(f"{path} is not a SyntaxGym suite: it lacks or garbles {error}.") from None
    table = pd.DataFrame(rows, columns=["paradigm", *_LONG_COLUMNS])
    return Suite(table, regions, {name: predictions} if predictions else {})


def template_suite(template: Template, stimuli: Stimuli, factors: Sequence[str]) -> Suite:
    """An item is all that stays the same when only the factors change."""
    table, varying, identity = stimuli.table.copy(), set(factors), []
    for name, attributes in stimuli.attributes.items():
        depends_on = template.slots[name].depends_on if name != FRAME else None
        if varying & {name, depends_on, *attributes}:
            varying.add(name)
        identity += [c for c in [name, *attributes] if c in table and c not in varying]
    if missing := [factor for factor in factors if factor not in table]:
        raise InputError(f"Template: no slot or frame has the attribute {missing[0]!r}.")
    numbers = table.groupby(identity, sort=False).ngroup() + 1 if identity else 1
    condition = _conditions(table, factors)
    table = table.assign(paradigm="template", item=numbers, condition=condition).astype(
        {"item": "str"}
    )
    if (repeated := table.duplicated(["item", "condition"], keep=False)).any():
        first = table[repeated].sort_values(["item", "condition"])["sentence"].iloc[:2]
        raise InputError(
            f"Template: {first.iloc[0]!r} and {first.iloc[1]!r} are the same item in the same "
            "condition. Give fillers that belong together an attribute, such as `lemma`."
        )
    if not table.duplicated("item").any():
        raise InputError(
            "Template: no two sentences form an item, since each differs in one of"
            f" {', '.join(identity)}. An attribute of the fillers that are compared must be the"
            " same for those that belong together."
        )
    table = table[~_repeats_an_item(table)]  # A frame that lacks a slot comes once for each filler.
    keys = zip(table["paradigm"], table["item"], table["condition"], strict=True)
    filled = (stimuli.filled[row] for row in table.index)
    regions = [
        (list(f.regions), Passage(f.passage.text, tuple(f.regions.values()))) for f in filled
    ]
    return Suite(table.reset_index(drop=True), dict(zip(keys, regions, strict=True)))
