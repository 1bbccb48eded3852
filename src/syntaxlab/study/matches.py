"""A study's matches outside a run: reordered, or sampled for review."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from syntaxlab.analyses.preferences.plan import reordering_plan
from syntaxlab.analyses.preferences.settings import Preferences
from syntaxlab.arguments import checked
from syntaxlab.audit.review import SUFFIXES
from syntaxlab.audit.sample import draw
from syntaxlab.errors import InputError, suggest
from syntaxlab.files import StrPath
from syntaxlab.items.languages import Access
from syntaxlab.items.reordered import Reordering, pairs_table
from syntaxlab.outputs import check_output
from syntaxlab.progress import say
from syntaxlab.report.record import OUTPUTS, Run, open_run
from syntaxlab.study.file import Source, read_study
from syntaxlab.study.planning import context_of, language_of


@checked
def reorder(
    study: Source, settings: Mapping[str, Any] | None = None, *, allow_command: bool = False
) -> pd.DataFrame:
    """A study's attested sentences in all four orders, without scoring them."""
    file = read_study(study, settings)
    if not file.study.structure:
        raise InputError(f"{file.name} has no [structure], so there is nothing to reorder.")
    access = Access(file.find, allow_command=allow_command)
    reorderings = [
        Reordering(language_of(file, name, access)) for name in file.study.chosen_languages
    ]
    plan = reordering_plan(context_of(file, access), file.study.preferences or Preferences())
    found = plan.reordered(reorderings)
    for language, reason, order, number in sorted(found.dropped.itertuples(index=False)):
        say(f"{language}: {number:,} {order} left out: {reason}")
    return pairs_table(found.items)


@checked
def draw_sample(
    source: Source,
    language: str,
    out: StrPath,
    *,
    order: str | None = None,
    size: int = 30,
    seed: int = 0,
    allow_command: bool = False,
    overwrite: bool = False,
) -> int:
    """Write a review page (.html) or sheet (.xlsx, .csv) for one cell, by default the predicted
    gap.

    `source` is a run, its folder, or a study. Returns the number of sentences drawn.
    """
    if isinstance(source, str | Path) and Path(source).is_dir():
        source = open_run(source)
    file = read_study(source)
    saved = [source.folder / name for name in OUTPUTS] if isinstance(source, Run) else []
    check_output(Path(out), overwrite, [*saved, *file.inputs()], SUFFIXES)
    if not file.study.structure or language not in file.study.languages:
        choices = suggest(str(language), file.study.languages)
        raise InputError(f"The study has no language {language!r}. {choices}")
    corpus = language_of(file, language, Access(file.find, allow_command=allow_command))
    return draw(corpus, order, size, seed, Path(out), overwrite)
