import pytest
from helpers import GPT2
from planted import PlantedModel

import syntaxlab
from syntaxlab.items.templates import expand
from syntaxlab.trees.sentence import split_words


def test_a_frame_without_a_slot_gives_its_item_once():
    frames = [
        {"text": f"The {{noun}} {phrase}{verb} here.", "condition": condition, "length": length}
        for length, phrase in (("short", ""), ("long", "near the {other} "))
        for condition, verb in (("good", "are"), ("bad", "is"))
    ]
    template = {
        "sentence": frames,
        "slots": {"noun": ["cats", "dogs", "owls"], "other": ["a", "b", "c"]},
    }
    settings = {"template": template, "preferences": {}}
    assert "12 items" in syntaxlab.check_study(syntaxlab.new_study("s.toml"), settings)
    longer = {"expect": "[length=long] < [length=short]", "value": "difference"}
    model = PlantedModel("m", lambda text: -(sum(map(ord, text)) ** 2 % 17))
    run = syntaxlab.run_study(
        "s.toml", None, settings | {"models": [model], "predictions.p": longer}
    )
    assert run.prediction("p").outcome().p > 0
    with pytest.raises(syntaxlab.InputError, match="has no region 'other'"):
        syntaxlab.check_study("s.toml", settings | {"preferences": {"region": "other"}})


def test_words_keep_their_vowel_signs():
    assert split_words("लड़का किताबें पढ़ता।").words == ["लड़का", "किताबें", "पढ़ता", "।"]


def test_a_slot_keeps_its_name_from_a_fixed_word():
    template = syntaxlab.Template(sentence="The object is {object}.", slots={"object": ["a key"]})
    [tree] = expand(template).trees
    spelt = {name: tree.passage.text[start:end] for name, (start, end) in tree.regions.items()}
    assert (spelt["object"], spelt["object'"]) == ("a key", "object")


HEBREW = {
    "sentence": "{noun} {verb}",
    "factors": {"number": ["sg", "pl"], "condition": ["good", "bad"]},
    "slots": {
        "noun": {
            "agrees_with": "number",
            "fillers": [
                {"sg": "ילד", "pl": "ילדים", "g": "m"},
                {"sg": "ילדה", "pl": "ילדות", "g": "f"},
            ],
        },
        "verb": {
            "agrees_with": ["g", "noun"],
            "except_when": {"condition": "bad"},
            "instead": {"m-sg": "f-sg", "f-sg": "m-sg", "m-pl": "f-pl", "f-pl": "m-pl"},
            "fillers": [{"m-sg": "רץ", "f-sg": "רצה", "m-pl": "רצים", "f-pl": "רצות"}],
        },
    },
}


def test_a_slot_agrees_in_two_features():
    table = expand(syntaxlab.Template(**HEBREW)).table
    sentences = table.groupby("condition")["sentence"].agg(set)
    assert sentences["good"] == {"ילד רץ", "ילדה רצה", "ילדים רצים", "ילדות רצות"}
    assert sentences["bad"] == {"ילד רצה", "ילדה רץ", "ילדים רצות", "ילדות רצים"}
    study = {"title": "t", "models": [GPT2], "template": HEBREW, "preferences": {}}
    assert "2 items, 8 sentences" in syntaxlab.check_study(study)


def test_a_slot_agrees_with_an_attribute_in_a_script_without_spaces():
    nouns = [{"text": "猫", "animate": True}, {"text": "本", "animate": False}]
    verb = {"agrees_with": "animate", "fillers": [{"True": "いる", "False": "ある"}]}
    template = syntaxlab.Template(sentence="{noun}が{verb}。", slots={"noun": nouns, "verb": verb})
    assert list(expand(template).table["sentence"]) == ["猫がいる。", "本がある。"]


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("instead", {}, "which other form verb takes for 'm-sg'"),
        ("agrees_with", "nuon", "Did you mean 'noun'"),
        ("except_when", {"condition": "bda"}, "condition is never 'bda'"),
        ("fillers", ["רץ"], "has no form 'm-sg'"),
        ("agrees_with", [], "`except_when` needs `agrees_with`"),
    ],
)
def test_mistakes_in_agreement(key, value, words):
    study = {"title": "t", "models": [GPT2], "template": HEBREW, "preferences": {}}
    with pytest.raises(syntaxlab.InputError, match=words):
        syntaxlab.check_study(study, {f"template.slots.verb.{key}": value})
