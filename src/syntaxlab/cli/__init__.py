"""The command line. Each command is one library call, then printing."""

import atexit
import errno
import gc
import io
import os
import sys
import warnings
lazy from importlib.metadata import version

import typer

from syntaxlab.cli import (
    cache,
    corpora,
    intervene,
    lmer,
    pairs,
    parsing,
    probe,
    requests,
    score,
    serve,
    studies,
    surprisal,
)
from syntaxlab.errors import InputError, SyntaxlabWarning
from syntaxlab.progress import say

_WITHOUT_MATRICES = {"count", "search", "pairs", "index", "convert"}
# Importing makes many objects and no garbage.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
app = typer.Typer(
    help="Test a syntactic hypothesis against corpora and language models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (
    serve,
    studies,
    requests,
    pairs,
    corpora,
    parsing,
    score,
    surprisal,
    intervene,
    lmer,
    cache,
):
    app.add_typer(module.app)
app.add_typer(probe.app, name="probe")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"syntaxlab {version('syntaxlab')}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, help="Show the version."
    ),
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    try:
        with warnings.catch_warnings(action="default", category=SyntaxlabWarning):
            warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
            app(arguments, prog_name="syntaxlab")
    except InputError as error:
        say(f"Error: {error}")
        sys.exit(2)
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = (
            "Free some space and run again; finished work is kept."
            if is_full
            else "Check the path."
        )
        cause = os.strerror(error.errno) if error.errno else error
        say(f"Error: {error.filename or 'a file could not be used'}: {cause}. {remedy}")
        sys.exit(2)


def run() -> None:
    """As a process. Taking the libraries' objects apart at its end would take over a second."""
    status = 1
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if _WITHOUT_MATRICES.intersection(sys.argv[1:2]):  # Idle threads would spin on every core.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    @atexit.register  # Before any library does, so that it runs after all that they register.
    def leave() -> None:
        try:
            sys.stdout.flush()
        except OSError, ValueError:  # Python then reports the lost output in its usual way.
            return
        os._exit(status)

    try:
        main()
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else int(stop.code is not None)
        raise
