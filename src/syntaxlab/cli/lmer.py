"""`lmer`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import syntaxlab
from syntaxlab.cli.options import Json, print_json
from syntaxlab.progress import say

app = Typer()


@app.command()
def lmer(
    formula: Annotated[str, Argument(help="As in lme4: 'y ~ x + (1 + x | subject)'.")],
    table: Annotated[Path, Argument(help="CSV, TSV or Excel.")],
    ml: Annotated[bool, Option("--ml", help="Maximum likelihood instead of REML.")] = False,
    binomial: Annotated[
        bool, Option("--binomial", help="A logistic model, as glmer fits.")
    ] = False,
    json: Json = False,
) -> None:
    """Fit a mixed model, with Satterthwaite tests."""
    fit = syntaxlab.lmer(formula, table, ml=ml, binomial=binomial)
    if not json:
        print(fit)
        return
    print_json(vars(fit))
    for note in fit.notes:
        say(note)
