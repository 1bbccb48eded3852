from pathlib import Path

import numpy as np
import pandas as pd
import plain_models
import pytest
from helpers import GPT2, cli, page, tiny_model, write
from planted import PlantedModel, crossed, plan_of, planted_study, run_planted
from pytest import approx
from scipy import stats

import syntaxlab


@pytest.mark.parametrize("model_count", [1, 2, 5])
@pytest.mark.slow
def test_a_factorial_design_tests_its_interaction(scratch_folder, model_count):
    models = [
        {"name": tiny_model(scratch_folder / f"m{n}", "gpt2", seed=n), "attributes": {"size": n}}
        for n in range(model_count)
    ]
    rows = [
        f"{noun},{length},{structure},Who {'did you say ' * (length == 'long')}{structure} the"
        f" {noun} saw"
        for noun in ["cat", "dog", "cow", "hen", "fox", "pig"]
        for length in ("short", "long")
        for structure in ("that", "whether")
    ]
    write("items.csv", "\n".join(["item,length,structure,sentence", *rows, "odd,short,that,Alone"]))
    factors = {"length": ["short", "long"], "structure": ["that", "whether"]}
    write("s.toml", "title = 'Islands'\npreferences.stimuli = ['items.csv']")
    run = syntaxlab.run_study("s.toml", settings={"models": models, "preferences.factors": factors})
    means = run.table("scores").query("item != 'odd'").groupby("condition")["logprob"].mean()
    expected = (
        means["long-whether"] - means["long-that"] - means["short-whether"] + means["short-that"]
    )
    assert run.table("factorial").set_index("term")["estimate"]["length:structure"] == approx(
        expected, abs=1e-4
    )
    assert run.table("attribute_1")["mean"].mean() == approx(expected, abs=1e-4)
    outcome = run.prediction("length:structure").overall[0]
    assert ("model" in outcome.units) == (model_count == 5) and "lacks a condition" in page(run)


def test_templates_and_published_sets_as_stimuli(shared, tiny_gpt2, scratch_folder):
    assert cli("new", "s.toml").code == 0
    cli("new", "s.toml").refused("exists")
    models = [tiny_gpt2, tiny_model(scratch_folder / "other", "gpt2", seed=1)]
    run = syntaxlab.run_study("s.toml", settings={"models": models, "preferences.region": "verb"})
    items = run.table("items")
    assert len(items) == 2 * 48 and "z" in run.table("accuracy_model")
    ids = plain_models.encode(tiny_gpt2, items["good"][0])[0]
    assert items["logprob_good"][0] == approx(
        sum(plain_models.token_logprobs(tiny_gpt2, ids)[5:7]), abs=0.001
    )
    stimuli = [
        str(shared / "data/pairs" / name)
        for name in ("syntaxgym/npz_ambig.json", "clams/de_evalset/simple_agrmt.txt")
    ]
    run = syntaxlab.run_study(
        "s.toml", settings={"models": models[:1], "preferences": {"stimuli": stimuli}}
    )
    assert (
        list(run.table("accuracy")["pairs"]) == [24, 140, 164]
        and (run.folder / "figures/regions.pdf").exists()
    )
    assert run.folder == Path("results/s-2")


def test_a_region_of_several_rows_is_summed(tiny_gpt2):
    rows = [
        f"{item},{condition},{region},{word}"
        for item, noun in enumerate(["cats", "dogs"])
        for condition, verb in (("Grammatical", "are"), ("Ungrammatical", "is"))
        for region, word in (("start", noun), ("critical", verb), ("critical", "here"))
    ]
    write("items.csv", "\n".join(["item,condition,region,sentence", *rows]))
    write("s.toml", "title = 't'\npreferences = {stimuli = ['items.csv'], region = 'critical'}")
    for names in ({}, {"preferences.good": "Grammatical", "preferences.bad": "Ungrammatical"}):
        items = syntaxlab.run_study("s.toml", settings={"models": [tiny_gpt2]} | names).table(
            "items"
        )
        own = plain_models.token_logprobs(
            tiny_gpt2, plain_models.encode(tiny_gpt2, "dogs is here")[0]
        )
        assert items["logprob_bad"][1] == approx(sum(own[1:]), abs=0.001)


