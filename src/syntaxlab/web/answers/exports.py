"""A search as a file, and as the commands that give the same."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from syntaxlab.query.finding import Finding, Selection
from syntaxlab.query.matching import counted_in
from syntaxlab.query.search import parsed_columns
from syntaxlab.report.matches import DEFAULT_LIMITS, note, save_matches
from syntaxlab.web.answers.asked import Search
from syntaxlab.web.workspace import EXPORTS, Workspace, unused_name
lazy from syntaxlab.sheets.written import write_csv

COUNTS = "counts"


class Export(Search):
    kind: Literal["csv", "conllu", "html", "gb4e", "expex", "tikz", "counts"] = "csv"
    sample: int | None = None
    context: bool = False

    @property
    def suffix(self) -> str:
        if self.kind in ("gb4e", "expex", "tikz"):
            return ".tex"
        return ".csv" if self.kind == COUNTS else f".{self.kind}"

    @property
    def stem(self) -> str:
        return self.kind if self.kind == COUNTS or self.suffix == ".tex" else "matches"


@dataclass(frozen=True)
class Exported:
    file: str
    note: str


def export(workspace: Workspace, asked: Export) -> Exported:
    searcher = asked.searcher(workspace)
    out = unused_name(EXPORTS, asked.stem, asked.suffix)
    if asked.kind == COUNTS:
        counts = counted_in(searcher, asked.whole(), asked.keys, asked.parsed_keys(), asked.seed)
        write_csv(counts.shares(), out, overwrite=False)
        return Exported(out.as_posix(), "Every cell, with its share and its rate.")
    request = asked.parsed()
    limit = DEFAULT_LIMITS.get(asked.suffix) if asked.sample is None else None
    columns = parsed_columns(request, _columns(asked), asked.context)
    finding = Finding(searcher, request, columns, Selection(limit, asked.sample, asked.seed))
    save_matches(finding, out, asked.text, asked.kind, overwrite=False)
    return Exported(out.as_posix(), note(finding))


def _columns(asked: Export) -> list[str]:
    """The matched words, and the keys."""
    forms = [f"{name}.form" for name in asked.parsed().pattern.nodes]
    return list(dict.fromkeys([*forms, *asked.keys])) if asked.keys else []


def commands(workspace: Workspace, asked: Export) -> str:
    options: dict[str, list[str]] = {
        "--to": [asked.to] if asked.to else [],
        "--catalogue": [workspace.catalogue] if workspace.catalogue else [],
        "--seed": [str(asked.seed)] if asked.seed else [],
    }
    flags = {"--enhanced": asked.enhanced, "--unique": asked.unique}
    if asked.kind == COUNTS:
        options["--key"] = asked.keys
    else:
        options["--column"] = _columns(asked)
        options["--cell"] = [f"{key}={label}" for key, label in asked.cell.items()]
        options["--sample"] = [] if asked.sample is None else [str(asked.sample)]
        options["--style"] = [asked.kind] if asked.suffix == ".tex" else []
        flags["--context"] = asked.context
    options["--out"] = [str(Path(asked.stem).with_suffix(asked.suffix))]
    words = ["syntaxlab", "count" if asked.kind == COUNTS else "search", asked.text, *asked.corpora]
    words += [flag for flag, is_set in flags.items() if is_set]
    words += [word for name, values in options.items() for own in values for word in (name, own)]
    return shlex.join(words)
