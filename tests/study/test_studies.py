import json
import re
import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import plain_models
import pytest
from helpers import GPT2, ROOT, cli, conllu, tiny_model, trees, write
from naive_trees import naive_edges
from pytest import approx

import syntaxlab
from syntaxlab.items.templates import expand
from syntaxlab.probes import trainers
from syntaxlab.studies.file import read_study
from syntaxlab.trees.sentence import split_words

SMALL = {
    "template.slots.subject": ["they", "she"],
    "template.slots.object.classes.object_type.pronoun": ["him", "it"],
    "template.slots.embedded": ["annoy", "buy"],
    "template.slots.object.fillers": {"annoy": ["him", "the zookeeper"], "buy": ["it", "the car"]},
}


def page(run):
    return run.report.read_text("utf-8")


@pytest.fixture(scope="module")
def raising(tmp_path_factory):
    return syntaxlab.run_study(
        "raising-control", tmp_path_factory.mktemp("run"), SMALL | {"models": [GPT2]}
    )


def test_the_built_in_stimuli():
    table = expand(read_study("raising-control").study.template).table
    assert len(table) == table["sentence"].nunique() == 33_120
    assert list(table[["subject", "matrix", "embedded"]].nunique()) == [8, 12, 61]
    assert len(table.drop_duplicates(["embedded", "object"])) == 345
    assert {"They seemed to annoy him.", "I wanted to buy the car."} <= set(table["sentence"])
    assert list(table.groupby("condition")["matrix"].nunique()) == [6, 6]


def test_no_python_knows_the_papers():
    for path in (ROOT / "src").rglob("*.py"):
        if path.name != "studies.py":  # Its help text lists the built-in names.
            assert not re.search(r"(?i)raising|fofc|final-over", path.read_text("utf-8")), path


def test_distances_and_the_filter_match_a_plain_computation(raising):
    probe, table = syntaxlab.load_probe(GPT2), raising.table("distances")
    assert len(table) == 2 * 12 * 4 * 4 and 0 < table["kept"].mean() < 1
    for sentence, rows in list(table.groupby("sentence"))[::4]:
        vectors = (
            plain_models.word_states(GPT2, *split_words(sentence))[probe.layer].numpy()
            @ probe.matrix
        )
        distances, noun = np.square(vectors[:, None] - vectors).sum(-1), len(vectors) - 2
        edges = naive_edges(distances, list(range(noun + 1)))
        paths = {
            "subj-embed": [0, 1, 3],
            "subj-infin": [0, 1, 3, 2],
            "subj-dobj": [0, 1, 3, noun],
            "embed-dobj": [3, noun],
        }
        for row in rows.itertuples():
            path = paths[row.pair]
            assert row.distance == approx(distances[path[0], path[-1]], rel=1e-3)
            assert row.kept == all({a, b} in edges for a, b in pairwise(path))


def test_effects_can_be_refitted_from_the_saved_tables(raising):
    kept = raising.table("distances").query("kept and pair == 'subj-dobj'")
    data = kept.drop(columns="condition").merge(raising.table("stimuli"))
    data["condition"] = (data["condition"] == "raising") - 0.5
    data["linear_distance"] -= data["linear_distance"].mean()
    formula = raising.table("formulas").set_index("pair")["formula"]["subj-dobj"]
    assert "(1 | matrix)" in formula and "condition * linear_distance" in formula
    saved = raising.table("effects").set_index(["pair", "term"]).loc["subj-dobj", "condition"]
    refitted = syntaxlab.lmer(formula, data).term("condition")
    assert (refitted.estimate, refitted.se) == approx((saved["estimate"], saved["se"]), rel=0.01)


def test_power_from_a_finished_study(raising):
    saved = raising.table("effects").set_index(["pair", "term"]).loc["subj-dobj", "condition"]
    fit = syntaxlab.study_fit(raising, "subj-dobj").term("condition")
    assert (fit.estimate, fit.se, fit.df) == approx(
        tuple(saved[["estimate", "se", "df"]]), rel=1e-4
    )
    asked = ["--term", "condition", "--effect", -0.3, "--group", "matrix", "--runs", 5]
    curve = cli("power", raising.folder, "subj-dobj", *asked, "--counts", "6,24", "--json").json
    assert [point["count"] for point in curve["points"]] == [6, 24]
    cli("power", raising.folder, "subj-obj", *asked).refused("Did you mean 'subj-dobj'")


def test_the_report_answers_the_objections_and_is_redrawn_from_the_record(raising):
    html = page(raising)
    for words in (
        "all 924 ways",
        "left out in turn",
        "equivalent to zero",
        "number of subwords",
        "Turning it off",
        "same gold distance",
    ):
        assert words in html
    assert not re.search(r'(src|href)="(?!#)', html) and not re.search(r"\bnan\b", html)
    assert raising.record["study"]["distances"]["prune_above"] == 0.2
    assert len(raising.record["provenance"]["models"]["gpt2"]["revision"]) == 40
    write("copy/run.json", (raising.folder / "run.json").read_bytes())
    assert cli("report", "copy").code == 0
    assert Path("copy/report.html").read_text("utf-8") == html
    assert Path("copy/figures/uuas.pdf").read_bytes().startswith(b"%PDF")
    assert r"linear\_distance" in Path("copy/tables/effects.tex").read_text("utf-8")
    write("copy/run.json", '{"format": 99}')
    cli("report", "copy").refused("format 99")