def scores_for(table, *models):
    rng = np.random.default_rng(0)
    return {name: rng.normal(-20, 2, len(table)) for name in models or "m"}


def fault(shared, name, tiny_gpt2):
    """With a real model beside one that is never wrong."""

    def always_right(text):
        _, subject, *_, verb, _ = text.split()
        return -9 * (subject.endswith("s") == (verb == "is")) - len(text) / 9

    models = [tiny_gpt2, PlantedModel("perfect", always_right)]
    return syntaxlab.run_study(shared / f"faults/studies/{name}.toml", settings={"models": models})


def test_accuracy_by_condition(shared, tiny_gpt2):
    run = fault(shared, "attraction", tiny_gpt2)
    cell = ["model", "number", "match"]
    pairs = run.table("items")
    plain = (pairs["logprob_good"] > pairs["logprob_bad"]).groupby([pairs[c] for c in cell]).mean()
    found = run.table("accuracy").dropna(subset="number").set_index(cell)
    assert dict(found["accuracy"]) == approx(dict(plain)) and set(found["pairs"]) == {24}


def test_a_model_at_ceiling_gets_a_report(shared, tiny_gpt2):
    run = fault(shared, "ceiling", tiny_gpt2)
    assert run.table("accuracy")["accuracy"][1] == 1
    assert run.table("accuracy_model")["p"].isna().all()
    assert "agrees with the prediction" not in page(run)


def test_terms_are_tested_over_the_unit(shared, tiny_gpt2):
    run = fault(shared, "unit-ignored", tiny_gpt2)
    scores = run.table("scores")
    cells = scores.pivot_table("logprob", ["model", "noun"], ["gram", "match"])
    effects = (cells["good"] - cells["bad"]).eval("mismatch - match").unstack("model")
    p = run.table("factorial").set_index("term")["p"]
    assert p["gram:match"] == approx(stats.ttest_1samp(effects.mean(axis=1), 0).pvalue)
    between_models = stats.ttest_rel(effects["tiny-gpt2"], effects["perfect"]).pvalue
    assert p["gram:match:model[tiny-gpt2]"] == approx(between_models)


def test_a_template_with_many_fillers_is_tested_over_them_by_default(shared):
    plan = plan_of(shared / "faults/studies/attraction.toml", {"preferences.unit": None})
    assert list(plan.units) == ["subject"]
    plan = plan_of("agreement-attraction", {"preferences.unit": None})
    assert list(plan.units) == ["subject", "attractor", "verb"]


def test_the_slot_that_replicates_a_factor_is_always_a_unit():
    verbs = {"depends_on": "kind", "fillers": {"r": ["seem", "tend"], "c": ["want", "try"]}}
    slots = {"who": ["I", "we", "you"], "verb": verbs}
    template = {"sentence": "{who} {verb}", "factors": {"kind": ["r", "c"]}, "slots": slots}
    study = {"title": "t", "models": ["m"], "template": template, "preferences": {"unit": "who"}}
    assert list(plan_of(study).units) == ["who", "verb"]


def test_one_prediction_does_not_change_another():
    table = crossed(item=range(10), gap=["y", "n"])
    table = table.assign(kind=np.where(table["item"] < 8, "x", "z"), rating=range(20))
    first = {"gap": {"expect": "[gap=y] > [gap=n]"}}
    others = {"kinds": first["gap"] | {"by": "kind"}, "rated": first["gap"] | {"value": "rating"}}
    others["slope"] = {"formula": "logprob ~ rating + (1 | item)", "expect": "rating > 0"}
    alone, among = (
        run_planted(table, scores_for(table), predictions=p) for p in (first, first | others)
    )
    assert among.prediction("gap") == alone.prediction("gap")
    assert among.prediction("rated").overall[0].estimate == approx(-1)
    assert among.prediction("slope").verdict != "untestable"


