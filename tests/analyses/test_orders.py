import re
import zlib

import plain_models
import pytest
from helpers import cli, conllu, page, tiny_model, trees, write
from planted import PlantedModel
from pytest import approx

import syntaxlab
from syntaxlab.analyses.counts.summarise import order_tests
from syntaxlab.analyses.published import agreement
from syntaxlab.stats.units import Estimate
from syntaxlab.study.file import read_study


def naive_orders(path):
    """Basque orders, counted straight from the definition in the study."""
    counts = {}
    for tree in trees("".join(syntaxlab.convert(path, to="sud"))):
        for o, noun in enumerate(tree.words, 1):
            if (noun.upos, noun.deprel) == ("NOUN", "comp:obj") and len(tree.words) <= 40:
                verb = tree.word(noun.head)
                if (verb.upos, verb.deprel) == ("VERB", "comp:aux") and tree.word(
                    verb.head
                ).upos == "AUX":
                    places = sorted([(o, "o"), (noun.head, "v"), (verb.head, "aux")])
                    if not {w.upos for w in tree.words[places[0][0] : places[2][0]]} & {
                        "PUNCT",
                        "CCONJ",
                    }:
                        order = "-".join(name for _, name in places)
                        counts[order] = counts.get(order, 0) + 1
    return counts


@pytest.mark.slow
def test_fofc(shared, tiny_gpt2, scratch_folder):
    models = [
        {"name": tiny_gpt2, "attributes": {"tokens": {"Basque": 1e8, "German": 2e10}}},
        {
            "name": tiny_model(scratch_folder / "other", "gpt2", seed=1),
            "attributes": {"tokens": 1e9},
        },
    ]
    run = syntaxlab.run_study(
        "fofc",
        settings={
            "models": models,
            "only": ["Basque", "German", "Hungarian"],
            "preferences.max_items": 12,
        },
    )
    orders = run.table("orders").set_index("language").loc["Basque"]
    assert dict(orders[orders > 0]) == naive_orders(shared / "data/ud/UD_Basque-BDT")
    assert set(run.table("counts")["order"]) == {"aux-v-o", "o-v-aux", "aux-o-v", "v-o-aux"}
    scores, pairs = (
        run.table("scores"),
        run.table("pairs").set_index(["language", "item", "order"])["text"],
    )
    assert list(scores["penalty"]) == approx(list(scores["AUX first"] + scores["O first"]))
    first = scores.iloc[0]
    rival, gap = (
        plain_models.logprob(tiny_gpt2, pairs[first["language"], first["item"], o])
        for o in ("aux-o-v", "v-o-aux")
    )
    assert first["penalty"] == approx(rival - gap, abs=0.001)
    penalties = run.table("penalties").set_index("language")
    assert (
        penalties.loc["Hungarian", "p"].isna().all() and (penalties.loc["Basque", "n"] == 12).all()
    )
    refitted = syntaxlab.study_fit(run, "Basque, tiny-gpt2").term("(Intercept)")
    assert refitted.estimate == approx(penalties.loc["Basque", "mean"].iloc[0])
    assert list(run.table("attribute_1")["tokens"]) == [1e8, 1e9, 1e9, 2e10]
    everything = syntaxlab.count(
        "pattern { A [upos=AUX]; V [upos=VERB]; O [upos=NOUN]; A -[comp:aux]-> V; V"
        " -[comp:obj]-> O }",
        "ud:Basque-BDT",
        to="sud",
    ).count
    for table, kept in (("pairs_dropped", 12), ("excluded", orders.sum())):
        assert (
            run.table(table).query("language == 'Basque'").select_dtypes("number").sum().sum()
            + kept
            == everything
        )
    assert all(
        words in page(run)
        for words in ("Too few items", "looser than for the counts", "untestable")
    )
    assert "has learned" not in page(run)
    assert not scores["attested"].isin(["aux-o-v", "v-o-aux"]).any()
    verdicts = run.table("predictions").query("prediction == 'penalty' and model != 'all'")
    assert list(verdicts["estimate"]) == approx(list(penalties["mean"]))
    assert set(verdicts.query("group == 'Hungarian'")["verdict"]) == {"untestable"}


def test_an_empty_row_is_untestable_and_not_support(shared):
    run = syntaxlab.run_study("fofc-complementizer", settings={"models": [], "only": ["Finnish"]})
    assert list(run.table("count_tests")["verdict"]) == ["untestable"]
    outcome = run.prediction("gap").outcome(group="Finnish")
    assert (outcome.verdict, outcome.left, outcome.right) == ("untestable", 0, 21)


def test_a_corpus_that_breaks_the_prediction_says_so():
    violation = conllu("read/VERB/3/comp:aux books/NOUN/1/comp:obj will/AUX/0/root")
    rival = conllu("will/AUX/0/root books/NOUN/3/comp:obj read/VERB/1/comp:aux")
    path = write("a.conllu", violation * 20 + rival)
    run = syntaxlab.run_study(
        "fofc",
        settings={
            "models": [],
            "languages": {"<X>": {"corpus": str(path)}},
            "counts": {},
            "preferences": {},
        },
    )
    assert run.prediction("gap").verdict == "refuted" and "<X>" not in page(run)


