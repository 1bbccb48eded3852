"""Words' hidden states, against one plain pass for each sentence."""

from itertools import islice

import numpy as np
import plain_models
import pytest
import torch
import transformers
from helpers import BERT, XLMR, conllu, tiny_model, trees
from pytest import approx

import syntaxlab
from syntaxlab import InputError, SyntaxlabWarning
from syntaxlab.trees.sentence import split_words

TEXTS = ["The unflappable keys are here, too.", "The unflappable owl", "Hm"]


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return tiny_model(tmp_path_factory.mktemp("m"), "bert", tokenizer=BERT, intermediate_size=32)


@pytest.fixture(scope="module")
def multilingual(tmp_path_factory):
    sizes = {"intermediate_size": 32, "max_position_embeddings": 514}
    return tiny_model(tmp_path_factory.mktemp("m"), "xlm-roberta", tokenizer=XLMR, **sizes)


def plain(folder, text, spans):
    return approx(plain_models.word_states(folder, text, spans).numpy(), abs=1e-4)


@pytest.mark.parametrize("kind", ["tiny_gpt2", "bert"])
def test_a_word_is_the_mean_of_its_subwords(kind, request):
    folder = request.getfixturevalue(kind)
    model = syntaxlab.load_model(folder)
    found = model.hidden_states(TEXTS)
    for text, sentence in zip(TEXTS, found, strict=True):
        assert sentence.states == plain(folder, *split_words(text))
    first = found[0]
    assert first.words == ["The", "unflappable", "keys", "are", "here", ",", "too", "."]
    assert (first.layers, first.states.dtype) == ([0, 1, 2], np.float32)
    assert repr(first).endswith("3 layers × 8 words × 32>")
    for same in (TEXTS[0], [first.words]):
        [chosen] = model.hidden_states(same, layers=[2, 0])
        assert chosen.text == TEXTS[0]
        assert chosen.states == approx(first.states[[2, 0]], abs=1e-4)
    assert model.hidden_states([]) == []


def test_a_leading_space_is_read_too(tiny_gpt2):
    [found] = syntaxlab.load_model(tiny_gpt2, leading_space=True).hidden_states("The owl")
    assert found.states == plain(tiny_gpt2, " The owl", [(1, 4), (5, 8)])


@pytest.mark.parametrize("treebank", ["Hebrew-HTB", "Japanese-GSD"])
@pytest.mark.slow
def test_a_treebanks_words_each_get_a_state(treebank, multilingual, shared):
    sentences = list(islice(syntaxlab.read_sentences(f"ud:{treebank}"), 20))
    found = syntaxlab.load_model(multilingual).hidden_states(sentences)
    compared = 0
    for sentence, result in zip(sentences, found, strict=True):
        assert result.words == [word.form for word in sentence.words]
        assert result.text == sentence.meta("text")
        text, spans = sentence.passage
        offsets = plain_models.encode(multilingual, text)[1]
        expected = plain_models.word_states(multilingual, text, spans).numpy()
        for word, (start, end) in enumerate(spans):
            shares_a_token = any(a < start < b for a, b in offsets)
            if not shares_a_token or sum(a < end and start < b for a, b in offsets) == 1:
                assert result.states[:, word] == approx(expected[:, word], abs=1e-4)
                compared += 1
    assert compared > 0.9 * sum(len(sentence.words) for sentence in sentences)


def test_japanese_words_are_joined_without_spaces(multilingual):
    model = syntaxlab.load_model(multilingual)
    [found] = model.hidden_states([["猫", "が", "寝る", "。"]])
    assert (found.text, found.states.shape) == ("猫が寝る。", (3, 4, 32))
    with pytest.warns(SyntaxlabWarning, match="list of its words"):
        model.hidden_states("猫が寝る。")


def test_a_given_models_states_follow_its_hooks(tiny_gpt2):
    module = transformers.AutoModel.from_pretrained(tiny_gpt2)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_gpt2)
    model = syntaxlab.load_model(module, tokenizer=tokenizer)
    [before] = model.hidden_states("The keys are")
    module.h[0].register_forward_hook(lambda _, __, states: states.flip(2))
    [after] = model.hidden_states("The keys are")
    ids = torch.tensor([[tokenizer.bos_token_id, *tokenizer.encode("The keys are")]])
    expected = torch.cat(module(ids, output_hidden_states=True).hidden_states)[:, 1:]
    assert after.states == approx(expected.detach().numpy(), abs=1e-4)
    assert after.states[1] == approx(before.states[1, :, ::-1])
    del module.h[1]
    with pytest.raises(InputError, match="ran 1 layer, and its config has 2"):
        model.hidden_states("The keys are")


def test_states_follow_a_module_that_is_taken_later(tiny_gpt2):
    model = syntaxlab.load_model(tiny_gpt2)
    [before] = model.hidden_states("Owls", [0])
    model.network.module.transformer.drop.register_forward_hook(lambda _, __, states: states * 2)
    assert model.hidden_states("Owls", [0])[0].states == approx(2 * before.states)


@pytest.mark.parametrize(
    ("sentence", "message"),
    [
        ("", "Sentence 2 .* it is empty"),
        ("owl " * 600, "Sentence 2 .* too long"),
        ("An 🦉 hoots", "Sentence 2 .* no token for '🦉'"),
        (["An", "\u200b"], "a word has no subword"),
        (["An", ""], "not blank"),
        (None, "Sentence 2 must be text"),
        (trees(conllu("_/X/0/root"))[0], "has no text"),
    ],
    ids=["empty", "long", "unknown", "invisible", "blank", "none", "wordless"],
)
def test_a_sentence_that_cannot_be_read_is_named(sentence, message, bert):
    with pytest.raises(InputError, match=message):
        syntaxlab.load_model(bert).hidden_states(["Fine.", sentence])


@pytest.mark.parametrize("layers", [[3], [-1], []])
def test_a_layer_that_is_not_there_is_refused(layers, tiny_gpt2):
    with pytest.raises(InputError, match="layers"):
        syntaxlab.load_model(tiny_gpt2).hidden_states("Owls", layers)
