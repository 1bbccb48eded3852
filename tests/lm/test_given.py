"""A model that the user loaded or took is run as it stands, and left as it was."""

import json
import os
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from helpers import BERT, tiny_model
from pytest import approx

import syntaxlab
from syntaxlab import InputError, SyntaxlabWarning
from syntaxlab.lm.checkpoint import locate
from syntaxlab.probes import trainers
from syntaxlab.probes.projection import predict_distances
from syntaxlab.trees.sentence import split_words

TEXTS = ["The keys are here", "The keys are on the table", "The dog is here"]


@pytest.fixture(autouse=True)
def quick_training(monkeypatch):
    monkeypatch.setattr(trainers, "_MIN_STEPS", 1)


@pytest.fixture(scope="module")
def folders(tiny_gpt2, tmp_path_factory):
    root = tmp_path_factory.mktemp("given")
    return {
        "gpt2": tiny_gpt2,
        "bert": tiny_model(root / "bert", "bert", tokenizer=BERT, intermediate_size=32),
        "gpt_neox": tiny_model(root / "neox", "gpt_neox", intermediate_size=32),
        "opt": tiny_model(root / "opt", "opt", ffn_dim=32, word_embed_proj_dim=32),
    }


def loaded(folder):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    if tokenizer.mask_token:
        return transformers.AutoModelForMaskedLM.from_pretrained(folder), tokenizer
    return transformers.AutoModelForCausalLM.from_pretrained(folder), tokenizer


def first_block(module):
    return next(part for part in module.modules() if isinstance(part, torch.nn.ModuleList))[0]


def reverse_last_position(_, __, states):
    """Wrong under padding, a prefix tree or a dropped last token."""
    return torch.cat([states[:, :-1], states[:, -1:].flip(2)], 1)


def plain_score(module, tokenizer, text):
    """For words of one token each."""
    if not tokenizer.mask_token:
        ids = torch.tensor([tokenizer.bos_token_id, *tokenizer.encode(text)])
        logprobs = module(ids[None]).logits[0].log_softmax(-1)
        return logprobs[range(len(ids) - 1), ids[1:]].sum().item()
    ids = torch.tensor(tokenizer.encode(text))
    total = 0.0
    for at in range(1, len(ids) - 1):
        masked = ids.clone()
        masked[at] = tokenizer.mask_token_id
        total += module(masked[None]).logits[0, at].log_softmax(-1)[ids[at]].item()
    return total


def plain_scores(module, tokenizer):
    return approx([plain_score(module, tokenizer, text) for text in TEXTS], abs=1e-3)


def plain_distances(module, tokenizer, probe, text):
    ids = torch.tensor([[tokenizer.bos_token_id, *tokenizer.encode(text)]])
    states = module(ids, output_hidden_states=True).hidden_states[probe.layer][0, 1:]
    vectors = states.detach().numpy() @ probe.matrix
    return approx(np.square(vectors[:, None] - vectors).sum(-1), rel=1e-3, abs=1e-4)


def scores(model):
    return list(model.score(TEXTS)["logprob"])


def train(model, treebank):
    return syntaxlab.train_probe(model, treebank, layers=[1], rank=4)


def distances(checkpoint, probe):
    return predict_distances(checkpoint, [probe], [split_words(TEXTS[0])], None).distances[0, 0]


def cached_files():
    root = Path(os.environ["SYNTAXLAB_CACHE"])
    kinds = ("scores", "states", "distances", "probes")
    return {file: file.read_bytes() for kind in kinds for file in root.glob(f"{kind}/*")}


@pytest.mark.parametrize("kind", ["gpt2", "bert", "gpt_neox", "opt"])
def test_scores_follow_every_hook_and_edit(kind, folders):
    module, tokenizer = loaded(folders[kind])
    from_files = scores(syntaxlab.load_model(folders[kind]))
    kept = cached_files()
    model = syntaxlab.load_model(module, tokenizer=tokenizer)
    assert scores(model) == plain_scores(module, tokenizer) == from_files
    first_block(module).register_forward_hook(reverse_last_position)
    assert scores(model) == plain_scores(module, tokenizer)
    module.get_input_embeddings().weight.data *= 2
    assert scores(model) == plain_scores(module, tokenizer) != from_files
    assert model.is_causal == (kind != "bert")
    assert cached_files() == kept


