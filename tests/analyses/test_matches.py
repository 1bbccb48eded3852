"""Tables of matches in a study: against plain loops, against R, and under true nulls."""

import tomllib
from collections import Counter, defaultdict
from pathlib import Path

import naive_matcher
import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, SMALL_RAISING, cli, conllu, gunzip, page, trees, write
from pytest import approx

import syntaxlab
from syntaxlab import InputError, Prediction, Verdict
from syntaxlab.analyses.matches import present
from syntaxlab.analyses.matches.summarise import language_evidence
from syntaxlab.analyses.predictions.evidence import Evidence, Measure
from syntaxlab.analyses.predictions.plan import Claim
from syntaxlab.analyses.predictions.summarise import summarise
from syntaxlab.corpus.ud.catalogue import language_of, languages

pytestmark = pytest.mark.filterwarnings("ignore::syntaxlab.SyntaxlabWarning")


def plain_sentences(file):
    """Each a list of its words' columns, by nothing of ours."""
    for text in gunzip(file).strip().split("\n\n"):
        rows = [line.split("\t") for line in text.split("\n")]
        yield [row for row in rows if row[0].isdigit()]


@pytest.fixture(scope="module")
def test_splits(shared):
    files = sorted(shared.glob("data/ud/UD_*/*-test.conllu.gz"))
    return {file: language_of(file.parent.name.removeprefix("UD_")).name for file in files}


JACKKNIFE_IN_R = """
all <- read.csv("languages.csv")
lapply(given, function(name) {
    d <- all[all$vo_n >= 10 & all[[paste0(name, "_n")]] >= 10, ]
    genera <- ave(d$genus, d$family, FUN = function(g) length(unique(g)))
    d$w <- 1 / as.numeric(genera) / ave(d$vo, d$family, d$genus, FUN = length)
    d$y <- d[[name]]
    slope <- function(rows) coef(lm(y ~ vo, rows, weights = w))[["vo"]]
    families <- unique(d$family); n <- length(families)
    others <- sapply(families, function(f) slope(d[d$family != f, ]))
    se <- sqrt((n - 1) / n * sum((others - slope(d))^2))
    c(slope(d), se, 2 * pt(-abs(slope(d) / se), n - 1))
})
"""


@pytest.mark.slow
def test_word_order(test_splits, r):
    nominal = ("NOUN", "PROPN")
    kinds = {
        "obj": ("vo", ["VERB"], nominal),
        "case": ("prepositions", nominal, ["ADP"]),
        "nmod": ("genitives", ["NOUN"], nominal),
        "acl": ("relatives", ["NOUN"], ["VERB"]),
    }
    orders = defaultdict(list)
    for file, language in test_splits.items():
        for words in plain_sentences(file):
            for number, _, _, tag, _, _, head, label, *_ in words:
                name, heads, dependents = kinds.get(label.split(":")[0], ("", (), ()))
                if tag in dependents and words[int(head) - 1][3] in heads:
                    orders[name, language].append(
                        (int(head) < int(number)) != (name == "prepositions")
                    )
    run = syntaxlab.run_study("word-order")
    table = run.table("languages").set_index("language")
    assert len(table) == 47 and table.loc["Hungarian", "family"] == "Uralic"
    for name, *_ in kinds.values():
        assert list(table[f"{name}_n"]) == [len(orders[name, own]) for own in table.index]
        shares = [np.mean(orders[name, own] or [np.nan]) for own in table.index]
        assert list(table[name]) == approx(shares, nan_ok=True)
        assert len(run.table(name)) == table[f"{name}_n"].sum()
    names = {"adposition": "prepositions", "genitive": "genitives", "relative": "relatives"}
    theirs = r(JACKKNIFE_IN_R, {"languages": table}, list(names.values()))
    for name, expected in zip(names, theirs, strict=True):
        ours = run.prediction(name).outcome()
        assert [ours.estimate, ours.se, ours.p] == approx(expected, rel=1e-8)
    few = run.table("too_few").query("table == 'prepositions'")["language"]
    [figure] = [block for block in run.blocks() if block.get("name") == "prepositions_against_vo"]
    assert "Beja" in set(few) and len(figure["rows"]) == 47 - len(few)


