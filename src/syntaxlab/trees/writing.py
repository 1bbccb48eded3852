"""Rows back into CoNLL-U."""

import pyarrow as pa
import pyarrow.compute as pc

from syntaxlab.trees.rows import FIELDS


def format_rows(rows: pa.Table) -> str:
    """Whole sentences' rows as CoNLL-U."""
    if not len(rows):
        return ""
    fields = {name: rows[name] for name in FIELDS}
    fields["id"] = pc.coalesce(rows["id"], rows["word"].cast(pa.string()))
    fields["head"] = rows["head"].cast(pa.string()).fill_null("_")
    lines = pc.binary_join_element_wise(*fields.values(), "\t")
    # An anchor gives the blank line that ends the sentence before, and then its comments.
    text = pc.coalesce(
        pc.binary_join_element_wise("\n", rows["comments"], ""),
        pc.binary_join_element_wise(lines, "\n", ""),
    )
    return "".join(text.to_pylist())[1:] + "\n"
