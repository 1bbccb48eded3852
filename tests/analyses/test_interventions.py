"""Interventions on items from every source: held-out words, best sites, intervals and files."""

import random
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import plain_hooks
import pytest
import torch
import transformers
from helpers import GPT2, PYTHIA, cli, page, tiny_model, write
from pytest import approx
from scipy import stats

import syntaxlab
from syntaxlab import InputError
from syntaxlab.analyses.analysis import Context
from syntaxlab.analyses.interventions.measure import CHOOSING, MAPPED, InModel, Measured
from syntaxlab.analyses.interventions.plan import plan
from syntaxlab.analyses.interventions.settings import OF_THE_PROBE
from syntaxlab.analyses.interventions.splitting import HELD_OUT, KNOWN, Unit, sides_of
from syntaxlab.analyses.interventions.summarise import summarise
from syntaxlab.lm.checkpoint import locate
from syntaxlab.stats import subspaces

pytestmark = pytest.mark.filterwarnings("ignore::syntaxlab.SyntaxlabWarning")
NOUNS = ["key", "dog", "cat", "car", "boy", "girl", "book", "door", "king", "farm", "bird", "song"]
PLACES = ["here", "there", "outside", "inside", "above", "below", "nearby", "ahead"]
REGIONS = ["subject", "place", "verb"]


def sheet(nouns=NOUNS, places=PLACES, **columns):
    """The long form, with a row for each region."""
    rows = [
        {"item": f"{noun}-{place}", "condition": number, "region": region, "sentence": text}
        for noun, place in product(nouns, places)
        for number, ending, verb in [("sg", "", "is"), ("pl", "s", "are")]
        for region, text in zip(REGIONS, [f"The {noun}{ending}", place, verb], strict=True)
    ]
    return pd.DataFrame(rows).assign(**columns)


def sentences(table, item):
    own = table[table["item"] == item].groupby("condition", sort=False)
    return [dict(zip(rows["region"], rows["sentence"], strict=True)) for _, rows in own]


def test_the_command_gives_the_mean_of_plain_hooks_with_a_t_interval(tiny_gpt2):
    table = sheet(places=["here"])
    table.to_csv("items.csv", index=False)
    done = cli("intervene", "items.csv", "--model", tiny_gpt2, "--out", "a.csv", "--plot", "a.pdf")
    assert done.code == 0 and "subject" in done.out and Path("a.pdf").stat().st_size > 1000
    found = pd.read_csv("a.csv")
    assert list(found)[:6] == ["method", "layer", "region", "effect", "low", "high"]
    assert len(found) == 6
    for row in found.itertuples():
        options = [{}, {"site": (row.layer, row.region), "edit": plain_hooks.whole}]
        before, after = np.array(
            [
                [plain_hooks.log_odds(tiny_gpt2, *sides, "verb", **own) for own in options]
                for item in table["item"].unique()
                for sides in (sentences(table, item), sentences(table, item)[::-1])
            ]
        ).T
        by_item = (before - after).reshape(-1, 2).mean(1)
        reach = stats.t.ppf(0.975, 11) * stats.sem(by_item)
        expected = [by_item.mean(), by_item.mean() - reach, by_item.mean() + reach]
        assert [row.effect, row.low, row.high] == approx(expected, abs=1e-3)
        assert [row.accuracy, row.flipped] == approx(
            [np.mean(before > 0), np.mean((before > 0) & (after < 0))]
        )


