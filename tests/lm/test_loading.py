"""The models that linguists use load, start and run as they should, wherever they are."""

import json
import os
import shutil
from pathlib import Path

import plain_models
import pytest
import torch
import transformers
from devices import LikeMps
from helpers import BERT, GPT2, PYTHIA, SMOLLM, XLMR, cli, tiny_model, write
from pytest import approx

import syntaxlab
from syntaxlab import InputError, cache
from syntaxlab.lm.checkpoint import locate
from syntaxlab.probes import trainers

TEXTS = ["Owls hoot at night.", "The otter swims."]
LLAMA = {"num_key_value_heads": 2, "intermediate_size": 64, "pad_token_id": 0}


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    monkeypatch.setattr(trainers, "_MIN_STEPS", 1)


@pytest.fixture
def folder(tiny_gpt2, scratch_folder, monkeypatch):
    monkeypatch.setenv("SYNTAXLAB_CACHE", str(scratch_folder / "cache"))
    return Path(shutil.copytree(tiny_gpt2, scratch_folder / "model"))


def scores(name, **settings):
    return list(syntaxlab.load_model(name, **settings).score(TEXTS)["logprob"])


def plain(name):
    return approx([plain_models.logprob(str(name), text) for text in TEXTS], abs=0.001)


def after(name, start):
    tokenizer = plain_models.load(str(name))[0]
    own = [tokenizer.encode(text, add_special_tokens=False) for text in TEXTS]
    skipped = len(start) - 1
    sums = [sum(plain_models.token_logprobs(str(name), start + ids)[skipped:]) for ids in own]
    return approx(sums, abs=0.001)


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def prepending(folder, *tokens):
    """As XGLM's tokenizer prepends a token that is not its BOS."""
    from tokenizers import Tokenizer, processors

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.post_processor = processors.TemplateProcessing(
        single=" ".join([*tokens, "$A"]),
        special_tokens=[(token, tokenizer.token_to_id(token)) for token in tokens],
    )
    wrapped = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token="<repo_name>"
    )
    wrapped.save_pretrained(folder)
    return list(map(tokenizer.token_to_id, tokens))


@pytest.mark.parametrize("tokens", [["<reponame>"], ["<reponame>", "<file_sep>"]])
def test_the_start_is_what_the_tokenizer_prepends(scratch_folder, tokens):
    name = Path(tiny_model(scratch_folder / "m", "llama", tokenizer=SMOLLM, **LLAMA))
    start = prepending(name, *tokens)
    assert scores(name) == after(name, start)
    assert syntaxlab.load_model(name).method == f"log-probability after {''.join(tokens)}"


@pytest.fixture
def chat(scratch_folder):
    return tiny_model(scratch_folder / "chat", "llama", tokenizer=f"{SMOLLM}-Instruct", **LLAMA)


def test_a_chat_marker_is_the_start_only_if_chosen(chat):
    assert scores(chat) == after(chat, [0])
    assert scores(chat, start="<|im_start|>") == after(chat, [1])
    text = write("a.txt", "a")
    cli("score", text, "--model", chat, "--start", "<bos>").refused("not a token", "<|im_start|>")


def test_a_probe_keeps_the_start_that_it_was_trained_with(chat, small_treebank):
    from dataclasses import replace

    dev = small_treebank / "x-dev.conllu"
    for start in (None, "<|im_start|>"):
        probe = syntaxlab.train_probe(chat, small_treebank, layers=[2], rank=4, start=start)
        assert probe.model["start"] == (start or "<|endoftext|>")
        assert syntaxlab.evaluate_probe(probe, dev)["dspr"] == approx(
            probe.scores["dspr"], abs=1e-4
        )
    first_release = replace(probe, model={k: v for k, v in probe.model.items() if k != "start"})
    assert syntaxlab.evaluate_probe(first_release, dev) == syntaxlab.evaluate_probe(probe, dev)


@pytest.mark.slow
def test_pythia_is_within_the_bound_of_float64(shared):
    paradigms = sorted((shared / "data/pairs/blimp").glob("*.jsonl"))
    texts = [
        json.loads(line)["sentence_good"]
        for p in paradigms
        for line in p.read_text().splitlines()[:6]
    ]
    ours = syntaxlab.load_model(PYTHIA).score(texts)["logprob"]
    plain_models.load(PYTHIA)[1].double()
    exact = [plain_models.logprob(PYTHIA, text) for text in texts]
    plain_models.forget()
    assert list(ours) == approx(exact, abs=0.0003)


