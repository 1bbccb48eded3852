"""A study's matches outside a run, reordered."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from syntaxlab.analyses.preferences.plan import reordering_plan
from syntaxlab.analyses.preferences.settings import Preferences
from syntaxlab.arguments import checked
from syntaxlab.errors import InputError
from syntaxlab.items.items import Items
from syntaxlab.items.languages import Access
from syntaxlab.items.reordered import pairs_table
from syntaxlab.progress import say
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
    context = context_of(file, access)
    if not context.languages:  # The study's own analyses may have no use for them.
        languages = [language_of(file, name, access) for name in file.study.chosen_languages]
        context = replace(context, languages=languages)
    plan = reordering_plan(context, file.study.preferences or Preferences())
    assert not isinstance(plan.source, Items)
    found = plan.reordered(plan.source)
    for language, reason, order, number in sorted(found.dropped.itertuples(index=False)):
        say(f"{language}: {number:,} {order} left out: {reason}")
    return pairs_table(found.items)