def test_naming_two_verbs_does_not_make_the_verb_a_factor():
    verbs = [{"text": f"v{n}", "kind": "ab"[n % 2]} for n in range(6)]
    template = {"sentence": "{who} {verb}", "slots": {"who": ["I", "we", "you"], "verb": verbs}}
    predictions = {
        "kinds": {"expect": "[kind=a] > [kind=b]"},
        "two": {"expect": "[verb=v0] > [verb=v1]"},
    }
    model = PlantedModel("m", lambda text: -(sum(map(ord, text)) ** 2 % 17))
    study = {"title": "t", "models": [model], "template": template, "preferences": {}}
    run = syntaxlab.run_study(study | {"predictions": predictions})
    assert run.prediction("kinds").outcome().units == {"who": 3, "verb": 6}
    assert run.prediction("two").outcome("owner/m").units == {"who": 3}
    assert not run.prediction("kinds").verdict


@pytest.mark.parametrize(
    ("prediction", "words"),
    [
        ({"expect": "[] > 0.5"}, "logprob is from -inf to 0"),
        ({"expect": "[] > 50", "value": "correct"}, "correct is from 0 to 1"),
        ({"expect": "[condition=good] > [condition=bad]", "value": "correct"}, "a whole pair"),
        (
            {"expect": "match < 0", "formula": "difference ~ match + (1 | subject)"},
            "matchdifferent",
        ),
        ({"expect": "[] > 0", "region": "verb"}, "set it in the analysis"),
    ],
)
def test_mistakes_about_pairs(prediction, words):
    settings = {"predictions": {"p": prediction}, "preferences.unit": "subject"}
    with pytest.raises(syntaxlab.InputError, match=words):
        syntaxlab.check_study("agreement-attraction", settings)


def test_letter_case_in_a_sheet():
    table = crossed(item=range(8), condition=["good", "bad"])
    table["NOUN"] = np.repeat(["key", "key", "key", "Key", "dog", "dog", "cat", "cat"], 2)
    table.to_csv("a.csv", index=False)
    stated = {"p": {"expect": "[noun=key] > [noun=dog]", "value": "difference"}}
    preferences = {"stimuli": "a.csv", "unit": "noun"}
    with pytest.warns(syntaxlab.SyntaxlabWarning) as caught:
        plan_of(
            planted_study(table, scores_for(table), preferences=preferences, predictions=stated)
        )
    assert "count as two" in str(caught[0].message) and "sometimes 'Key'" in str(caught[1].message)


def test_pooling_good_and_bad_sentences_draws_a_warning():
    with pytest.warns(syntaxlab.SyntaxlabWarning, match="averages the scores of good and bad"):
        plan_of(
            "agreement-attraction", {"predictions.p.expect": "[match=same] > [match=different]"}
        )


def test_pairs_with_one_name_are_one_item():
    long = crossed(item=range(6), kind=["a", "b", "c"], condition=["good", "bad"])
    wide = long.pivot(index=["item", "kind"], columns="condition", values="sentence")
    run = run_planted(long, scores_for(long), preferences={"stimuli": wide})
    assert list(run.table("differences").loc[0, ["n", "units"]]) == [18, 6]


def test_units_that_are_paired_off_in_every_way_are_crossed():
    table = crossed(r=range(6), c=range(5), condition=["good", "bad"])
    table["item"] = table.index // 2
    table["verb"] = np.where(table["condition"] == "good", table["r"], table["c"] + 6)
    run = run_planted(table, scores_for(table), preferences={"unit": "verb"})
    assert run.prediction("preference").overall[0].units == {"good verb": 6, "bad verb": 5}


