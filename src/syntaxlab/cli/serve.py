"""`serve`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from syntaxlab.cli.options import Catalogue
from syntaxlab.progress import say
lazy from syntaxlab.corpus.naming import read_catalogue
lazy from syntaxlab.corpus.sources import check_named
lazy from syntaxlab.web import server
lazy from syntaxlab.web.workspace import Workspace

app = Typer()


@app.command()
def serve(
    corpora: Annotated[
        list[str] | None,
        Argument(metavar="CORPUS", help="CoNLL-U files, folders, stores or ud: names."),
    ] = None,
    port: Annotated[
        int | None, Option(min=0, max=65535, help="By default 8427, or else any that is free.")
    ] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    catalogue: Catalogue = None,
    time_limit: Annotated[
        float, Option(min=0.1, max=1e6, help="Stop a search after this many seconds.")
    ] = 60,
) -> None:
    """Open a workbench in the browser, which works in the current folder."""
    for name in corpora or []:
        check_named(name)
    if catalogue:
        read_catalogue(catalogue)
    workspace = Workspace(list(dict.fromkeys(corpora or [])), str(catalogue) if catalogue else None)
    server.serve(workspace, port, time_limit, not no_browser, _announce)


def _announce(address: str) -> None:
    print(address, flush=True)
    say(f"The workbench keeps its files in {Path.cwd()}. Ctrl-C stops it.")
