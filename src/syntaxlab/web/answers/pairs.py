"""A preview of edits on a sample of a search's matches."""

from dataclasses import dataclass

from syntaxlab.corpus.naming import read_catalogue
from syntaxlab.corpus.workers import Workers
from syntaxlab.errors import InputError
from syntaxlab.items.edited.making import Making
from syntaxlab.items.edited.pairs import by_reason, recipe_for, summary_lines, tables
from syntaxlab.items.edited.sampling import Sampling
from syntaxlab.trees.scripts import runs_leftward
from syntaxlab.web.answers.asked import Search
from syntaxlab.web.workspace import Workspace

MATCHES_EDITED, PAIRS_SHOWN = 200, 20


class Edited(Search):
    edits: str


@dataclass(frozen=True)
class Pair:
    good: str
    bad: str
    origin: str
    is_leftward: bool


@dataclass(frozen=True)
class Preview:
    pairs: list[Pair]
    summary: list[str]
    is_complete: bool
    """False if there are more matches than were edited."""


def preview_pairs(workspace: Workspace, asked: Edited) -> Preview:
    if asked.enhanced or asked.unique:
        raise InputError(
            "Edits are of the basic tree, and never repeat a pair. Turn off enhanced edges and "
            "“repeated sentences once” among the corpora's options."
        )
    recipe = recipe_for(
        asked.text, asked.edits, (), Sampling(), seed=0, forms=(), unimorph=None, lexicons=None
    )
    corpora, catalogue = asked.checked_corpora(workspace), read_catalogue(workspace.catalogue)
    making = Making(recipe, corpora, asked.to, Workers(), catalogue, MATCHES_EDITED)
    rows = [row for _, table in tables(making) for row in table.itertuples()]
    size = min(len(rows), PAIRS_SHOWN)
    shown = [rows[n * len(rows) // size] for n in range(size)]
    pairs = [Pair(row.good, row.bad, row.origin, runs_leftward(row.good)) for row in shown]
    summary = summary_lines(len(rows), by_reason(making), making.agreement.table)
    return Preview(pairs, summary, making.finding.total <= MATCHES_EDITED)