def test_designs_that_would_mislead_are_refused():
    table = crossed(item=range(8), condition=["a", "b"])
    is_first = (table["item"] % 2 == 0) == (table["condition"] == "a")
    stated = {"expect": "[condition=a] > [condition=b]"}
    formula = {"expect": "conditionb > 0", "formula": "logprob ~ condition + (1 | item)"}
    for preferences, prediction, words in (
        ({"stimuli": [table[is_first], table[~is_first]]}, stated, "lists of one experiment"),
        ({"stimuli": table.assign(surprisal=1)}, stated | {"value": "surprisal"}, "Rename"),
        ({"stimuli": table.assign(outcome=is_first), "factors": ["outcome"]}, stated, "Rename"),
        ({"stimuli": table.assign(noun=table["item"] // 2), "unit": "noun"}, formula, "leaves out"),
    ):
        study = planted_study(
            table, scores_for(table), preferences=preferences, predictions={"p": prediction}
        )
        with pytest.raises(syntaxlab.InputError, match=words):
            syntaxlab.check_study(study)


def test_a_factorial_study_can_be_fitted_again():
    table = crossed(item=range(12), a=["x", "y", "z"], b=["p", "q"])
    rng = np.random.default_rng(0)
    values = scores_for(table)["m"]
    for column in "ab":  # Each item has main effects of its own.
        values += rng.normal(0, 9, 36)[table.groupby(["item", column]).ngroup()]
    run = run_planted(table, {"m": values}, preferences={"factors": ["a", "b"]})
    fit, terms = syntaxlab.study_fit(run, "factorial").table, run.table("factorial")
    assert list(terms["term"]) == ["(Intercept)", "a[y]", "a[z]", "b", "a[y]:b", "a[z]:b"]
    assert list(fit["estimate"]) == approx(list(terms["estimate"]))
    assert fit["se"][3] == approx(terms["se"][3], rel=0.01)


def test_a_factor_between_items_is_tested_over_its_fillers():
    kinds = {"eat": "a", "see": "a", "get": "a", "run": "b", "sit": "b", "nap": "b", "lie": "b"}
    verbs = [{"text": verb, "kind": kind} for verb, kind in kinds.items()]
    template = {"sentence": "{who} {verb}", "slots": {"who": ["I", "we"], "verb": verbs}}
    model = PlantedModel("m", lambda text: -(sum(map(ord, text)) % 17))
    study = {
        "title": "t",
        "models": [model],
        "template": template,
        "preferences": {"factors": ["kind"]},
    }
    assert "kind (a, b) varies between items" in syntaxlab.check_study(study)
    run = syntaxlab.run_study(study)
    means = run.table("scores").groupby(["kind", "verb"])["logprob"].mean()
    welch = stats.ttest_ind(means["b"], means["a"], equal_var=False)
    assert run.prediction("kind").overall[0].p == approx(welch.pvalue)


def test_repeated_items_count_once():
    table = crossed(item=range(8), condition=["good", "bad"])
    values = scores_for(table)
    once = run_planted(table, values)
    rows = [*range(16), *[0, 1] * 9]
    copies = table.iloc[rows].assign(item=np.arange(34) // 2)
    with pytest.warns(syntaxlab.SyntaxlabWarning, match="9 items"):
        repeated = run_planted(copies, {"m": values["m"][rows]})
    for name in ("predictions", "differences", "accuracy"):
        pd.testing.assert_frame_equal(repeated.table(name), once.table(name))
    assert list(repeated.table("items_left_out").iloc[0, 2:]) == ["repeats an earlier item", 9]
    assert (
        "copies of earlier ones: 9 items" in page(repeated) and "copies" in repeated.headlines[-1]
    )


def test_items_that_share_a_sentence_are_one_case():
    table = crossed(item=range(12), condition=["good", "bad"])
    table.loc[::2, "sentence"] = [f"shared {item // 3}" for item in range(12)]
    run = run_planted(table, scores_for(table))
    pairs, found = run.table("items"), run.table("differences").iloc[0]
    assert (found["n"], found["units"], found["mean"]) == (
        12,
        4,
        approx(pairs["difference"].mean()),
    )
    means = pairs.groupby("good")["difference"].mean()
    assert found["p"] == approx(stats.ttest_1samp(means, 0, alternative="greater").pvalue)


@pytest.mark.slow
def test_words_after_the_scored_region_add_no_evidence(tiny_gpt2):
    def outcome(endings):
        verbs = [{"text": "is", "condition": "good"}, {"text": "are", "condition": "bad"}]
        slots = {"noun": ["cat", "dog"], "verb": verbs, "end": endings}
        template = {"sentence": "The {noun} {verb} {end}.", "slots": slots}
        study = {"title": "t", "template": template, "preferences": {"region": "verb"}}
        return (
            syntaxlab.run_study(study | {"models": [tiny_gpt2]}).prediction("preference").overall[0]
        )

    for endings in (["here", "ill"], ["here", "ill", "old", "red"]):
        assert outcome(endings).p == approx(outcome(["here"]).p, rel=1e-3)


def test_a_unit_that_differs_within_a_pair_is_still_one():
    table = crossed(item=range(24), condition=["good", "bad"])
    table["verb"] = "v" + (table["item"] % 6).astype("str") + np.tile(["s", ""], 24)
    run = run_planted(table, scores_for(table), preferences={"unit": "verb"})
    assert run.table("differences")["units"][0] == 6 and run.table("accuracy_model")["df"][0] == 5


def test_a_wide_sheet_crosses_pairs_with_factors():
    long = crossed(item=range(6), number=["sg", "pl"], condition=["good", "bad"])
    wide = long.pivot(index=["item", "number"], columns="condition", values="sentence")
    values, preferences = scores_for(long), {"factors": {"number": ["sg", "pl"]}}
    run = run_planted(long, values, preferences=preferences)
    same = run_planted(long, values, preferences=preferences | {"stimuli": wide})
    pd.testing.assert_frame_equal(same.table("predictions"), run.table("predictions"))


def test_a_region_can_be_several_or_depend_on_the_condition(tiny_gpt2):
    def scored(region):
        small = {
            "template.slots.bridge.fillers": [
                dict.fromkeys(["none", "whether", "adjunct"], "he said")
            ]
        }
        settings = small | {"models": [tiny_gpt2], "preferences.region": region}
        run = syntaxlab.run_study("filler-gap", settings=settings | {"preferences.unit": "verb"})
        regions = run.table("regions").pivot(
            index=["item", "condition"], columns="region", values="logprob"
        )
        return run.table("scores").join(regions, on=["item", "condition"], rsuffix="_score")

    found = scored({"gap": {"yes": ["verb", "after"], "no": "object"}})
    in_gap = found["verb_score"] + found["after_score"]
    assert list(found["logprob"]) == approx(
        list(in_gap.where(found["gap"] == "yes", found["object_score"]))
    )
    for region, words in (
        ("object", "nothing to score in 'I know that"),
        ({"gap": {"yes": "after"}}, "says nothing of gap 'no'"),
        ({"gpa": {"yes": "after"}}, "Did you mean 'gap'"),
    ):
        with pytest.raises(syntaxlab.InputError, match=words):
            scored(region)


@pytest.mark.parametrize("name", ["filler-gap", "agreement-attraction"])
@pytest.mark.slow
def test_a_built_in_study_runs_from_its_file(name, tiny_gpt2):
    run = syntaxlab.run_study(name, settings={"models": [tiny_gpt2]})
    table, scores = run.table("predictions"), run.table("scores")
    assert list(table)[:8] == [
        "prediction",
        "model",
        "group",
        "estimate",
        "low",
        "high",
        "p",
        "verdict",
    ]
    if name == "filler-gap":
        cells = scores.pivot_table("logprob", "island", ["gap", "filler"], sort=False)
        licensing = cells["yes"].eval("what - that") - cells["no"].eval("what - that")
        expected = [*licensing, *(licensing["none"] - licensing[1:])]
        assert list(table["estimate"]) == approx(expected) and len(scores) == 16 * 8 * 12
    else:
        leads = run.table("items").groupby("match")["difference"].mean()
        assert table["estimate"][1] == approx(leads["different"] - leads["same"])
        wrong = scores.query("number == 'sg' and match == 'different' and condition == 'bad'")
        assert "The key near the cabinets are here." in set(wrong["sentence"])


def test_a_region_that_starts_the_other_word_does_not_always_win():
    rows = [(1, "good", "The", "daxes", "are here."), (1, "bad", "The", "dax", "are here.")]
    rows += [(2, "good", "Les chats", "sont", "ici."), (2, "bad", "Les chats", "est", "ici.")]
    regions = ["before", "word", "after"]
    items = pd.DataFrame(rows, columns=["item", "condition", *regions])
    wanted = {"stimuli": [items], "regions": regions, "region": "word"}
    with pytest.warns(syntaxlab.SyntaxlabWarning, match="In 1 item, one condition's region"):
        run = syntaxlab.run_study({"title": "T", "models": [GPT2], "preferences": wanted})
    starts = ["The daxes are", "The dax are", "Les chats sont", "Les chats est"]
    scores = syntaxlab.load_model(GPT2).score(starts)["logprob"]
    expected = [scores[0] - scores[1], scores[2] - scores[3]]
    assert list(run.table("items")["difference"]) == pytest.approx(expected, abs=1e-3)
