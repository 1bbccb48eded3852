import json
import math
import re

import openpyxl
import plain_models
import pytest
from helpers import GPT2, cli, write
from pytest import approx

import syntaxlab
from syntaxlab import InputError
from syntaxlab.items.reading import read_items
from syntaxlab.items.syntaxgym import Formula

ROWS = [
    ["good", "bad", "note"],
    ["He runs, no?", "He run, no?", "NA"],
    ['"Go" is a verb', '"Go" are a verb', "=1"],
]
CSV = 'good,bad,note\n"He runs, no?","He run, no?",NA\n"""Go"" is a verb","""Go"" are a verb",=1\n'


@pytest.fixture(scope="module")
def model(tiny_gpt2):
    return syntaxlab.load_model(tiny_gpt2)


@pytest.mark.filterwarnings("ignore:.*these are not read")
@pytest.mark.parametrize(
    ("folder", "paradigms", "items", "first"),
    [
        ("blimp", 6, 6000, None),
        ("rublimp", 2, 2000, "Уюк не станет мужем Росы никогда!"),
        (
            "clams",
            6,
            2060,
            (
                "der Schriftsteller spricht viele verschiedene Sprachen und spricht viele"
                " verschiedene Sprachen"
            ),
        ),
        (
            "syntaxgym",
            3,
            67,
            "I know who our uncle grabbed the food in front of the guests at the holiday party",
        ),
    ],
)
def test_published_sets_are_read_whole(shared, folder, paradigms, items, first):
    table = read_items([shared / "data/pairs" / folder]).table
    assert (table["paradigm"].nunique(), len(table.drop_duplicates(["paradigm", "item"]))) == (
        paradigms,
        items,
    )
    assert first in (None, table["sentence"][0]) and (table["sentence"] != "").all()


def test_syntaxgym_matches_a_plain_reference(shared, tiny_gpt2, model):
    folder = shared / "data/pairs/syntaxgym"
    scores = syntaxlab.score_pairs(folder, model)
    ours = scores.regions.groupby(["paradigm", "item", "condition"])["surprisal"].apply(list)
    outcomes = scores.items.set_index(["paradigm", "item"])["outcome"]
    for path in folder.glob("*.json"):
        suite = json.loads(path.read_text())
        for item in suite["items"]:
            key, bits = (path.stem, str(item["item_number"])), {}
            for condition in item["conditions"]:
                text, ends = "", []
                for region in condition["regions"]:
                    text = f"{text} {region['content'].strip()}".strip().replace(" ,", ",")
                    ends.append(len(plain_models.encode(tiny_gpt2, text)[0]) - 1)
                own = plain_models.token_logprobs(
                    tiny_gpt2, plain_models.encode(tiny_gpt2, text)[0]
                )
                name = condition["condition_name"]
                bits[name] = [
                    -sum(own[a:b]) / math.log(2) for a, b in zip([0, *ends], ends, strict=False)
                ]
                assert ours[(*key, name)] == approx(bits[name], abs=0.001)
            python = re.sub(
                r"\((\d+);%([\w-]+)%\)", r"bits['\2']@{\1-1}", suite["predictions"][0]["formula"]
            )
            python = re.sub(
                r"bits\('([\w-]+)'\)@\{(.*?)\}",
                r"bits['\1'][\2]",
                python.replace("[", "(").replace("]", ")"),
            )
            assert (outcomes[key] == "correct") == eval(python, {"bits": bits})
    assert scores.summary["pairs"] == 67 and 0 < scores.summary["correct"] < 67
    scores.plot("regions.pdf")
    with pytest.raises(syntaxlab.InputError, match=r"\.pdf"):
        scores.plot("regions.png")


def test_gpt2_has_number_agreement(shared):
    result = cli(
        "score", shared / "data/pairs/syntaxgym/number_prep.json", "--model", GPT2, "--json"
    ).json
    assert result["pairs"] == 19 and result["accuracy"] > 0.5 and result["crossing_regions"] == 0


@pytest.mark.parametrize(
    ("formula", "outcome"),
    [
        ("(1;%a%) + (2;%a%) = (*;%a%)", "correct"),
        ("(2;%a%) - (1;%a%) - 1 = 0", "correct"),
        ("(1;%a%) = 1.002", "wrong"),
        ("1 < 2 | 1 < 2 & 2 < 1", "wrong"),  # & binds no tighter than |.
        ("(1;%a%) < (1;%b%)", "tie"),
        ("[(2;%a%) > (2;%b%)] & ((1;%a%) > -1)", "correct"),
    ],
)
def test_prediction_formulas(formula, outcome):
    assert Formula(formula, [1, 2], "ab", "suite").outcome({"a": [1, 2], "b": [1, 0]}) == outcome


