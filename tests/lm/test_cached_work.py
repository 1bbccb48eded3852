"""Work that is in the cache needs no PyTorch."""

import json
import subprocess
import sys

import pytest
from helpers import BERT, tiny_model

import syntaxlab
from syntaxlab import SyntaxlabWarning

TEXTS = ["Owls hoot.", "The keys are here.", "", " ", "owl " * 2000]
AGAIN = """
import json, sys, warnings
import syntaxlab

folder, dtype, texts = json.loads(sys.argv[1])
model = syntaxlab.load_model(folder, dtype=dtype)
with warnings.catch_warnings(record=True) as caught:
    totals = {text: total.logprob for text, total in model.totals(texts).items()}
print(json.dumps({
    "totals": totals,
    "scored": len(list(model.token_scores(texts))),
    "warning": str(caught[0].message),
    "described": model.describe(),
    "reading": [model.is_causal, model.method],
    "noise": model.noise(texts),
    "heavy": sorted({"torch", "transformers"} & set(sys.modules)),
}))
"""


@pytest.mark.parametrize(
    ("kind", "dtype", "reading"),
    [
        ("gpt2", "bfloat16", [True, "log-probability after <|endoftext|>"]),
        ("bert", "float32", [False, "pseudo-log-likelihood (within-word)"]),
    ],
)
def test_a_second_run_imports_no_pytorch(kind, dtype, reading, tiny_gpt2, tmp_path):
    folder = tiny_gpt2
    if kind == "bert":
        folder = tiny_model(tmp_path / "bert", "bert", tokenizer=BERT, intermediate_size=32)
    model = syntaxlab.load_model(folder, dtype=dtype)
    with pytest.warns(SyntaxlabWarning, match="3 texts") as caught:
        totals = {text: total.logprob for text, total in model.totals(TEXTS).items()}
        noise = model.noise(TEXTS)
    command = [sys.executable, "-c", AGAIN, json.dumps([folder, dtype, TEXTS])]
    assert json.loads(subprocess.check_output(command)) == {
        "totals": totals,
        "scored": 2,
        "warning": str(caught[0].message),
        "described": model.describe(),
        "reading": reading,
        "noise": noise,
        "heavy": [],
    }


def test_the_method_is_remembered_for_each_start_token(tiny_gpt2):
    assert syntaxlab.load_model(tiny_gpt2).method.endswith("<|endoftext|>")
    assert syntaxlab.load_model(tiny_gpt2, start=".").method == "log-probability after ."
