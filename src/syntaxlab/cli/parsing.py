"""`parse`, `accuracy` and `confirm`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import syntaxlab
from syntaxlab.cli.corpora import StoreFolder, show_store
from syntaxlab.cli.options import (
    Corpora,
    Json,
    Lexicons,
    Overwrite,
    Request,
    Scheduler,
    Seed,
    To,
    WorkerCount,
    named_files,
    print_json,
    request_inputs,
)
from syntaxlab.outputs import check_output
from syntaxlab.parsing import DEFAULT_MAX_WORDS
from syntaxlab.progress import say
lazy from syntaxlab.parsing.accuracy import Checked
lazy from syntaxlab.sheets.written import write_csv

app = Typer()
Parser = Annotated[
    str, Option(help="spacy:MODEL, stanza:LANGUAGE, udpipe:FILE or command:COMMAND.")
]
Keys = Annotated[list[str] | None, Option(help="Cells are the values of this, such as 'V#O'.")]
Table = Annotated[Path | None, Option(help="Write the table as .csv.")]


@app.command()
def parse(
    texts: Annotated[
        list[str], Argument(metavar="TEXT...", help="Text, JSON Lines, Parquet, folders or mc4:eu.")
    ],
    parser: Parser,
    out: StoreFolder,
    where: Annotated[
        str | None, Option(metavar="REQUEST", help="Parse only what this request could match.")
    ] = None,
    lexicon: Lexicons = None,
    max_words: Annotated[
        int, Option(help="Drop longer sentences before tagging.")
    ] = DEFAULT_MAX_WORDS,
    max_shards: Annotated[
        int | None, Option(help="Download only this many of an mc4: source's files.")
    ] = None,
    max_sentences: Annotated[int | None, Option(help="Stop after this many.")] = None,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Parse raw text into a store. A rerun resumes."""
    store = syntaxlab.parse(
        texts,
        parser,
        out,
        where=where,
        lexicons=named_files(lexicon, "--lexicon"),
        max_words=max_words,
        max_shards=max_shards,
        max_sentences=max_sentences,
        workers=workers,
        scheduler=scheduler,
        overwrite=overwrite,
    )
    show_store(store, json)


@app.command()
def accuracy(
    request: Request,
    treebank: Corpora,
    parser: Parser,
    key: Keys = None,
    correct: Annotated[
        Path | None, Option(metavar="STORE", help="Correct the counts in this parser's store.")
    ] = None,
    out: Table = None,
    lexicon: Lexicons = None,
    to: To = None,
    seed: Seed = 0,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Measure a parser's precision and recall for a request, on a treebank."""
    lexicons = named_files(lexicon, "--lexicon")
    _check_table(out, overwrite, request, treebank, lexicons)
    checked = syntaxlab.parser_accuracy(
        request,
        treebank,
        parser,
        key or (),
        correct=correct,
        lexicons=lexicons,
        to=to,
        seed=seed,
        workers=workers,
        scheduler=scheduler,
    )
    _show(checked, out, overwrite, json)


@app.command()
def confirm(
    request: Request,
    corpora: Corpora,
    parser: Parser,
    key: Keys = None,
    per_cell: Annotated[int, Option(help="Parse up to this many sentences of each cell.")] = 200,
    rest: Annotated[int, Option(help="And this many that have no match.")] = 2000,
    out: Table = None,
    lexicon: Lexicons = None,
    to: To = None,
    seed: Seed = 0,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Check a fast parser's counts with an accurate parser."""
    lexicons = named_files(lexicon, "--lexicon")
    _check_table(out, overwrite, request, corpora, lexicons)
    checked = syntaxlab.confirm(
        request,
        corpora,
        parser,
        key or (),
        per_cell=per_cell,
        rest=rest,
        lexicons=lexicons,
        to=to,
        seed=seed,
        workers=workers,
        scheduler=scheduler,
    )
    _show(checked, out, overwrite, json)


def _check_table(
    out: Path | None, overwrite: bool, request: str, corpora: list[str], lexicons: dict[str, str]
) -> None:
    if out:
        inputs = request_inputs(request, corpora, list(lexicons.values()))
        check_output(out, overwrite, inputs, (".csv",))


def _show(checked: Checked, out: Path | None, overwrite: bool, json: bool) -> None:
    if out:
        write_csv(checked.table, out, overwrite=overwrite)
    if json:
        cells = checked.table.to_dict("records")
        print_json({"cells": cells, "sentences": checked.sentences, "left_out": checked.left_out})
    else:
        print(checked.table.round(3).to_csv(sep="\t", index=False, lineterminator="\n"), end="")
        say("\n".join(checked.notes()))
