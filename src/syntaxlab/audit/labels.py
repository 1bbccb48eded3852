"""Reviewers' labels, and what they say about a cell's count."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import pandas as pd

from syntaxlab.errors import InputError, check_format, suggest
from syntaxlab.files import fingerprint
from syntaxlab.query.search import Match
from syntaxlab.sheets.reading import read_sheet
from syntaxlab.stats.proportions import agreement, exact_interval

FORMAT = 1
REAL = "real"
LABELS = [
    REAL,
    "tagging",
    "attachment",
    "segmentation",
    "topicalisation or focus",
    "unacceptable string",
]
COLUMNS = ["sentence", "label", "note", "reviewer", "language", "order", "item", "format"]


def item_prefix(match: Match) -> str:
    return "w" + ".".join(map(str, sorted(match.words.values())))


def item_name(match: Match) -> str:
    """The same for the same words of the same sentence, wherever the corpus is kept."""
    return f"{item_prefix(match)}-{fingerprint([word.form for word in match.sentence.words])[:12]}"


def read_labels(paths: Sequence[Path]) -> pd.DataFrame:
    """The labelled rows. A reviewer who gave no name goes by the name of the file."""
    tables = []
    for path in paths:
        table = read_sheet(path, COLUMNS)
        if missing := [name for name in COLUMNS[1:] if name not in table and name != "note"]:
            raise InputError(
                f"{path} has no column {missing[0]!r}. Use a file from `syntaxlab audit`."
            )
        for version in table["format"].str.removesuffix(".0").unique():
            check_format(int(version) if version.isdigit() else None, FORMAT, f"Label file {path}")
        table["label"] = table["label"].str.lower()
        for line, label in table["label"].items():
            if label and label not in LABELS:
                raise InputError(
                    f"{path}, line {line}: {label!r} is not a label. {suggest(label, LABELS)}"
                )
        names = set(table["reviewer"]) - {""}
        table["reviewer"] = table["reviewer"].replace(
            "", names.pop() if len(names) == 1 else path.stem
        )
        tables.append(table[table["label"] != ""])
    labels = pd.concat(tables).drop_duplicates(["language", "order", "item", "reviewer", "label"])
    if (twice := labels.duplicated(["language", "order", "item", "reviewer"])).any():
        row = labels[twice].iloc[0]
        raise InputError(
            f"Reviewer {row['reviewer']!r} gave item {row['item']} two labels. "
            "Keep the newer file, or give each reviewer a name of their own."
        )
    return labels


def corrected_count(labels: pd.DataFrame, count: int) -> dict[str, Any]:
    """One cell's precision. A case is real if any reviewer says so, which never hides a
    counterexample."""
    is_real = (labels["label"] == REAL).groupby(labels["item"]).any()
    real, reviewed = int(is_real.sum()), len(is_real)
    low, high = exact_interval(real, reviewed)
    # The reviewed cases are known, so only the rest of the cell is uncertain.
    return {
        "count": count,
        "reviewed": reviewed,
        "real": real,
        "precision": real / reviewed,
        "precision_low": low,
        "precision_high": high,
        "corrected": count * real / reviewed,
        "corrected_low": max(float(real), count * low),
        "corrected_high": min(float(count - reviewed + real), count * high),
    }


def reviewer_agreement(labels: pd.DataFrame) -> list[dict[str, Any]]:
    by_reviewer = labels.pivot(index="item", columns="reviewer", values="label")
    rows = []
    for first, second in combinations(by_reviewer.columns, 2):
        both = by_reviewer[[first, second]].dropna()
        if len(both):
            same_label, kappa = agreement(list(both[first]), list(both[second]))
            same_verdict, _ = agreement(list(both[first] == REAL), list(both[second] == REAL))
            shares = {"same_verdict": same_verdict, "same_label": same_label, "kappa": kappa}
            rows.append({"reviewers": f"{first}, {second}", "items": len(both)} | shares)
    return rows
