"""`run`, `new`, `report`, `reorder` and `audit`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import syntaxlab
from syntaxlab.cli.options import (
    Device,
    Json,
    Overwrite,
    Scheduler,
    TrustRemoteCode,
    WorkerCount,
    print_json,
)
from syntaxlab.errors import counted
from syntaxlab.progress import say
from syntaxlab.study.builtins import builtin_studies
lazy from syntaxlab.sheets.written import csv_text
lazy from syntaxlab.study.file import parse_setting

app = Typer()
Study = Annotated[str, Argument(help=f"A file, or one of: {', '.join(builtin_studies())}.")]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override a key. VALUE is TOML.")
]
AllowCommand = Annotated[
    bool, Option("--allow-command", help="Let the study run the parser command that it names.")
]


def _settings(given: list[str] | None) -> dict[str, Any]:
    return dict(map(parse_setting, given or []))


@app.command()
def run(
    study: Study,
    out: Annotated[Path | None, Option(help="By default, a new folder in results/.")] = None,
    settings: Settings = None,
    check: Annotated[
        bool, Option("--check", help="Only validate, and show sample stimuli.")
    ] = False,
    device: Device = None,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    allow_command: AllowCommand = False,
    trust_remote_code: TrustRemoteCode = False,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Run a study and write its report."""
    if check:
        description = syntaxlab.check_study(study, _settings(settings))
        return print_json({"check": description}) if json else print(description)
    done = syntaxlab.run_study(
        study,
        out,
        _settings(settings),
        device=device,
        workers=workers,
        scheduler=scheduler,
        allow_command=allow_command,
        trust_remote_code=trust_remote_code,
        overwrite=overwrite,
    )
    if not json:
        return print(done)
    verdicts = done.record["predictions"]
    return print_json(
        {"report": str(done.report), "findings": done.headlines, "predictions": verdicts}
    )


@app.command()
def new(
    file: Path,
    source: Annotated[
        str | None, Option("--from", metavar="STUDY", help="A study to copy.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a commented study file to edit."""
    print(syntaxlab.new_study(file, source, overwrite=overwrite))


@app.command()
def report(folder: Path, overwrite: Overwrite = False) -> None:
    """Redraw a saved run, without models."""
    print(syntaxlab.write_report(folder, overwrite=overwrite))


@app.command()
def reorder(study: Study, settings: Settings = None, allow_command: AllowCommand = False) -> None:
    """Print a study's sentences in all four orders, as CSV."""
    print(
        csv_text(syntaxlab.reorder(study, _settings(settings), allow_command=allow_command)), end=""
    )


@app.command()
def audit(
    source: Annotated[str, Argument(help="A run's folder, or a study.")],
    out: Annotated[Path, Option(help="A page (.html) or a sheet (.xlsx, .csv).")],
    language: Annotated[str | None, Option(help="Draw from this language.")] = None,
    order: Annotated[
        str | None, Option(help="A [structure]'s cell. By default, the predicted gap.")
    ] = None,
    table: Annotated[str | None, Option(help="A table of matches.")] = None,
    cell: Annotated[
        str | None, Option(help="Its cell, such as '[verb=give, share=true]'. By default, all.")
    ] = None,
    pairs: Annotated[str | None, Option(help="A table of pairs, to be judged blind.")] = None,
    size: int = 30,
    seed: int = 0,
    allow_command: AllowCommand = False,
    overwrite: Overwrite = False,
) -> None:
    """Draw a sample of one cell's matches, or of pairs, for review."""
    drawn = syntaxlab.draw_sample(
        source,
        language,
        out,
        order=order,
        table=table,
        cell=cell,
        pairs=pairs,
        size=size,
        seed=seed,
        allow_command=allow_command,
        overwrite=overwrite,
    )
    say(
        f"{counted(drawn, 'case')}. Once they are labelled, name the labels' file in the"
        " `labels` of what they were drawn from: [matches.NAME], [pairs.NAME] or [counts]."
    )
    print(out)
