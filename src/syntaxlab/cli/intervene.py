"""`intervene`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import syntaxlab
from syntaxlab.cli.options import (
    Device,
    Json,
    Overwrite,
    Regions,
    Revision,
    Seed,
    Start,
    comma_separated,
    print_json,
)
from syntaxlab.errors import InputError
from syntaxlab.outputs import check_output, refuse_read_back
lazy from syntaxlab.items.reading import set_files
lazy from syntaxlab.sheets.written import write_csv

app = Typer()
_Names = list[str] | None


@app.command()
def intervene(
    sheet: Annotated[
        Path, Argument(help="Items in regions and two conditions, each with its own continuation.")
    ],
    model: Annotated[str, Option(help="A Hugging Face name or a folder.")],
    method: Annotated[
        _Names, Option(help="patch (the default), das, means, logistic, random or probe.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="CSV", help="Write each site's effect.")] = None,
    plot: Annotated[Path | None, Option(metavar="PDF", help="Draw the map.")] = None,
    save: Annotated[Path | None, Option(metavar="FILE", help="Save the directions.")] = None,
    directions: Annotated[Path | None, Option(metavar="FILE", help="Test saved ones.")] = None,
    regions: Regions = None,
    separator: Annotated[str | None, Option(help="Between regions.")] = None,
    condition: Annotated[str | None, Option(help="Its column, if not condition.")] = None,
    levels: Annotated[
        str | None, Option(metavar="A,B", help="The two conditions, if there are more.")
    ] = None,
    continuation: Annotated[str | None, Option(help="The region that is predicted.")] = None,
    at: Annotated[_Names, Option(metavar="REGION", help="Patch only here.")] = None,
    layer: Annotated[list[int] | None, Option(help="Patch only this. 0 is the embeddings.")] = None,
    unit: Annotated[_Names, Option(help="A region or column whose values are held out.")] = None,
    by: Annotated[str | None, Option(help="A column whose values are measured apart.")] = None,
    transfer: Annotated[
        Path | None, Option(metavar="CSV", help="Test each one's directions on the others.")
    ] = None,
    max_items: Annotated[int | None, Option(help="Test at most this many of each.")] = None,
    rank: Annotated[int | None, Option(help="Of the subspace. By default, 1.")] = None,
    seeds: Annotated[int | None, Option(help="Repetitions. By default, 3.")] = None,
    steps: Annotated[int | None, Option(help="Of DAS. By default, 100.")] = None,
    control: Annotated[bool, Option(help="Also train DAS on arbitrary continuations.")] = True,
    probe: Annotated[Path | None, Option(help="A probe's file, if not the usual probe.")] = None,
    seed: Seed = 0,
    start: Start = None,
    revision: Revision = None,
    device: Device = None,
    cache: Annotated[bool, Option(help="Keep finished work, and reuse it.")] = True,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Test whether a model uses a difference, by exchanging hidden states."""
    default = [] if directions else ["patch"]
    methods = [name for each in method or default for name in comma_separated(each)]
    inputs = [*set_files(sheet), *filter(None, [probe, directions])]
    _check_outputs(sheet, inputs, [out, transfer], plot, save, overwrite)
    if save and not {"das", "means", "logistic"} & set(methods):
        raise InputError("--save is for the methods das, means and logistic.")
    settings: dict[str, Any] = {
        "regions": regions and comma_separated(regions),
        "separator": separator,
        "condition": condition,
        "levels": levels and comma_separated(levels),
        "continuation": continuation,
        "at": at,
        "layers": layer,
        "unit": unit,
        "by": by,
        "transfer": bool(transfer),
        "max_items": max_items,
        "rank": rank,
        "seeds": seeds,
        "steps": steps,
        "control": control,
    }
    given = {name: value for name, value in settings.items() if value is not None}
    loaded = syntaxlab.load_model(model, device=device, cache=cache, start=start, revision=revision)
    found = syntaxlab.intervene(
        sheet, loaded, methods, probe=probe, directions=directions, seed=seed, **given
    )
    for path, rows in ((out, found.table), (transfer, found.transfer)):
        if path:
            write_csv(rows, path, overwrite=overwrite)
    if save and found.directions:
        found.directions.save(save, overwrite=overwrite)
    if plot:
        found.plot(plot, overwrite=overwrite)
    if json:
        tables = {"rows": found.table, "best": found.best, "left_out": found.left_out}
        records = {name: own.to_dict("records") for name, own in tables.items()}
        print_json(records | {"model": loaded.describe()})
    else:
        print(found)


def _check_outputs(
    sheet: Path,
    inputs: list[Path],
    tables: list[Path | None],
    plot: Path | None,
    save: Path | None,
    overwrite: bool,
) -> None:
    for table in tables:
        refuse_read_back(table, ".csv", [sheet])
        check_output(table, overwrite, inputs, (".csv",))
    check_output(plot, overwrite, inputs, (".pdf",))
    check_output(save, overwrite, inputs, (".safetensors",))
    places = [table.resolve() for table in tables if table]
    if len(set(places)) < len(places):
        raise InputError("--out and --transfer need different files.")
