"""Self-contained HTML pages: a run's report, and a page of drawn matches."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from syntaxlab.files import StrPath, write_text
from syntaxlab.report.tables import formatted, latex
from syntaxlab.trees.drawing import Drawing

if TYPE_CHECKING:
    from syntaxlab.query.search import Match


@cache
def _environment() -> Environment:
    loader = PackageLoader("syntaxlab.report")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def write_report(folder: StrPath) -> Path:
    """Draw a saved run's page, its PDF figures and its LaTeX tables."""
    from syntaxlab.report.figures import draw_figure
    from syntaxlab.runs.record import open_run

    run = open_run(folder)
    for name in ("tables", "figures"):
        (run.folder / name).mkdir(exist_ok=True)
    for block in (block for section in run.record["sections"] for block in section["blocks"]):
        name = Path(block.get("name", "")).name
        if block["kind"] == "table":
            write_text(run.folder / "tables" / f"{name}.tex", latex(block))
            block |= formatted(block)
        elif block["kind"] == "figure":
            block["svg"] = draw_figure(block, run.folder / "figures" / f"{name}.pdf")
        elif block["kind"] == "trees":
            block["trees"] = [(title, Drawing(**tree).svg()) for title, tree in block["trees"]]
    details = {
        title: json.dumps(run.record[key], indent=1, ensure_ascii=False)
        for title, key in (("Models and data", "provenance"), ("Every setting", "study"))
    }
    write_text(run.report, render("report.html", run=run.record, details=details))
    return run.report


def shown_match(match: "Match") -> dict[str, Any]:
    """What the `match` template draws."""
    return {
        "pieces": match.pieces(),
        "svg": Drawing.from_sentence(match.sentence, match.words).svg(),
        "origin": match.origin,
    }


def matches_page(request: str, matches: Sequence["Match"], note: str) -> str:
    return render("matches.html", request=request, matches=map(shown_match, matches), note=note)