def planted(decoy=0):
    """Attention copies one direction of the nouns' embeddings to the end, where the head reads it.
    Nouns also differ by number along another, by `decoy`, which nothing uses."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(locate(GPT2, weights=False).folder)
    torch.manual_seed(0)
    config = transformers.GPT2Config(n_embd=32, n_layer=1, n_head=1, tie_word_embeddings=False)
    model = transformers.GPT2LMHeadModel(config).requires_grad_(False)
    centred = torch.randn(32, 2)
    used, idle = torch.linalg.qr(centred - centred.mean(0)).Q.T
    words = torch.randn(config.vocab_size, 32)
    words -= words @ used[:, None] * used
    stems = dict(zip(NOUNS, words.clone(), strict=False))
    for noun, (ending, sign) in product(NOUNS, [("", 1), ("s", -1)]):
        [token] = tokenizer.encode(f" {noun}{ending}")
        words[token] = stems[noun] + 0.1 * words[token] + sign * (2 * used + decoy * idle)
    for weights in model.parameters():
        weights.zero_()
    body, block = model.transformer, model.transformer.h[0]
    body.wte.weight += words
    for norm in (block.ln_1, body.ln_f):
        norm.weight += 1
    block.attn.c_attn.weight[:, 64:] = used[:, None] * used
    block.attn.c_proj.weight += 4 * torch.eye(32)
    model.lm_head.weight[tokenizer.encode(" is are")] = 5 * torch.stack([used, -used])
    return syntaxlab.load_model(model, tokenizer=tokenizer), used.numpy(), idle.numpy()


@pytest.mark.slow
def test_das_finds_a_planted_direction():
    model, used, _ = planted()
    options = {"at": "subject", "layers": 0, "steps": 200, "rate": 0.02, "seeds": 2}
    found = syntaxlab.intervene(sheet(), model, ["das", "means", "patch", "random"], **options)
    assert np.abs(found.directions.bases[..., 0] @ used).min() > 0.95
    rows = found.table.set_index("method")
    assert rows["low"]["das"] > 0.8 * rows["effect"]["patch"] > 10 * abs(rows["effect"]["random"])
    assert rows["flipped"]["das"] == rows["accuracy"]["das"] == 1
    assert rows["selectivity_low"]["das"] > 0 and abs(rows["control"]["das"]) < 1e-3


def test_a_difference_of_means_follows_a_decoy_further_than_das_does():
    model, used, idle = planted(decoy=4)
    options = {"at": "subject", "layers": 0, "rate": 0.02, "seeds": 1, "control": False}
    found = syntaxlab.intervene(sheet(), model, ["das", "means"], **options)
    das, means = found.directions.bases[..., 0]
    assert abs(das @ used) > abs(das @ idle) and abs(means @ idle) > abs(means @ used)


def test_with_shuffled_labels_das_finds_nothing():
    nouns = [noun + ending for noun in NOUNS for ending in ("", "s")]
    rng = random.Random(0)
    rows = [
        {"item": item, "condition": verb, "subject": f"The {noun}", "place": place, "verb": verb}
        for item, place in enumerate(rng.choices(PLACES, k=400))
        for noun, verb in zip(rng.sample(nouns, 2), ["is", "are"], strict=True)
    ]
    options = {"at": "subject", "layers": 0, "regions": REGIONS, "control": False, "unit": "item"}
    [row] = syntaxlab.intervene(
        pd.DataFrame(rows), planted()[0], "das", **options
    ).table.itertuples()
    assert row.low < 0 < row.high


@pytest.mark.parametrize("seed", range(20))
def test_no_word_is_on_both_sides_of_any_design(seed):
    rng = random.Random(seed)
    words = [f"w{n}" for n in range(rng.randint(6, 60))]

    def value():
        word = rng.choice(words)
        return rng.choice([(word, word), (word, word + "s"), (word, rng.choice(words)), ()])

    units = [Unit(name, [value() for _ in range(80)]) for name in "abc"[: rng.randint(1, 3)]]
    units.append(Unit("item", [(str(n),) * 2 for n in range(80)]))
    sides = sides_of(units, rng.choices("xy", k=80), np.random.default_rng(seed))
    known, held_out = (
        {word for unit in units for n in np.flatnonzero(sides == side) for word in unit.words[n]}
        for side in (KNOWN, HELD_OUT)
    )
    assert known and held_out and not known & held_out


def test_nested_words_lose_no_item_and_crossed_ones_half():
    def counted(*columns):
        units = [Unit("", [(own, own) for own in column]) for column in columns]
        sides = sides_of(units, [""] * 48, np.random.default_rng(0))
        return [int((sides == side).sum()) for side in (KNOWN, HELD_OUT)]

    verbs = [f"v{n // 8}" for n in range(48)]
    assert counted(verbs, [f"n{n // 2}" for n in range(48)]) == [24, 24]
    assert counted(verbs, [f"n{n % 8}" for n in range(48)]) == [12, 12]


@pytest.mark.slow
def test_intervals_cover_a_null_even_at_the_best_of_many_sites():
    """Words and seeds each have effects of their own at every site, with a mean of 0."""
    settings = syntaxlab.Interventions(stimuli=sheet(), methods="random")
    planned, rng = plan(Context(), settings), np.random.default_rng(0)
    [group] = planned.groups
    grid = pd.DataFrame(product(range(192), range(8), range(3)), columns=["row", "layer", "seed"])
    noun, place = np.divmod(grid["row"] // 2, 8)
    fixed = {"method": "random", "trained_on": "", "group": "", "log_odds": 1, "control": 0}
    table = grid.astype({"seed": "str"}).assign(
        **fixed, region=pd.Categorical(["subject"] * len(grid))
    )
    misses, best_misses = [], []
    for _ in range(150):
        parts = [
            rng.normal(size=(12, 8))[own, grid["layer"]] for own in (noun, place, grid["seed"])
        ]
        effects = table.assign(effect=sum(parts) + rng.normal(size=len(grid)))
        choosing = effects[np.isin(effects["row"] // 2, group.choosing)]
        found = InModel({MAPPED: effects, CHOOSING: choosing}, None, None, [], [], True, {})
        summary = summarise(planned, Measured({"m": found}, {}))
        misses += list(summary.sites.eval("low > 0 or high < 0"))
        best_misses += list(summary.best.eval("low > 0 or high < 0"))
    assert 0.02 < np.mean(misses) < 0.08 and np.mean(best_misses) < 0.12


def test_the_logistic_direction_is_the_penalised_optimum_and_further_ones_are_orthonormal(r):
    rng = np.random.default_rng(0)
    states = rng.normal(size=(40, 2, 6)) * [1, 5, 1, 2, 1, 1] + [[0.5], [-0.5]]
    rows = states.reshape(80, 6) - states.mean((0, 1))
    code = """x <- as.matrix(read.csv("x.csv")); y <- rep(c(1, 0), 40)
        loss <- function(w) sum(log1p(exp(x %*% w)) - y * (x %*% w)) + sum(w^2) / 2
        optim(rep(0, 6), loss, method = "BFGS", control = list(reltol = 1e-14))$par"""
    weights = np.array(r(code, {"x": pd.DataFrame(rows)}))
    assert subspaces.by_logistic(states, 1)[:, 0] == approx(
        weights / np.linalg.norm(weights), abs=1e-4
    )
    for find in (subspaces.by_logistic, subspaces.by_means):
        assert find(states, 3).T @ find(states, 3) == approx(np.eye(3), abs=1e-5)
        assert not find(states[:, [0, 0]], 2).any()


def test_saved_directions_give_the_same_effects_and_only_on_new_words(tiny_gpt2, tmp_path):
    sheet().to_csv("items.csv", index=False)
    start = ["intervene", "items.csv", "--model", tiny_gpt2, "--json"]
    options = ["--method", "das,logistic", "--steps", 5, "--seeds", 2, "--rank", 2]
    trained = cli(*start, *options, "--save", "d.safetensors").json
    assert cli(*start, *options).json == trained == cli(*start, *options, "--no-cache").json
    again = cli(*start, "--directions", "d.safetensors").json
    for column in ("effect", "low", "items"):
        own, expected = (pd.DataFrame(found["rows"])[column] for found in (again, trained))
        assert list(own) == approx(list(expected), abs=1e-4)
    assert again["left_out"][0]["items"] == 96 - 24
    assert syntaxlab.load_directions("d.safetensors").bases.shape == (18, 32, 2)
    with pytest.raises(InputError, match="other weights"):
        other = tiny_model(tmp_path / "other", "gpt2", seed=1)
        syntaxlab.intervene(sheet(), other, directions="d.safetensors")
    newer = Path("d.safetensors").read_bytes().replace(rb"format\": 1", rb"format\": 9")
    for data, words in [(newer, "format 9"), (b"junk", "damaged")]:
        cli(*start, "--directions", write("e.safetensors", data)).refused(words)


def test_the_probes_subspace_against_plain_hooks():
    table, probe = sheet(NOUNS[:2], PLACES[:1]), syntaxlab.load_probe("gpt2")
    found = syntaxlab.intervene(table, GPT2, "probe", at="subject", seeds=2).effects
    sizes = found.groupby("method").size()
    assert list(sizes.index) == list(OF_THE_PROBE) and list(sizes) == [4, 8, 4, 4, 8]
    texts = [f"The {noun}{ending}" for noun in NOUNS[:2] for ending in ("", "s")]
    states = syntaxlab.load_model(GPT2).hidden_states(texts, [probe.layer])
    mean = torch.tensor(np.mean([own.states[0, 1] for own in states], 0))
    inside = plain_hooks.along(torch.linalg.qr(torch.tensor(probe.matrix)).Q)
    sides = sentences(table, "key-here")
    for method, edit in {
        "probe": inside,
        "probe-complement": lambda base, source: inside(source, base),
        "probe-removed": lambda base, _: inside(base, mean),
    }.items():
        row = found[found["method"] == method].iloc[0]
        after = plain_hooks.log_odds(GPT2, *sides, "verb", site=(probe.layer, "subject"), edit=edit)
        assert row["log_odds"] - row["effect"] == approx(after, abs=1e-3)


@pytest.mark.slow
def test_the_mechanism_study_transfers_between_three_constructions():
    small = {"steps": 10, "seeds": 1, "max_items": 16, "layers": [1, 5]}
    settings = {f"interventions.{key}": value for key, value in small.items()}
    run = syntaxlab.run_study("agreement-mechanism", "out", settings)
    assert run.prediction("movement").met and run.prediction("transfer").met
    transfer, best = run.table("transfer"), run.table("best_sites").query("method == 'das'")
    own = transfer.query("trained_on == construction and method == 'das'")
    assert len(transfer) == 18 and list(own["effect"]) == approx(list(best["effect"]))
    items = run.table("intervention_items")
    for slot in ("subject", "noun", "verb"):
        words = items.groupby(items["use"] == "testing")[slot].agg(set)
        assert not words[True] & words[False]
    assert "Transfer:" in page(run) and (run.folder / "figures/intervention_map_3.pdf").exists()
    assert (
        syntaxlab.load_directions("out/directions/pythia-70m.safetensors").model["name"] == PYTHIA
    )
    untrained = {"interventions": {"condition": "number", "max_items": 4}, "predictions": {}}
    syntaxlab.run_study(run, "out", untrained, overwrite=True)
    assert not list(Path("out/directions").iterdir())


def test_raising_control_can_ask_of_the_probes_subspace():
    settings = {"models": [GPT2], "distances": None, "interventions.methods": ["probe"]}
    run = syntaxlab.run_study(
        "raising-control", settings=settings | {"interventions.max_items": 30}
    )
    means = run.table("intervention_effects").groupby("method")["effect"].mean()
    outcome = run.prediction("carried").outcome()
    assert outcome.estimate == approx(means["probe"] - means["probe-random"], abs=1e-4)
    assert "seed" in outcome.units and len(outcome.units) > 2


def test_items_from_edited_matches_and_from_a_crossed_template(english, tiny_gpt2):
    request = "pattern { V [upos=VERB]; V -[nsubj]-> S; S.Number = V.Number; S << V }"
    edits = {own: f"S.Number = {own}; V.Number = {own}" for own in ("Sing", "Plur")}
    pairs = {"p": {"request": request, "corpus": "ud:English-EWT", "edits": edits, "sample": 12}}
    study = {"title": "T", "models": [tiny_gpt2], "pairs": pairs, "interventions": {"at": "S"}}
    assert set(syntaxlab.run_study(study).table("intervention_sites")["items"]) == {12}
    own = {"condition": "number", "max_items": 10}
    settings = {"models": [tiny_gpt2], "preferences": None, "predictions": {}}
    with pytest.raises(InputError, match="Keep those with the right continuation"):
        syntaxlab.check_study("agreement-attraction", settings | {"interventions": own})
    own["only"] = {"condition": "good"}
    run = syntaxlab.run_study("agreement-attraction", settings=settings | {"interventions": own})
    assert set(run.table("intervention_effects")["match"]) == {"same", "different"}


def test_every_item_is_used_or_counted(tiny_gpt2):
    table = sheet(places=["here"]).set_index(["item", "condition", "region"])
    table.loc[("key-here", "pl", "verb"), "sentence"] = "is"
    table.loc[("dog-here", "pl", "subject"), "sentence"] = "The dog"
    table.loc[("cat-here", "pl", "place"), "sentence"] = ""
    table.loc[("car-here", "pl", "place"), "sentence"] = "very " * 300
    found = syntaxlab.intervene(table.drop(("boy-here", "pl")).reset_index(), tiny_gpt2)
    assert list(found.left_out["items"]) == [1] * 5
    assert found.table.groupby("region")["items"].max().to_dict() == {"subject": 8, "place": 7}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--method", "dass"], "'das'"),
        (["--rank", 2], "`rank` is for the method"),
        (["--method", "das", "--rank", 33], "size 32"),
        (["--layer", 3], "no layer 3"),
        (["--at", "verb"], "come before the continuation"),
        (["--at", "subjct"], "Did you mean"),
        (["--continuation", "place"], "one continuation in both"),
        (["--levels", "sg,du"], "never 'du'"),
        (["--method", "means", "--unit", "verb"], "Add items with other words"),
        (["--method", "means", "--transfer", "t.csv"], "several values"),
        (["--save", "d.safetensors"], "--save is for"),
        (["--out", "items.csv", "--overwrite"], "one of the inputs"),
    ],
)
def test_mistakes_are_named(tiny_gpt2, options, words):
    sheet().to_csv("items.csv", index=False)
    cli("intervene", "items.csv", "--model", tiny_gpt2, *options).refused(words)


def test_the_words_that_carry_the_contrast_are_a_unit_and_those_after_it_none(tiny_gpt2):
    table = sheet(NOUNS[:4])
    named = syntaxlab.intervene(table, tiny_gpt2, unit=["subject", "place"]).table
    assert syntaxlab.intervene(table, tiny_gpt2).table.equals(named)
    table["region"] = table["region"].replace("place", "tail")
    table = table.sort_values("region", key=lambda names: names == "tail", kind="stable")
    found = syntaxlab.intervene(table, tiny_gpt2)
    assert "are subjects." in repr(found)
    trained = syntaxlab.intervene(sheet(), tiny_gpt2, "means").directions
    known = [noun for noun in NOUNS if f"the {noun}" in trained.words][:2]
    with pytest.raises(InputError, match="trained on"):
        syntaxlab.intervene(sheet(known, ["away"]), tiny_gpt2, directions=trained)


def test_one_stray_difference_does_not_move_the_continuation(tiny_gpt2):
    wide = sheet(places=["here"]).pivot(
        index=["item", "condition"], columns="region", values="sentence"
    )
    wide = wide.reset_index().assign(end=["now"] + ["now."] * 23)
    found = syntaxlab.intervene(wide, tiny_gpt2, regions=[*REGIONS, "end"])
    assert "“verb” is predicted" in repr(found) and set(found.table["items"]) == {12}


def test_words_that_are_paired_off_in_every_way_can_be_held_out(tiny_gpt2):
    rows = [
        {"item": one + other, "condition": verb, "subject": noun, "verb": verb}
        for one, other in product(NOUNS[:6], NOUNS[6:])
        for noun, verb in [(one, "is"), (other + "s", "are")]
    ]
    found = syntaxlab.intervene(pd.DataFrame(rows), tiny_gpt2, "means", regions=["subject", "verb"])
    assert list(found.best["items"]) == [9]


def test_models_weigh_the_same_though_they_have_different_sites(tiny_gpt2, tmp_path):
    deeper = tiny_model(tmp_path / "deeper", "gpt2", num_hidden_layers=5)
    own = {"interventions": {"stimuli": sheet(places=["here"])}, "models": [tiny_gpt2, deeper]}
    run = syntaxlab.run_study({"title": "T", "predictions": {"p": {"expect": "[] > 0"}}} | own)
    one, other, both = (outcome.estimate for outcome in run.prediction("p").outcomes)
    assert both == approx((one + other) / 2)


def test_a_prediction_must_not_average_methods(tiny_gpt2):
    study = {"title": "T", "models": [tiny_gpt2], "predictions": {"p": {"expect": "[] > 0"}}}
    own = {"stimuli": sheet(), "methods": ["patch", "random"]}
    with pytest.raises(InputError, match="would average patch and random"):
        syntaxlab.check_study(study | {"interventions": own})
