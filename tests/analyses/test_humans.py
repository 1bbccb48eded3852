"""Reading times and ratings, against R and against simulated nulls."""

import math
from itertools import product

import numpy as np
import pandas as pd
import pytest
import wordfreq
from helpers import GPT2, SMALL_RAISING, conllu, page, write
from pytest import approx

import syntaxlab
from syntaxlab import InputError
from syntaxlab.analyses.humans import gain
from syntaxlab.items.words.frequencies import frequencies_from, zipf
from syntaxlab.stats.agreeing import correlation, reliability
from syntaxlab.stats.units import mean_estimate

pytestmark = pytest.mark.filterwarnings("ignore::syntaxlab.SyntaxlabWarning")
ENGLISH = {"frequencies": "wordfreq:en"}
WORDS = {"document": "item", "position": "zone"}
BASELINE = "length + length_1 + length_2 + frequency + frequency_1 + frequency_2 + position"


@pytest.fixture
def human(shared):
    return shared / "data/human"


def run_beside(name, folder, table, files, **settings):
    paths = {f"humans.{table}.{key}": str(folder / file) for key, file in files.items()}
    return syntaxlab.run_study(name, settings=paths | settings)


@pytest.mark.slow
def test_natural_stories_against_r(human, tiny_gpt2, r):
    files = {"data": "processed_wordinfo.tsv", "texts": "all_stories.tok"}
    run = run_beside(
        "natural-stories", human / "natural-stories", "stories", files, models=tiny_gpt2
    )
    rows = run.table("stories").sort_values(["item", "zone"])
    assert len(rows) + run.table("stories_left_out")["rows"].sum() == 10_256
    for name, lag in product(["surprisal", "length", "frequency"], [1, 2]):
        is_next = rows.groupby("item")["zone"].diff(lag) == lag
        assert list(rows[f"{name}_{lag}"][is_next]) == list(rows[name].shift(lag)[is_next])
    assert rows["zone"].min() == 3 and list(rows["length"]) == list(rows["word"].str.len())
    code = f"""d <- read.csv("d.csv"); base <- time ~ {BASELINE}
        full <- update(base, . ~ . + surprisal + surprisal_1 + surprisal_2)
        held <- function(f, k) {{ fit <- lm(f, d[d$item != k, ]); own <- d[d$item == k, ]
            sum(dnorm(own$time, predict(fit, own), sqrt(mean(resid(fit)^2)), log = TRUE)) }}
        cost <- function(rows) sum(tail(coef(lm(full, rows)), 3))
        others <- sapply(1:10, function(k) cost(d[d$item != k, ]))
        c(logLik(lm(full, d)) - logLik(lm(base, d)),
          sum(sapply(1:10, function(k) held(full, k) - held(base, k))),
          cost(d), cost(d) + qt(0.975, 9) * sqrt(0.9 * sum((others - mean(others))^2)))"""
    expected = r(code, {"d": rows.astype({"item": int}).select_dtypes("number")})
    found, cost = run.table("stories_gain").iloc[0], run.table("stories_cost").iloc[-1]
    assert [found["in_sample"], found["held_out"], cost["cost"], cost["high"]] == approx(
        expected, rel=1e-5
    )
    assert run.prediction("gain").outcome().estimate == approx(found["held_out_per_row"])


def trials(human, model, cost):
    """Simulated readers of the starts of five stories. One read only the first."""
    words = pd.read_csv(human / "natural-stories/all_stories.tok", sep="\t")
    words = syntaxlab.surprisal(words.query("item <= 5 and zone <= 60"), model, **WORDS)
    rng = np.random.default_rng(0)
    readers = [
        words.assign(reader=f"p{n}", rt=rng.normal(300, 40) + rng.normal(0, 30, len(words)))
        for n in range(8)
    ]
    table = pd.concat(readers).query("reader != 'p0' or item == 1")
    return table.assign(rt=table["rt"] + cost * table.pop("surprisal")).sample(
        frac=1, random_state=0
    )