def test_the_dative_alternation(shared, r):
    study = tomllib.loads(
        (ROOT / "src/syntaxlab/study/builtin/dative-alternation.toml").read_text()
    )
    expected = []
    for file in sorted(shared.glob("data/ud/UD_English-EWT/*.gz")):
        for words in plain_sentences(file):
            expected += plain_datives(words, study["lexicons"]["alternating"])
    run = syntaxlab.run_study("dative-alternation", settings={"models": []})
    table = run.table("datives")
    columns = ["verb", "double_object", "weight", "recipient_pronoun", "theme_pronoun"]
    assert Counter(table[columns].itertuples(index=False, name=None)) == Counter(expected)
    code = """fit <- glmer(given, read.csv("t.csv"), binomial, control = general)
        unname(coef(summary(fit))[-1, 1:2])"""
    coded = table[columns].astype(dict.fromkeys([columns[1], *columns[3:]], int))
    theirs = r(code, {"t": coded}, study["predictions"]["length"]["formula"])
    ours = [run.prediction(name).outcome() for name in ("length", "recipient", "theme")]
    assert list(run.table("coefficients")["p"][1:]) == approx([own.p for own in ours])
    assert np.array([[own.estimate, own.se] for own in ours]) == approx(np.array(theirs), rel=1e-3)


def plain_datives(words, verbs):
    def below(word, *labels):
        return [own for own in words if own[6] == word[0] and (not labels or own[7] in labels)]

    def size(word):
        return (word[3] != "PUNCT") + sum(map(size, below(word)))

    for verb in [word for word in words if word[3] == "VERB" and word[2] in verbs]:
        for theme in below(verb, "obj"):
            for recipient in below(verb, "iobj", "obl"):
                marks = sum(own[2] == "to" for own in below(recipient, "case"))
                is_double = recipient[7] == "iobj"
                if int(verb[0]) < min(int(theme[0]), int(recipient[0])) and (is_double or marks):
                    weight = size(recipient) - marks - size(theme)
                    yield verb[2], is_double, weight, recipient[3] == "PRON", theme[3] == "PRON"


@pytest.mark.slow
def test_dependency_length(test_splits, r):
    run = syntaxlab.run_study("dependency-length")
    table = run.table("sentences")
    files = [file for file in test_splits if test_splits[file] in ("Hebrew", "Japanese", "Tamil")]
    for file in files:
        own = [tree for tree in trees(gunzip(file)) if len(tree.words) >= 5]
        observed = table["observed"][table["corpus"] == file.parent.name.removeprefix("UD_")]
        assert list(observed) == list(map(naive_matcher.dependency_length, own))
    code = """d <- read.csv("t.csv"); each <- aggregate(saving ~ language + family, d, mean)
        families <- tapply(each$saving, each$family, mean)
        tests <- list(t.test(families), t.test(d$saving[d$language == "Telugu"]))
        lapply(tests, function(test) unname(c(test$estimate, test$conf.int, test$p.value)))"""
    theirs = r(code, {"t": table[["language", "family", "saving"]]})
    ours = [run.prediction("families").outcome(), run.prediction("each").outcome(group="Telugu")]
    assert np.array([[o.estimate, o.low, o.high, o.p] for o in ours]) == approx(np.array(theirs))
    telugu = run.table("languages").set_index("language").loc["Telugu"]
    assert [telugu[f"sentences_saving{end}"] for end in ("", "_low", "_high")] == approx(
        theirs[1][:3]
    )


