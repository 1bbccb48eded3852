"""From a study file to a saved run and its report."""

import platform
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import pandas as pd

from syntaxlab.corpus.workers import Workers
from syntaxlab.errors import InputError
from syntaxlab.files import StrPath
from syntaxlab.lm.checkpoint import locate
from syntaxlab.progress import say
from syntaxlab.report.folder import run_folder
from syntaxlab.report.page import write_report
from syntaxlab.report.record import Findings, Run, open_run, save_run
from syntaxlab.studies.analyses.counts import CountsAnalysis
from syntaxlab.studies.analyses.distances.analysis import DistancesAnalysis
from syntaxlab.studies.analyses.order_preferences import OrderPreferences
from syntaxlab.studies.analyses.set_preferences import SetPreferences
from syntaxlab.studies.context import Analysis, Context
from syntaxlab.studies.file import read_study
from syntaxlab.studies.languages import LanguageCorpus
from syntaxlab.studies.schema import Preferences

_PACKAGES = ("syntaxlab", "torch", "transformers", "duckdb", "numpy", "scipy", "pandas")


def _analyses(context: Context) -> list[Analysis]:
    study, analyses = context.study, list[Analysis]()
    names = study.chosen_languages if study.counts or study.reorders else []
    languages = [LanguageCorpus(context, name) for name in names]
    if study.counts:
        analyses.append(CountsAnalysis(context, study.counts, languages))
    if study.preferences and study.models:
        analyses.append(
            OrderPreferences(context, study.preferences, languages)
            if study.reorders
            else SetPreferences(context, study.preferences)
        )
    if study.distances:
        analyses.append(DistancesAnalysis(context, study.distances))
    return analyses


def check_study(study: StrPath, settings: Mapping[str, Any] | None = None) -> str:
    """Validate a study, and describe its stimuli and its size. No weights are loaded, nothing
    is parsed."""
    context = Context(read_study(study, settings), allow_command=True)
    lines = [line for analysis in _analyses(context) for line in analysis.preview()]
    for model in context.models:
        locate(model.tokenizer or model.name, model.revision, weights=False)
    models = ", ".join(model.title for model in context.models) or "none"
    return "\n".join([context.study.title, *lines, f"Models: {models}", "The study is valid."])


def reorder(
    study: StrPath, settings: Mapping[str, Any] | None = None, *, allow_command: bool = False
) -> pd.DataFrame:
    """A study's attested sentences in all four orders, without scoring them."""
    context = Context(read_study(study, settings), allow_command=allow_command)
    if not context.study.structure:
        raise InputError(f"{study} has no [structure], so there is nothing to reorder.")
    languages = [LanguageCorpus(context, name) for name in context.study.chosen_languages]
    pairs, dropped = OrderPreferences(
        context, context.study.preferences or Preferences(), languages
    ).pairs()
    for language, reason, order, number in sorted(dropped):
        say(f"{language}: {number:,} {order} left out: {reason}")
    return pairs


def run_study(
    study: StrPath,
    out: StrPath | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    device: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    allow_command: bool = False,
    trust_remote_code: bool = False,
    overwrite: bool = False,
) -> Run:
    """Run a built-in study or a file. `settings` override its keys, as in {"distances.filter":
    False}."""
    context = Context(
        read_study(study, settings),
        device,
        Workers(workers, scheduler),
        allow_command,
        trust_remote_code,
    )
    with run_folder(out, context.file.name, overwrite, context.file.inputs()) as (folder, scratch):
        analyses, findings = _analyses(context), Findings()
        for model in context.models:
            context.load(model)  # An unknown model fails here, before any long work.
        for analysis in analyses:
            analysis.run(findings)
        for corpus in findings.provenance.get("corpora", {}).values():
            findings.headlines += [f"Warning. {message}" for message in corpus["warnings"]]
        packages = {name: version(name) for name in _PACKAGES} | {
            "python": platform.python_version()
        }
        findings.provenance["packages"] = packages
        facts = {
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            "study": context.study.model_dump(mode="json"),
            "folder": str(context.file.folder),
        }
        write_report(save_run(scratch, findings, facts).folder)
    return open_run(folder)