def test_a_new_model_trains_its_probes_and_runs_every_robustness_check(
    tiny_gpt2, small_treebank, monkeypatch
):
    monkeypatch.setattr(trainers, "_MIN_STEPS", 1)
    predicates = [{"text": text, "frequency": n} for n, text in enumerate(["calm", "kind", "fair"])]
    settings = {
        "models": [tiny_gpt2],
        "template.slots.subject": ["I"],
        "template.slots.predicate": predicates,
        "distances.covariates": ["frequency"],
        "distances.filter": False,
        "distances.probe": {"treebank": str(small_treebank), "rank": 8},
        "distances.robustness": {
            "layers": True,
            "seeds": [1],
            "ranks": [4],
            "spearman": True,
            "untrained": True,
        },
    }
    run = syntaxlab.run_study("object-control", settings=settings)
    variants = run.table("robustness").groupby("variant").size() // 3
    assert dict(variants) == {"layer": 3} | dict.fromkeys(
        ["filter on", "filter off", "seed", "rank", "layer by Spearman", "untrained weights"], 1
    )
    assert run.table("distances")["kept"].all() and "frequency" in set(
        run.table("confounds")["confound"]
    )
    assert "This is an outcome" in page(run)


def test_an_outcomes_attachment_has_no_say_in_the_filter():
    from syntaxlab.probes.gold import tree_geometry
    from syntaxlab.studies.analyses.distances.design import Design

    study = read_study(
        "object-control", {"template.slots.subject": ["I"], "template.slots.predicate": ["calm"]}
    ).study
    design = Design(study.template, study.distances)
    heads = design.heads.copy()
    heads[:, 2] = 5  # "him" under the predicate
    distances = tree_geometry(heads)[1]
    assert design.measure(distances)["parsed"].all()
    assert set(design.attachments("object", design.trees(distances))["attached_to"]) == {
        "predicate"
    }


def test_unequal_gold_distances_are_flagged():
    frames = [
        {"text": "{noun} saw dogs.", "condition": "a"},
        {"text": "{noun} looked at dogs.", "condition": "b"},
    ]
    frames[0]["heads"] = {"noun": "saw", "dogs": "saw"}
    frames[1]["heads"] = {"noun": "looked", "at": "dogs", "dogs": "looked"}
    settings = {
        "template": {"sentence": frames, "slots": {"noun": ["Ann", "Bo"]}},
        "distances": {
            "levels": ["a", "b"],
            "unit": "noun",
            "pairs": {"p": {"words": ["noun", "dogs"], "longer": "a"}},
        },
    }
    assert "Warning" not in syntaxlab.check_study("object-control", settings)
    frames[1]["heads"] = {"noun": "looked", "at": "looked", "dogs": "at"}
    assert "differ in gold distance for p" in syntaxlab.check_study("object-control", settings)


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
            "only": ["Basque", "German", "Russian"],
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
    assert penalties.loc["Russian", "p"].isna().all() and (penalties.loc["Basque", "n"] == 12).all()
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


def test_an_empty_row_is_untestable_and_not_support(shared):
    run = syntaxlab.run_study("fofc-complementizer", settings={"models": [], "only": ["Finnish"]})
    assert list(run.table("count_tests")["verdict"]) == ["untestable"]
    assert "rarer" not in run.headlines[0]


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
    assert "Against the prediction" in run.headlines[0] and "<X>" not in page(run)


@pytest.mark.parametrize("model_count", [1, 2, 5])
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
    refitted = syntaxlab.study_fit(run, "factorial").term("length:structure")
    assert refitted.se == approx(
        run.table("factorial").set_index("term")["se"]["length:structure"], rel=1e-3
    )
    assert run.table("attribute_1")["mean"].mean() == approx(expected, abs=1e-4)
    assert ("| model)" in page(run)) == (model_count == 5) and "lack a condition" in page(run)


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
        list(run.table("accuracy")["pairs"]) == [140, 24, 164]
        and (run.folder / "figures/regions.pdf").exists()
    )
    assert run.folder == Path("results/s-2")