def test_raising_and_control_can_add_corpus_evidence(shared):
    assert "expletives names no corpus" in syntaxlab.check_study("raising-control", SMALL_RAISING)
    settings = {"matches.expletives.corpus": ["ud:English-EWT"], "distances": None, "models": []}
    run = syntaxlab.run_study("raising-control", settings=settings)
    expected = Counter()
    for file in shared.glob("data/ud/UD_English-EWT/*.gz"):
        for words in plain_sentences(file):
            for mark in [word for word in words if (word[2], word[7]) == ("to", "mark")]:
                clause = words[int(mark[6]) - 1]
                verb = words[int(clause[6]) - 1]
                if clause[7] == "xcomp" and verb[2] in ("seem", "want"):
                    expected[verb[2], any(own[6:8] == [verb[0], "expl"] for own in words)] += 1
    table = run.table("expletives").query("verb in ['seem', 'want']")
    assert Counter(zip(table["verb"], table["share"], strict=True)) == expected
    assert set(zip(table["verb"], table["condition"], strict=True)) == {
        ("seem", "raising"),
        ("want", "control"),
    }
    assert run.prediction("expletives").outcome().units.keys() == {"verb"}


VO = "%s/VERB/0/root %s/NOUN/1/obj"
OV = "%s/NOUN/2/obj %s/VERB/0/root"


def study(expect=None, **table):
    sentences = [VO % ("אכל", f"n{n}") for n in range(14)] + [
        OV % (f"n{n}", "=食べ") for n in range(2)
    ]
    write("own.conllu", conllu(*sentences))
    columns = {"verb": "V.form", "order": "V#O", "size": "proj_size(O) + O.position"}
    own = {"request": "pattern { V -[obj]-> O }", "corpus": "own.conllu", "columns": columns}
    expect = {"expect": expect} if isinstance(expect, str) else expect
    return {
        "title": "T",
        "matches": {"t": own | table},
        "predictions": {"p": expect} if expect else {},
    }


def outcome(*arguments, **table):
    return syntaxlab.run_study(study(*arguments, **table)).prediction("p").outcome()


def test_two_counts_get_the_exact_binomial_test(r):
    found = outcome("[share=true] > [share=false]", share="V << O")
    assert (found.left, found.right) == (14, 2)
    assert found.p == approx(r("binom.test(14, 16)$p.value", {}))
    never = outcome("[first=true] < [first=false]", columns={"first": "{O.position = 7}"})
    assert (never.left, never.p) == (0, approx(2 * 0.5**16))
    assert outcome("[share=true] > [share=false]", share="V << O", unit="verb").p > 0.2


def test_a_verdict_is_not_about_rounding_a_sample_or_a_single_unit():
    constant = {"columns": {"size": "proj_size(O) + 0.1"}}
    assert (
        outcome({"expect": "[] > 1.1", "value": "size"}, **constant).reason
        == "The values do not vary."
    )
    assert outcome("[] < 10").verdict is Verdict.INCONCLUSIVE
    assert "not with a number" in outcome("[] < 10", sample=2).reason
    named = outcome('[verb=אכל] > [verb="=食べ"]', unit="verb")
    assert named.p == outcome('[verb=אכל] > [verb="=食べ"]').p < 0.01


def test_values_by_language_heed_their_own_numbers(shared):
    table = {
        "corpus": ["ud:Tagalog-TRG", "ud:Tamil-TTB", "ud:Greek-GDT"],
        "columns": {"person": "O.Person + 0", "own": "corpus.language"},
        "means": "person",
        "share": "V << O",
        "cross": [["own"], ["language"]],
    }
    prediction = {"on": "languages", "formula": "t ~ t_n + (1 | family)", "expect": "t_n > 0"}
    run = syntaxlab.run_study(study(prediction, **table))
    assert run.table("too_few").iloc[0].tolist() == ["t_person", "Tagalog", 2, 10]
    assert list(run.table("t_by_own")["per_million"]) == list(
        run.table("t_by_language")["per_million"]
    )
    assert "3 families, of the 5" in run.prediction("p").outcome().reason


