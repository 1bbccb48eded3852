"""Corpora as trees in Python, and results in a notebook."""

from dataclasses import FrozenInstanceError
from xml.etree import ElementTree

import pytest
from helpers import conllu, trees, write

import syntaxlab
from syntaxlab import InputError

OWLS = "# sent_id = a1\n" + conllu(
    "The/DET/2/det owls/NOUN/4/nsubj will/AUX/4/aux hoot/VERB/0/root", "<b>/X/0/root"
)


def test_files_and_stores_give_the_same_sentences():
    file = write("a.conllu", OWLS)
    first, second = syntaxlab.read_sentences(file)
    assert (first.text, first.meta("sent_id")) == ("The owls will hoot", "a1")
    assert (first.word(2).form, first.phrase(2)) == ("owls", [1, 2])
    assert list(syntaxlab.read_sentences(syntaxlab.index(file, "store"))) == [first, second]
    with pytest.raises(FrozenInstanceError):
        first.words = ()


def test_sentences_are_converted_as_convert_does():
    file = write("a.conllu", OWLS)
    converted = list(syntaxlab.read_sentences(file, to="sud"))
    assert converted == trees("".join(syntaxlab.convert(file, to="sud")))
    assert converted[0].word(3).head == 0


def test_a_wrong_corpus_is_refused_before_the_first_sentence():
    with pytest.raises(InputError, match="no corpus"):
        syntaxlab.read_sentences("missing.conllu")
    with pytest.raises(InputError, match="'sud'"):
        syntaxlab.read_sentences(write("a.conllu", OWLS), to="ud")


@pytest.mark.parametrize("number", [0, -1, 5, "owls", None, 1.0])
def test_a_word_that_is_not_there_is_never_another_word(number):
    with pytest.raises(InputError, match="numbered from 1 to 4"):
        trees(OWLS)[0].word(number)


def test_a_sentence_shows_briefly_and_as_a_tree():
    first, second = trees(OWLS)
    assert repr(first) == "<Sentence 'The owls will hoot'>"
    assert len(repr(trees(conllu("word/X/0/root " * 100))[0])) < 80
    assert {"owls", "nsubj"} <= set(ElementTree.fromstring(first._repr_svg_()).itertext())
    assert "<b>" in ElementTree.fromstring(second._repr_svg_()).itertext()


@pytest.mark.parametrize("function", ["count", "search"])
def test_results_show_as_tables_with_their_text_escaped(function):
    result = getattr(syntaxlab, function)("pattern { W [] }", write("a.conllu", OWLS), ["W.form"])
    html = result._repr_html_()
    assert "<table" in html and "&lt;b&gt;" in html and "<b>" not in html
