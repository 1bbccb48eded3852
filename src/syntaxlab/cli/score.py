"""`score`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

import syntaxlab
from syntaxlab.cli.options import (
    Device,
    Json,
    Overwrite,
    Regions,
    Revision,
    Start,
    TrustRemoteCode,
    comma_separated,
    print_json,
)
from syntaxlab.errors import InputError
from syntaxlab.outputs import check_output, refuse_read_back
lazy from syntaxlab.analyses.preferences.file_scores import FileScoring
lazy from syntaxlab.items.layouts import Layout
lazy from syntaxlab.items.reading import read_items, set_files
lazy from syntaxlab.sheets.written import csv_text, write_csv

app = Typer()


@app.command()
def score(
    file: Annotated[
        Path, Argument(help="One sentence a line, a table, a set of pairs, or a folder of sets.")
    ],
    model: Annotated[str, Option(help="A Hugging Face name, a folder, or a served model's name.")],
    out: Annotated[Path | None, Option(metavar="CSV", help="Write the rows here.")] = None,
    by: Annotated[
        Literal["sentence", "word", "token", "region"] | None,
        Option(help="A row for each of these."),
    ] = None,
    mean: Annotated[bool, Option("--mean", help="Average over tokens instead of summing.")] = False,
    prefix: Annotated[str | None, Option(help="Score each line as a continuation of this.")] = None,
    correct: Annotated[bool, Option(help="With --by word: the word-boundary correction.")] = True,
    good: Annotated[str | None, Option(help="The condition predicted to win, if not good.")] = None,
    bad: Annotated[str | None, Option(help="The one that it is compared with, if not bad.")] = None,
    regions: Regions = None,
    separator: Annotated[
        str | None, Option(help="Between regions or after --prefix. By default, as in writing.")
    ] = None,
    plot: Annotated[Path | None, Option(metavar="PDF", help="Plot surprisal by region.")] = None,
    pll: Annotated[
        Literal["within-word", "original"], Option(help="For a masked model.")
    ] = "within-word",
    leading_space: Annotated[
        bool, Option("--leading-space", help="Start each sentence with a space.")
    ] = False,
    start: Start = None,
    dtype: Literal["float32", "bfloat16"] = "float32",
    revision: Revision = None,
    endpoint: Annotated[
        str | None, Option(metavar="URL", help="An OpenAI-compatible server, up to /v1.")
    ] = None,
    tokenizer: Annotated[
        str | None, Option(help="The served model's tokenizer, if not its name.")
    ] = None,
    concurrency: Annotated[int, Option(help="Requests in flight.")] = 8,
    timeout: Annotated[float, Option(help="Seconds to wait for a reply.")] = 120,
    device: Device = None,
    cache: Annotated[bool, Option(help="Keep scores, and reuse them.")] = True,
    trust_remote_code: TrustRemoteCode = False,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Score sentences or minimal pairs with a language model."""
    refuse_read_back(out, ".csv", [file])
    check_output(out, overwrite, set_files(file), (".csv",))
    check_output(plot, overwrite, suffixes=(".pdf",))
    columns = comma_separated(regions) if regions else []
    items = read_items([file], Layout((), columns, separator if prefix is None else None))
    scoring = FileScoring(items, by, good, bad, mean, prefix, separator, correct)
    if (plot or regions) and not items.regions:
        raise InputError(f"{file} has no regions.")
    scorer = syntaxlab.load_model(
        model,
        device=device,
        cache=cache,
        trust_remote_code=trust_remote_code,
        start=start,
        revision=revision,
        dtype=dtype,
        pll=pll,
        leading_space=leading_space,
        endpoint=endpoint,
        tokenizer=tokenizer,
        concurrency=concurrency,
        timeout=timeout,
    )
    scores = scoring.run(scorer)
    if "logprob" in scores.table and scores.table["logprob"].isna().all():
        raise InputError(
            f"Nothing in {file} has a score. For a text that is too long for the model, put a word "
            "in each row and use: syntaxlab surprisal"
        )
    if plot and scores.pairs:
        scores.pairs.plot(plot, overwrite=overwrite)
    if out:
        write_csv(scores.table, out, overwrite=overwrite)
    pairs = scores.pairs if scoring.compares else None
    shows_rows = not out and (by or not pairs)
    if json:
        found = pairs.summary | {"paradigms": pairs.paradigms.to_dict("records")} if pairs else {}
        rows = {"rows": scores.table.to_dict("records")} if shows_rows else {}
        print_json(found | rows | {"model": scorer.describe()})
    elif shows_rows:
        print(csv_text(scores.table), end="")
    elif pairs:
        print(pairs)