def snapshot(module, tokenizer):
    backend = tokenizer.backend_tokenizer
    return (
        [(part.training, list(part._forward_hooks), set(vars(part))) for part in module.modules()],
        [(weights.requires_grad, weights.grad, weights.sum()) for weights in module.parameters()],
        module.config.to_dict(),
        module.config._attn_implementation,
        (backend.truncation, backend.padding, backend.encode_special_tokens),
    )


@pytest.mark.parametrize("kind", ["gpt2", "bert", "gpt_neox", "opt"])
def test_a_model_in_training_has_no_dropout_and_is_left_alone(kind, folders, small_treebank):
    module, tokenizer = loaded(folders[kind])
    expected = plain_scores(module, tokenizer)
    module.train()
    first_block(module).eval().requires_grad_(False)
    tokenizer.backend_tokenizer.enable_truncation(3)
    tokenizer.backend_tokenizer.enable_padding(direction="left", length=12, pad_id=7)
    before = snapshot(module, tokenizer)
    model = syntaxlab.load_model(module, tokenizer=tokenizer)
    assert scores(model) == expected
    next(model.token_scores(TEXTS))
    train(model, small_treebank)
    assert snapshot(module, tokenizer) == before
    pickle.dumps(module)
    module(torch.tensor([[5, 6]])).logits.sum().backward()


