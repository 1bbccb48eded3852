"""`count` and `search`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer, echo, style
lazy import pandas as pd

import syntaxlab
from syntaxlab.cli.options import (
    Catalogue,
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
from syntaxlab.errors import InputError, counted, some_of
from syntaxlab.outputs import check_output, refuse_read_back
from syntaxlab.progress import say
lazy from syntaxlab.corpus.workers import Workers
lazy from syntaxlab.query.contributions import Contribution
lazy from syntaxlab.query.counts import Counts
lazy from syntaxlab.query.examples import check_style
lazy from syntaxlab.query.finding import Finding, Selection
lazy from syntaxlab.query.found import Kept
lazy from syntaxlab.query.parse import request_text, split_cell
lazy from syntaxlab.query.search import planned_search
lazy from syntaxlab.report.matches import DEFAULT_LIMITS, SUFFIXES, note, save_matches
lazy from syntaxlab.report.numbers import association_sentence
lazy from syntaxlab.sheets.written import write_csv

app = Typer()
Enhanced = Annotated[bool, Option("--enhanced", help="Include DEPS edges and empty nodes.")]
Unique = Annotated[bool, Option("--unique", help="Take a repeated sentence once.")]
_MOST_CORPORA_LISTED = 60


@app.command()
def count(
    request: Request,
    corpora: Corpora,
    key: Annotated[
        list[str] | None, Option(help="Cluster by this, such as X.upos or '{X << Y}'.")
    ] = None,
    whether: Annotated[
        list[str] | None, Option(help="Cluster by whether these clauses hold.")
    ] = None,
    out: Annotated[
        Path | None, Option(help="Write the cells, with shares and rates, as .csv.")
    ] = None,
    stats: Annotated[
        bool, Option("--stats", help="Give shares and rates; for two keys, association too.")
    ] = False,
    lexicon: Lexicons = None,
    catalogue: Catalogue = None,
    seed: Seed = 0,
    to: To = None,
    enhanced: Enhanced = False,
    unique: Unique = False,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Count a Grew request's matches."""
    lexicons = named_files(lexicon, "--lexicon")
    if out:
        inputs = request_inputs(request, corpora, [catalogue, *lexicons.values()])
        check_output(out, overwrite, inputs, (".csv",))
    counts = syntaxlab.count(
        request,
        corpora,
        [*(key or []), *(f"{{{clauses}}}" for clauses in whether or [])],
        lexicons=lexicons,
        catalogue=catalogue,
        seed=seed,
        to=to,
        enhanced=enhanced,
        unique=unique,
        workers=workers,
        scheduler=scheduler,
    )
    is_crossed = stats and len(counts.keys) == 2
    table = counts.attraction() if is_crossed else counts.shares() if stats or out else None
    if out:
        write_csv(table, out, overwrite=overwrite)
    if unique:
        say(f"{counts.repeats:,} repeated sentences were left out.")
    if json:
        print_json(_plain(counts, table if stats else None, is_crossed))
    else:
        _print_counts(counts, table if stats and not out else None, is_crossed)


def _plain(counts: Counts, table: pd.DataFrame | None, is_crossed: bool) -> dict[str, Any]:
    plain = {"count": counts.count, "clusters": counts.clusters}
    plain |= {"sentences": counts.sentences, "words": counts.words}
    plain["corpora"] = [each.plain() for each in counts.contributions]
    if counts.repeats is not None:
        plain["repeats"] = counts.repeats
    if table is not None:
        plain["cells"] = table.to_dict("records")
    if is_crossed:
        association = counts.association()
        plain["association"] = association and association.plain()
    return plain


def _print_counts(counts: Counts, table: pd.DataFrame | None, is_crossed: bool) -> None:
    if table is not None:
        print(table.to_csv(sep="\t", index=False, float_format="%.6g", lineterminator="\n"), end="")
    else:
        for values, number in counts.ranked() if counts.keys else []:
            print(number, *values, sep="\t")
        print(f"{counts.count}\ttotal" if counts.keys else counts.count)
    if is_crossed:
        say(association_sentence(counts.association()))
    _say_contributions(counts.contributions)


