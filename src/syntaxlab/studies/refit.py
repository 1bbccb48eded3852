"""A finished study's tests as fits, to ask more of: means, contrasts, or power."""

import re
from collections.abc import Callable
from functools import partial

import pandas as pd

from syntaxlab.errors import InputError, suggest
from syntaxlab.files import StrPath
from syntaxlab.regression.fit import Fit, lmer
from syntaxlab.report.record import Run, open_run
from syntaxlab.studies.analyses.distances.models import safe_name
from syntaxlab.studies.analyses.factorial import Factorial
from syntaxlab.studies.fits import with_models

Fits = dict[str, Callable[[], Fit]]


def study_fit(run: Run | StrPath, name: str) -> Fit:
    """Fitted again from the run's tables. `name` is a pair of [distances], "factorial", or for a
    mean difference the paradigm or language and the model, as in "Basque, xlm-roberta-base"."""
    run = run if isinstance(run, Run) else open_run(run)
    fits = _distances(run) | _factorial(run) | _differences(run)
    if name not in fits:
        raise InputError(f"Run {run.folder} has no test {name!r}. {suggest(name, fits)}")
    return fits[name]()


def _distances(run: Run) -> Fits:
    if "formulas" not in run.record["tables"]:
        return {}
    formulas = run.table("formulas")
    return {
        str(row.pair): partial(_pair, run, row.pair, row.formula) for row in formulas.itertuples()
    }


def _pair(run: Run, pair: str, formula: str) -> Fit:
    settings, measured = run.record["study"]["distances"], run.table("distances")
    kept = measured[(measured["pair"] == pair) & measured["kept"]]
    stimuli = run.table("stimuli").set_index("sentence").loc[kept["sentence"]]
    data = kept[["distance", "model"]].assign(
        condition=(kept["condition"].astype("str") == settings["levels"][1]) - 0.5,
        linear_distance=kept["linear_distance"] - kept["linear_distance"].mean(),
    )
    for slot in [settings["unit"], *settings["random"]]:
        data[safe_name(slot)] = pd.Categorical(stimuli[slot].fillna(""))
    with_models("condition", data, {})
    return lmer(formula, data)


def _factorial(run: Run) -> Fits:
    def fit() -> Fit:
        scores = run.table("scores").astype({"paradigm": "str"})
        factorial = Factorial(scores, run.record["study"]["preferences"]["factors"])
        named = re.sub(
            r"factor\d", lambda found: f"`{factorial.names[found[0]]}`", factorial.formula()[0]
        )
        coded = {name: factorial.data[column] for column, name in factorial.names.items()}
        return lmer(named, factorial.data.assign(**coded))

    return {"factorial": fit} if "factorial" in run.record["tables"] else {}


def _differences(run: Run) -> Fits:
    """Items from one sentence are averaged first, as in the study."""
    if "penalties" in run.record["tables"]:
        items, group, value, sentence = run.table("scores"), "language", "penalty", "sentence"
    elif "differences" in run.record["tables"]:
        items, group, value, sentence = run.table("items"), "paradigm", "difference", "good"
        items = items[items["outcome"].isin(["correct", "wrong", "tie"])]
    else:
        return {}
    means = items.groupby([group, "model", sentence], as_index=False)[value].mean()
    parts = means.groupby([group, "model"])
    return {
        f"{name}, {model}": partial(lmer, f"{value} ~ 1", rows) for (name, model), rows in parts
    }
