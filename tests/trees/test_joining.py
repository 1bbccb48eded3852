"""The text scored is the text given, in every script."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from syntaxlab.items.templates import Template, expand
from syntaxlab.trees.joining import find_regions, join_regions


@pytest.mark.parametrize(
    "marked",
    [
        "学生が本を|読んだ|。",
        "学生が|iPhone|を買った",
        "他说|“|好|”|。",
        "นกฮูก|ร้อง",
        "학생이 |책을 |읽었다|.",
        "The word |猫 |means cat|.",
        "She did|n't |go|, |I|'m |sure|!",
        'He said |“|yes|” |and |"|no|"|.',
        "Er sagte |„|ja|“ |und |»|nein|«|.",
        "She said |'|it isn't|' |twice",
        "the dogs|' |bowls |and the cats' |toys",
        "He said |“yes” |(|twice|)",
        "¿|Vienes|?",
        "J'ai vu l'|homme",
        "הינשוף |ישן|.",
        "هل نامت |البومة|؟",
        "उल्लू |सोया|।",
        "Hij komt |'s avonds",
        'A 6" |nail',
        "John said |...and left",
        "It costs |.5 |euros",
    ],
)
def test_regions_are_joined_as_a_writer_would(marked):
    regions = [region.strip() for region in marked.split("|")]
    passage = join_regions(regions)
    assert (passage.text, passage.words) == (marked.replace("|", ""), regions)


def test_a_gap_that_is_given_is_kept():
    assert join_regions(["学生が ", "本"]).text == "学生が 本"
    assert join_regions(["Qui", "\xa0?"]).text == "Qui\xa0?"
    assert join_regions(["Title\n", "", "Text"]).text == "Title\nText"
    assert join_regions(["ה", "ילד"], separator="").text == "הילד"
    assert join_regions(["did", "n't"], separator=" ").text == "did n't"


@given(st.lists(st.text("a猫 '\".(", max_size=3), max_size=5))
def test_joined_regions_are_found_again(regions):
    passage = join_regions(regions)
    assert passage.words == [region.strip() for region in regions]
    assert find_regions(passage.text, regions) == passage
    assert find_regions(passage.text + "x", regions) is None


@pytest.mark.parametrize(
    ("frame", "filler", "sentence"),
    [
        ("{x} vient\u202f?", "qui", "Qui vient\u202f?"),
        ("{x}が\u3000鳴く。", "梟", "梟が\u3000鳴く。"),
        ("{x} euros", "10\xa0000", "10\xa0000 euros"),
        ("{x} kızlar geldi.", "iki", "İki kızlar geldi."),
    ],
)
def test_a_template_keeps_its_own_spaces_and_alphabet(frame, filler, sentence):
    template = Template(sentence=frame, slots={"x": [filler]})
    assert list(expand(template).table["sentence"]) == [sentence]
