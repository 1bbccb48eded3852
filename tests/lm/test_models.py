import math
import shutil

import plain_models
import pytest
import torch
from devices import allowing_tf32
from helpers import BERT, GPT2, ROBERTA, SMOLLM, XLMR, cli, conllu, tiny_model, trees, write
from pytest import approx

import syntaxlab
from syntaxlab import InputError, SyntaxlabWarning
from syntaxlab.lm.architectures import TREE_ARCHITECTURES
from syntaxlab.lm.checkpoint import locate
from syntaxlab.lm.states import StateReader
from syntaxlab.lm.tokens import word_tokens
from syntaxlab.trees.sentence import split_words

TEXTS = [
    "They seemed to annoy him.",
    "They seemed to annoy the zookeeper.",
    "They seemed",
    "Unbelievably, Zoë wanted 12 hedgehogs",
    "No",
]
# Enough, and long enough, to fill several trees and batches.
MANY = [
    f"{a} {b} {'very ' * n}old dog."
    for a in ("The", "A")
    for b in ("big", "sad")
    for n in range(0, 40, 5)
]
ATTENTION = {
    "num_key_value_heads": 2,
    "intermediate_size": 64,
    "pad_token_id": 0,
    "eos_token_id": 0,
}
ENCODER = {"tokenizer": BERT, "intermediate_size": 64}
LONGROPE = {
    "rope_type": "longrope",
    "rope_theta": 10000.0,
    "original_max_position_embeddings": 8,
    "short_factor": [1.0] * 4,
    "long_factor": [8.0] * 4,
}
ARCHITECTURES = {
    **{kind: (kind, ATTENTION) for kind in sorted(TREE_ARCHITECTURES - {"gpt2"})},
    "sliding window": ("mistral", ATTENTION | {"sliding_window": 4}),
    "some sliding layers": (
        "qwen2",
        ATTENTION | {"use_sliding_window": True, "sliding_window": 4, "max_window_layers": 1},
    ),
    "soft-capped": (
        "gemma2",
        ATTENTION | {"sliding_window": 4, "head_dim": 8, "final_logit_softcapping": 2.0},
    ),
    "local attention": (
        "gpt_neo",
        {"attention_types": [[["global", "local"], 1]], "window_size": 4},
    ),
    "alibi": ("bloom", {}),
    "falcon alibi": ("falcon", {"alibi": True}),
    "state space": ("mamba", {"state_size": 4}),
    "opt": ("opt", {"ffn_dim": 64, "word_embed_proj_dim": 16}),
    "longrope": (
        "llama",
        ATTENTION | {"max_position_embeddings": 128, "rope_parameters": LONGROPE},
    ),
    "causal xlm": ("xlm", {"causal": True, "pad_index": 50255}),
    "convbert": ("convbert", ENCODER | {"embedding_size": 32}),
    "mobilebert": ("mobilebert", ENCODER | {"embedding_size": 16, "intra_bottleneck_size": 16}),
    "fnet": ("fnet", ENCODER),
    "nystromformer": ("nystromformer", ENCODER),
    "distilbert": ("distilbert", {"tokenizer": BERT, "hidden_dim": 64}),
    "shared layers": ("albert", {"tokenizer": BERT, "intermediate_size": 64, "embedding_size": 16}),
}


def assert_plain_scores(name, texts, **settings):
    expected = [
        plain_models.logprob(name, text, settings.get("pll") != "original") for text in texts
    ]
    model = syntaxlab.load_model(name, cache=False, **settings)
    assert list(model.score(texts)["logprob"]) == approx(expected, abs=0.001)
    model.network.batcher.budget = 8
    assert list(model.score(texts[:-4:-1])["logprob"]) == approx(expected[:-4:-1], abs=0.001)


