"""Edited matches as the items of a study."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import GPT2, cli
from pytest import approx

import syntaxlab
from syntaxlab import InputError

REQUEST = "pattern { V [upos=VERB]; V -[nsubj]-> S; V.Number = S.Number; global.words < 15 }"
pytestmark = pytest.mark.filterwarnings("ignore::syntaxlab.SyntaxlabWarning")


@pytest.fixture
def study(english, tiny_gpt2):
    def made(preferences=None, **table):
        columns = {"number": "S.Number", "verb": "V.lemma"}
        own = {
            "request": REQUEST,
            "corpus": str(english),
            "edits": "flip V.Number",
            "columns": columns,
        }
        pairs = {"p": own | {"sample": 24} | table}
        return {
            "title": "T",
            "models": [tiny_gpt2],
            "pairs": pairs,
            "preferences": preferences or {},
        }

    return made


def test_a_study_scores_the_pairs_of_the_command_or_their_verbs_alone(study, english, tiny_gpt2):
    run = syntaxlab.run_study(study({"region": "V", "by": ["number"], "unit": "verb"}))
    items = run.table("items")
    alone = syntaxlab.pairs(
        REQUEST, english, "flip V.Number", {"left": "left(V)", "verb": "V.form"}, sample=24
    )
    assert items[["good", "bad", "origin"]].equals(alone.table[["good", "bad", "origin"]])
    model = syntaxlab.load_model(tiny_gpt2)
    for row, logprob in zip(alone.table.itertuples(), items["logprob_good"], strict=True):
        start = row.good.index(row.verb, len(row.left))
        regions = [row.good[:start], row.verb, row.good[start + len(row.verb) :]]
        assert model.region_surprisal([regions], separator="")["logprob"][1] == approx(
            logprob, abs=1e-3
        )
    by_number = run.table("accuracy_by_number").set_index("number")["correct"]
    assert (
        by_number.to_dict()
        == (items["outcome"] == "correct").groupby(items["number"]).sum().to_dict()
    )
    assert (
        24 + run.table("pairs_dropped")["matches"].sum() == syntaxlab.count(REQUEST, english).count
    )
    shares = run.table("pairs_agreement").set_index("value")["share"]
    assert shares["Sing"] > 0.9 and shares["Plur"] > 0.9


def test_crossed_edits_make_a_factorial_design(study):
    edits = {
        "condition": {"good": "", "bad": "flip V.Number"},
        "adverb": {"no": "", "yes": 'insert "very often" before head(V) as A'},
    }
    run = syntaxlab.run_study(study(edits=edits))
    scores = run.table("scores")
    assert len(scores) == 96 and scores["attested"].sum() == 24
    assert list(run.table("accuracy")["pairs"]) == [24, 24, 48]
    regions = run.table("regions").query("region == 'A' and adverb == 'yes'")
    assert set(regions["text"].str.lower()) == {"very often"} and len(regions) == 48


@pytest.mark.slow
def test_distances_use_the_edited_trees(study):
    request = "pattern { V -[nsubj]-> S; V -[obj]-> O; S << V; V << O; global.words < 12 }"
    settings = study(request=request, edits={"svo": "", "sov": "move O before V"}, sample=40)
    pairs = {
        "verb-object": {"words": ["V", "O"], "longer": "sov"},
        "subject-verb": {"words": ["S", "V"], "margin": 1},
    }
    distances = {"levels": ["svo", "sov"], "unit": "verb", "pairs": pairs, "filter": False}
    run = syntaxlab.run_study(
        settings | {"models": [GPT2], "preferences": None, "distances": distances}
    )
    linear = run.table("distances").groupby(["pair", "condition"])["linear_distance"].mean()
    assert linear["subject-verb", "sov"] > linear["subject-verb", "svo"] + 1
    assert "same gold distance" in run.report.read_text("utf-8")


def test_a_speaker_judges_pairs_blind_and_only_the_confirmed_are_kept(study):
    run = syntaxlab.run_study(study(), "first")
    good = set(run.table("items")["good"])
    assert cli("audit", "first", "--size", 20, "--out", "a.csv").code == 0
    sheet = pd.read_csv("a.csv", keep_default_na=False)
    assert list(sheet) == [
        "first",
        "second",
        "label",
        "note",
        "reviewer",
        "pairs",
        "item",
        "format",
    ]
    is_first = sheet["first"].str.lstrip("'").isin(good)
    assert 3 < is_first.sum() < 17
    answers = np.where(is_first, "first", "second").tolist()
    sheet.assign(label=[*answers[:17], "both", "neither", ""]).to_csv("one.csv", index=False)
    wrong = "second" if answers[0] == "first" else "first"
    sheet.assign(label=[wrong, *answers[1:18], "", ""]).to_csv("two.csv", index=False)
    labelled = syntaxlab.run_study(study(labels=["one.csv", "two.csv"], confirmed=True))
    review = labelled.table("pairs_review").iloc[0]
    assert list(review[["reviewed", "confirmed", "blank"]]) == [19, 16, 1]
    assert set(labelled.table("items")["good"]) <= set(
        sheet[1:17][["first", "second"]].stack().str.lstrip("'")
    )
    assert len(labelled.table("items")) == 16
    assert labelled.table("pairs_review_agreement")["same_verdict"][0] == approx(16 / 18)
    for name in ("a.html", "a.xlsx"):
        assert cli("audit", "first", "--size", 5, "--out", name).code == 0
    page = Path("a.html").read_text("utf-8")
    assert page.count("<li>") == 10 and "<svg" not in page and "en_ewt" not in page
    with pytest.raises(InputError, match="draw again"):
        syntaxlab.check_study(study(labels="one.csv", sample=3))


def test_labels_are_held_to_the_condition_that_the_study_expects(study):
    edits, named = {"clash": "flip V.Number", "match": ""}, {"good": "match", "bad": "clash"}
    run = syntaxlab.run_study(study(named, edits=edits), "first")
    syntaxlab.draw_sample(run, out="a.csv", size=10)
    sheet = pd.read_csv("a.csv")
    is_first = sheet["first"].str.lstrip("'").isin(run.table("items")["good"])
    sheet.assign(label=np.where(is_first, "first", "second")).to_csv("a.csv", index=False)
    labelled = syntaxlab.run_study(study(named, edits=edits, labels="a.csv"))
    assert labelled.table("pairs_review")["confirmed"][0] == 10


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"edits": "flip W.Number"}, "In pairs.p: The edits: the pattern has no node W"),
        ({"confirmed": True}, "needs `labels`"),
        ({"table": "t"}, "remove them"),
        ({"where": "V -[obj]-> O"}, "write O$"),
        ({"where": "V.form = zzz"}, "no item; nothing matches"),
        ({"edits": "flip V.Gender"}, "the word lacks the feature"),
    ],
)
def test_mistakes_are_found_by_the_check(study, table, words):
    with pytest.raises(InputError) as error:
        syntaxlab.check_study(study(**table))
    assert words in str(error.value)


@pytest.mark.slow
def test_the_dative_study_relates_a_model_to_the_corpus_model(shared, tiny_gpt2, r):
    run = syntaxlab.run_study("dative-alternation", settings={"models": [tiny_gpt2]})
    items = run.table("items")
    for row in items.itertuples():
        assert f"to {row.recipient.lower().removeprefix('to ')}" in row.bad.lower()
        assert len(row.bad.split()) == len(row.good.split()) + 1
    columns = ["verb", "weight", "recipient_pronoun", "theme_pronoun", "double_object"]
    coded = dict.fromkeys(columns[2:], int)
    code = """fit <- glmer(double_object ~ weight + recipient_pronoun + theme_pronoun + (1 | verb),
            read.csv("matches.csv"), binomial, control = general)
        items <- read.csv("items.csv"); items$odds <- predict(fit, items)
        related <- lmer(difference ~ odds + double_object + (1 | verb), items, control = linear)
        list(items$odds, unname(coef(summary(related))["odds", c(1, 2, 5)]))"""
    tables = {"matches": run.table("datives")[columns], "items": items[[*columns, "difference"]]}
    odds, slope = r(code, {name: table.astype(coded) for name, table in tables.items()})
    assert list(items["odds"]) == approx(odds, abs=1e-3)
    ours = run.prediction("model").outcome()
    assert [ours.estimate, ours.se, ours.p] == approx(slope, rel=2e-3)
