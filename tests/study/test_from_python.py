"""A study as a notebook has it."""

import json
import subprocess
import sys

import pandas as pd
import pytest
from helpers import BUILT_IN, GPT2, SMALL_RAISING, cli, write
from pytest import approx

import syntaxlab
from syntaxlab.study.file import read_study

ITEMS = pd.DataFrame(
    [
        (number, length, verb, f"The {noun} {'near the dogs ' * (length == 'long')}{verb} here.")
        for number, noun in enumerate(["cat", "cow", "hen", "fox"])
        for length in ("short", "long")
        for verb in ("is", "are")
    ],
    columns=["item", "length", "verb", "sentence"],
)


def test_objects_a_dict_and_a_file_give_the_same_run(tiny_gpt2):
    expect = "[verb=is, length=short] > [verb=are, length=short]"
    study = syntaxlab.Study(
        title="Agreement",
        models=[syntaxlab.load_model(tiny_gpt2)],
        preferences=syntaxlab.Preferences(stimuli=ITEMS),
        predictions={"short": syntaxlab.Prediction(expect=expect)},
    )
    run = syntaxlab.run_study(study, settings={"seed": 1})
    assert study.seed == 0
    ITEMS.to_csv("items.csv")
    toml = f"title = 't'\npreferences.stimuli = 'items.csv'\npredictions.short.expect = '{expect}'"
    models = f"models={json.dumps([tiny_gpt2])}"
    [shown] = cli("run", write("s.toml", toml), "--set", models, "--json").json["predictions"]
    assert shown == run.prediction("short").plain()
    for again in (run, run.record["study"]):
        assert syntaxlab.run_study(again).predictions == run.predictions
    assert "<svg" in run._repr_html_() and "short" in run._repr_html_()
    assert "<svg" in run.figure("conditions")._repr_svg_()


def test_a_module_of_the_users_is_the_one_that_runs(tiny_gpt2):
    from transformers import AutoModelForCausalLM, AutoTokenizer

    module = AutoModelForCausalLM.from_pretrained(tiny_gpt2)
    model = syntaxlab.load_model(module, tokenizer=AutoTokenizer.from_pretrained(tiny_gpt2))
    study = {"title": "t", "preferences": {"stimuli": ITEMS, "factors": ["verb", "length"]}}
    with module.transformer.h[0].mlp.register_forward_hook(lambda part, given, out: out * 0):
        scores = syntaxlab.run_study(study | {"models": [model, tiny_gpt2]}).table("scores")
        expected = model.score(ITEMS["sentence"])["logprob"]
    assert list(scores["logprob"][:16]) == approx(list(expected), abs=1e-4)
    assert list(scores["logprob"][16:]) != approx(list(expected), abs=0.01)
    with pytest.raises(syntaxlab.InputError, match="load_model"):
        syntaxlab.run_study(study | {"models": [module]})


@pytest.mark.parametrize("name", BUILT_IN)
def test_saved_settings_load_again(name):
    study = read_study(name).study
    assert read_study(json.loads(study.model_dump_json())).study.model_dump() == study.model_dump()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: syntaxlab.run_study(None), "`study` must be"),
        (lambda: syntaxlab.run_study("fofc", {"seed": 1}), "`out` must be"),
        (lambda: syntaxlab.run_study("fofc", setings={}), "Did you mean 'settings'"),
        (lambda: syntaxlab.check_study("fofc", ["seed=1"]), "`settings` must be a dict"),
        (lambda: syntaxlab.check_study("fofc", {"preferences.unit": "x"}), "not reordered pairs"),
        (
            lambda: syntaxlab.check_study("filler-gap", {"preferences.max_items": 3}),
            "is for reordered",
        ),
        (lambda: syntaxlab.Preferences(stimulus=ITEMS), "Did you mean 'stimuli'"),
        (lambda: syntaxlab.Preferences(stimuli=3), "in stimuli"),
        (lambda: syntaxlab.score_pairs("a.csv", GPT2), "a model from load_model"),
        (lambda: syntaxlab.open_run(3), "`folder` must be"),
    ],
)
def test_a_wrong_argument_is_named(call, words):
    with pytest.raises(syntaxlab.InputError, match=words):
        call()


@pytest.mark.slow
def test_a_cached_study_needs_no_pytorch():
    settings = SMALL_RAISING | {"models": [GPT2], "preferences": {"factors": ["condition"]}}
    first = syntaxlab.run_study("raising-control", settings=settings)
    code = (
        f"import sys, syntaxlab; syntaxlab.run_study('raising-control', 'again', {settings})\n"
        "print({'torch', 'transformers'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
    assert syntaxlab.open_run("again").headlines == first.headlines
