"""Test a syntactic hypothesis against corpora and language models."""

# Lazy, so that counting never waits for pandas or PyTorch.
lazy from syntaxlab.analyses.counts.settings import Counts
lazy from syntaxlab.analyses.distances.settings import Distances
lazy from syntaxlab.analyses.humans.alone import compare_humans
lazy from syntaxlab.analyses.humans.settings import HumanTable
lazy from syntaxlab.analyses.humans.surprisal import surprisal
lazy from syntaxlab.analyses.interventions.alone import intervene
lazy from syntaxlab.analyses.interventions.settings import Interventions
lazy from syntaxlab.analyses.matches.settings import MatchTable
lazy from syntaxlab.analyses.predictions.settings import Prediction
lazy from syntaxlab.analyses.preferences.pair_sets import score_pairs
lazy from syntaxlab.analyses.preferences.settings import Preferences
lazy from syntaxlab.corpus.indexing import convert, index
lazy from syntaxlab.corpus.sentences import read_sentences
lazy from syntaxlab.corpus.ud.listing import treebanks
lazy from syntaxlab.errors import InputError, SyntaxlabWarning
lazy from syntaxlab.items.edited.pairs import pairs
lazy from syntaxlab.items.edited.settings import PairTable
lazy from syntaxlab.items.template_settings import Template
lazy from syntaxlab.lm.model import load_model
lazy from syntaxlab.parsing.accuracy import parser_accuracy
lazy from syntaxlab.parsing.confirming import confirm
lazy from syntaxlab.parsing.parse import parse
lazy from syntaxlab.probes.apply import evaluate_probe, parse_with_probe
lazy from syntaxlab.probes.directions import load_directions
lazy from syntaxlab.probes.saved import load_probe
lazy from syntaxlab.probes.train import train_probe
lazy from syntaxlab.query.matching import count
lazy from syntaxlab.query.search import search
lazy from syntaxlab.regression.display import save_table
lazy from syntaxlab.regression.fit import lmer
lazy from syntaxlab.report.page import write_report
lazy from syntaxlab.report.record import open_run
lazy from syntaxlab.report.verdicts import Verdict
lazy from syntaxlab.study.file import new_study
lazy from syntaxlab.study.matches import reorder
lazy from syntaxlab.study.refit import study_fit
lazy from syntaxlab.study.review import draw_sample
lazy from syntaxlab.study.runner import check_study, run_study
lazy from syntaxlab.study.schema import Study

__all__ = [
    "Counts",
    "Distances",
    "HumanTable",
    "InputError",
    "Interventions",
    "MatchTable",
    "PairTable",
    "Prediction",
    "Preferences",
    "Study",
    "SyntaxlabWarning",
    "Template",
    "Verdict",
    "check_study",
    "compare_humans",
    "confirm",
    "convert",
    "count",
    "draw_sample",
    "evaluate_probe",
    "index",
    "intervene",
    "lmer",
    "load_directions",
    "load_model",
    "load_probe",
    "new_study",
    "open_run",
    "pairs",
    "parse",
    "parse_with_probe",
    "parser_accuracy",
    "read_sentences",
    "reorder",
    "run_study",
    "save_table",
    "score_pairs",
    "search",
    "study_fit",
    "surprisal",
    "train_probe",
    "treebanks",
    "write_report",
]


def __dir__() -> list[str]:
    return __all__