def test_single_trials_against_r_and_a_planted_cost(human, tiny_gpt2, r):
    table = trials(human, tiny_gpt2, cost=2).reset_index(drop=True)
    table.loc[:9, "rt"] = [np.nan] * 4 + [9000] * 6
    options = {"time": "rt", "participant": "reader", "times": (100, 3000)}
    found = syntaxlab.compare_humans(table, tiny_gpt2, **ENGLISH, **WORDS, **options)
    rows, lost = found.table("data"), found.table("left_out")["rows"]
    assert list(lost[:2]) == [4, 6] and len(rows) + lost.sum() == len(table)
    code = f"""d <- read.csv("d.csv")
        base <- lmer(time ~ {BASELINE} + (1 | reader), d, REML = FALSE)
        full <- update(base, . ~ . + surprisal + surprisal_1 + surprisal_2)
        c(logLik(full) - logLik(base), unname(fixef(full)["surprisal"]))"""
    own = found.table("cost").iloc[0]
    expected = r(code, {"d": rows.drop(columns="word")})
    assert [found.table("gain")["in_sample"][0], own["cost"]] == approx(expected, rel=1e-4)
    assert own["low"] < 2 < own["high"] and found.table("gain")["low"][0] > 0


@pytest.mark.slow
def test_cost_and_gain_under_a_null_with_drifting_times():
    """Times and surprisals each drift within a text, which a plain t-test takes for an effect."""
    rng, misses, gains = np.random.default_rng(0), [], []

    def drifting():
        return rng.normal(size=(10, 30)).cumsum(1).ravel()

    for _ in range(120):
        columns = {"time": drifting(), "length": drifting(), "frequency": drifting()}
        shared = pd.DataFrame(columns | {"position": np.tile(range(30), 10)})
        shared["fold"] = shared.index // 30
        [found] = gain.gains(shared, {"": pd.DataFrame({"surprisal": drifting()})}, 0, 0).values()
        misses.append(found.costs[-1].p < 0.05)
        gains.append(mean_estimate(found.held_out.reshape(10, 30).mean(1)).interval()[0] > 0)
    assert 0 < np.mean(misses) < 0.1 and np.mean(gains) < 0.05


@pytest.mark.slow
def test_the_agreement_effect_in_saps_trials_against_r(human, tiny_gpt2, r):
    models = [tiny_gpt2, {"name": tiny_gpt2, "label": "spaced", "leading_space": True}]
    formula = "time ~ pGram + (1 | participant) + (1 | item)"
    settings = {
        "models": models,
        "humans.trials.only": {"Type": "AGREE", "ROI": 1},
        "humans.trials.cost": [2.0, 3.0],
        "predictions.model": {"formula": formula, "expect": "pGramU > 0"},
    }
    files = {"data": "agreement_trials.csv.gz"}
    run = run_beside("sap-agreement", human / "sap", "trials", files, **settings)
    rows = pd.read_csv(human / "sap" / files["data"]).dropna().query("Type == 'AGREE' and ROI == 1")
    code = """d <- read.csv("d.csv"); d$x <- (d$pGram == "U") - 0.5
        fit <- lmer(RT ~ x + (1 + x | participant) + (1 + x | item), d, control = linear)
        own <- coef(summary(fit))["x", ]
        plain <- lmer(RT ~ x + (1 | participant) + (1 | item), d, control = linear)
        unname(c(own[1], own[1] + qt(0.975, own[3]) * own[2], coef(summary(plain))["x", 1:2]))"""
    cell, pooled = run.table("trials_effects").iloc[0], run.prediction("model").overall[0]
    found = [cell["people"], cell["people_high"], pooled.estimate, pooled.se]
    assert found == approx(r(code, {"d": rows}), rel=1e-3)
    first = rows.query("item == 1").drop_duplicates("pGram").sort_values("pGram")
    words = syntaxlab.load_model(tiny_gpt2).surprisal(first["Sentence"].tolist())
    before, here = np.diff(
        words.query("position in [7, 8]")["surprisal"].to_numpy().reshape(2, 2).T
    )
    item = run.table("trials_by_item").query("item == '1'").iloc[0]
    assert [item["bits"], item["predicted"]] == approx([*here, *(2 * here + 3 * before)], abs=1e-3)