def test_a_hook_that_fails_leaves_the_model_in_training(tiny_gpt2):
    module, tokenizer = loaded(tiny_gpt2)
    module.train().register_forward_hook(lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        scores(syntaxlab.load_model(module, tokenizer=tokenizer))
    assert all(part.training for part in module.modules())


def test_logits_that_a_hook_keeps_are_not_overwritten(tiny_gpt2):
    module, tokenizer = loaded(tiny_gpt2)
    kept = []
    module.lm_head.register_forward_hook(lambda _, __, out: kept.append((out, out.clone())))
    scores(syntaxlab.load_model(module, tokenizer=tokenizer))
    assert kept and all(torch.equal(*pair) for pair in kept)


@pytest.mark.parametrize("origin", ["given", "lent"])
def test_probes_and_distances_come_from_the_live_module(origin, tiny_gpt2, small_treebank):
    original = train(tiny_gpt2, small_treebank)
    unchanged = distances(locate(tiny_gpt2), original)
    kept = cached_files()
    if origin == "given":
        module, tokenizer = loaded(tiny_gpt2)
        model = syntaxlab.load_model(module, tokenizer=tokenizer)
    else:
        model = syntaxlab.load_model(tiny_gpt2)
        assert model.checkpoint == locate(tiny_gpt2)
        module = model.network.module
    checkpoint = model.checkpoint
    assert distances(checkpoint, original) == approx(unchanged, rel=1e-3, abs=1e-4)
    module(torch.tensor([[5]]), output_hidden_states=True)  # Its recorders now precede our hook.
    first_block(module).register_forward_hook(reverse_last_position)
    model.unload()
    twin, tokenizer = loaded(tiny_gpt2)
    first_block(twin).register_forward_hook(reverse_last_position)
    assert distances(checkpoint, original) == plain_distances(twin, tokenizer, original, TEXTS[0])
    assert scores(model) == plain_scores(twin, tokenizer)
    assert model.describe()["module"] == origin
    probe = train(model, small_treebank)
    assert not np.allclose(probe.matrix, original.matrix, atol=1e-4)
    assert cached_files() == kept


def test_a_global_hook_keeps_distances_out_of_the_cache(tiny_gpt2, small_treebank):
    probe = train(tiny_gpt2, small_treebank)
    unchanged = distances(locate(tiny_gpt2), probe)
    with torch.nn.modules.module.register_module_forward_hook(
        lambda part, _, out: out * 2 if isinstance(part, torch.nn.LayerNorm) else None
    ):
        assert distances(locate(tiny_gpt2), probe) != approx(unchanged, rel=1e-2)
    assert distances(locate(tiny_gpt2), probe) == approx(unchanged)


def test_the_untrained_twin_is_the_same_as_from_files(tiny_gpt2, small_treebank):
    probe = train(tiny_gpt2, small_treebank)
    module, tokenizer = loaded(tiny_gpt2)
    before = snapshot(module, tokenizer)
    random = syntaxlab.load_model(module, tokenizer=tokenizer).checkpoint.untrained(0)
    assert distances(random, probe) == approx(distances(locate(tiny_gpt2).untrained(0), probe))
    assert snapshot(module, tokenizer) == before


def test_a_probe_never_swaps_a_module_for_its_files(tiny_gpt2, small_treebank):
    module, tokenizer = loaded(tiny_gpt2)
    model = syntaxlab.load_model(module, tokenizer=tokenizer)
    probe = train(model, small_treebank)
    dev = small_treebank / "x-dev.conllu"
    assert syntaxlab.evaluate_probe(probe, dev, model=model)["uuas"] == approx(probe.scores["uuas"])
    with pytest.raises(InputError, match="in memory"):
        syntaxlab.evaluate_probe(probe, dev)
    with pytest.raises(InputError, match="other weights"):
        syntaxlab.evaluate_probe(probe, dev, model=tiny_gpt2)
    original = train(syntaxlab.load_model(tiny_gpt2), small_treebank)
    assert original.key == train(tiny_gpt2, small_treebank).key
    with pytest.warns(SyntaxlabWarning, match="nothing checks"):
        assert syntaxlab.parse_with_probe(original, TEXTS[0], model=model).arcs
    with pytest.warns(SyntaxlabWarning), pytest.raises(InputError, match="size 768"):
        shipped = syntaxlab.load_probe("gpt2")
        syntaxlab.parse_with_probe(replace(shipped, layer=1), TEXTS[0], model=model)


def test_it_says_what_it_is(tiny_gpt2):
    module, tokenizer = loaded(tiny_gpt2)
    model = syntaxlab.load_model(module, tokenizer=tokenizer)
    assert model.settings.title == "tiny-gpt2 (in memory)"
    described = json.loads(json.dumps(model.describe()))
    assert (described["weights"], described["dtype"]) == ("in memory", "float32")
    labelled = syntaxlab.load_model(module, tokenizer=tokenizer, label="ablated")
    assert json.loads(labelled.settings.model_dump_json())["label"] == labelled.settings.title


def test_another_dtype_is_refused_whenever_it_comes(tiny_gpt2):
    module, tokenizer = loaded(tiny_gpt2)
    model = syntaxlab.load_model(module, tokenizer=tokenizer)
    module.lm_head.half()
    with pytest.raises(InputError, match="float16 weights"):
        scores(model)
    with pytest.raises(InputError, match="float16 weights"):
        syntaxlab.load_model(module, tokenizer=tokenizer)
    lent = syntaxlab.load_model(tiny_gpt2)
    lent.network.module.bfloat16()
    with pytest.raises(InputError, match="bfloat16 weights"):
        scores(lent)
    rough = syntaxlab.load_model(tiny_gpt2, dtype="bfloat16")
    assert rough.network.module
    with pytest.raises(InputError, match="cannot be measured"):
        rough.noise(TEXTS)


def test_what_cannot_be_run_is_refused(folders):
    module, tokenizer = loaded(folders["gpt2"])
    for options, message in [
        ({}, "needs its tokenizer"),
        ({"tokenizer": "gpt2"}, "needs its tokenizer"),
        ({"tokenizer": tokenizer, "revision": "main"}, "takes no revision"),
        ({"tokenizer": tokenizer, "device": "meta"}, "is on cpu"),
    ]:
        with pytest.raises(InputError, match=message):
            syntaxlab.load_model(module, **options)
    with pytest.raises(InputError, match="not a transformers model"):
        syntaxlab.load_model(torch.nn.Sequential(module), tokenizer=tokenizer)
    with pytest.raises(InputError, match="does not predict tokens"):
        scores(syntaxlab.load_model(module.base_model, tokenizer=tokenizer))
    with pytest.warns(SyntaxlabWarning, match="model's own tokenizer"):
        syntaxlab.load_model(module, tokenizer=loaded(folders["bert"])[1])
    model = syntaxlab.load_model(module, tokenizer=tokenizer)
    tokenizer.add_tokens(["wug"])
    with pytest.raises(InputError, match="no embedding for the token 'wug'"):
        model.score("A wug")