def test_predictions_about_missing_things_are_refused():
    for formula in ("(3;%a%) > 0", "(1;%c%) > 0", "(1;%a%) >", "(1;%a%)"):
        with pytest.raises(InputError, match="suite"):
            Formula(formula, [1, 2], "ab", "suite")


def test_sheets_as_people_save_them(model):
    clean = syntaxlab.score_pairs(write("clean/a.csv", CSV), model).items
    assert list(clean["note"]) == ["NA", "=1"] and list(clean["good"]) == [
        row[0] for row in ROWS[1:]
    ]
    book = openpyxl.Workbook()
    for row in [["My items"], [], ["GOOD", " Bad ", "note"], *ROWS[1:]]:
        book.active.append(row)
    book.active["C5"].data_type = "s"
    book.save("a.xlsx")
    semicolons = (
        '\ufeffItems, 2027;;\r\n\r\nGood;BAD;note\r\nHe runs, no?;He run, no?;NA\r\n;;\r\n"""Go""'
        ' is a verb";"""Go"" are a verb";=1'
    )
    for path in (
        "a.xlsx",
        write("a.csv", semicolons),
        write("a.tsv", "\n".join(map("\t".join, ROWS))),
    ):
        assert syntaxlab.score_pairs(path, model).items.equals(clean), path


def test_ambiguous_sheets_name_the_cause(tiny_gpt2):
    def score(text):
        return cli("score", write("a.csv", text), "--model", tiny_gpt2)

    score("good,bad\nYes, he runs,He run\n").refused("line 2", "quotes")
    score("left,right\na,b\n").refused("good and bad", "left, right")
    score("item,condition,sentence\n1,good,a\n1,bad,b\n1,good,c\n").refused("item 1", "twice")
    score("item,condition,region,sentence\n" + "1,good,a,x\n1,good,b,y\n" * 2).refused("line 4")
    slips = score("good,bad\n" + "a  b,a\n" * 2).err
    assert all(slip in slips for slip in ("two spaces", "1 item repeats"))
    score("item,condition,sentence\n1,good,a\n1,y,b\n").refused("no condition 'bad'")
    score("paradigm,good,bad\np,a,b\n,c,d\n").refused("line 3", "paradigm is blank")


def test_identical_members_and_missing_conditions(scratch_folder):
    from helpers import BERT, tiny_model

    # BERT's tokenizer reads "a ." and "a." alike.
    text = "item,condition,sentence\n1,good,a .\n1,bad,a.\n2,good,same\n2,bad,same\n3,good,alone\n"
    name = tiny_model(scratch_folder / "model", "bert", tokenizer=BERT, intermediate_size=32)
    result = cli("score", write("a.csv", text), "--model", name, "--json").json
    assert (result["pairs"], result["ties"], result["accuracy"]) == (0, 0, None)
    assert result["left_out"] == {"same tokens": 1, "identical members": 1, "lacks a condition": 1}


def test_bfloat16_measures_its_noise_and_flags_close_pairs(tiny_gpt2, model):
    path = write("a.csv", "good,bad\n" + "".join(f"a {n} b c d,a {n} b d c\n" for n in range(30)))
    rough, exact = (
        syntaxlab.score_pairs(path, m)
        for m in (syntaxlab.load_model(tiny_gpt2, dtype="bfloat16"), model)
    )
    assert rough.noise == approx(
        (rough.sentences["logprob"] - exact.sentences["logprob"]).abs().max(), abs=1e-3
    )
    assert rough.noise > 0 and "within_noise" not in exact.items
    assert (
        rough.items["within_noise"] == (rough.items["difference"].abs() < 2 * rough.noise)
    ).all()


def test_quotes_in_plain_tsv_do_not_join_rows():
    path = write("a.tsv", 'good\tbad\n"He runs.\tHe run.\nIt is."\tIt are.\n')
    assert list(read_items([path]).table["sentence"]) == [
        '"He runs.',
        "He run.",
        'It is."',
        "It are.",
    ]
