"""What a report is made of, and how run.json holds each part."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

import pandas as pd

from syntaxlab.report.labels import Labels
from syntaxlab.trees.drawing import Drawing
from syntaxlab.trees.sentence import Span


@dataclass(frozen=True)
class Text:
    text: str
    topic: str = ""

    def plain(self, _: Labels) -> dict[str, Any]:
        return {"kind": "finding", "text": self.text, "topic": self.topic}


@dataclass(frozen=True)
class Table:
    """Shown in the report, and saved as CSV and LaTeX."""

    name: str
    table: pd.DataFrame
    caption: str
    _: KW_ONLY
    folded: bool = False

    def plain(self, labels: Labels) -> dict[str, Any]:
        shown = labels.cells(self.table).rename(columns=labels)
        facts = {"name": self.name, "caption": self.caption, "folded": self.folded}
        return {"kind": "table", **facts, **_rows(shown), "text_columns": _text_columns(shown)}


@dataclass(frozen=True)
class Figure:
    """`x`, `y`, `series` and `panel` name columns, and any `low` and `high` give intervals."""

    name: str
    plot: Literal["intervals", "lines", "histograms", "scatter", "map"]
    table: pd.DataFrame
    caption: str
    _: KW_ONLY
    label: str
    """Of the quantity that is measured."""
    x: str
    x_label: str | None = None
    y: str | None = None
    point: str | None = None
    """In a scatter plot, the column that names the points. Their intervals are in `x_low`…."""
    value: str | None = None
    """In a map, the column of its numbers."""
    series: str | None = None
    panel: str | None = None
    zero: bool = False
    log_x: bool = False
    orders: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By panel: the order of the categories along x."""

    def plain(self, labels: Labels) -> dict[str, Any]:
        roles = {
            "label": self.label,
            "x": self.x,
            "x_label": self.x_label or labels(self.x),
            "y": self.y,
            "point": self.point,
            "value": self.value,
            "series": self.series,
            "panel": self.panel,
            "zero": self.zero,
            "log_x": self.log_x,
            "orders": {labels(panel): list(map(labels, xs)) for panel, xs in self.orders.items()},
        }
        facts = {"name": self.name, "plot": self.plot, "caption": self.caption, "roles": roles}
        return {"kind": "figure", **facts, **_rows(labels.cells(self.table))}


@dataclass(frozen=True)
class Trees:
    caption: str
    drawings: Sequence[tuple[str, Drawing]]

    def plain(self, _: Labels) -> dict[str, Any]:
        trees = [[title, _drawing(drawing)] for title, drawing in self.drawings]
        return {"kind": "trees", "caption": self.caption, "trees": trees}


@dataclass(frozen=True)
class Example:
    title: str
    text: str
    marks: Sequence[tuple[Span, str]]
    """Characters to mark, and what to call them."""
    is_attested: bool | None
    """None for a sentence from a file, which does not say."""

    def pieces(self, labels: Labels) -> list[tuple[str, str | None]]:
        """The text in order. An unmarked piece has None for its name."""
        pieces: list[tuple[str, str | None]] = []
        done = 0
        for (start, end), name in sorted(self.marks):
            if done <= start < end:
                pieces += [(self.text[done:start], None), (self.text[start:end], labels(name))]
                done = end
        return [*pieces, (self.text[done:], None)]


@dataclass(frozen=True)
class Examples:
    caption: str
    examples: Sequence[Example]

    def plain(self, labels: Labels) -> dict[str, Any]:
        examples = [
            {"title": e.title, "pieces": e.pieces(labels), "attested": e.is_attested}
            for e in self.examples
        ]
        return {"kind": "examples", "caption": self.caption, "examples": examples}


Block = Text | Table | Figure | Trees | Examples


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]

    @property
    def shown(self) -> list[Block]:
        """An empty table or figure is not."""
        return [b for b in self.blocks if not isinstance(b, Table | Figure) or len(b.table)]

    def plain(self, labels: Labels) -> dict[str, Any]:
        return {"title": self.title, "blocks": [block.plain(labels) for block in self.shown]}


@dataclass(frozen=True)
class Presentation:
    """One analysis' part of the report."""

    sections: Sequence[Section]
    method: Sequence[str] = ()
    """Paragraphs that could go into a paper."""
    headlines: Sequence[str] = ()
    warnings: Sequence[str] = ()
    data: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """Tables that are saved, but not shown."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    """Others, by their place in the run's folder."""

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        blocks = [block for section in self.sections for block in section.shown]
        return {b.name: b.table for b in blocks if isinstance(b, Table)} | dict(self.data)


def _text_columns(table: pd.DataFrame) -> list[int]:
    """In these, "inf" is a label, as of an infinitive."""
    columns = (values for _, values in table.items())
    return [n for n, own in enumerate(columns) if any(isinstance(value, str) for value in own)]


def _rows(table: pd.DataFrame) -> dict[str, Any]:
    """JSON has no NaN or infinity, so they become null and text."""

    def cell(value: Any) -> Any:
        if pd.isna(value):
            return None
        return str(value) if isinstance(value, float) and math.isinf(value) else value

    rows = table.to_dict("split", index=False)["data"]
    return {
        "columns": list(map(str, table.columns)),
        "rows": [list(map(cell, row)) for row in rows],
    }


def _drawing(drawing: Drawing) -> dict[str, Any]:
    return {
        "words": drawing.words,
        "arcs": drawing.arcs,
        "notes": drawing.notes,
        "marked": drawing.marked,
        "directed": drawing.directed,
    }
