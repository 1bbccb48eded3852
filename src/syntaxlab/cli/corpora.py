"""`treebanks`, `convert` and `index`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import syntaxlab
from syntaxlab.cli.options import (
    Corpora,
    Json,
    Overwrite,
    Scheduler,
    To,
    WorkerCount,
    corpus_paths,
    print_json,
)
from syntaxlab.outputs import refuse_redirection
lazy from syntaxlab.corpus.store import Store

app = Typer()
StoreFolder = Annotated[Path, Option(metavar="STORE", help="The store's folder.")]


@app.command()
def treebanks(
    name: Annotated[str, Argument(help="Such as 'ud:Russian-*' or 'ud:*@2.18'.")] = "ud:*",
    json: Json = False,
) -> None:
    """List UD's treebanks, with their languages and families."""
    table = syntaxlab.treebanks(name).fillna("")
    if json:
        print_json({"treebanks": table.to_dict("records")})
        return
    for row in [table.columns, *table.itertuples(index=False)]:
        print(*row, sep="\t")


@app.command()
def convert(
    corpora: Corpora, to: To = None, workers: WorkerCount = None, scheduler: Scheduler = None
) -> None:
    """Print a corpus as CoNLL-U."""
    refuse_redirection(corpus_paths(corpora))
    sys.stdout.writelines(syntaxlab.convert(corpora, to=to, workers=workers, scheduler=scheduler))


@app.command()
def index(
    corpora: Corpora,
    out: StoreFolder,
    to: To = None,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Make a store, which is far quicker to search."""
    show_store(
        syntaxlab.index(
            corpora, out, to=to, workers=workers, scheduler=scheduler, overwrite=overwrite
        ),
        json,
    )


def show_store(store: Store, json: bool) -> None:
    summary = store.summary()
    if json:
        print_json(summary)
        return
    print("{store}: {sentences:,} sentences, {words:,} words, {shards:,} shards".format(**summary))
    if store.where:
        print(f"Parsed: {summary['parsed']:,} sentences, which the request could match")
    for reason, number in summary["dropped"].items():
        print(f"Left out: {number:,} {reason}")