def test_published_effects_by_item_and_joins_that_lose_or_double_rows(human, tiny_gpt2):
    words = pd.read_csv(human / "sap/items_ClassicGP.gpt2.csv")
    words["ROI"] = words["word_pos"] - words["disambPosition_0idx"]
    words["coef"] = "GPE_" + words["condition"].str.split("_").str[0]
    words = words.query("0 <= ROI <= 2")
    people = pd.read_csv(human / "sap/ClassicGP_by_item.csv").rename(columns={"mean": "effect"})
    design = {"item": "item", "condition": "ambiguity", "levels": ("ambiguous", "unambiguous")}
    options = design | {"text": "Sentence", "position": "word_pos", "by": ["coef", "ROI"]}
    found = syntaxlab.compare_humans(words, tiny_gpt2, effects=people, **options).table("effects")
    means = people.groupby(["coef", "ROI"])["effect"].mean()
    assert list(found["people"]) == approx(list(means))
    for effects, message in [
        (people[1:], r"rows \d+, \d+: .* has no such .*GPE_MVRR, 0, 1.* lose 2 rows"),
        (pd.concat([people, people[:1]]), "rows 1, 217: .* would double"),
        (pd.concat([people, people[:1].assign(item=99)]), "row 217: .*0, 99"),
    ]:
        with pytest.raises(InputError, match=message):
            syntaxlab.compare_humans(words, tiny_gpt2, effects=effects, **options)


def experiment():
    """Four readers of eight items in two versions, and of a filler with its question."""
    rng = np.random.default_rng(0)
    nouns = ["key", "dog", "cat", "farm", "owl", "boy", "door", "car"]
    rows = [
        (reader, noun, name, at, word, "late" if at > 3 else "")
        for reader, noun, (name, verb) in product("abcd", nouns, [("g", "is"), ("u", "are")])
        for at, word in enumerate(f"Now the {noun} {verb} over here.".split(), 1)
    ]
    rows += [("a", "filler", "", 1, "Hello.", ""), ("a", "key", "g", None, "Was it?", "")]
    table = pd.DataFrame(rows, columns=["reader", "item", "version", "n", "word", "region"])
    return table.assign(rt=rng.normal(300, 20, len(table)))


def test_a_models_effect_does_not_depend_on_which_rows_have_times(tiny_gpt2):
    design = {"item": "item", "condition": "version", "levels": ["u", "g"], "by": "region"}
    options = design | {"time": "rt", "position": "n"}
    table = experiment()
    whole = syntaxlab.compare_humans(table, tiny_gpt2, **options).table("by_item")
    table.loc[table.eval("word == 'are' and reader != 'a'"), "rt"] = 0
    table.loc[table.eval("item == 'owl' and version == 'g'"), "rt"] = np.nan
    found = syntaxlab.compare_humans(table, tiny_gpt2, **options)
    assert list(found.table("by_item")["bits"]) == approx(
        list(whole.query("item != 'owl'")["bits"])
    )
    rows = found.table("data")
    assert "owl" not in set(rows["item"]) and rows["time"].min() > 0
    assert len(rows) + found.table("left_out")["rows"].sum() == len(table)
    with pytest.raises(InputError, match="Add version to `document`"):
        syntaxlab.compare_humans(table, tiny_gpt2, document="item", **options)


