"""The text scored is the text given, and each score stays with its row."""

import io
from pathlib import Path

import pandas as pd
import plain_models
import pytest
from helpers import BERT, ROBERTA, XLMR, cli, tiny_model, write
from pytest import approx

import syntaxlab
from syntaxlab.analyses.preferences.regions import merged_order
from syntaxlab.items.reading import read_items

JAPANESE = "学生が本を読んだ"


@pytest.fixture(scope="module")
def model(tiny_gpt2):
    return syntaxlab.load_model(tiny_gpt2)


@pytest.fixture(scope="module")
def masked(tmp_path_factory):
    def make(tokenizer):
        folder = tmp_path_factory.mktemp("masked")
        return tiny_model(folder, "bert", tokenizer=tokenizer, hidden_size=8, intermediate_size=8)

    return make


@pytest.fixture
def faults(shared):
    return shared / "faults/sheets"


def printed(*arguments):
    result = cli("score", *arguments)
    assert result.code == 0, result.err
    return pd.read_csv(io.StringIO(result.out), keep_default_na=False)


@pytest.mark.parametrize(
    ("prefix", "rest", "options"),
    [("学生が本を", "読んだ", []), ("He said “", "yes", []), ("ה", "ילד", ["--separator", ""])],
)
def test_a_continuation_follows_the_chain_rule(tiny_gpt2, prefix, rest, options):
    table = printed(write("a.txt", rest), "--model", tiny_gpt2, "--prefix", prefix, *options)
    whole, start = (plain_models.logprob(tiny_gpt2, text) for text in (prefix + rest, prefix))
    assert table["logprob"][0] == approx(whole - start, abs=0.001)


@pytest.mark.slow
def test_an_unspaced_sentence_is_not_one_word(masked):
    name = masked(XLMR)
    texts = [JAPANESE, "นกฮูกร้องตอนกลางคืน", "我买了两辆车。"]
    original = [plain_models.logprob(name, text, within_word=False) for text in texts]
    hebrew = "הינשופים מצייצים"
    scores = syntaxlab.load_model(name).score([*texts, hebrew])["logprob"]
    assert list(scores) == approx([*original, plain_models.logprob(name, hebrew)], abs=1e-4)


def test_the_bytes_of_one_character_are_masked_together(masked):
    name = masked(ROBERTA)
    score = syntaxlab.load_model(name).score(["梟"])["logprob"][0]
    assert score == approx(plain_models.logprob(name, "梟"), abs=1e-4)


@pytest.mark.parametrize("text", [JAPANESE, "הינשוף ישן 🦉"])
def test_each_character_is_printed_once(model, text):
    tokens, whole = model.surprisal([text], "token"), model.score([text]).iloc[0]
    assert "".join(tokens["token"]) == text
    assert (tokens["logprob"].sum(), tokens["tokens"].sum()) == approx(
        (whole["logprob"], whole["tokens"])
    )


@pytest.mark.filterwarnings("ignore:.*unknown tokens")
def test_a_difference_that_the_model_cannot_see_is_left_out(masked, faults):
    name = masked(BERT)
    result = cli("score", faults / "unknown-tokens.csv", "--model", name, "--json")
    assert (result.json["pairs"], result.json["left_out"]) == (0, {"unknown tokens": 1})
    write("a.csv", "good,bad\n🦉 hoots,🦉 hoot\nan owl,an 🦉\n🦉 🦦,🦦 🦉\n")
    scores = syntaxlab.score_pairs("a.csv", syntaxlab.load_model(name))
    assert list(scores.items["outcome"] == "unknown tokens") == [False, True, True]
    assert list(scores.items["unknown_bad"]) == [1, 1, 2] and scores.summary["unknown"] == 7
    assert list(printed(write("a.txt", "an 🦉\nan owl"), "--model", name)["unknown"]) == [1, 0]


