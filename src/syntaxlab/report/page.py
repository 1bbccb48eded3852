"""Self-contained HTML pages: a run's report, and a page of drawn matches."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from syntaxlab.files import StrPath, write_bytes
from syntaxlab.outputs import check_output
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


def write_report(folder: StrPath, *, overwrite: bool = False) -> Path:
    """Draw a saved run's page, its PDF figures and its LaTeX tables. One that is there and would
    change, such as a table edited for a paper, is replaced only with `overwrite`."""
    from syntaxlab.report.record import open_run

    run = open_run(folder)
    drawn = {run.folder / name: data for name, data in _report_files(run.record).items()}
    changed = [path for path in drawn if not path.exists() or path.read_bytes() != drawn[path]]
    for name in ("tables", "figures"):
        (run.folder / name).mkdir(exist_ok=True)
    for path in changed:
        check_output(path, overwrite)
    for path in changed:
        write_bytes(path, drawn[path], overwrite=overwrite)
    return run.report


def _report_files(record: dict[str, Any]) -> dict[str, bytes]:
    from syntaxlab.report.figures import draw_figure

    files = {}
    for block in (block for section in record["sections"] for block in section["blocks"]):
        name = Path(block.get("name", "")).name
        if block["kind"] == "table":
            files[f"tables/{name}.tex"] = latex(block).encode()
            block |= formatted(block)
        elif block["kind"] == "figure":
            block["svg"], files[f"figures/{name}.pdf"] = draw_figure(block)
        elif block["kind"] == "trees":
            block["trees"] = [(title, Drawing(**tree).svg()) for title, tree in block["trees"]]
    details = {
        title: json.dumps(record[key], indent=1, ensure_ascii=False)
        for title, key in (("Models and data", "provenance"), ("Every setting", "study"))
    }
    files["report.html"] = render("report.html", run=record, details=details).encode()
    return files


def shown_match(match: "Match") -> dict[str, Any]:
    """What the `match` template draws."""
    return {
        "pieces": match.pieces(),
        "svg": Drawing.from_sentence(match.sentence, match.words).svg(),
        "origin": match.origin,
    }


def matches_page(request: str, matches: Sequence["Match"], note: str) -> str:
    return render("matches.html", request=request, matches=map(shown_match, matches), note=note)
