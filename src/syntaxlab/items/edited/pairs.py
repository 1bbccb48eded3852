"""Minimal pairs from a corpus, outside a study."""

import html
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from syntaxlab.arguments import checked
from syntaxlab.corpus.naming import read_catalogue
from syntaxlab.corpus.sources import Corpora, as_list
from syntaxlab.corpus.workers import Workers
from syntaxlab.errors import InputError, counted
from syntaxlab.files import StrPath
from syntaxlab.items.edited.batches import text_column
from syntaxlab.items.edited.edits import parse_conditions
from syntaxlab.items.edited.making import ABOUT, Making, Recipe
from syntaxlab.items.edited.sampling import Sampling
from syntaxlab.items.items import BAD, GOOD
from syntaxlab.query.parse import parse_clauses, parse_key, read_request
from syntaxlab.query.search import Columns, named_keys
from syntaxlab.query.syntax import Block, Request

UniMorphFiles = StrPath | Mapping[str, StrPath] | None


@dataclass(frozen=True, repr=False)
class Pairs:
    table: pd.DataFrame
    """`good` and `bad`; or, for other conditions, a row for each `item` and `condition`."""
    count: int
    dropped: dict[str, int]
    """The matches that gave no item, by reason."""
    agreement: pd.DataFrame
    """How often the corpus obeys the agreements that the edits break."""

    def __len__(self) -> int:
        return self.count

    def __repr__(self) -> str:
        return "\n".join(summary_lines(self.count, self.dropped, self.agreement))

    def _repr_html_(self) -> str:
        return f"{self.table.to_html(max_rows=30)}<pre>{html.escape(repr(self))}</pre>"


def summary_lines(count: int, dropped: Mapping[str, int], agreement: pd.DataFrame) -> list[str]:
    lines = [f"{counted(count, 'item')} from {counted(count + sum(dropped.values()), 'match')}."]
    lines += [f"  Left out, {number:,}: {reason}" for reason, number in dropped.items()]
    for (language, rule), rows in agreement.fillna({"language": "The corpus"}).groupby(
        ["language", "rule"]
    ):
        shares = [f"{row.value} {row.obeyed:,} of {row.matches:,}" for row in rows.itertuples()]
        overall = rows["obeyed"].sum() / rows["matches"].sum()
        aside = "" if rows["applied"].all() else " That is near chance, so it is taken for no rule."
        lines.append(f"{language} obeys {rule} in {overall:.1%}: {', '.join(shares)}.{aside}")
    return lines


def by_reason(making: Making) -> dict[str, int]:
    reasons = Counter[str]()
    for (_, reason), number in making.dropped.items():
        reasons[reason] += number
    return dict(reasons.most_common())


def is_wide(recipe: Recipe) -> bool:
    return [condition.name for condition in recipe.conditions] == [GOOD, BAD]


def table_columns(recipe: Recipe) -> list[str]:
    first = [GOOD, BAD] if is_wide(recipe) else ["item", "condition", *recipe.factors, "sentence"]
    return [*first, *ABOUT, *recipe.columns]


def long_form(recipe: Recipe, items: pd.DataFrame, first_number: int = 1) -> pd.DataFrame:
    """A row for each item and condition, under the items' own index."""
    size = len(recipe.conditions)
    rows = items.iloc[np.repeat(np.arange(len(items)), size)]
    texts = items[list(map(text_column, range(size)))].to_numpy().ravel()
    design = pd.DataFrame(
        [{**own.levels, "condition": own.name} for own in recipe.conditions], dtype="str"
    )
    cells = design.iloc[np.tile(np.arange(size), len(items))].set_axis(rows.index)
    numbers = first_number + np.arange(len(rows)) // size
    return pd.concat([cells, rows], axis=1).assign(item=numbers, sentence=pd.array(texts, "str"))


def tables(making: Making) -> Iterator[tuple[int, pd.DataFrame]]:
    """A batch at a time, each with its number of items."""
    recipe = making.recipe
    done = 0
    for items in making.batches():
        if is_wide(recipe):
            table = items.rename(columns={text_column(0): GOOD, text_column(1): BAD})
        else:
            table = long_form(recipe, items, done + 1)
        yield len(items), table[table_columns(recipe)]
        done += len(items)


def unimorph_files(given: UniMorphFiles) -> dict[str | None, Path]:
    named = {None: given} if isinstance(given, str | os.PathLike) else given or {}
    files: dict[str | None, Path] = {language: Path(file) for language, file in named.items()}
    if missing := [file for file in files.values() if not file.is_file()]:
        raise InputError(f"There is no UniMorph file {missing[0]}.")
    return files


def _narrowed(request: Request, clauses: Block) -> Request:
    """A new node would keep its word from the request's filters and columns, and so change them."""
    new = [name for name in clauses.nodes if name not in request.pattern.nodes]
    if exclusive := [name for name in new if not name.endswith("$")]:
        raise InputError(f"A new node in `where` must end in $, so write {exclusive[0]}$.")
    return replace(request, pattern=Block(request.pattern.clauses + clauses.clauses))


def recipe_for(
    request: StrPath,
    edits: Any,
    columns: Columns,
    sampling: Sampling,
    *,
    seed: int,
    forms: Iterable[str],
    unimorph: UniMorphFiles,
    lexicons: Mapping[str, Any] | None,
    where: str = "",
    place: str = "The edits",
) -> Recipe:
    texts = named_keys(columns)
    parsed = read_request(request, lexicons, [where, *texts.values()])
    if where:
        parsed = _narrowed(parsed, parse_clauses(where, parsed, "`where`"))
    keys = {name: parse_key(text, parsed, "Column") for name, text in texts.items()}
    conditions = parse_conditions(edits, parsed.pattern.nodes, place)
    return Recipe(parsed, conditions, keys, sampling, seed, list(forms), unimorph_files(unimorph))


@checked
def pairs(
    request: StrPath,
    corpora: Corpora,
    edits: str | Mapping[str, Any],
    columns: Columns = (),
    *,
    sample: int | None = None,
    balance: Sequence[str] | str = (),
    per_lemma: int | None = None,
    seed: int = 0,
    forms: Corpora = (),
    unimorph: UniMorphFiles = None,
    lexicons: Mapping[str, Any] | None = None,
    catalogue: Any = None,
    to: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Pairs:
    """Make a pair of each match: its attested sentence, and the same with `edits`.

    `edits` can also be a dict by condition, or by factor and level. A `sample` is as even as can
    be over the columns in `balance`, with at most `per_lemma` items for an edited word. `forms`
    and `unimorph` are further sources of inflected forms. The rest is as for `search`.
    """
    sampling = Sampling(sample, as_list(balance), per_lemma)
    recipe = recipe_for(
        request,
        edits,
        columns,
        sampling,
        seed=seed,
        forms=as_list(forms),
        unimorph=unimorph,
        lexicons=lexicons,
    )
    making = Making(recipe, corpora, to, Workers(workers, scheduler), read_catalogue(catalogue))
    batches = list(tables(making))
    empty = pd.DataFrame(columns=table_columns(recipe))
    table = pd.concat([own for _, own in batches] or [empty], ignore_index=True)
    return Pairs(table, sum(size for size, _ in batches), by_reason(making), making.agreement.table)
