from helpers import write

from syntaxlab.study.file import read_study
from syntaxlab.study.lexicons import lexicons_for

STUDY = """
title = "t"
models = ["m"]
[preferences]
[template]
sentence = "The {noun} is here."
[template.factors]
number = ["sg", "pl"]
[template.slots.noun]
agrees_with = "number"
fillers = [{sg = "dog", pl = "dogs"}, {sg = "animal", pl = "animals"}]
classes.kind = {animal = ["dog"], other = "rest"}
classes.level = {general = ["animal"], basic = "rest"}
"""


def test_a_class_that_is_spelt_like_a_filler_is_not_taken_for_one():
    nouns = lexicons_for(read_study(write("s.toml", STUDY)), ["noun.level"])["noun"]
    assert list(nouns["kind"]) == ["animal", "other"]
    assert list(nouns["level"]) == ["basic", "general"]