def test_an_items_versions_are_held_out_together(tiny_gpt2):
    options = {"time": "rt", "position": "n", "document": ["item", "version"], "lags": 0}
    rows = syntaxlab.compare_humans(experiment()[:-2], tiny_gpt2, **options, **ENGLISH).table(
        "data"
    )
    assert rows.groupby("item")["fold"].nunique().max() == 1 and rows["fold"].nunique() == 8


def test_times_that_are_a_word_out_of_step_are_refused(human, tiny_gpt2):
    texts = human / "natural-stories/all_stories.tok"
    times = pd.read_csv(texts, sep="\t").query("zone > 1").eval("zone = zone - 1").assign(rt=1)
    with pytest.raises(InputError, match=r"'you' is 'If' in .* out of step"):
        syntaxlab.compare_humans(times, tiny_gpt2, texts=texts, time="rt", **WORDS, **ENGLISH)


def test_ratings_against_a_plain_computation(human, tiny_gpt2, r):
    files = {"data": "context-none-ratings.csv"}
    run = run_beside("acceptability", human / "ratings", "rated", files, models=tiny_gpt2)
    given = pd.read_csv(human / "ratings" / files["data"])
    words = [wordfreq.tokenize(text, "en") for text in given["sentence"]]
    floor = min(wordfreq.get_frequency_dict("en").values()) / 2
    table = syntaxlab.load_model(tiny_gpt2).score(given["sentence"])[["logprob", "tokens"]]
    table["n"], table["y"] = list(map(len, words)), given["mean-ratings"]
    table["u"] = [
        sum(math.log(wordfreq.word_frequency(w, "en", minimum=floor)) for w in own) for own in words
    ]
    table["fold"] = np.random.default_rng(0).permutation(250) % 10
    code = """d <- read.csv("d.csv"); f <- y ~ I(logprob / n) + I(u / n) + I(1 / n)
        for (k in 0:9) d$m[d$fold == k] <- predict(lm(f, d[d$fold != k, ]), d[d$fold == k, ])
        with(d, cor(cbind(logprob, logprob / tokens, (logprob - u) / n, m), y)[, 1])"""
    found = run.table("rated_correlations")
    assert list(found["r"]) == approx(r(f"unname({{{code}}})", {"d": table}), abs=1e-6)
    single = given.assign(rating=given["full-ratings"].str.split(",")).explode("rating")
    alone = syntaxlab.compare_humans(single, tiny_gpt2, rating="rating", **ENGLISH)
    assert "rating" in alone.table("data") and "given_rating" not in alone.table("data")
    pd.testing.assert_frame_equal(alone.table("correlations"), found)
    assert "allows at most 0.9" in page(run)


def test_a_correlations_interval_and_the_ceiling_on_simulated_ratings():
    rng, misses, ceilings, reached = np.random.default_rng(0), [], [], []
    units = np.repeat(range(30), 4)
    for _ in range(1000):
        x, y = rng.normal(size=(2, 30))[:, units] + rng.normal(size=(2, 120)) / 2
        found = correlation(x, y, units, 0.95)
        misses.append(not found.low < 0 < found.high)
        singles = x[:, None] + 2 * rng.normal(size=(120, 5))
        means = singles.mean(1)
        ceilings.append(math.sqrt(reliability(means, singles.var(1, ddof=1), np.full(120, 5))))
        reached.append(np.corrcoef(x, means)[0, 1])
    assert 0.03 < np.mean(misses) < 0.07
    assert np.mean(ceilings) == approx(np.mean(reached), abs=0.01)


