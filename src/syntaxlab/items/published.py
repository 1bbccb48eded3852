"""Sets of minimal pairs, as their authors publish them."""

from pathlib import Path
from typing import Any

import pandas as pd

from syntaxlab.errors import InputError
from syntaxlab.files import parse_json, read_text
from syntaxlab.items.items import BAD, CELL, GOOD, Items, Regions
from syntaxlab.items.syntaxgym import Formula
from syntaxlab.trees.joining import join_regions


def filled_lines(path: Path) -> list[tuple[int, str]]:
    lines = enumerate(read_text(path).split("\n"), 1)
    return [(number, line.strip()) for number, line in lines if line.strip()]


def read_json_lines(path: Path) -> pd.DataFrame:
    records = {
        number: parse_json(line, f"{path}, line {number},") for number, line in filled_lines(path)
    }
    for number, record in records.items():
        if not isinstance(record, dict):
            raise InputError(f"{path}, line {number}: expected an object, as in BLiMP.")
    return (
        pd.DataFrame(list(records.values()), list(records), dtype=object).fillna("").astype("str")
    )


def read_clams(path: Path) -> pd.DataFrame:
    """Each False line is paired with the True line above it."""
    pairs: list[list[str]] = []
    for number, line in filled_lines(path):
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


def read_syntaxgym(path: Path, name: str) -> Items:
    data: Any = parse_json(read_text(path), path)
    rows, regions = [], []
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
                passage = join_regions(texts.get(number, "") for number in numbers)
                regions.append(Regions(names, passage))
                rows.append((*key, passage.text))
        conditions = {condition for _, _, condition, _ in rows}
        predictions = [
            Formula(p["formula"], numbers, conditions, path) for p in data["predictions"]
        ]
    except InputError:
        raise
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise InputError(f"{path} is not a SyntaxGym suite: it lacks or garbles {error}.") from None
    table = pd.DataFrame(rows, columns=[*CELL, "sentence"])
    return Items(table, regions, formulas={name: predictions} if predictions else {})