def test_a_typo_in_an_exclusion_is_in_the_report(shared):
    settings = {"models": [], "only": ["Basque"], "structure.exclude.x": "P [upos=PUNC]; V << P"}
    with pytest.warns(syntaxlab.SyntaxlabWarning, match="Basque: .* Did you mean 'PUNCT'"):
        assert "upos=PUNC." in page(syntaxlab.run_study("fofc", settings=settings))
    cli("run", "fofc", "--set", "counts.published.Basque.V-O-Aux=1").refused("needs exactly")


def test_no_item_of_the_penalty_is_attested_in_a_compared_order(shared):
    pairs = syntaxlab.reorder("fofc", {"only": ["German", "Russian", "Basque"]})
    items = pairs.drop_duplicates(["language", "item"])
    assert list(items.groupby("language").size()) == [40, 40, 40]
    assert set(items["attested"]) == {"aux-v-o", "o-v-aux"}
    assert set(items.query("language == 'German'")["attested"]) == {"o-v-aux"}
    assert {"мочь", "начать"} <= set(items["head"])


def test_an_attested_sentence_meets_a_constructed_one_only_if_the_study_says_so():
    nouns = [f"n{n}" for n in range(12)]
    rival = [f"will/AUX/0/root {n}/NOUN/3/comp:obj read/VERB/1/comp:aux" for n in nouns]
    plain = [f"can/AUX/0/root see/VERB/1/comp:aux {n}/NOUN/2/comp:obj" for n in nouns]
    corpus = write("a.conllu", conllu(*rival, *plain))
    attested = {text.text for text in syntaxlab.read_sentences(corpus)}
    # It knows nothing of word order, and likes what it has seen.
    model = PlantedModel(
        "m", lambda text: 9 * (text in attested) + zlib.crc32(text.encode()) % 7 / 70
    )
    settings = {
        "models": [model],
        "languages": {"X": {"corpus": corpus}},
        "counts": None,
        "preferences": {},
    }
    run = syntaxlab.run_study("fofc", settings=settings)
    assert abs(run.prediction("penalty").overall[0].estimate) < 0.1
    assert "order_effects" not in run.record["tables"]
    dropped = run.table("pairs_dropped").iloc[0]
    assert (dropped["reason"], dropped["aux-o-v"]) == ("attested in an order that is compared", 12)
    allowed = syntaxlab.run_study(
        run, settings={"models": [model], "preferences.compare_attested": True}
    )
    assert allowed.prediction("penalty").overall[0].estimate == approx(4.5, abs=0.1)
    stated = {"expect": "[order=aux-v-o] > [order=o-v-aux]"}
    settings["predictions"] = {"guarded": stated, "free": stated | {"compare_attested": True}}
    run = syntaxlab.run_study("fofc", settings=settings)
    assert run.prediction("guarded").verdict == "untestable" and run.prediction("free").met
    assert "attested sentence against a constructed one" in page(run)


@pytest.mark.parametrize(
    ("estimate", "se", "sign", "margin", "expected"),
    [
        (3, 1, 1, None, "AGREES"),
        (-3, 1, 1, None, "DIFFERS"),
        (1, 1, 1, None, "UNCLEAR"),
        (0.1, 0.1, 1, 1, "DIFFERS"),
        (0.1, 1, 0, None, "UNCLEAR"),
        (0.1, 1, 0, 1, "UNCLEAR"),
        (0.3, 0.1, 0, 1, "AGREES"),
        (3, 1, 0, 1, "DIFFERS"),
    ],
)
def test_only_equivalence_agrees_with_a_published_null(estimate, se, sign, margin, expected):
    assert agreement(Estimate(estimate, se, 30), sign, margin, 0.05).name == expected


@pytest.mark.parametrize(
    ("counts", "pattern"),
    [
        ((90, 90, 20, 0), "as predicted"),
        ((1, 1, 90, 20), "rarer than its rival only"),
        ((90, 90, 2, 2), "harmony only"),
        ((90, 90, 0, 20), "against the prediction"),
        ((9, 9, 9, 9), "inconclusive"),
        ((90, 0, 20, 0), "untestable"),
    ],
)
def test_each_reading_of_a_table_of_orders(counts, pattern):
    structure = read_study("fofc").study.structure
    assert (
        order_tests(dict(zip(structure.cells, counts, strict=True)), structure, 0.05).pattern
        == pattern
    )


@pytest.mark.parametrize(("lead", "verdict"), [(1, "penalty"), (-1, "reverse"), (0, "unclear")])
def test_each_verdict_on_a_penalty(lead, verdict):
    words = [f"can/AUX/0/root see/VERB/1/comp:aux n{n}/NOUN/2/comp:obj" for n in range(12)]
    languages = {"X": {"corpus": write("a.conllu", conllu(*words))}}

    def score(text):
        wobble = int(re.search(r"\d+", text)[0]) % 3 - 1
        return (lead + wobble) * text.startswith("can n")

    settings = {"models": [PlantedModel("m", score)], "languages": languages, "counts": None}
    assert list(syntaxlab.run_study("fofc", settings=settings).table("penalties")["verdict"]) == [
        verdict
    ]
