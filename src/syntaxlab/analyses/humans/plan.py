"""People's data, read and joined before any model is loaded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from syntaxlab.analyses.analysis import Context
from syntaxlab.analyses.humans.observed import Observed, read_ratings, read_words
from syntaxlab.analyses.humans.settings import HumanTable, Kind
from syntaxlab.analyses.predictions.plan import Outline
from syntaxlab.errors import InputError, counted, suggest
from syntaxlab.items.words.frequencies import Frequencies, frequencies_from
from syntaxlab.sheets.given import Given
from syntaxlab.sheets.written import making_room

SCORES = {"logprob": "summed", "mean_logprob": "mean", "slor": "SLOR", "morcela": "MORCELA"}
OBSERVATION = "observation"
_OF_THE_RESULTS = ("model", "item", "people", "bits", "predicted", "items", "r", "effect")


def lagged(name: str, lags: int) -> list[str]:
    return [name, *(f"{name}_{lag}" for lag in range(1, lags + 1))]


def baseline_columns(lags: int) -> list[str]:
    """What predicts a reading time without surprisal."""
    return [*lagged("length", lags), *lagged("frequency", lags), "position"]


@dataclass(frozen=True)
class TablePlan:
    name: str
    settings: HumanTable
    observed: Observed
    lags: int

    @property
    def measures(self) -> list[str]:
        if self.settings.kind is Kind.RATINGS:
            return ["rating", *SCORES]
        own = [*lagged("surprisal", self.lags), "entropy"]
        if self.settings.kind is Kind.DESIGN:
            return ["time", *own] if self.settings.time else own
        return ["gain", "time", *own, *baseline_columns(self.lags)]

    @property
    def own_columns(self) -> pd.DataFrame:
        """The user's, under other names where ours need theirs."""
        table = self.observed.given.table.reset_index(drop=True)
        return making_room(table, [*self.measures, "model", "fold", OBSERVATION])


@dataclass(frozen=True)
class Plan:
    context: Context
    tables: Sequence[TablePlan]
    frequencies: Frequencies | None

    @property
    def outline(self) -> Mapping[str, Outline]:
        models = pd.DataFrame({"model": self.context.titles})
        return {
            table.name: Outline(
                [models, table.own_columns],
                table.measures,
                units=[*filter(None, [table.settings.participant])],
            )
            for table in self.tables
        }

    def preview(self) -> list[str]:
        lines = []
        for table in self.tables:
            observed = table.observed
            if texts := observed.texts:
                size = (
                    f"{counted(len(texts.words), 'word')} of {counted(len(texts.passages), 'text')}"
                )
                sample = texts.passages[0].text
            else:
                size, sample = "sentences", observed.given.text(table.settings.sentence).iloc[0]
            lines.append(
                f"{table.name}: {counted(len(observed.values), 'row')} for {size}, such as:"
            )
            lines.append(f"  {sample[:200]}")
            lines += [f"  Left out, {n:,}: {reason}" for reason, n in observed.left_out.items()]
        return lines


def plan(context: Context, settings: Mapping[str, HumanTable]) -> Plan:
    def opened(source: str | pd.DataFrame, expected: Sequence[str]) -> Given:
        return Given.of(Path(context.find(source)) if isinstance(source, str) else source, expected)

    tables = []
    for name, own in settings.items():
        _check(context, name, own)
        observed = (read_ratings if own.kind is Kind.RATINGS else read_words)(own, opened)
        tables.append(table := TablePlan(name, own, observed, _lags(own, settings)))
        if taken := {own.condition, *own.by} & {*table.measures, "model"}:
            raise InputError(
                f"The results have a column {taken.pop()!r} of their own. Rename yours."
            )
    names = list(map(context.find, context.frequencies))
    return Plan(context, tables, frequencies_from(names) if names else None)


def _check(context: Context, name: str, settings: HumanTable) -> None:
    if settings.kind is not Kind.DESIGN and not context.frequencies:
        raise InputError(
            f'{name} needs word `frequencies`, such as "wordfreq:en", a table or a corpus.'
        )
    if taken := set(settings.by) & set(_OF_THE_RESULTS):
        raise InputError(f"The results have a column {min(taken)!r} of their own. Rename yours.")


def _lags(settings: HumanTable, tables: Mapping[str, HumanTable]) -> int:
    if settings.kind is not Kind.DESIGN:
        return settings.lags
    if not isinstance(settings.cost, str):
        return len(settings.cost or [0]) - 1
    fitted = [name for name, own in tables.items() if own.kind is Kind.READING]
    if settings.cost not in fitted:
        advice = suggest(settings.cost, fitted)
        raise InputError(f"No table {settings.cost!r} has costs fitted to reading times. {advice}")
    return tables[settings.cost].lags