@pytest.mark.filterwarnings("ignore:.*unknown tokens")
def test_a_factorial_study_leaves_such_items_out(masked):
    nouns = ["cat", "dog", "cow", "hen", "🦉"]
    rows = [
        f"{n},a,the {noun} ran\n{n},b,the {noun.replace('🦉', '🦦')} run"
        for n, noun in enumerate(nouns)
    ]
    write("a.csv", "\n".join(["item,f,sentence", *rows]))
    write("s.toml", "title = 't'\npreferences = {stimuli = ['a.csv'], factors.f = ['a', 'b']}")
    run = syntaxlab.run_study("s.toml", settings={"models": [masked(BERT)]})
    assert list(run.table("items_left_out").loc[0, ["outcome", "count"]]) == ["unknown tokens", 1]
    means = run.table("scores").query("item != '4'").groupby("f")["logprob"].mean()
    assert run.table("factorial")["estimate"][1] == approx(means["b"] - means["a"])


@pytest.mark.parametrize(
    "sheet",
    [
        "good,bad\nOwls hoot.,*Owls hoots.",
        "item,condition,sentence\n1,good,Owls hoot.\n1,bad,* Owls hoots.",
        "item,condition,region,sentence\n1,good,a,Owls hoot.\n1,bad,a,*\n1,bad,b,Owls hoots.",
        "item,condition,r1,r2\n1,good,Owls,hoot.\n1,bad,*Owls,hoots.",
    ],
)
def test_a_judgement_is_kept_in_a_column(model, sheet):
    sentences = syntaxlab.score_pairs(write("a.csv", sheet), model).sentences
    assert list(sentences["judgement"]) == ["", "*"]
    assert list(sentences["sentence"]) == ["Owls hoot.", "Owls hoots."]
    assert list(sentences["logprob"]) == approx(list(model.score(sentences["sentence"])["logprob"]))


def test_which_marks_are_judgements(tiny_gpt2):
    sheet = write("a.csv", "sentence\n??a\n(*)b\n#c\n#1 d\n\\*e\n＊梟\n*ינשוף\n*Very* odd")
    table = printed(sheet, "--model", tiny_gpt2)
    assert list(table["judgement"]) == ["??", "(*)", "#", "", "", "＊", "*", ""]
    assert list(table["sentence"]) == ["a", "b", "c", "#1 d", "*e", "梟", "ינשוף", "*Very* odd"]


def test_scores_follow_a_filtered_tables_index(model):
    table = pd.DataFrame(
        {"sentence": ["a", "b b", "c c c", "d"], "context": list("wxyz"), "tokens": 9}
    )
    whole = model.score(table["sentence"])["logprob"]
    given = model.score(table["sentence"], prefixes=table["context"])["logprob"]
    part = table.iloc[[2, 1]].copy()
    part["lp"] = model.score(part["sentence"])["logprob"]
    part["given"] = model.score(part["sentence"], prefixes=part["context"].sort_index())["logprob"]
    assert list(part["lp"]) == list(whole[[2, 1]]) and list(part["given"]) == list(given[[2, 1]])
    scored = model.score(pd.concat([part, part]))
    assert list(scored.index) == [2, 1, 2, 1] and scored["logprob"].equals(scored["lp"])
    assert list(scored["given_tokens"]) == [9] * 4
    assert list(model.surprisal(part)["context"]) == list("yyyxx")


