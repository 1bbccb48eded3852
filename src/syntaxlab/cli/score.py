"""`score`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option, Typer

import syntaxlab
from syntaxlab.cli.options import Device, Json, Overwrite, Revision, print_json
from syntaxlab.errors import InputError
from syntaxlab.outputs import check_output, refuse_read_back

app = Typer()


@app.command()
def score(
    file: Annotated[
        Path, Argument(help="One sentence a line, or a set of pairs, or a folder of sets.")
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
    good: Annotated[str, Option(help="In a long sheet: the condition predicted to win.")] = "good",
    bad: Annotated[str, Option(help="The condition that it is compared with.")] = "bad",
    plot: Annotated[Path | None, Option(metavar="PDF", help="Plot surprisal by region.")] = None,
    pll: Annotated[
        Literal["within-word", "original"], Option(help="For a masked model.")
    ] = "within-word",
    leading_space: Annotated[
        bool, Option("--leading-space", help="Start each sentence with a space.")
    ] = False,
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
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Score sentences or minimal pairs with a language model."""
    from syntaxlab.sheets.written import csv_text, write_csv
    from syntaxlab.stimuli.suites import read_sentence_list

    refuse_read_back(out, ".csv", [file])
    check_output(out, overwrite, [file], (".csv",))
    check_output(plot, overwrite, suffixes=(".pdf",))
    sentences = read_sentence_list(file)
    is_fine = by in ("word", "token")
    if (mean and by not in (None, "sentence")) or (
        prefix is not None and (is_fine or sentences is None)
    ):
        raise InputError(
            "--prefix is for a text file's whole lines, and --mean for whole sentences."
        )
    if sentences is not None and (by == "region" or plot):
        raise InputError(
            f"{file} has no regions. Use a SyntaxGym suite, or a sheet with a region column."
        )
    scorer = syntaxlab.load_model(
        model,
        device=device,
        cache=cache,
        revision=revision,
        dtype=dtype,
        pll=pll,
        leading_space=leading_space,
        endpoint=endpoint,
        tokenizer=tokenizer,
        concurrency=concurrency,
        timeout=timeout,
    )
    summary: Any = None
    if sentences is None:
        summary = syntaxlab.score_pairs(file, scorer, good=good, bad=bad, mean=mean)
        sentences = list(summary.sentences["sentence"])
        table = getattr(summary, f"{by}s" if by in ("sentence", "region") else "items")
        if table.empty:
            raise InputError(f"{file} has no regions.")
        if plot:
            summary.plot(plot, overwrite=overwrite)
    elif not is_fine:
        table = scorer.score(sentences, prefixes=prefix, mean=mean).drop(columns="tokens")
    if by == "word" or by == "token":
        table = scorer.surprisal(sentences, by, correct=correct)
    if out:
        write_csv(table, out, overwrite=overwrite)
    if json:
        found = (
            summary.summary | {"paradigms": summary.paradigms.to_dict("records")} if summary else {}
        )
        rows = {} if out or (summary and not by) else {"rows": table.to_dict("records")}
        print_json(found | rows | {"model": scorer.describe()})
    elif summary and (out or not by):
        print(summary)
    elif not out:
        print(csv_text(table), end="")
