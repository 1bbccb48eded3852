"""What reviewers' labels add to a table of counts."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from syntaxlab.audit.labels import (
    corrected_count,
    item_name,
    item_prefix,
    read_labels,
    reviewer_agreement,
)
from syntaxlab.errors import InputError
from syntaxlab.files import checksum
from syntaxlab.report.numbers import number
from syntaxlab.report.record import Findings
from syntaxlab.studies.context import Context
from syntaxlab.studies.languages import LanguageCorpus


class Audit:
    def __init__(self, context: Context, files: list[str], languages: list[LanguageCorpus]) -> None:
        self.paths = [Path(context.file.find(file)) for file in files]
        self.languages = {language.name: language for language in languages}
        self.cells = (
            dict(list(read_labels(self.paths).groupby(["language", "order"]))) if files else {}
        )
        for name, order in self.cells:
            nodes = context.study.structure.nodes if context.study.structure else ()
            if name not in context.study.languages or sorted(order.split("-")) != sorted(
                map(str.lower, nodes)
            ):
                raise InputError(
                    f"The labels are for {name}, {order}, which is not a cell of this study."
                )

    def report(self, findings: Findings, counts: Mapping[str, Mapping[str, int]]) -> None:
        if not self.paths:
            return
        findings.section("Audit")
        for path in self.paths:
            findings.made_with("labels", path.name, checksum(path))
        corrected, kinds, agreements = [], [], []
        for (name, order), labels in self.cells.items():
            if name not in self.languages:
                continue
            self._check_still_in_cell(name, order, set(labels["item"]))
            cell = {"language": name, "order": order}
            corrected.append(cell | corrected_count(labels, counts[name][order]))
            findings.finding(_sentence(corrected[-1]), f"{name}, {order}")
            tally = labels.value_counts(["reviewer", "label"]).sort_index()
            kinds += [
                cell | {"reviewer": who, "label": label, "cases": n}
                for (who, label), n in tally.items()
            ]
            agreements += [cell | row for row in reviewer_agreement(labels)]
        if not corrected:
            findings.text("The label files hold no labels for these languages.")
        caption = "Precision, with its exact 95% interval. A case is real if any reviewer says so."
        findings.table("audit", pd.DataFrame(corrected), caption)
        findings.table("audit_labels", pd.DataFrame(kinds), "Real cases and types of error.")
        findings.table(
            "audit_agreement", pd.DataFrame(agreements), "Agreement, with Cohen's κ on the labels."
        )

    def _check_still_in_cell(self, name: str, order: str, items: set[str]) -> None:
        language, prefixes = self.languages[name], {item.partition("-")[0] for item in items}
        for match in language.matches(language.request(order=order)):
            if item_prefix(match) in prefixes:
                items.discard(item_name(match))
            if not items:
                return
        raise InputError(
            f"{len(items)} labelled items, such as {min(items)}, are not in {name}, {order}. The"
            " corpus or the pattern has changed since the sample was drawn, so draw a new one."
        )


def _sentence(row: dict[str, Any]) -> str:
    start = (
        f"{row['real']} of {row['reviewed']} reviewed cases are real, out of {row['count']:,}"
        " counted."
    )
    if row["reviewed"] == row["count"]:
        return f"{start} The whole cell was reviewed, so the corrected count is {row['real']}."
    high = f"{number(row['corrected_high'])}"
    if row["real"] == 0:
        return (
            f"{start} That is an upper bound, not zero: with 95% confidence the precision is at"
            f" most {row['precision_high']:.1%}, and up to {high} cases may be real."
        )
    return (
        f"{start} The precision is {row['precision']:.1%}, and the corrected count is "
        f"{number(row['corrected'])} (95% interval {number(row['corrected_low'])} to {high})."
    )
