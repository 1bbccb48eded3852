"""Surprisal of the words of a sheet: windows, boundaries and the rows' order."""

import math
import random
from pathlib import Path

import numpy as np
import pandas as pd
import plain_models
import pytest
from helpers import BERT, GPT2, cli, tiny_model, write
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import syntaxlab
from syntaxlab import InputError, SyntaxlabWarning
from syntaxlab.lm.documents import windows
from syntaxlab.trees.joining import join_words

TEXT = "The zookeeper said, 'Owls hoot.' Then the word NA was overheard by an old owl."
STORY = TEXT.split()


def sheet(*texts):
    rows = [(f"d{n}", at, word) for n, text in enumerate(texts) for at, word in enumerate(text, 1)]
    return pd.DataFrame(rows, columns=["story", "position", "word"])


def bits(table, model, **options):
    return list(syntaxlab.surprisal(table, model, **{"document": "story"} | options)["surprisal"])


@pytest.mark.parametrize("name", ["Agreement", "ClassicGP"])
@pytest.mark.slow
def test_gpt2_gives_saps_published_surprisals(shared, name):
    file = shared / f"data/human/sap/items_{name}.gpt2.csv"
    options = ["--document", "Sentence", "--leading-space", "--no-correct", "--out", "a.csv"]
    assert cli("surprisal", file, "--model", GPT2, *options).code == 0
    found, published = pd.read_csv("a.csv"), pd.read_csv(file)
    assert list(found["surprisal"] * math.log(2)) == approx(list(found["sum_surprisal"]), abs=1e-3)
    assert found.iloc[:, :-5].set_axis(published.columns, axis=1).equals(published)


@given(st.integers(1, 200), st.integers(2, 40))
def test_each_token_is_scored_once_with_half_a_window_before_it(length, size):
    spans = list(windows(length, size))
    assert [at for _, first, end in spans for at in range(first, end)] == list(range(length))
    for begin, first, end in spans:
        assert end - begin <= size and (begin == 0 or first - begin >= size / 2)


def plain_words(name, words, window):
    """Each token by a pass of its own, over its window's start."""
    tokenizer = plain_models.load(name)[0]
    pieces = [tokenizer.encode(" " * bool(n) + word) for n, word in enumerate(words)]
    ids = [token for own in pieces for token in own]
    spans = list(windows(len(ids), window - 1))
    begins = [begin for begin, first, end in spans for _ in range(first, end)] + [spans[-1][0]]
    rows = [
        plain_models.next_token_logprobs(name, [tokenizer.bos_token_id, *ids[begin:at]])[-1]
        for at, begin in enumerate(begins)
    ]
    spaced = [n for token, n in tokenizer.get_vocab().items() if token.startswith("Ġ")]
    boundaries = [float(row[[*spaced, tokenizer.eos_token_id]].logsumexp(0)) for row in rows]
    boundaries[0] = math.log1p(-float(rows[0][spaced].exp().sum()))
    found, at = [], 0
    for own in pieces:
        logprob = sum(float(rows[at + n][token]) for n, token in enumerate(own))
        corrected = logprob + boundaries[at + len(own)] - boundaries[at]
        found.append([-logprob, -corrected, -float(rows[at].exp() @ rows[at])])
        at += len(own)
    return np.array(found) / math.log(2)


@pytest.mark.parametrize(("kind", "window"), [(GPT2, 12), ("llama", 7), ("bloom", 3), ("gpt2", 64)])
@pytest.mark.slow
def test_windows_equal_plain_passes_over_the_same_context(kind, window, tmp_path):
    name = kind if kind == GPT2 else tiny_model(tmp_path / "m", kind)
    plain, corrected, entropy = plain_words(name, STORY, window).T
    model, table = syntaxlab.load_model(name), sheet(STORY, STORY[3:])
    for _ in ("computed", "cached"):
        found = syntaxlab.surprisal(table, model, document="story", window=window)[: len(STORY)]
        assert list(found["surprisal"]) == approx(corrected, abs=1e-3)
        assert list(found["entropy"]) == approx(entropy, abs=1e-3)
    assert bits(sheet(STORY), model, window=window, correct=False) == approx(plain, abs=1e-3)


def test_a_story_longer_than_the_model(shared, tiny_gpt2):
    table = pd.read_csv(shared / "data/human/natural-stories/all_stories.tok", sep="\t")
    words = list(table.query("item == 1")["word"])
    ids = plain_models.encode(tiny_gpt2, " ".join(words))[0]
    first, second = ids[:1024], [ids[0], *ids[512:]]
    logprobs = plain_models.token_logprobs(tiny_gpt2, first)
    logprobs += plain_models.token_logprobs(tiny_gpt2, second)[512:]
    assert len(logprobs) == len(ids) - 1 > 1100
    found = bits(sheet(words), tiny_gpt2, correct=False)
    last = len(plain_models.load(tiny_gpt2)[0].encode(f" {words[-1]}"))
    assert [found[-1], sum(found)] == approx(
        np.array([sum(logprobs[-last:]), sum(logprobs)]) / -math.log(2), rel=1e-5
    )
    whole = write("story.txt", " ".join(words))
    cli("score", whole, "--model", tiny_gpt2, "--by", "word").refused("syntaxlab surprisal")


def test_context_can_start_anew_and_then_agrees_with_scoring_sentences(tiny_gpt2):
    table = sheet(STORY).assign(sentence=[1] * 5 + [2] * 10)
    sentences = syntaxlab.load_model(tiny_gpt2).surprisal(
        [" ".join(STORY[:5]), " ".join(STORY[5:])]
    )
    assert bits(table, tiny_gpt2, reset="sentence") == approx(
        list(sentences["surprisal"]), abs=1e-3
    )


