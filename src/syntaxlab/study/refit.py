"""A finished study's tests as fits, to ask more of: means, contrasts, or power."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from syntaxlab.analyses.distances.models import model_table
from syntaxlab.analyses.distances.settings import Distances
from syntaxlab.analyses.fits import with_models
from syntaxlab.analyses.preferences.pair_sets import OUTCOMES
from syntaxlab.analyses.terms import Levels, Term, steps_of, terms_of
from syntaxlab.arguments import checked
from syntaxlab.errors import InputError, suggest
from syntaxlab.files import StrPath
from syntaxlab.items.items import item_numbers
from syntaxlab.regression.fit import Fit, lmer
from syntaxlab.report.record import Run, open_run
from syntaxlab.sheets.reading import read_sheet

Fits = dict[str, Callable[[], Fit]]


@checked
def study_fit(run: Run | StrPath, name: str) -> Fit:
    """Fitted again from the run's tables. `name` is a pair of [distances], "factorial", or for a
    mean difference the paradigm or language and the model, as in "Basque, xlm-roberta-base"."""
    run = run if isinstance(run, Run) else open_run(run)
    fits = _distances(run) | _differences(run)
    if "factorial" in run.record["tables"]:
        fits["factorial"] = partial(_factorial, run)
    if name not in fits:
        raise InputError(f"Run {run.folder} has no test {name!r}. {suggest(str(name), fits)}")
    return fits[name]()


def _distances(run: Run) -> Fits:
    if "formulas" not in run.record["tables"]:
        return {}
    formulas = run.table("formulas")
    return {
        str(row.pair): partial(_pair, run, row.pair, row.formula) for row in formulas.itertuples()
    }


def _pair(run: Run, pair: str, formula: str) -> Fit:
    settings = Distances.checked(run.record["study"]["distances"], run.folder)
    measured = run.table("distances")
    kept = measured[(measured["pair"] == pair) & measured["kept"]]
    stimuli = run.table("stimuli").fillna("")
    kept = kept.merge(stimuli[["sentence", *stimuli.columns.difference(kept.columns)]])
    return lmer(formula, with_models("condition", model_table(kept, settings), {}).data)


def _factorial(run: Run) -> Fit:
    """Of each unit's mean in each cell, over all the models."""
    levels, unit = _design(run)
    scores = _complete_items(run.table("scores").astype(dict.fromkeys(levels, "str")), levels)
    cells = scores.groupby(["tested_over", *levels], as_index=False)["logprob"].mean()
    data = pd.DataFrame({"logprob": cells["logprob"], unit: cells["tested_over"].astype("str")})
    for factor, own in levels.items():
        for step in steps_of(factor, own):
            data[step.name] = (cells[factor] == step.level) - 1 / len(own)
    counts = cells.groupby("tested_over")[list(levels)].nunique().max()
    within = {factor: own for factor, own in levels.items() if counts[factor] > 1}
    formula = "logprob ~ " + " + ".join(map(_spelt, terms_of(levels)))
    if within:  # With one mean in each cell, a unit's highest slopes are the residual.
        slopes = [term for term in terms_of(within) if len(term.steps) < len(within)]
        formula += f" + ({' + '.join(map(_spelt, slopes))} | `{unit}`)"
    return lmer(formula, data)


def _spelt(term: Term) -> str:
    return ":".join(f"`{step.name}`" for step in term.steps) or "1"


def _design(run: Run) -> tuple[Levels, str]:
    """The factors' levels, and the name of the unit."""
    if "design" not in run.record["tables"]:  # Format 1
        return run.record["study"]["preferences"]["factors"], "item"
    design = read_sheet(run.folder / "tables" / "design.csv", ["role", "name", "level"])
    levels = design[design["role"] == "factor"].groupby("name", sort=False)["level"].agg(list)
    return levels.to_dict(), design["name"][design["role"] == "unit"].iloc[0]


def _complete_items(scores: pd.DataFrame, levels: Levels) -> pd.DataFrame:
    scores = scores.assign(number=item_numbers(scores.astype({"paradigm": "str"})))
    if "tested_over" not in scores:  # Format 1
        scores = scores.assign(tested_over=scores["number"])
        scores = scores[~scores["unseen"]] if "unseen" in scores else scores
    is_known = pd.concat([scores[name].isin(own) for name, own in levels.items()], axis=1).all(
        axis=1
    )
    scores = scores[is_known].dropna(subset=["logprob", "tested_over"])
    sizes = scores.groupby(["model", "number"])["logprob"].transform("size")
    return scores[sizes == sizes.max()]


def _differences(run: Run) -> Fits:
    """Of each unit's mean."""
    if "penalties" in run.record["tables"]:
        items = run.table("scores")
        group, value, unit = "language", "penalty", "sentence"
    elif "differences" in run.record["tables"]:
        items = run.table("items")
        items = items[items["outcome"].isin(OUTCOMES)]
        group, value, unit = (
            "paradigm",
            "difference",
            "tested_over" if "tested_over" in items else "good",
        )
    else:
        return {}
    means = items.groupby([group, "model", unit], as_index=False)[value].mean()
    parts = means.groupby([group, "model"])
    return {
        f"{name}, {model}": partial(lmer, f"{value} ~ 1", rows) for (name, model), rows in parts
    }
