import pytest
from generators import conllu_sentences
from helpers import cli, conllu, gunzip, trees, write
from hypothesis import given, settings

import syntaxlab
from syntaxlab.trees.schemes import UD_ONLY

LABELS = [
    *sorted(UD_ONLY),
    *["aux", "cop", "case", "mark", "conj", "punct"] * 4,
    "aux:pass",
    "cop:own",
    "flat",
    "cc",
]


def converted(path):
    return "".join(syntaxlab.convert(path, to="sud"))


@pytest.mark.parametrize(
    "name", ["en_ewt", "de_gsd", "hu_szeged", "eu_bdt", "ru_gsd", "sr_set", "fi_tdt"]
)
def test_agrees_with_the_official_converter(shared, name):
    [source] = (shared / "data/ud").glob(f"*/{name}-ud-dev.conllu.gz")
    sides = converted(source), gunzip(shared / f"oracles/sud/{name}-sud-dev.conllu.gz")
    ours, theirs = (
        [(w.head, w.deprel) for tree in trees(text) for w in tree.words] for text in sides
    )
    assert sum(a == b for a, b in zip(ours, theirs, strict=True)) / len(theirs) >= 0.998


@settings(max_examples=400)
@given(
    conllu_sentences(
        ["zu", "sein", "(", ")"],
        ["VERB", "AUX", "NOUN", "ADP", "PART"],
        LABELS,
        ["_", "VerbForm=Fin"],
        10,
    )
)
def test_the_result_is_always_a_tree_of_the_same_words(text):
    [before], [after] = trees(text), trees(converted(write("a.conllu", text)))
    assert [word.form for word in after.words] == [word.form for word in before.words]
    assert [word.deprel for word in after.words if word.head == 0] == ["root"]
    assert not {word.deprel.partition(":")[0] for word in after.words} & UD_ONLY


def test_converted_rows_are_those_of_the_converted_file(english):
    """English has multiword tokens and empty nodes, which shift the keys."""
    store = syntaxlab.index(english, "converted", to="sud")
    again = syntaxlab.index(write("sud.conllu", converted(english)), "read")
    assert store.shards[0].rows().equals(again.shards[0].rows())
    assert syntaxlab.count("pattern { X -> Y }", store).count == store.summary()["words"]


def test_sud_is_not_converted_twice(shared):
    for path in (shared / "data/sud").glob("*/*-sud-test*"):
        assert converted(path) == "".join(syntaxlab.convert(path)), path


def test_other_schemes_are_named(shared):
    old = shared / "data/ud-older/UD_Basque-BDT-r1.4"
    cli("convert", old, "--to", "sud").refused("UD v1", "dobj")
    cli("convert", write("a.conllu", conllu("a/N/2/SBJ b/V/0/ROOT")), "--to", "sud").refused("SBJ")
    mixed = conllu("a/N/2/subj b/V/0/root", "a/N/2/nsubj b/V/0/root")
    cli("convert", write("b.conllu", mixed), "--to", "sud").refused("mixes")