def test_a_model_that_reads_the_wrong_way_is_refused(scratch_folder):
    name = tiny_model(scratch_folder / "m", "bert-generation", intermediate_size=32)
    with pytest.raises(InputError, match="declared causal, but sees"):
        scores(name)


def test_pickled_weights_are_loaded_but_run_no_code(folder, tiny_gpt2):
    weights = plain_models.load(tiny_gpt2)[1].state_dict()
    (folder / "model.safetensors").unlink()
    torch.save(weights, folder / "pytorch_model.bin")
    assert scores(folder) == plain(tiny_gpt2)

    class Hook:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    torch.save(weights | {"extra": Hook()}, folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="more than tensors"):
        scores(folder)
    assert not Path("ran").exists()


def test_shards_are_those_that_the_index_names(folder, tiny_gpt2):
    (folder / "model.safetensors").unlink()
    plain_models.load(tiny_gpt2)[1].save_pretrained(folder, max_shard_size="1MB")
    for shard in folder.glob("model-*"):
        shard.rename(shard.with_name(shard.name.replace("model-", "model.safetensors-")))
    index = folder / "model.safetensors.index.json"
    index.write_text(index.read_text().replace('"model-', '"model.safetensors-'))
    assert scores(folder) == plain(tiny_gpt2)
    identity = locate(folder).weights
    shard.with_name(shard.name.replace("model-", "model.safetensors-")).write_bytes(b"other")
    assert locate(folder).weights != identity


@pytest.mark.slow
def test_a_tokenizer_that_has_only_its_sentencepiece_model(scratch_folder):
    name = Path(
        tiny_model(
            scratch_folder / "m", "xlm-roberta", tokenizer=XLMR, hidden_size=8, intermediate_size=8
        )
    )
    expected = plain(name)
    (name / "tokenizer.json").unlink()
    shutil.copy(locate(XLMR, weights=False).folder / "sentencepiece.bpe.model", name)
    assert scores(name) == expected


def test_a_nested_text_config(folder, small_treebank):
    sizes = {
        "hidden_size": 16,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "intermediate_size": 16,
    }
    text = sizes | {
        "vocab_size": 50257,
        "num_key_value_heads": 1,
        "head_dim": 8,
        "max_position_embeddings": 30,
    }
    vision = sizes | {"image_size": 28, "patch_size": 14}
    config = transformers.Gemma3Config(
        text_config=text, vision_config=vision, mm_tokens_per_image=4
    )
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    assert scores(folder) == plain(folder)
    assert syntaxlab.load_model(folder).network.max_tokens == 30
    assert [
        row["layer"] for row in syntaxlab.train_probe(folder, small_treebank, rank=2).layers
    ] == [0, 1, 2]


OWN_CODE = """
import pathlib, transformers
pathlib.Path("ran").touch()

class Config(transformers.GPT2Config):
    model_type = "own"

class Causal(transformers.GPT2LMHeadModel):
    config_class = Config
"""


def test_a_models_own_code_needs_the_flag(folder, tiny_gpt2, monkeypatch):
    from transformers import dynamic_module_utils

    monkeypatch.setattr(dynamic_module_utils, "HF_MODULES_CACHE", str(folder.parent / "modules"))
    write(folder / "own.py", OWN_CODE)
    classes = {
        "AutoConfig": "own.Config",
        "AutoModelForCausalLM": "own.Causal",
        "AutoModelForMaskedLM": "own.Causal",
    }
    edit_json(folder / "config.json", model_type="own", auto_map=classes)
    write("a.csv", "good,bad\nOwls hoot.,Owls hoots.")
    study = write("s.toml", "title = 't'\nmodels = ['model']\npreferences.stimuli = ['a.csv']")
    cli("score", "a.csv", "--model", folder).refused("--trust-remote-code")
    cli("run", study).refused("--trust-remote-code")
    cli("run", study, "--set", "models=[{name='model', trust_remote_code=true}]").refused(
        "unknown key"
    )
    assert not Path("ran").exists()
    assert cli("run", study, "--trust-remote-code").code == 0
    assert scores(folder, trust_remote_code=True) == plain(tiny_gpt2)
    cli("score", "a.csv", "--model", folder).refused("--trust-remote-code")


