"""Narrowing a store to the rows that can match changes no count."""

import json
import unicodedata

import numpy as np
import pytest
from helpers import conllu, gunzip, write
from hypothesis import given, settings
from hypothesis import strategies as st
from random_requests import SENTENCES, requests

import syntaxlab
from syntaxlab.arrays import true_places
from syntaxlab.query import matching, narrowing
from syntaxlab.query.compiler import compile_request
from syntaxlab.query.matching import Searcher
from syntaxlab.query.parse import parse_key, parse_request

KEYS = [
    "A.form",
    "{ A -> K; K [upos=N] }",
    "count { K []; K << A }",
    "proj_size(A)",
    "A.textform",
]


STARTS = [
    'A [upos=N|V]|[form="b"]',
    "A -[1=comp|obj]-> B",
    "A -> B; B -> C$; B [Case=Nom]|[upos=V]",
]


@pytest.fixture(autouse=True)
def however_many_are_left(monkeypatch):
    monkeypatch.setattr(narrowing, "_MOST_KEPT", 1)


def both(text, keys, files):
    """From CoNLL-U, which is never narrowed, and from its index."""
    request = parse_request(text)
    parsed = [parse_key(key, request) for key in keys]
    return [Searcher(files, index_all=own).count(request, parsed) for own in (False, True)]


@settings(max_examples=250)
@given(
    st.sampled_from(STARTS),
    requests(),
    st.lists(SENTENCES, min_size=4, max_size=6),
    st.sampled_from(KEYS),
)
@pytest.mark.slow
def test_any_request_gives_the_same_cells(start, text, sentences, key):
    text = f"pattern {{ {start} }} {text}"
    files = [write(f"{n}.conllu", "".join(sentences[n::2])) for n in range(2)]
    whole, narrowed = both(text, [key], files)
    assert whole == narrowed


@pytest.mark.parametrize(
    ("text", "keys", "share"),
    [
        ("pattern { V [upos=VERB]; V -[1=nsubj]-> S; V -[obj]-> O }", ["S#V#O", "V.Tense"], 0.1),
        ("pattern { N -[case]-> P } without { N -[det]-> D }", ["{ N -[amod]-> A }"], 0.25),
        ("pattern { V -[xcomp]-> C; C [VerbForm=Inf]; C -> D }", ["count { D -> E }"], 0.1),
        ('pattern { X [lemma="go"]|[form="The"]; Y []; X < Y }', ["Y.upos", "meta.sent_id"], 0.2),
        ("pattern { V -[iobj]-> R; V -> T } with { T -> * }", ["proj_size(R)", "V -> T"], 0.1),
    ],
)
def test_a_treebank_gives_the_same_cells_from_few_of_its_rows(english, text, keys, share):
    whole, narrowed = both(text, keys, english)
    assert whole == narrowed and whole.total() > 100
    request = parse_request(text)
    query = compile_request(request, [parse_key(key, request) for key in keys], False)
    [bundle] = Searcher(english, index_all=True).bundles()
    assert len(narrowing.narrowed(query, bundle)) < share * len(bundle.rows())


def test_every_request_that_grew_answered_gives_the_same_cells(shared, english):
    for entry in json.loads((shared / "oracles/grew-counts.json").read_text())["requests"]:
        whole, narrowed = both(entry["request"], entry.get("keys", []), english)
        assert whole == narrowed, entry["id"]


@pytest.mark.parametrize(
    "key",
    [
        "V#O",
        "e.delta",
        "length(V,O)",
        "O.position",
        "O.__id__",
        "O.wordform",
        "O.textform",
        "{ V < O }",
        "{ V.__id__ < O.__id__ }",
        "{ O.form = /.*s/ }",
        "{ f: V -> D; e << f }",
        "{ V -> D; D << e }",
        "{ global.is_projective }",
        "max(D.position) { O -> D }",
        "V <-> O",
        "text(O)",
        "corpus.name",
    ],
)
def test_every_kind_of_key_gives_the_same_cells(english, key):
    whole, narrowed = both("pattern { e: V -[obj]-> O }", [key], english)
    assert whole == narrowed


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_a_word_is_found_among_many_however_its_accents_are_stored(form):
    words = [f"w{n}/X/0/root" for n in range(3000)]
    text = unicodedata.normalize(form, conllu(*words, "café/X/0/root", "שלום/X/0/root"))
    store = syntaxlab.index(write("a.conllu", text), "store")
    assert syntaxlab.count('pattern { X [form="café"|"שלום"|w7] }', store).count == 3


def test_a_store_without_words_is_still_refused():
    store = syntaxlab.index(write("a.conllu", conllu("_/X/0/root _/X/1/dep")), "store")
    with pytest.raises(syntaxlab.InputError, match="without its words"):
        syntaxlab.count("pattern { X [lemma=go] }", store)


def test_shards_whose_labels_have_other_codes_are_counted_together(english, monkeypatch):
    monkeypatch.setattr(matching, "usable_cores", lambda: 1)
    sentences = [own + "\n\n" for own in gunzip(english).split("\n\n")[:-1]]
    files = [write(f"{n}.conllu", "".join(sentences[n::12])) for n in range(12)]
    text = "pattern { V [upos=VERB|NOUN]; e: V -[nsubj|obj|amod]-> D; D [upos<>PRON] }"
    whole, narrowed = both(text, ["V.upos", "e.label", "D.upos"], files)
    assert whole == narrowed and len(whole) > 10


@pytest.mark.parametrize("share", [0, 0.001, 0.08, 0.5])
def test_true_places_are_numpys(share):
    rng = np.random.default_rng(0)
    for size in (0, 1, 7, 8, 9, 1001, 20_003):
        marks = rng.random(size) < share
        marks[-1:] = size % 2
        assert true_places(marks).tolist() == np.flatnonzero(marks).tolist()