def assert_plain_states(name, texts):
    reader, passages = StateReader(locate(name)), list(map(split_words, texts))
    aligned = list(reader.align(passages)[0].values())
    expected = [plain_models.word_states(name, *passage) for passage in passages]
    for layers in ([*range(reader.depth + 1)], [reader.depth // 2]):
        for members, states in reader.read(aligned, layers):
            wanted = torch.cat([expected[member] for member in members], 1)[layers]
            assert ((torch.stack(states) - wanted).norm(dim=-1) / wanted.norm(dim=-1)).max() < 1e-4


@pytest.mark.parametrize(
    "name",
    [GPT2, BERT, *(pytest.param(own, marks=pytest.mark.slow) for own in (SMOLLM, ROBERTA, XLMR))],
)
def test_real_models_match_a_plain_forward_pass(name):
    assert_plain_states(name, TEXTS)
    if name != ROBERTA:
        assert_plain_scores(name, TEXTS[1:] if name == XLMR else TEXTS)
    if name == BERT:
        assert_plain_scores(name, TEXTS[3:], pll="original")


@pytest.mark.parametrize("case", ARCHITECTURES)
@pytest.mark.slow
def test_other_architectures_match_a_plain_forward_pass(case, scratch_folder):
    kind, options = ARCHITECTURES[case]
    name = tiny_model(scratch_folder / "model", kind, **options)
    texts = TEXTS if "tokenizer" in options else TEXTS + MANY[::3]
    assert_plain_scores(name, texts)
    if kind not in (
        "opt",
        "albert",
    ):  # Their layers differ in width, which the reference cannot stack.
        assert_plain_states(name, texts)
    assert syntaxlab.load_model(name).network.architecture.shares_prefixes(20) == (
        case in TREE_ARCHITECTURES
    )


def test_no_layer_runs_past_the_last_one_needed(tiny_gpt2):
    reader, calls = StateReader(locate(tiny_gpt2)), []
    aligned = list(reader.align([split_words(TEXTS[0])])[0].values())
    assert reader.widths == [32] * 3
    for number, block in enumerate(reader.network.own_module.h):
        block.register_forward_hook(lambda *_, number=number: calls.append(number))
    list(reader.read(aligned, [1]))
    assert calls == [0]


def test_a_tokenizer_that_adds_its_own_start_token_gets_one(scratch_folder):
    import transformers

    folder = tiny_model(scratch_folder / "model", "gpt2")
    transformers.AutoTokenizer.from_pretrained(folder, add_bos_token=True).save_pretrained(folder)
    [encoded] = syntaxlab.load_model(folder).network.encode(["Hi <|endoftext|>"])
    assert encoded.ids[0] == 50256 and encoded.ids.count(50256) == 1


def test_subwords_of_contractions_and_fused_words():
    text = "1-2\tdon't" + "\t_" * 8 + "\n" + conllu("do/AUX/0/root n't/PART/1/advmod")
    assert word_tokens([(0, 0), (0, 3), (3, 4), (4, 5)], trees(text)[0].passage.spans) == [
        [1],
        [2, 3],
    ]
    text = "1-2\tdu" + "\t_" * 8 + "\n" + conllu("de/ADP/0/root le/DET/1/det")
    assert word_tokens([(0, 2)], trees(text)[0].passage.spans) == [[0], [0]]


def test_too_long_is_left_out_and_counted(scratch_folder):
    name = tiny_model(
        scratch_folder / "model", "roberta", tokenizer=ROBERTA, max_position_embeddings=10
    )
    with pytest.warns(SyntaxlabWarning, match="2 texts: empty or too long"):
        scores = syntaxlab.load_model(name).score(["a b c d e f", "a b c d e f g", ""])
    assert list(scores["logprob"].isna()) == [False, True, True]
    aligned, left_out = StateReader(locate(name)).align(
        [split_words("a " * n + "a") for n in (5, 6)]
    )
    assert (list(aligned), left_out) == ([0], {"too long for the model": 1})


def test_word_probabilities_follow_pimentel_and_meister(tiny_gpt2):
    text = "Unbelievably she won."
    ids, _ = plain_models.encode(tiny_gpt2, text)
    tokens = plain_models.load(tiny_gpt2)[0].convert_ids_to_tokens(range(50257))
    spaced = torch.tensor([token.startswith("Ġ") for token in tokens])
    rows, own = (
        plain_models.next_token_logprobs(tiny_gpt2, ids).exp(),
        plain_models.token_logprobs(tiny_gpt2, ids),
    )
    starts = [0, *(n for n, token in enumerate(ids[1:]) if spaced[token]), len(own)]
    mass = [rows[0, ~spaced].sum(), *(rows[n, spaced].sum() + rows[n, 50256] for n in starts[1:])]
    plain = [sum(own[starts[n] : starts[n + 1]]) for n in range(3)]
    model = syntaxlab.load_model(tiny_gpt2)
    words = model.surprisal([text])
    assert list(words["word"]) == text.split()
    assert list(words["logprob"]) == approx(
        [plain[n] + math.log(mass[n + 1] / mass[n]) for n in range(3)], abs=1e-4
    )
    assert list(model.surprisal([text], correct=False)["logprob"]) == approx(plain, abs=1e-4)
    assert list(model.surprisal([text], "token")["surprisal"]) == approx(
        [-v / math.log(2) for v in own], abs=1e-4
    )


def test_prefix_mean_and_leading_space(tiny_gpt2):
    model, own = (
        syntaxlab.load_model(tiny_gpt2),
        plain_models.token_logprobs(
            tiny_gpt2, plain_models.encode(tiny_gpt2, "The dog ran off")[0]
        ),
    )
    assert model.score(["ran off"], prefixes=["The dog"])["logprob"][0] == approx(
        sum(own[2:]), abs=1e-4
    )
    assert model.score(["The dog ran off"], mean=True)["logprob"][0] == approx(
        sum(own) / 4, abs=1e-4
    )
    spaced = syntaxlab.load_model(tiny_gpt2, leading_space=True).score(["The dog"])
    assert spaced["logprob"][0] == approx(plain_models.logprob(tiny_gpt2, " The dog"), abs=1e-4)
    assert list(model.region_surprisal([["Wait", "", ".", ".. no"]])["crossing"]) == [
        False,
        False,
        True,
        True,
    ]


def test_the_cache_is_used_but_never_across_settings_or_weights(scratch_folder):
    name = tiny_model(scratch_folder / "model", "bert", tokenizer=BERT, intermediate_size=32)

    def score(**settings):
        model = syntaxlab.load_model(name, **settings)
        return model.score(["zookeepers sleep"])["logprob"][0], "network" in vars(model)

    first, computed = score()
    assert computed and score() == (first, False)
    for settings in ({"pll": "original"}, {"dtype": "bfloat16"}, {"leading_space": True}):
        assert score(**settings)[1]
    other = tiny_model(
        scratch_folder / "other", "bert", seed=1, tokenizer=BERT, intermediate_size=32
    )
    shutil.copy2(f"{other}/model.safetensors", name)
    changed, computed = score()
    assert computed and changed != first
    config = scratch_folder / "model/config.json"
    config.write_text(config.read_text().replace('"gelu"', '"relu"'))
    assert score()[0] != changed


def test_an_interrupted_run_keeps_its_scores(tiny_gpt2):
    texts = [f"kept {n}" for n in range(10)]
    scores = syntaxlab.load_model(tiny_gpt2).token_scores(texts)
    done = [next(scores)[0] for _ in range(4)]
    scores.close()
    model = syntaxlab.load_model(tiny_gpt2)
    model.score(done)
    assert "network" not in vars(model)


@pytest.mark.parametrize(
    "error", [torch.OutOfMemoryError, RuntimeError("MPS backend out of memory")]
)
def test_running_out_of_memory_shrinks_the_batch(tiny_gpt2, error):
    model = syntaxlab.load_model(tiny_gpt2, cache=False)
    expected = list(model.score(MANY)["logprob"])

    def small_device(_, args, inputs):
        if inputs["input_ids"].numel() > 200:
            raise error

    model.network.own_module.base_model.register_forward_pre_hook(small_device, with_kwargs=True)
    assert list(model.score(MANY)["logprob"]) == approx(expected, abs=1e-3)
    assert model.network.batcher.budget < 1024


def test_a_sentence_that_never_fits_does_not_shrink_later_batches(tiny_gpt2):
    model = syntaxlab.load_model(tiny_gpt2, cache=False)
    budget = model.network.batcher.budget

    def full_device(*_):
        raise torch.OutOfMemoryError

    model.network.own_module.base_model.register_forward_pre_hook(full_device)
    with pytest.raises(InputError, match="One sentence does not fit"):
        model.score(TEXTS)
    assert model.network.batcher.budget == budget


def test_tf32_is_off_while_a_model_runs_and_as_it_was_afterwards(tiny_gpt2):
    settings = [torch.backends.cuda.matmul, torch.backends.cudnn.conv, torch.backends.cudnn.rnn]
    during = set()

    def precisions():
        return {setting.fp32_precision for setting in settings}

    model = syntaxlab.load_model(tiny_gpt2, cache=False)
    body = model.network.own_module.base_model
    body.register_forward_pre_hook(lambda *_: during.update(precisions()))
    with allowing_tf32():
        model.score(TEXTS)
        assert precisions() == {"tf32"}
    assert during == {"ieee"}


def test_an_untrained_model_does_not_reseed_the_gpu(tiny_gpt2, monkeypatch):
    seeds = []
    monkeypatch.setattr(torch.cuda, "manual_seed_all", seeds.append)
    assert StateReader(locate(tiny_gpt2).untrained(1)).widths == [32] * 3
    assert seeds == []


def test_a_model_without_its_head_is_refused(scratch_folder):
    import transformers

    name = tiny_model(scratch_folder / "model", "bert", tokenizer=BERT, intermediate_size=32)
    transformers.AutoModel.from_pretrained(name).save_pretrained("bare")
    transformers.AutoTokenizer.from_pretrained(name).save_pretrained("bare")
    with pytest.raises(InputError, match="would be random"):
        syntaxlab.load_model("bare").score(["a"])


def test_score_command(tiny_gpt2):
    path = write("a.txt", "\ufeffNo way\r\n\r\nNA\r\nNo way")
    lines = cli("score", path, "--model", tiny_gpt2).out.splitlines()
    assert [line.rpartition(",")[0] for line in lines] == ["sentence", "No way", "NA", "No way"]
    assert float(lines[2].split(",")[1]) == approx(plain_models.logprob(tiny_gpt2, "NA"), abs=1e-4)
    assert len(cli("score", path, "--model", tiny_gpt2, "--by", "word", "--json").json["rows"]) == 5
    assert "no-break space" in cli("score", write("c.txt", "a\xa0b"), "--model", tiny_gpt2).err
    cli("score", path, "--model", "./no such/folder").refused("Cannot find model")
    cli("score", write("b.txt", "New"), "--model", tiny_gpt2, "--device", "abacus").refused(
        "abacus"
    )
