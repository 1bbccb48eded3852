"""A saved table's cells as text, and as LaTeX."""

from typing import Any

from syntaxlab.report.numbers import cell
from syntaxlab.trees.drawing import latex_text


def formatted(block: dict[str, Any]) -> dict[str, Any]:
    columns, rows = block["columns"], block["rows"]
    return {
        "headers": [name.replace("_", " ") for name in columns],
        "numeric": [
            any(type(row[n]) in (int, float) or row[n] == "inf" for row in rows)
            for n in range(len(columns))
        ],
        "cells": [list(map(cell, columns, row)) for row in rows],
    }


def latex(block: dict[str, Any]) -> str:
    table = formatted(block)
    return latex_table(table["headers"], table["cells"], table["numeric"])


def latex_table(headers: list[str], cells: list[list[str]], numeric: list[bool]) -> str:
    header, *rows = (
        " & ".join(map(latex_text, row)).replace("∞", r"$\infty$") + r" \\"
        for row in [headers, *cells]
    )
    alignment = "".join("r" if is_numeric else "l" for is_numeric in numeric)
    start = [r"% Needs \usepackage{booktabs}.", rf"\begin{{tabular}}{{{alignment}}}", r"\toprule"]
    return "\n".join([*start, header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", ""])