def test_only_an_edge_with_a_space_is_corrected(tiny_gpt2):
    model = syntaxlab.load_model(tiny_gpt2)
    japanese = sheet(["猫", "が", "魚", "を", "食べる", "。"])
    assert bits(japanese, model) == bits(japanese, model, correct=False)
    whole = model.score(["猫が魚を食べる。"])["logprob"][0]
    assert sum(bits(japanese, model)) == approx(whole / -math.log(2), abs=1e-3)
    for parts, text in [
        (["Owls", "'ll", "go", "."], "Owls'll go."),
        (["הוא", "רץ", "."], "הוא רץ."),
    ]:
        words, own = model.surprisal([text])["surprisal"], bits(sheet(parts), model)
        assert [sum(own[:-2]), sum(own[-2:])] == approx(list(words), abs=1e-3)
    with pytest.warns(SyntaxlabWarning, match="across the edges of 2 words"):
        found = syntaxlab.surprisal(sheet(["The", " wind", "ow"]), model, separator="")
    assert list(found["crossing"])[1:] == [True, True]


def test_words_with_their_own_punctuation_stand_between_spaces():
    words = ["said,'", "he", "'Tis", "(", "so", ")", "l'", "eau", "do", "n't", "!"]
    assert join_words(words).text == "said,' he 'Tis (so) l'eau don't!"


def test_trials_in_any_order_get_their_words_values_at_no_cost(tiny_gpt2, monkeypatch):
    model, table = syntaxlab.load_model(tiny_gpt2, cache=False), sheet(STORY, STORY[::-1])
    expected = table.assign(surprisal=bits(table, model))
    trials = pd.concat([expected.assign(reader=n) for n in range(20)]).sample(
        frac=1, random_state=0
    )
    trials["position"] = trials["position"].astype(float).astype("str")
    read = []
    encode = model.network.encode
    monkeypatch.setattr(model.network, "encode", lambda texts: read.extend(texts) or encode(texts))
    for document in ("story", ["story", "reader"]):
        with pytest.warns(SyntaxlabWarning, match="in the order of 'position'"):
            found = syntaxlab.surprisal(trials, model, document=document)
        assert list(found["surprisal"]) == approx(list(found["given_surprisal"]), abs=1e-4)
        assert found.index.equals(trials.index)
    assert len(read) == 4
    some = expected[3:6].assign(whole=" ".join(STORY))
    for first in (0, 1):
        numbered = some.assign(position=some["position"] - 1 + first)
        found = bits(numbered, model, document=(), text="whole", position="position")
        assert found == approx(list(some["surprisal"]), abs=1e-4)


def test_numbers_that_start_again_in_each_sentence(tiny_gpt2):
    table = sheet(STORY).assign(s=[1] * 5 + [2] * 10, position=[*range(5), *range(10)])
    assert bits(table[::-1], tiny_gpt2, position=["s", "position"])[::-1] == bits(
        sheet(STORY), tiny_gpt2
    )


TWO = sheet(STORY, STORY[::-1])
BARE = TWO.drop(columns="position")


@pytest.mark.parametrize(
    ("table", "options", "words"),
    [
        (TWO.rename(columns={"position": "x"})[::-1], {}, "not in the order of 'x'"),
        (BARE.sample(frac=1, random_state=0), {}, "goes on after another's"),
        (BARE.sort_values(["story", "word"], key=lambda s: s.str.lower()), {}, "alphabetical"),
        (pd.concat([BARE[:15]] * 3), {}, "come again in the same order"),
        (BARE.loc[BARE.index.repeat(3)], {}, "each come several times"),
        (TWO.drop(index=4), {}, "row 5: by position, words are missing"),
        (TWO.drop(index=4).reset_index(), {}, "words are missing"),
        (pd.concat([BARE[:15]] * 2, ignore_index=True).reset_index(), {}, "come again"),
        (TWO.replace({"position": {3: None}}), {}, "must be a whole number"),
        (TWO.replace("said,", "said%2C"), {}, "Ibex"),
        (TWO.drop(index=15), {}, "words are missing"),
        (TWO, {"document": ()}, "different words have the same position"),
        (TWO.replace("NA", None), {}, "word is blank. pandas"),
        (TWO, {"document": "stori"}, "Did you mean 'story'"),
        (TWO, {"window": 5000}, "3 to 1,024 tokens"),
        (
            TWO.assign(t="Owls hoot."),
            {"document": (), "text": "t", "position": "position"},
            "is not",
        ),
    ],
)
@pytest.mark.filterwarnings("ignore::syntaxlab.SyntaxlabWarning")
def test_rows_are_never_scored_as_they_lie_if_that_is_in_doubt(tiny_gpt2, table, options, words):
    with pytest.raises(InputError, match=words):
        bits(table, tiny_gpt2, **options)


def test_a_file_comes_back_with_every_row_and_cell(tiny_gpt2):
    rng = random.Random(0)
    codes = [f"0{rng.randrange(99)}" for _ in STORY]
    for table in (pd.DataFrame({"word": STORY}), pd.DataFrame({"word": STORY, "code": codes})):
        table.to_csv("a.csv", index=False)
        assert cli("surprisal", "a.csv", "--model", tiny_gpt2, "--out", "b.csv").code == 0
        assert pd.read_csv("b.csv", dtype="str", keep_default_na=False)[list(table)].equals(table)
        Path("b.csv").unlink()
    cli("surprisal", "a.csv", "--model", BERT).refused("needs a causal model")
