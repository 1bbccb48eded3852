"""A run: what a study found, as sections of findings, tables and figures, and how it was made."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from syntaxlab.errors import InputError, check_format, suggest
from syntaxlab.files import StrPath, read_json, write_json
from syntaxlab.sheets.written import read_own_csv, write_csv
from syntaxlab.trees.drawing import Drawing

FORMAT = 1
RECORD = "run.json"
OUTPUTS = (RECORD, "report.html", "tables", "figures")


def _plain(table: pd.DataFrame) -> dict[str, Any]:
    """JSON has no NaN or infinity, so they become null and text."""

    def cell(value: Any) -> Any:
        if pd.isna(value):
            return None
        return str(value) if isinstance(value, float) and math.isinf(value) else value

    rows = table.to_dict("split", index=False)["data"]
    return {
        "columns": list(map(str, table.columns)),
        "rows": [list(map(cell, row)) for row in rows],
    }


@dataclass
class Findings:
    """What the analyses add to, in the order of the report."""

    sections: list[dict[str, Any]] = field(default_factory=list)
    headlines: list[str] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    provenance: dict[str, dict[str, Any]] = field(default_factory=dict)

    def section(self, title: str) -> None:
        self.sections.append({"title": title, "blocks": []})

    def _add(self, kind: str, **content: Any) -> None:
        self.sections[-1]["blocks"].append({"kind": kind} | content)

    def text(self, text: str) -> None:
        self._add("text", text=text)

    def finding(self, text: str, topic: str = "") -> None:
        self._add("finding", text=text, topic=topic)

    def table(self, name: str, table: pd.DataFrame, caption: str, *, folded: bool = False) -> None:
        """Shown in the report, and saved as CSV and LaTeX."""
        if len(table):
            self.tables[name] = table
            self._add("table", name=name, caption=caption, folded=folded, **_plain(table))

    def figure(
        self,
        name: str,
        plot: Literal["intervals", "lines", "histograms"],
        table: pd.DataFrame,
        caption: str,
        **roles: Any,
    ) -> None:
        """`roles` name the columns for `x`, `y`, `series` and `panel`, and give `label`."""
        if len(table):
            self._add("figure", name=name, plot=plot, caption=caption, roles=roles, **_plain(table))

    def trees(self, caption: str, drawings: Sequence[tuple[str, Drawing]]) -> None:
        self._add("trees", caption=caption, trees=[[title, vars(d)] for title, d in drawings])

    def made_with(self, kind: str, name: str, facts: Any) -> None:
        self.provenance.setdefault(kind, {})[name] = facts


@dataclass(frozen=True, repr=False)
class Run:
    folder: Path
    record: dict[str, Any]

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    @property
    def headlines(self) -> list[str]:
        return list(self.record["headlines"])

    def table(self, name: str) -> pd.DataFrame:
        if name not in self.record["tables"]:
            raise InputError(
                f"The run has no table {name!r}. {suggest(name, self.record['tables'])}"
            )
        return read_own_csv(self.folder / "tables" / f"{name}.csv")

    def __repr__(self) -> str:
        return "\n".join([self.record["study"]["title"], *self.headlines, f"Report: {self.report}"])


def open_run(folder: StrPath) -> Run:
    if not (Path(folder) / RECORD).is_file():
        raise InputError(
            f"{folder} is not a run: it has no {RECORD}. Name a folder that `run` wrote."
        )
    record = read_json(Path(folder) / RECORD)
    check_format(
        record.get("format") if isinstance(record, dict) else None, FORMAT, f"Run {folder}"
    )
    if missing := {"study", "created", *vars(Findings())} - record.keys():
        raise InputError(f"Run {folder} is damaged: its {RECORD} has no {min(missing)!r}.")
    return Run(Path(folder), record)


def save_run(folder: Path, findings: Findings, facts: dict[str, Any]) -> Run:
    (folder / "tables").mkdir(parents=True)
    for name, table in findings.tables.items():
        write_csv(table, folder / "tables" / f"{name}.csv", overwrite=False)
    record = {"format": FORMAT} | facts | vars(findings) | {"tables": list(findings.tables)}
    write_json(folder / RECORD, record, overwrite=False)
    return open_run(folder)