def test_words_keep_their_sheets_columns(tiny_gpt2, faults):
    words = printed(faults / "own-columns.csv", "--model", tiny_gpt2, "--by", "word")
    critical = words[words["position"] == words["target"]]
    assert critical[["item", "condition", "word"]].to_numpy().tolist() == [
        [17, "good", "swim"],
        [17, "bad", "swims"],
    ]


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("a.csv", "id,Sentence\n7,Owls hoot.\n8,Owls hoots.", []),
        ("a.txt", "id\tsentence\r\n7\tOwls hoot.\r\n8\tOwls hoots.\r\n", []),
        (
            "a.jsonl",
            '{"id": 7, "sentence": "Owls hoot."}\n{"id": 8, "sentence": "Owls hoots."}',
            [],
        ),
        ("a.csv", "id,item,condition,sentence\n7,1,x,Owls hoot.\n8,1,y,Owls hoots.", []),
        (
            "a.csv",
            "id,item,condition,sentence\n7,1,good,Owls hoot.\n8,1,good,Owls hoots.",
            ["--by", "sentence"],
        ),
        ("a.csv", "id,subject,verb\n7,Owls,hoot.\n8,Owls,hoots.", ["--regions", "subject,verb"]),
    ],
)
def test_any_table_of_sentences_is_scored(tiny_gpt2, name, text, options):
    table = printed(write(name, text), "--model", tiny_gpt2, *options)
    expected = [plain_models.logprob(tiny_gpt2, text) for text in ("Owls hoot.", "Owls hoots.")]
    assert list(table["id"]) == [7, 8] and list(table["logprob"]) == approx(expected, abs=0.001)


def test_a_column_for_each_region(tiny_gpt2):
    def regions(text, *options):
        table = printed(write("a.csv", text), "--model", tiny_gpt2, "--by", "region", *options)
        return table[["condition", "region", "text", "logprob"]].to_numpy().tolist()

    long = regions("item,condition,region,sentence\n1,x,subject,Owls\n1,x,verb,hoot.")
    assert regions("item,condition,subject,verb\n1,x,Owls,hoot.") == long
    with_a_note = "item,condition,note,subject,verb\n1,x,easy,Owls,hoot."
    assert regions(with_a_note, "--regions", "subject,verb") == long
    cli("score", write("a.csv", with_a_note), "--model", tiny_gpt2).refused("--regions")
    [first, second] = regions("sentence,r1,r2\nהילד,ה,ילד")
    assert first[3] + second[3] == approx(plain_models.logprob(tiny_gpt2, "הילד"), abs=0.001)
    cli(
        "score",
        write("a.csv", "sentence,r1,r2\na b,a,c"),
        "--model",
        tiny_gpt2,
        "--regions",
        "r1,r2",
    ).refused("line 2")


def test_rs_na_is_no_sentence(tiny_gpt2, faults):
    result = cli("score", faults / "r-na.csv", "--model", tiny_gpt2, "--json").json
    assert (result["pairs"], result["left_out"]) == (1, {"lacks a condition": 1})


def test_votes_are_no_sentences(model, faults, tiny_gpt2):
    items = syntaxlab.score_pairs(faults / "votes.csv", model).items
    assert list(items["bad"]) == ["The keys is here.", "The dogs barks."]
    assert list(items["acceptable_good"]) == ["19", "20"]
    cli("score", write("a.csv", "good,bad\n19,1"), "--model", tiny_gpt2).refused("sentences in")


def test_a_merged_cell_holds_for_its_rows(model, faults):
    paradigms = syntaxlab.score_pairs(faults / "merged.xlsx", model).paradigms
    assert (paradigms["paradigm"] != "").all() and (paradigms["pairs"] > 1).all()


def test_excels_tab_delimited_text_is_a_sheet(tiny_gpt2):
    pairs = 'Owls hoot.\t"Owls hoots, no?"\r\n'
    sheet = write("a.txt", "Good\tBad\r\n" + pairs)
    assert cli("score", sheet, "--model", tiny_gpt2, "--json").json["pairs"] == 1
    cli("score", write("b.txt", pairs), "--model", tiny_gpt2).refused("line 1", "header")