def test_a_misspelt_value_is_no_gap():
    found = outcome("[verb=אכ] < [verb=אכל]")
    assert found.verdict is Verdict.UNTESTABLE and "Did you mean 'אכל'" in found.reason
    with pytest.raises(InputError, match="order is never 'OV'"):
        syntaxlab.check_study(study("[order=OV] < 3"))


def test_a_response_with_two_labels_is_logistic(english, r):
    columns = {"order": "V#O", "pronoun": "{O [upos=PRON]}"}
    prediction = {"formula": "order ~ pronoun", "expect": "pronounTRUE < 0"}
    run = syntaxlab.run_study(study(prediction, columns=columns, corpus=str(english)))
    code = """fit <- glm(factor(order) ~ pronoun, binomial, read.csv("t.csv"), epsilon = 1e-14)
        unname(coef(summary(fit))[2, -3])"""
    ours = run.prediction("p").outcome()
    assert [ours.estimate, ours.se, ours.p] == approx(r(code, {"t": run.table("t")}), rel=1e-4)
    assert "log-odds that order is V << O" in run.prediction("p").measure


@pytest.mark.parametrize(
    ("expect", "table", "words"),
    [
        (None, {"corpus": "nowhere"}, "no corpus 'nowhere'"),
        (None, {"columns": {"language": "V.form"}}, "has a use for 'language'"),
        (None, {"columns": {"a": "Z.form"}}, "matches.t, column a"),
        (None, {"means": "verb"}, "verb is text"),
        (None, {"cross": ["verb", "ordr"]}, "Did you mean 'order'"),
        (None, {"share": "V << O", "against": "u"}, "no table 'u'"),
        (
            None,
            {"share": "V << O", "means": "low", "columns": {"low": "O.position"}},
            "t_low twice",
        ),
        (None, {"columns": {"item": "V.form"}}, "has a use for 'item'"),
        (None, {"min_matches": 3}, "`share` or `means`"),
        ("[vreb=a] > 0", {}, "Did you mean 'verb'"),
        ({"expect": "[] > 0", "on": "languages"}, {}, "no analysis or table"),
        ({"expect": "size > 0", "formula": "count ~ size"}, {}, "each row is one match"),
        ({"expect": "size > 0", "formula": "order ~ size"}, {"unit": "verb"}, "leaves out"),
        (
            {"expect": "t_n > 0", "formula": "t ~ t_n + (1 | genus)", "on": "languages"},
            {"share": "V << O"},
            "(1 | family)",
        ),
    ],
)
def test_mistakes_are_refused_before_the_work(expect, table, words):
    with pytest.raises(InputError) as error:
        syntaxlab.check_study(study(expect, **table))
    assert words in str(error.value)


def test_no_match_a_sample_and_a_long_table(monkeypatch):
    everything = {"share": "V << O", "cross": [["verb", "share"], ["language"]], "means": "size"}
    nothing = "pattern { V -[obj]-> O; O.form = none }"
    run = syntaxlab.run_study(study("[share=true] > [share=false]", request=nothing, **everything))
    assert run.table("t").empty and run.prediction("p").verdict is Verdict.UNTESTABLE
    assert run.table("languages")["t"].isna().all() and list(run.table("too_few")["matches"]) == [
        0,
        0,
    ]
    run = syntaxlab.run_study(study(sample=5, **everything))
    assert len(run.table("t")) == 5 and "per_million" not in run.table("t_by_language")
    assert "random sample of 5" in page(run) and list(run.table("contributions")["matches"]) == [16]
    monkeypatch.setattr(present, "MOST_ROWS_WITHOUT_COLUMNS", 10)
    run = syntaxlab.run_study(study(columns={}, share="V << O"))
    assert run.table("t")[["share", "count"]].to_numpy().tolist() == [[False, 2], [True, 14]]


