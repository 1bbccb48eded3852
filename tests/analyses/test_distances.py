import re
import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import plain_models
import pytest
from helpers import GPT2, SMALL_RAISING, cli, conllu, page, write
from naive_trees import naive_edges
from planted import plan_of
from pytest import approx

import syntaxlab
from syntaxlab.analyses.distances.models import PairModel
from syntaxlab.items.templates import expand
from syntaxlab.probes import trainers
from syntaxlab.probes.gold import tree_geometry
from syntaxlab.study.file import read_study
from syntaxlab.trees.sentence import split_words


@pytest.fixture(scope="module")
def raising(tmp_path_factory):
    return syntaxlab.run_study(
        "raising-control", tmp_path_factory.mktemp("run"), SMALL_RAISING | {"models": [GPT2]}
    )


def test_the_built_in_stimuli():
    table = expand(read_study("raising-control").study.template).table
    assert len(table) == table["sentence"].nunique() == 33_120
    assert list(table[["subject", "matrix", "embedded"]].nunique()) == [8, 12, 61]
    assert len(table.drop_duplicates(["embedded", "object"])) == 345
    assert {"They seemed to annoy him.", "I wanted to buy the car."} <= set(table["sentence"])
    assert list(table.groupby("condition")["matrix"].nunique()) == [6, 6]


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
        "of raising pairs and",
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


@pytest.mark.slow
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
    small = {"template.slots.subject": ["I"], "template.slots.predicate": ["calm"]}
    design = plan_of("object-control", small).design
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


def test_a_confound_that_varies_in_one_condition_is_really_fitted():
    plan = plan_of("object-control", {"template.slots.subject": ["I"], "distances.random": []})
    design, rng = plan.design, np.random.default_rng(0)
    kept = design.measure(np.zeros((len(design.rows), 7, 7))).query("pair == 'obj-pred'")
    kept["matrix"] = kept["unit"]
    kept["linear_distance"] += (kept["condition"] == "ecm") * rng.integers(3, size=len(kept))
    noise = rng.normal(0, 0.1, len(kept))
    model = PairModel(
        kept.assign(distance=kept["linear_distance"] + noise, model="m", subwords=7), plan.settings
    )
    assert model.effect.estimate == approx(1, abs=0.1)
    assert model.with_covariate("linear_distance").term("condition").estimate == approx(0, abs=0.05)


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


def test_the_pairs_are_predictions_and_losses_are_shown_by_unit(raising):
    table = raising.table("distances")
    by_verb = table[table["kept"]].groupby(["pair", "condition", "unit"])["distance"].mean()
    means = by_verb.groupby(["pair", "condition"]).mean().unstack()
    found = raising.table("predictions").set_index("prediction")["estimate"]
    assert dict(found) == approx(dict(means["control"] - means["raising"]), abs=1e-6)
    shares = raising.table("dropped_by_unit").set_index(["pair", "unit"])["share_kept"]
    assert dict(shares) == approx(dict(table.groupby(["pair", "unit"])["kept"].mean()))
    text = page(raising).partition("<h2")[0]
    assert "subject and embedded verb" in text and "12 verbs" in text and "subj-embed" not in text
    assert "(0 + linear_distance | matrix)" in raising.table("formulas")["formula"][2]


@pytest.mark.slow
def test_a_sheet_gives_the_templates_distances(raising):
    sheet = raising.table("stimuli").assign(to="to", end=".").drop(columns="sentence")
    sheet["subject"] = sheet["subject"].str.capitalize()
    settings = {
        "template": None,
        "matches": {},
        "predictions": {},
        "distances.stimuli": sheet,
        "distances.regions": ["subject", "matrix", "to", "embedded", "object", "end"],
        "distances.heads": {
            "subject": "matrix",
            "embedded": "matrix",
            "to": "embedded",
            "object": "embedded",
        },
    }
    run = syntaxlab.run_study(raising, settings=settings)
    pd.testing.assert_frame_equal(run.table("predictions"), raising.table("predictions"), rtol=1e-3)