def test_regions_are_drawn_in_the_sentences_order(tiny_gpt2, faults, monkeypatch):
    from syntaxlab.report import figures

    drawn, draw = [], figures._figure
    monkeypatch.setattr(figures, "_figure", lambda *a, **k: drawn.append(draw(*a, **k)) or drawn[0])
    sheet = (faults / "optional-region.csv").read_text() + "2,bad,end,\n2,good,end,Yes\n"
    assert cli("score", write("a.csv", sheet), "--model", tiny_gpt2, "--plot", "p.pdf").code == 0
    [axes] = drawn[0].axes
    assert [label.get_text() for label in axes.get_xticklabels()] == [
        "opener",
        "subject",
        "verb",
        "end",
    ]
    bad = axes.containers[0].lines[0].get_ydata()
    assert list(pd.isna(bad)) == [True, False, False, True] and Path("p.pdf").exists()
    assert merged_order(["ac", "bc", "ab"]) == list("abc")
    assert merged_order(["abc", "acb"]) == list("abc")


def test_a_slip_in_a_label_splits_no_sentence(model):
    sheet = (
        "item,condition,region,sentence\n1,good,a,Owls\n1,good,b,hoot\n1,bad,a,Owls\n1,bad,b,hoots"
    )
    items = syntaxlab.score_pairs(write("a.csv", sheet.replace("good", "GOOD", 1)), model).items
    assert list(items["good"]) == ["Owls hoot"]
    for slip in ("１", "1.0"):
        with pytest.raises(syntaxlab.InputError, match=r"line 2: .* slip for '1'"):
            syntaxlab.score_pairs(write("a.csv", sheet.replace("1", slip, 1)), model)


@pytest.mark.parametrize(
    ("name", "text", "sentences"),
    [
        ("a.csv", "sentence,first,second\na b,good,good\nc d,good,bad", ["a b", "c d"]),
        ("a.csv", "sentence,R1,R2\nOwls hoot.,fine,odd", ["Owls hoot."]),
        ("a.tsv", "sentence\nYes, owls hoot.", ["Yes, owls hoot."]),
        ("a.csv", "sentence,good,bad\nThe keys ___ here.,are,is", ["The keys ___ here."]),
        (
            "a.csv",
            "sentence,good,bad\nA rather long context comes first.,Он ест.,Он едят.",
            ["Он ест.", "Он едят."],
        ),
        ("a.csv", "item,condition,r1,r2,r3\n1,bad,The keys,*is here,?", ["The keys is here?"]),
    ],
)
def test_a_layout_is_not_taken_for_another(name, text, sentences):
    assert list(read_items([write(name, text)]).table["sentence"]) == sentences


def test_a_gap_in_numbered_regions_is_no_sentence(tiny_gpt2):
    sheet = write("a.csv", "region1,region2,region4,critical\nthe,keys,here,are")
    cli("score", sheet, "--model", tiny_gpt2).refused("--regions")


@pytest.mark.filterwarnings("ignore:.*empty or too long")
def test_a_blank_sentence_keeps_its_row_and_gets_no_score(model):
    assert model.score([""], prefixes="The")["logprob"].isna().all()
    assert list(model.surprisal(["a", "", "b"])["number"]) == [1, 2, 3]


def test_a_sheet_can_gather_the_scores_of_several_models(tiny_gpt2):
    write("0.csv", "item,condition,sentence\n1,good,a\n1,bad,b")
    for n in range(3):
        assert (
            cli(
                "score",
                f"{n}.csv",
                "--model",
                tiny_gpt2,
                "--by",
                "sentence",
                "--out",
                f"{n + 1}.csv",
            ).code
            == 0
        )
    assert pd.read_csv("3.csv").filter(like="logprob").shape == (2, 3)


def test_copies_of_items_do_not_narrow_an_interval(model):
    rows = "The owl is.,The owl are.\nOwls are.,Owls is.\nIt are.,It is.\n"
    once = syntaxlab.score_pairs(write("a.csv", "good,bad\n" + rows), model).summary
    with pytest.warns(syntaxlab.SyntaxlabWarning, match="repeat"):
        often = syntaxlab.score_pairs(write("b.csv", "good,bad\n" + rows * 9), model).summary
    assert often["pairs"] == 27
    assert [often[name] for name in ("accuracy", "low", "high")] == [
        once[name] for name in ("accuracy", "low", "high")
    ]
