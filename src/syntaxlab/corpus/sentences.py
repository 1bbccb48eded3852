"""Corpora as trees, for users' own code."""

from collections.abc import Iterator
from itertools import chain

from syntaxlab.arguments import checked
from syntaxlab.corpus.indexing import check_target, converted_rows
from syntaxlab.corpus.sources import Corpora, resolve, whole_parts
from syntaxlab.trees.rows import sentences
from syntaxlab.trees.sentence import Sentence


@checked
def read_sentences(corpora: Corpora, to: str | None = None) -> Iterator[Sentence]:
    """The sentences of files, folders, stores or treebanks like ud:Basque-BDT, in order and read
    as they are needed. With `to="sud"`, the trees are converted."""
    check_target(to)
    sources = resolve(corpora)
    tables = (converted_rows(part, to, trees=True) for part in whole_parts(sources))
    return chain.from_iterable(map(sentences, tables))
