"""A wrong argument is named, before any work is done."""

import inspect
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import conllu, trees, write

import syntaxlab
from syntaxlab import InputError

REQUEST = "pattern { X [upos] }"
OWLS = conllu("Owls/NOUN/2/nsubj hoot/VERB/0/root")
TABLE = pd.DataFrame({"text": ["Owls hoot."]})


@pytest.fixture(scope="module")
def model(tiny_gpt2):
    return syntaxlab.load_model(tiny_gpt2)


@pytest.fixture(scope="module")
def probe():
    return syntaxlab.load_probe("gpt2")


@pytest.fixture
def corpus():
    return write("a.conllu", OWLS)


def test_every_argument_refuses_a_value_of_the_wrong_kind(model, probe, corpus):
    calls = {
        syntaxlab.count: [REQUEST, corpus],
        syntaxlab.search: [REQUEST, corpus],
        syntaxlab.pairs: [REQUEST, corpus, "delete X"],
        syntaxlab.convert: [corpus],
        syntaxlab.read_sentences: [corpus],
        syntaxlab.index: [corpus, "store"],
        syntaxlab.parse: [corpus, "udpipe:missing", "store"],
        syntaxlab.parser_accuracy: [REQUEST, corpus, "udpipe:missing"],
        syntaxlab.confirm: [REQUEST, corpus, "udpipe:missing"],
        syntaxlab.load_model: [model.settings.name],
        syntaxlab.load_probe: ["gpt2"],
        syntaxlab.load_directions: ["d.safetensors"],
        syntaxlab.surprisal: [TABLE, model],
        syntaxlab.compare_humans: [TABLE, model],
        syntaxlab.intervene: [TABLE, model],
        syntaxlab.train_probe: [model, corpus],
        syntaxlab.evaluate_probe: [probe, corpus],
        syntaxlab.parse_with_probe: [probe, "Owls hoot"],
        probe.save: ["a.probe"],
        model.score: [["a"]],
        model.totals: [["a"]],
        model.token_scores: [["a"]],
        model.surprisal: [["a"]],
        model.region_surprisal: [[["a"]]],
        model.noise: [["a"]],
        model.hidden_states: [["a"]],
    }
    for function, arguments in calls.items():
        signature = inspect.signature(function)
        right = signature.bind(*arguments).arguments
        for name in signature.parameters:
            takes_a_dict = name in ("lexicons", "columns", "edits", "unimorph", "cell")
            for wrong in (1.5, b"a", object(), *([] if takes_a_dict else [{"a": "b"}])):
                with pytest.raises(InputError, match=name):
                    function(**right | {name: wrong})
        for name in right:
            with pytest.raises(InputError, match=name):
                function(**right | {name: None})
        with pytest.raises(InputError, match="missing a required argument"):
            function()
        with pytest.raises(InputError, match="colour"):
            function(**right, colour="red")


def test_a_slip_is_explained(model, probe, corpus):
    for slip, message in [
        (lambda: syntaxlab.count(corpus, REQUEST), "a.conllu"),
        (lambda: syntaxlab.count(REQUEST, []), "No corpus is named"),
        (lambda: syntaxlab.count(REQUEST, ""), "No corpus is named"),
        (lambda: syntaxlab.count(REQUEST, OWLS * 20), "too long"),
        (lambda: syntaxlab.count(REQUEST, corpus, key="X.form"), "Did you mean 'keys'"),
        (lambda: syntaxlab.count(REQUEST, corpus, unique="no"), "True or False, not 'no'"),
        (lambda: syntaxlab.search(REQUEST, corpus, limit=-1), "0 or more"),
        (lambda: syntaxlab.convert(corpus, "sud"), r"takes \(corpora\), and any others by name"),
        (lambda: syntaxlab.load_model(model), "text or a path or a transformers model"),
        (lambda: syntaxlab.evaluate_probe("gpt2", corpus), "from load_probe or train_probe"),
        (lambda: syntaxlab.parse_with_probe(probe, ["Owls", "hoot"]), "must be text"),
        (lambda: syntaxlab.train_probe(model, corpus, layers=1), "must be a list"),
        (lambda: syntaxlab.train_probe(model, corpus, layers=[]), "is empty"),
        (lambda: syntaxlab.train_probe(model, corpus, dev=[]), "No corpus is named"),
        (lambda: syntaxlab.train_probe(model, corpus, revision="main"), "to load_model"),
        (lambda: probe.save("missing/a.probe"), "folder that exists"),
        (lambda: model.totals("Owls hoot."), "must be a list"),
        (lambda: model.totals(TABLE), "not this DataFrame"),
        (lambda: model.totals([None]), "missing values"),
        (lambda: model.score(trees(OWLS)), r"Give its \.text"),
        (lambda: model.score(Path("a.txt")), "not the path 'a.txt'"),
        (lambda: model.score(["a"], prefixes=TABLE), "not this DataFrame"),
        (lambda: model.score(["a", "b"], prefixes={"c", "d"}), "no order"),
        (lambda: model.score(["a"], prefixes=["c", "d"]), "not 2 for 1 sentence"),
        (lambda: model.surprisal(["a"], "words"), "'token' or 'word', not 'words'"),
        (lambda: model.region_surprisal([{"subject": "Owls"}]), "list of regions"),
        (lambda: model.hidden_states(TABLE), "not this DataFrame"),
    ]:
        with pytest.raises(InputError, match=message):
            slip()


def test_what_numpy_and_pandas_give_is_taken(model, corpus):
    found = syntaxlab.search(
        REQUEST, Path().glob("*.conllu"), "X.upos", limit=np.int64(1), unique=np.False_
    )
    assert list(found.table["X.upos"]) == ["NOUN"]
    assert syntaxlab.count(REQUEST, pd.Series([str(corpus)])).count == 2
    assert model.hidden_states(TABLE["text"], np.arange(2))[0].layers == [0, 1]


def test_a_checked_function_keeps_its_help_and_pickles():
    assert syntaxlab.count.__doc__.startswith("Count a Grew")
    assert pickle.loads(pickle.dumps(syntaxlab.count)) is syntaxlab.count