def test_a_model_too_big_for_the_gpu_is_loaded_once(folder, monkeypatch):
    moves = []

    def move(*_):
        moves.append(1)
        raise torch.OutOfMemoryError

    monkeypatch.setattr(transformers.PreTrainedModel, "to", move)
    with pytest.raises(InputError, match=r"Model .* does not fit"):
        scores(folder)
    assert moves == [1]


def test_weights_replaced_before_the_first_score_poison_nothing(folder, tiny_gpt2):
    other, model = (
        tiny_model(folder.with_name("other"), "gpt2", seed=1),
        syntaxlab.load_model(folder),
    )
    shutil.copy(f"{other}/model.safetensors", folder)
    assert list(model.score(TEXTS)["logprob"]) == plain(other)
    assert model.describe()["weights"] == locate(other).weights
    assert scores(tiny_gpt2) == plain(tiny_gpt2)
    shutil.copy(f"{tiny_gpt2}/model.safetensors", folder)
    with pytest.raises(InputError, match="have changed"):
        model.score(["A new sentence."])


@pytest.mark.parametrize("change", ["hook", "edit", "global hook"])
def test_a_changed_module_neither_reads_nor_writes_the_cache(folder, tiny_gpt2, change):
    model = syntaxlab.load_model(folder)
    model.score(TEXTS[:1])
    if change == "edit":
        model.network.module.transformer.h[0].mlp.c_fc.weight.data.zero_()
    elif change == "hook":
        model.network.module.lm_head.register_forward_hook(lambda _, __, logits: logits * 2)
    else:
        hook = torch.nn.modules.module.register_module_forward_hook(
            lambda module, _, out: out * 2 if isinstance(module, torch.nn.LayerNorm) else None
        )
    changed = model.score(TEXTS)["logprob"]
    if change == "global hook":
        hook.remove()
    assert scores(folder) == plain(tiny_gpt2)
    assert (abs(changed - scores(folder)) > 0.01).all()


def test_the_callers_modes_change_nothing(folder, tiny_gpt2, small_treebank):
    expected = syntaxlab.train_probe(folder, small_treebank, layers=[1], rank=4).matrix
    for mode in (torch.no_grad(), torch.inference_mode(), torch.autocast("cpu")):
        assert cli("cache", "clear", "all").code == 0
        with mode:
            found = scores(folder)
            probe = syntaxlab.train_probe(folder, small_treebank, layers=[1], rank=4)
        assert found == plain(tiny_gpt2) and probe.matrix == approx(expected)


def test_weights_in_the_hubs_shared_store_are_hashed_once(folder, monkeypatch):
    """There a blob is named by a hash that is not its SHA-256."""
    blob = write(f"blobs/ab/{'ab' * 32}", (folder / "model.safetensors").read_bytes())
    identity = locate(folder).weights
    (folder / "model.safetensors").unlink()
    (folder / "model.safetensors").symlink_to(blob)
    monkeypatch.setattr(cache, "_SETTLED_SECONDS", -1)
    assert locate(folder).weights == identity
    hashed, checksum = [], cache.checksum
    monkeypatch.setattr(cache, "checksum", lambda path: hashed.append(path.name) or checksum(path))
    assert locate(folder).weights == identity and "model.safetensors" not in hashed


def test_nothing_needs_what_apple_silicon_lacks(folder, small_treebank):
    masked = tiny_model(folder.with_name("masked"), "bert", tokenizer=BERT, intermediate_size=32)
    neox = tiny_model(folder.with_name("neox"), "gpt_neox", tokenizer=GPT2, intermediate_size=32)
    with LikeMps() as device:
        with pytest.raises(TypeError, match="float64"):
            (torch.ones(1).to(torch.device("cpu")) + 1).double()
        for name in (folder, masked, neox):
            model = syntaxlab.load_model(name)
            assert model.score(TEXTS)["logprob"].notna().all()
            assert model.surprisal(TEXTS)["logprob"].notna().all()
        probe = syntaxlab.train_probe(folder, small_treebank, layers=[1], rank=4, kind="polar")
        assert syntaxlab.parse_with_probe(probe, TEXTS[0]).arcs
    assert device.operations > 1000
