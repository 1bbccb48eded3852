"""Self-contained HTML pages: a run's report, and a page of drawn matches."""

import json
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from syntaxlab.arguments import checked
from syntaxlab.files import StrPath, write_bytes
from syntaxlab.outputs import check_output
from syntaxlab.report.glossary import MEANINGS
from syntaxlab.report.tables import latex, page_parts, screen_parts
from syntaxlab.trees.drawing import Drawing
from syntaxlab.trees.scripts import runs_leftward
lazy from syntaxlab.query.found import Match
lazy from syntaxlab.report.cards import card
lazy from syntaxlab.report.figures import draw_figure, narrow_svg
lazy from syntaxlab.report.labels import Labels
lazy from syntaxlab.report.record import Run, open_run


@cache
def _environment() -> Environment:
    loader = PackageLoader("syntaxlab.report")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@checked
def write_report(folder: StrPath, *, overwrite: bool = False) -> Path:
    """Draw a saved run's page, its PDF figures and its LaTeX tables. One that is there and would
    change, such as a table edited for a paper, is replaced only with `overwrite`."""
    run = open_run(folder)
    drawn = {run.folder / name: data for name, data in _report_files(run).items()}
    changed = [path for path in drawn if not path.exists() or path.read_bytes() != drawn[path]]
    for name in ("tables", "figures"):
        (run.folder / name).mkdir(exist_ok=True)
    for path in changed:
        check_output(path, overwrite)
    for path in changed:
        write_bytes(path, drawn[path], overwrite=overwrite)
    return run.report


def _report_files(run: Run) -> dict[str, bytes]:
    files, figures = {}, {}
    for block in run.blocks():
        name = Path(block.get("name", "")).name
        if block["kind"] == "table":
            files[f"tables/{name}.tex"] = latex(block).encode()
        elif block["kind"] == "figure":
            wide, files[f"figures/{name}.pdf"] = draw_figure(block)
            figures[block["name"]] = {"wide": wide, "narrow": narrow_svg(block)}
    page = render(
        "report.html",
        **_summary(run),
        figures=figures,
        page_parts=page_parts,
        screen_parts=screen_parts,
        keys=_keys(run),
        tree_svg=lambda saved: Drawing(**saved).svg(),
        settings={
            "Models and data": run.record["provenance"],
            "Every setting": run.record["study"],
        },
        as_json=partial(json.dumps, ensure_ascii=False),
    )
    return files | {"report.html": page.encode()}


def first_screen(run: Run) -> str:
    """For a notebook."""
    overview = run.record["overview"]
    figures = {overview["name"]: {"narrow": narrow_svg(overview)}} if overview else {}
    return render("notebook.html", **_summary(run), figures=figures, report=run.report)


def _summary(run: Run) -> dict[str, Any]:
    labels = Labels(run.record["labels"])
    return {
        "run": run.record,
        "cards": [card(result, labels) for result in run.predictions.values()],
        "models": list(run.record["provenance"].get("models", {})),
    }


def _keys(run: Run) -> dict[str, dict[str, str]]:
    """By table: the meanings of its statistics, unless an open table above has given them."""
    keys = {}
    explained: set[str] = set()
    for block in run.blocks():
        if block["kind"] == "table":
            new = [name for name in block["columns"] if name in MEANINGS and name not in explained]
            keys[block["name"]] = {name.replace("_", " "): MEANINGS[name] for name in new}
            if not block["folded"]:
                explained.update(new)
    return keys


def shown_match(match: Match) -> dict[str, Any]:
    """What the `match` template draws."""
    return {
        "pieces": match.pieces(),
        "svg": Drawing.from_sentence(match.sentence, match.words).svg(),
        "origin": match.origin,
        "direction": "rtl" if runs_leftward(match.sentence.text) else "ltr",
        "translation": match.sentence.translation,
        "columns": match.values,
    }


def matches_page(request: str, matches: Sequence[Match], note: str) -> str:
    return render("matches.html", request=request, matches=map(shown_match, matches), note=note)