@pytest.mark.parametrize(
    ("nouns", "good", "bad", "language"),
    [
        ("key dog cat farm owl", "The {} is here.", "The {} are here.", "wordfreq:en"),
        ("ילד כלב חתול איש מורה", "ה{} רץ.", "ה{} רצים.", "ud:Hebrew-HTB"),
        ("猫 犬 先生 学生 鳥", "{}が走る。", "{}を走る。", "ud:Japanese-GSD"),
    ],
)
@pytest.mark.slow
def test_rated_pairs_in_a_study_that_can_be_run_again(
    shared, tiny_gpt2, nouns, good, bad, language
):
    rows = [
        (item, name, frame.format(noun), rating)
        for item, noun in enumerate(nouns.split())
        for name, frame, rating in [("good", good, 7), ("bad", bad, item)]
    ]
    table = pd.DataFrame(rows, columns=["item", "condition", "sentence", "score"])
    starred = table.assign(sentence=pd.Series(["", "*"] * 5) + table["sentence"])
    design = {"item": "item", "condition": "condition", "levels": ["good", "bad"]}
    own = {"data": table.drop(columns="sentence"), "texts": starred, "rating": "score"} | design
    study = {"title": "T", "models": [tiny_gpt2], "frequencies": language, "humans": {"h": own}}
    run = syntaxlab.run_study(syntaxlab.run_study(study))
    scores = syntaxlab.load_model(tiny_gpt2).score(table["sentence"])["logprob"].to_numpy()
    leads, summed = scores[::2] - scores[1::2], run.table("h_pairs").iloc[0]
    assert summed["r"] == approx(np.corrcoef(leads, [7, 6, 5, 4, 3])[0, 1], abs=1e-4)
    assert summed["same_sign"] == np.mean(leads > 0)


def test_frequencies_from_a_table_and_a_corpus():
    forms = ["The", "the", "owl", "猫", "が", ".", "e-mail"]
    corpus = write("a.conllu", conllu(*[f"{word}/X/0/root" for word in forms]))
    table = write("a.csv", "Word;Count\nthe;2\nOwl;1\n猫;1\nが;1\ne-mail;1\nTotal;6\n")
    for source in (frequencies_from([str(corpus)]), frequencies_from([str(table)])):
        assert source.shares("“The owl, 猫が e-mail! yak -") == approx(
            np.array([2, 1, 1, 1, 1, 0.5]) / 6
        )
        assert zipf(source, "Owl.") == approx(math.log10(1e9 / 6)) and math.isnan(zipf(source, "."))
    assert zipf(frequencies_from(["wordfreq:en"]), "Owl,") == approx(
        wordfreq.zipf_frequency("owl", "en"), abs=0.01
    )
    for source, words in [
        ("wordfreq:eu", "no language"),
        (write("b.csv", "word,count\na,-1"), "line 2"),
    ]:
        with pytest.raises(InputError, match=words):
            frequencies_from([str(source)])


@pytest.mark.slow
def test_frequencies_are_a_confound_of_distances():
    run = syntaxlab.run_study(
        "raising-control", settings=SMALL_RAISING | ENGLISH | {"models": GPT2}
    )
    assert "frequency" in set(run.table("confounds")["confound"])
    stimuli = run.table("stimuli").query("matrix == 'ceased'")
    assert list(stimuli["frequency"].unique()) == approx(
        [wordfreq.zipf_frequency("ceased", "en")], abs=0.01
    )
    assert "frequency is not controlled" not in page(run)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({}, "give one of"),
        ({"time": "rt", "frequencies": ()}, "needs word `frequencies`"),
        ({"time": "RT"}, "no column 'RT'"),
        ({"time": "word"}, "does not hold numbers"),
        ({"time": "rt", "by": "word"}, "`by` is not for"),
        ({"time": "rt", "condition": "word"}, "need `item`"),
        ({"rating": "rt", "lags": 1}, "`lags` is not for ratings"),
        ({"time": "rt", "only": {"word": "yak"}}, "never 'yak'"),
        ({"time": "rt"}, "needs 55 rows"),
    ],
)
def test_mistakes_are_named(tiny_gpt2, settings, words):
    table = pd.DataFrame({"word": ["Owls", "hoot", "a", "lot"], "rt": [1, 2, 3, 4]})
    with pytest.raises(InputError, match=words):
        syntaxlab.compare_humans(table, tiny_gpt2, **ENGLISH | settings)