def test_items_from_one_sentence_are_not_independent():
    from syntaxlab.studies.analyses.paired import summarise

    items = pd.DataFrame({"sentence": list("abcd"), "value": [1.0, 2, -1, 3]})
    assert summarise(pd.concat([items] * 10), "value", 0) == summarise(items, "value", 0)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--set", "distances.levles=['a','b']"], ["in distances", "Did you mean 'levels'"]),
        (["--set", "seed='x'"], ["in seed", "integer"]),
        (["--set", "models=gpt2"], ["needs quotes"]),
        (["--set", "models=['./no/such model']"], ["Cannot find model"]),
        (["--set", "distances.unit='matirx'"], ["Did you mean 'matrix'"]),
        (["--set", "template.heads={subject='matrix'}"], ["does not make a tree"]),
        (["--set", "template.slots.embedded=['annoy']"], ["unknown embedded"]),
        (["--set", "distances.probe.treebank='missing.conllu'"], ["no corpus"]),
        (["--set", "template.slots.object.classes.t={a=['hre'],b='rest'}"], ["Did you mean 'her'"]),
        (["--out", "file/run"], ["Cannot write to"]),
        (["--out", "earlier"], ["--overwrite"]),
    ],
)
def test_mistakes_get_one_message_before_any_work(arguments, words, monkeypatch):
    from syntaxlab.studies.analyses.distances.analysis import DistancesAnalysis

    monkeypatch.delattr(DistancesAnalysis, "run")
    write("file", "")
    write("earlier/report.html", "mine")
    assert cli(
        "run", "raising-control", "--set", "template.slots.subject=['I']", *arguments
    ).refused(*words)
    assert not list(Path().glob("results/*"))


def test_overwriting_replaces_only_the_runs_own_files(raising):
    shutil.copytree(raising.folder, "run")
    notes = write("run/tables/mine.csv", "kept")
    corpus = write("a.conllu", conllu("a/X/0/root"))
    syntaxlab.run_study(
        "fofc",
        "run",
        {
            "models": [],
            "languages": {"X": {"corpus": str(corpus)}},
            "counts": {},
            "preferences": {},
        },
        overwrite=True,
    )
    assert (
        notes.exists()
        and not Path("run/tables/effects.csv").exists()
        and not list(Path("run").glob(".*"))
    )


@pytest.mark.parametrize(
    "name", ["raising-control", "object-control", "fofc", "fofc-complementizer", None]
)
def test_new_files_fit_the_schema_however_they_are_saved(name):
    import tomllib

    import jsonschema

    text = syntaxlab.new_study("s.toml", name).read_text("utf-8")
    schema = json.loads(Path("syntaxlab.schema.json").read_text("utf-8"))
    jsonschema.validate(tomllib.loads(text), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(tomllib.loads(text) | {"modles": []}, schema)
    windows = write("w.toml", "\ufeff" + text.replace("\n", "\r\n").rstrip())
    assert read_study(windows).study == read_study("s.toml").study


def test_a_typo_in_an_exclusion_is_in_the_report(shared):
    settings = {"models": [], "only": ["Basque"], "structure.exclude.x": "P [upos=PUNC]; V << P"}
    with pytest.warns(syntaxlab.SyntaxlabWarning, match="Basque: .* Did you mean 'PUNCT'"):
        assert "upos=PUNC." in page(syntaxlab.run_study("fofc", settings=settings))
    cli("run", "fofc", "--set", "counts.published.Basque.V-O-Aux=1").refused("needs exactly")


def test_a_frame_without_a_slot_gives_its_item_once():
    frames = [
        {"text": f"The {{noun}} {phrase}{verb} here.", "condition": condition, "length": length}
        for length, phrase in (("short", ""), ("long", "near the {other} "))
        for condition, verb in (("good", "are"), ("bad", "is"))
    ]
    template = {"sentence": frames, "slots": {"noun": ["cats", "dogs"], "other": ["a", "b", "c"]}}
    settings = {"template": template, "preferences": {}}
    assert "8 items" in syntaxlab.check_study(syntaxlab.new_study("s.toml"), settings)
    with pytest.raises(syntaxlab.InputError, match="has no region 'other'"):
        syntaxlab.check_study("s.toml", settings | {"preferences": {"region": "other"}})


def test_words_keep_their_vowel_signs():
    assert split_words("लड़का किताबें पढ़ता।").words == ["लड़का", "किताबें", "पढ़ता", "।"]


def test_a_confound_that_varies_in_one_condition_is_really_fitted():
    from syntaxlab.studies.analyses.distances.design import Design
    from syntaxlab.studies.analyses.distances.models import PairModel

    study = read_study(
        "object-control", {"template.slots.subject": ["I"], "distances.random": []}
    ).study
    design, rng = Design(study.template, study.distances), np.random.default_rng(0)
    kept = design.measure(np.zeros((len(design.rows), 7, 7))).query("pair == 'obj-pred'")
    kept["linear_distance"] += (kept["condition"] == "ecm") * rng.integers(3, size=len(kept))
    noise = rng.normal(0, 0.1, len(kept))
    model = PairModel(
        design, kept.assign(distance=kept["linear_distance"] + noise, model="m", subwords=7)
    )
    assert model.effect.estimate == approx(1, abs=0.1)
    assert model.with_covariate("linear_distance").term("condition").estimate == approx(0, abs=0.05)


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
