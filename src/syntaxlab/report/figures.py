"""A saved figure, as inline SVG and as PDF."""

import io
import math
import warnings
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

# Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#444444"]
_MARKERS = "osD^vP"  # Six against seven colours, so that 42 series all differ.
_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "text.parse_math": False,
}


class Drawn(NamedTuple):
    svg: str
    pdf: bytes


def draw_figure(block: dict[str, Any]) -> Drawn:
    with matplotlib.rc_context(_STYLE | {"svg.hashsalt": block["name"]}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = _figure(block)
        svg = io.StringIO()
        figure.savefig(
            svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
        )
        figure.set_layout_engine("none")
        pdf = io.BytesIO()
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Drawn(svg.getvalue()[svg.getvalue().index("<svg") :], pdf.getvalue())


def _figure(block: dict[str, Any]) -> Figure:
    roles, plot = block["roles"], block["plot"]
    saved = pd.DataFrame(block["rows"], columns=block["columns"])
    table = saved.assign(
        **{role: saved.get(roles.get(role), "") for role in ("x", "y", "series", "panel")}
    )
    panels, series = table["panel"].unique(), table["series"].unique()
    across = min(len(panels), 4 if plot != "lines" else 2)
    down = math.ceil(len(panels) / across)
    rows = table["y"].nunique() * (0.1 + 0.07 * len(series))
    height = max(1.4, min(rows + 0.7, 30)) if plot == "intervals" else 2.4
    figure = Figure((8.6 if across > 1 else 6.4, height * down + 0.6), layout="constrained")
    grid = figure.subplots(down, across, squeeze=False, sharey=plot == "intervals").ravel()
    for axes, panel in zip(grid, panels, strict=False):
        axes.set_title(panel)
        for index, name in enumerate(series):
            part = table[(table["panel"] == panel) & (table["series"] == name)]
            if part.empty:
                continue
            style: dict[str, Any] = {"color": _COLOURS[index % len(_COLOURS)], "label": f" {name}"}
            if plot == "histograms":
                _histogram(axes, part["x"], style)
                continue
            style |= {"marker": _MARKERS[index % len(_MARKERS)], "markersize": 3.5}
            if plot == "lines":
                _line(axes, part, roles.get("orders", {}).get(panel), style)
            else:
                shift = (index - (len(series) - 1) / 2) * 0.6 / len(series)
                _intervals(axes, part, list(table["y"].unique()), shift, style)
        if roles.get("zero"):
            (axes.axhline if plot == "lines" else axes.axvline)(0, color="#777", lw=0.8, ls="--")
        if roles.get("log_x"):
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:.3g}")
            axes.xaxis.set_minor_formatter(matplotlib.ticker.NullFormatter())
    for axes in grid[len(panels) :]:
        axes.set_visible(False)
    if plot == "lines":
        figure.supylabel(roles["label"], fontsize=9)
    figure.supxlabel(roles["x"] if plot == "lines" else roles["label"], fontsize=9)
    if len(series) > 1:
        handles = {
            name: handle
            for axes in grid
            for handle, name in zip(*axes.get_legend_handles_labels(), strict=True)
        }
        figure.legend(
            handles.values(),
            handles.keys(),
            loc="outside upper center",
            ncols=min(len(series), 4),
            frameon=False,
        )
    return figure


def _errors(part: pd.DataFrame, middle: str) -> Any:
    if "low" not in part:
        return None
    values = part[["low", middle, "high"]].astype(float).to_numpy().T
    return np.nan_to_num(np.abs(np.diff(values, axis=0)))


def _intervals(axes: Axes, part: pd.DataFrame, labels: list[str], shift: float, style: Any) -> None:
    places = [labels.index(label) + shift for label in part["y"]]
    axes.errorbar(part["x"].astype(float), places, xerr=_errors(part, "x"), ls="", lw=1.1, **style)
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.grid(axis="y", color="#eee")


def _line(axes: Axes, part: pd.DataFrame, order: list[str] | None, style: Any) -> None:
    """`order` is that of the categories along x. A line breaks at one that it lacks."""
    if order:
        part = part.set_index("x").reindex(order).reset_index()
    axes.errorbar(part["x"].tolist(), part["y"].astype(float), _errors(part, "y"), lw=1.1, **style)
    if pd.api.types.is_integer_dtype(part["x"]):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    elif not pd.api.types.is_numeric_dtype(part["x"]):
        axes.tick_params("x", labelrotation=30, labelrotation_mode="xtick")


def _histogram(axes: Axes, values: pd.Series, style: Any) -> None:
    weights = np.full(len(values), 1 / len(values))
    bins = min(40, max(8, int(len(values) ** 0.5 * 1.5)))
    axes.hist(values, bins=bins, weights=weights, alpha=0.5, **style)
    axes.axvline(values.mean(), color=style["color"], lw=1.8)