def test_any_cell_can_be_audited():
    syntaxlab.run_study(study(), "first")
    start = ["audit", "first", "--cell", '[order="V << O", size=3]', "--size"]
    assert cli(*start, 4, "--out", "few.csv").code == cli(*start, 8, "--out", "s.csv").code == 0
    sheet = pd.read_csv("s.csv")
    assert sheet[:4].equals(pd.read_csv("few.csv")) and sheet["sentence"].str.contains("אכל").all()
    sheet.assign(label=["real"] * 6 + ["tagging"] * 2).to_csv("s.csv", index=False)
    audit = syntaxlab.run_study(study(labels="s.csv")).table("matches_audit").iloc[0]
    assert list(audit[["table", "count", "reviewed", "real", "corrected"]]) == ["t", 14, 8, 6, 10.5]
    assert cli("audit", "first", "--language", "own", "--out", "all.html").code == 0
    assert Path("all.html").read_text("utf-8").count("<svg") == 16
    cli("audit", "first", "--cell", "verb=x", "--out", "x.csv").refused("no case of [verb=x]")
    cli("audit", "first", "--table", "u", "--out", "x.csv").refused("no table 'u'")
    with pytest.raises(InputError, match="draw a new one"):
        syntaxlab.run_study(study(labels="s.csv", request="pattern { V -[obj]-> O; O << V }"))


def rejections(make_evidence, runs, **prediction):
    rng = np.random.default_rng(0)
    claim = Claim("p", "", Prediction(**prediction))
    return np.mean(
        [summarise(claim, make_evidence(rng), 0.05).outcome().p < 0.05 for _ in range(runs)]
    )


@pytest.mark.parametrize(
    "prediction",
    [
        {"formula": "y ~ x", "expect": "x > 0"},
        {"value": "y", "expect": "[] > 0"},
    ],
)
@pytest.mark.parametrize("size", [25, 150])
@pytest.mark.slow
def test_related_languages_do_not_count_as_independent(prediction, size):
    table = pd.DataFrame(languages().values()).sample(size, random_state=0).reset_index()
    groups = [pd.factorize(table[name])[0] for name in ("family", "genus", "name")]

    def inherited(rng):
        return sum(
            rng.normal(0, sd, size)[own] for sd, own in zip((1, 0.7, 0.3), groups, strict=True)
        )

    def evidence(rng):
        return language_evidence(table.assign(x=inherited(rng), y=inherited(rng)), ["x", "y"])

    assert 0.01 < rejections(evidence, 400, **prediction) < 0.08


@pytest.mark.parametrize("expect", ["[a=true] > [a=false]", "[a=true] > 200"])
def test_the_matches_of_a_sentence_do_not_count_as_independent(expect):
    def evidence(rng):
        sizes = rng.geometric(0.25, rng.poisson(100))
        sentence = pd.Series(np.repeat(np.arange(len(sizes)), sizes))
        table = pd.DataFrame({"a": np.repeat(rng.random(len(sizes)) < 0.5, sizes), "count": 1})
        measures = {"count": Measure("", "matches")}
        return Evidence(table, measures, independent=("sentence", sentence), lists_matches=True)

    assert 0.01 < rejections(evidence, 600, expect=expect) < 0.075


@pytest.mark.parametrize("formula", ["y ~ x", "holds ~ x", "y ~ x + (1 | verb)"])
@pytest.mark.slow
def test_nor_do_they_in_a_formula(formula):
    def evidence(rng):
        sentence = np.repeat(np.arange(80), rng.geometric(0.3, 80))
        x, y = rng.normal(size=(2, 80))[:, sentence]
        y += rng.normal(0, 0.5, len(y))
        table = pd.DataFrame(
            {"x": x, "y": y, "holds": y > 0, "verb": rng.integers(12, size=len(y))}
        )
        sentences = ("sentence", pd.Series(sentence))
        return Evidence(table, {"y": Measure("")}, independent=sentences, lists_matches=True)

    assert 0.01 < rejections(evidence, 300, formula=formula, expect="x > 0") < 0.09
