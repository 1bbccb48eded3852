"""A table of UD sentences into SUD."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from syntaxlab.errors import InputError
from syntaxlab.trees.rows import anchors, integers, labels_of
from syntaxlab.trees.schemes import UD_V1_ONLY, foreign_labels, main_type, scheme_of
from syntaxlab.trees.sud import Conversion

_GERMAN_AUXILIARIES = "haben sein werden können müssen sollen wollen dürfen mögen"


def to_sud(rows: pa.Table, source: str) -> pa.Table:
    """Without DEPS and empty nodes, which SUD lacks. Rows that are SUD already stay as they are."""
    labels = labels_of(rows)
    scheme = scheme_of(labels)
    if scheme == "sud" or not labels:
        return rows
    if scheme != "ud":
        raise InputError(f"{source} cannot be converted to SUD: {_why_not(scheme, labels)}")
    rows = rows.filter(pc.invert(pc.match_substring(rows["id"], ".").fill_null(False)))
    is_node = rows["word"].is_valid().combine_chunks()
    nodes = rows.select(["word", "form", "lemma", "upos", "feats", "head", "deprel"]).filter(
        is_node
    )
    columns = [_strings(nodes[name]) for name in ("form", "upos", "feats", "deprel")]
    old_heads = nodes["head"].fill_null(-1).to_numpy().tolist()
    starts = anchors(nodes)
    heads = []
    labels = []
    german = _german_sentences(nodes, starts)
    for number, (start, stop) in enumerate(pairwise([*starts.tolist(), len(nodes)])):
        forms, tags, feats, deprels = (column[start:stop] for column in columns)
        if old_heads[start + 1] < 0:  # A screen has left it unparsed.
            labels += deprels
            heads += old_heads[start:stop]
            continue
        conversion = Conversion(forms, tags, feats, old_heads[start:stop], deprels, german[number])
        labels += conversion.run()
        heads += conversion.heads
    return _with_tree(rows, is_node, np.array(heads), labels, starts)


def _why_not(scheme: str, labels: list[str]) -> str:
    if scheme == "mixed":
        return "it mixes UD and SUD labels. Keep each scheme in a file of its own."
    foreign = foreign_labels(labels)
    if UD_V1_ONLY.issuperset(map(main_type, foreign)):
        return f"it has UD v1 labels ({', '.join(foreign[:5])}). Use a UD v2 release."
    return f"it has labels that are not UD v2 ({', '.join(foreign[:5])}). Convert it to UD first."


def _strings(column: pa.ChunkedArray) -> list[str]:
    """As a list in which equal strings are one object, which saves time and memory."""
    encoded = column.combine_chunks().dictionary_encode()
    values = np.array(encoded.dictionary.to_pylist(), object)
    return list(values[encoded.indices.to_numpy()].tolist())


def _german_sentences(nodes: pa.Table, starts: np.ndarray) -> list[bool]:
    """German is told by its auxiliaries, so that no setting can be wrong or forgotten."""
    is_auxiliary = pc.is_in(nodes["lemma"], pa.array(_GERMAN_AUXILIARIES.split()))
    telling = pc.and_(is_auxiliary, pc.equal(nodes["upos"], "AUX").fill_null(False))
    return list(np.logical_or.reduceat(telling.to_numpy(), starts).tolist())


def _with_tree(
    rows: pa.Table, is_node: pa.Array, heads: np.ndarray, labels: list[str], starts: np.ndarray
) -> pa.Table:
    node_keys = np.flatnonzero(is_node.to_numpy(zero_copy_only=False))
    anchor = np.repeat(starts, np.diff(starts, append=len(heads)))
    head, head_key = np.full((2, len(rows)), -1)
    head[node_keys] = heads
    head_key[node_keys] = np.where(heads >= 0, node_keys[anchor + heads], -1)
    is_word = rows["head"].is_valid().combine_chunks()
    words_labels = pa.array(labels, pa.string()).filter(heads >= 0)
    changed = {
        "key": integers(np.arange(len(rows))),
        "head": integers(head, head >= 0),
        "head_key": integers(head_key),
        "deprel": pc.replace_with_mask(rows["deprel"].combine_chunks(), is_word, words_labels),
        "deps": pc.if_else(is_word, "_", rows["deps"]),
    }
    return pa.table({name: changed.get(name, rows[name]) for name in rows.column_names})