def _say_contributions(contributions: Sequence[Contribution]) -> None:
    words = counted(sum(each.words for each in contributions), "word")
    sentences = counted(sum(each.sentences for each in contributions), "sentence")
    if len(contributions) < 2:
        say(f"In {words} and {sentences}.")
        return
    say(f"In {words} and {sentences} of {len(contributions):,} corpora.")
    if len(contributions) <= _MOST_CORPORA_LISTED:
        for corpus, _, own, matches in contributions:
            say(f"  {corpus.name}: {matches:,} in {counted(own, 'word')}")
        return
    if empty := [each.corpus.name for each in contributions if not each.matches]:
        say(f"There is no match in {some_of(empty, 20)}.")
    say("`count --json` lists what each gave.")


@app.command()
def search(
    request: Request,
    corpora: Corpora,
    out: Annotated[
        Path | None, Option(help="Write a .csv, a .conllu, an .html page of trees, or .tex.")
    ] = None,
    column: Annotated[
        list[str] | None,
        Option(metavar="[NAME=]KEY", help="A column, such as X.lemma. By default, each form."),
    ] = None,
    context: Annotated[bool, Option("--context", help="Add left, hit and right columns.")] = False,
    cell: Annotated[
        list[str] | None,
        Option(metavar="KEY=LABEL", help="Only this cell of a count, such as 'V#O=O << V'."),
    ] = None,
    limit: Annotated[
        int | None,
        Option(min=0, help="By default 20 here, 500 in .html or .tex, else all. 0 is all."),
    ] = None,
    sample: Annotated[int | None, Option(help="Draw this many at random.")] = None,
    seed: Seed = 0,
    latex_style: Annotated[
        str | None, Option("--style", help="For .tex: gb4e (the default), expex or tikz.")
    ] = None,
    lexicon: Lexicons = None,
    catalogue: Catalogue = None,
    to: To = None,
    enhanced: Enhanced = False,
    unique: Unique = False,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Show or save a Grew request's matches."""
    lexicons = named_files(lexicon, "--lexicon")
    suffix = out.suffix.lower() if out else ""
    if out:
        inputs = request_inputs(request, corpora, [catalogue, *lexicons.values()])
        check_output(out, overwrite, inputs, SUFFIXES)
        refuse_read_back(out, ".conllu", corpora)
    _check_style(latex_style, suffix)
    if limit is None and sample is None and (out or not json):
        limit = DEFAULT_LIMITS.get(suffix)
    finding = planned_search(
        request,
        corpora,
        column or (),
        Selection(limit or None, sample, seed),
        context=context,
        cell=_cells(cell or []),
        lexicons=lexicons,
        catalogue=catalogue,
        to=to,
        enhanced=enhanced,
        unique=unique,
        workers=Workers(workers, scheduler),
    )
    if out:
        save_matches(finding, out, request_text(request), latex_style or "gb4e", overwrite)
    else:
        _print_matches(finding, json, shows_columns=bool(column or context))
    finding.advise()
    say(note(finding))
    if finding.is_complete and len(finding.contributions) > 1:
        _say_contributions(finding.contributions)


def _cells(given: Sequence[str]) -> dict[str, str]:
    cells = dict(map(split_cell, given))
    if len(cells) < len(given):
        raise InputError("Give --cell once for each key.")
    return cells


def _check_style(latex_style: str | None, suffix: str) -> None:
    if latex_style and suffix != ".tex":
        raise InputError("--style is for LaTeX. Add --out with a name that ends in .tex.")
    if latex_style:
        check_style(latex_style)


def _print_matches(finding: Finding, json: bool, shows_columns: bool) -> None:
    if json:
        batches = finding.batches(Kept(texts=True))
        print_json({"matches": [row for found in batches for row in found.table().to_pylist()]})
        return
    for match in finding.matches():
        pieces = (
            style(f"[{text}]{names}", "red", bold=True) if names else text
            for text, names in match.pieces()
        )
        echo(style(match.origin, dim=True) + "\n  " + "".join(pieces))
        if shows_columns:
            values = {name: "" if value is None else value for name, value in match.values.items()}
            print("  " + ", ".join(f"{name} = {value}" for name, value in values.items()))
