"""A saved table's cells as text, in parts that fit a page, and as LaTeX."""

from typing import Any, NamedTuple

from syntaxlab.report.numbers import cell
from syntaxlab.trees.drawing import latex_text

# In characters: what fits across a screen, A4 and a phone; and where a cell's text wraps.
_SCREEN, _PAGE, _PHONE, _WRAP = 116, 108, 40, 18
_PADDING = 2


class Column(NamedTuple):
    header: str
    cells: list[str]
    is_numeric: bool

    @property
    def width(self) -> int:
        longest = max(map(len, self.cells), default=0)
        words = [word for text in [self.header, *self.cells] for word in text.split()]
        longest_word = min(max(map(len, words), default=0), 2 * _WRAP)
        return _PADDING + max(longest_word, min(longest, _WRAP))


class Part(NamedTuple):
    """Some of a table's columns."""

    columns: list[Column]

    @property
    def rows(self) -> list[list[str]]:
        return [list(row) for row in zip(*(column.cells for column in self.columns), strict=True)]

    @property
    def width(self) -> int:
        return sum(column.width for column in self.columns)

    @property
    def is_wider_than_a_phone(self) -> bool:
        return self.width > _PHONE


def _with_infinities(values: list[Any]) -> list[Any]:
    """JSON holds them as text. Not every run says which columns are labels."""
    texts = {value for value in values if isinstance(value, str)}
    if texts - {"inf", "-inf"}:
        return values
    return [float(value) if isinstance(value, str) else value for value in values]


def _columns(block: dict[str, Any]) -> list[Column]:
    columns = []
    for index, name in enumerate(block["columns"]):
        values = [row[index] for row in block["rows"]]
        if index not in block.get("text_columns", []):
            values = _with_infinities(values)
        is_numeric = any(type(value) in (int, float) for value in values)
        cells = [cell(name, value) for value in values]
        columns.append(Column(name.replace("_", " "), cells, is_numeric))
    return columns


def screen_parts(block: dict[str, Any]) -> list[Part]:
    whole = Part(_columns(block))
    return page_parts(block) if whole.width > _SCREEN else [whole]


def page_parts(block: dict[str, Any]) -> list[Part]:
    """Each fits a page, and starts with the columns that name a row."""
    columns = _columns(block)
    keys: list[Column] = []
    for column in columns[:-1]:
        if column.is_numeric or Part([*keys, column]).width > _PAGE / 2:
            break
        keys.append(column)
    parts = [Part(list(keys))]
    for column in columns[len(keys) :]:
        if parts[-1].width + column.width > _PAGE:
            parts.append(Part(list(keys)))
        parts[-1].columns.append(column)
    return parts


def latex(block: dict[str, Any]) -> str:
    whole = Part(_columns(block))
    headers = [column.header for column in whole.columns]
    return latex_table(headers, whole.rows, [column.is_numeric for column in whole.columns])


def latex_table(headers: list[str], cells: list[list[str]], numeric: list[bool]) -> str:
    header, *rows = (
        " & ".join(map(latex_text, row)).replace("∞", r"$\infty$") + r" \\"
        for row in [headers, *cells]
    )
    alignment = "".join("r" if is_numeric else "l" for is_numeric in numeric)
    start = [r"% Needs \usepackage{booktabs}.", rf"\begin{{tabular}}{{{alignment}}}", r"\toprule"]
    return "\n".join([*start, header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", ""])
