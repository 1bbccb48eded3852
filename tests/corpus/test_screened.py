"""Parsing only what a request could match, with spaCy's published models."""

import json
import os
import re
from pathlib import Path

import pytest
from helpers import cli, gunzip, spacy_model, trees, write
from hypothesis import given, settings
from hypothesis import strategies as st
from random_requests import SENTENCES, requests

import syntaxlab
from syntaxlab.corpus.parsers.sentence_ends import sentence_starts
from syntaxlab.corpus.parsers.stages import Stage
from syntaxlab.query.finding import Finding
from syntaxlab.query.matching import Searcher
from syntaxlab.query.parse import parse_request
from syntaxlab.query.screening import RequestScreen

RARE = 'pattern { M [form="ako"|"Ako"]; V -[mark]-> M; V [upos=VERB] }'
BY_TAGS = "pattern { V -[obj]-> O; O [upos=PRON] }"


@pytest.fixture(scope="module")
def parser():
    return f"spacy:{spacy_model('hr_core_news_md')}"


@pytest.fixture(scope="module")
def text(shared, tmp_path_factory):
    treebank = gunzip(shared / "data/ud/UD_Serbian-SET/sr_set-ud-dev.conllu.gz")
    lines = re.findall(r"(?m)^# text = (.*)$", treebank)
    paragraphs = [" ".join(lines[start : start + 4]) for start in range(0, len(lines), 4)]
    return write(
        tmp_path_factory.mktemp("text") / "sr.txt", "\n\n".join(paragraphs + paragraphs[:9])
    )


@pytest.fixture(scope="module")
def whole(text, parser):
    return syntaxlab.parse(text, parser, text.with_name("whole"), workers=1)


@pytest.fixture(scope="module")
def screened(text, parser):
    return syntaxlab.parse(text, parser, text.with_name("screened"), where=RARE, workers=1)


def as_far_as(stage, sentence):
    """Without what a parser adds after that stage."""
    kept = 2 if stage is Stage.WORDS else 6
    rows = [line.split("\t") for line in sentence.strip().split("\n")]
    return "\n".join(
        "\t".join([*row[:kept], *"_" * (9 - kept), row[9]] if row[1:] else row) for row in rows
    )


@settings(max_examples=150)
@given(
    st.sampled_from(
        ["", "pattern { A [form=a]|[upos=N, form=b] }", "pattern { B.lemma = lex.word; B [] }"]
    ),
    requests(),
    st.lists(SENTENCES, min_size=4, max_size=6),
)
def test_a_screen_never_drops_a_match(start, text, sentences):
    request = parse_request(f"{start} {text}")
    matches = Finding(Searcher(write("a.conllu", "".join(sentences))), request).matches()
    matched = {match.occurrence.place[1] for match in matches}
    screen = RequestScreen([request], "")
    for stage in filter(screen.tests, Stage):
        passes = screen.passes(stage, [as_far_as(stage, sentence) for sentence in sentences])
        assert all(passes[number] for number in matched)


@pytest.mark.parametrize("options", [{}, {"unique": True}, {"enhanced": True}])
def test_the_counts_and_the_size_are_those_of_parsing_everything(whole, screened, options):
    keys = ["V.lemma", "proj_size(V)", "{ V -[nsubj]-> S }"]
    all_of_it, some = (syntaxlab.count(RARE, store, keys, **options) for store in (whole, screened))
    assert some == all_of_it and some.count > 5
    assert (some.words, some.sentences) == (all_of_it.words, all_of_it.sentences)
    assert screened.summary()["parsed"] < screened.summary()["sentences"] / 20
    assert syntaxlab.search(RARE, screened).conllu() == syntaxlab.search(RARE, whole).conllu()


def test_tags_screen_too_and_sud_is_counted(text, parser, whole):
    store = syntaxlab.parse(text, parser, "store", where=BY_TAGS, workers=1)
    assert 0 < store.summary()["parsed"] < store.summary()["sentences"] / 2
    converted = syntaxlab.index(store, "sud", to="sud", workers=1)
    in_sud = "pattern { V -[comp:obj]-> O; O [upos=PRON] }"
    expected = syntaxlab.count(in_sud, whole, "V#O", to="sud", workers=1)
    assert syntaxlab.count(in_sud, converted, "V#O") == expected and expected.count > 5
    of_tags = "pattern { X [upos=NOUN] }"
    assert syntaxlab.count(of_tags, store, "X.lemma") == syntaxlab.count(of_tags, whole, "X.lemma")
    assert cli("count", "pattern { V -[subj]-> S }", "sud").refused("does not cover")


def test_a_request_is_answered_only_if_it_is_covered(whole, screened):
    for covered in (RARE + " without { V -[obj]-> O }", "pattern { X [form=je] }", "pattern { }"):
        assert syntaxlab.count(covered, screened) == syntaxlab.count(covered, whole)
    wider = [BY_TAGS, 'pattern { M [form="ako"|"je"]; V -> M }']
    for request in wider:
        for command in ("count", "search"):
            assert cli(command, request, screened.folder).refused("does not cover", RARE)
    assert cli("count", "pattern { X [form=je] }", screened.folder, "--key", "X.upos").refused(
        "cover"
    )
    of_forms = "pattern { X [form=je]; Y [form=da] }"
    assert cli("search", of_forms, screened.folder, "--out", "a.conllu").refused("cover")
    assert cli("pairs", of_forms, screened.folder, "--edit", "swap X Y").refused("cover")
    assert cli("pairs", RARE, screened.folder, "--edit", "flip V.Number").refused("untagged")
    assert cli("convert", screened.folder).refused("--where")
    formats = [
        json.loads((own.folder / "store.json").read_text())["format"] for own in (whole, screened)
    ]
    assert formats == [1, 2]


def test_a_screen_that_cannot_apply_is_refused(text, parser, screened):
    def parse(spec, where, out="store"):
        return cli("parse", text, "--parser", spec, "--where", where, "--out", out)

    assert parse(parser, "pattern { V -[obj]-> O }").refused("every sentence could match")
    assert parse("command:cat", RARE).refused("in one go")
    assert parse(parser, BY_TAGS, screened.folder).refused("--overwrite")
    assert parse("spacy:nothing", RARE).refused("no spaCy model")
    assert not Path("store").exists()


def test_the_trees_are_those_of_spacys_own_pipeline(whole, parser):
    import spacy

    [folder] = Path(parser.removeprefix("spacy:")).glob("hr_*/")
    model = spacy.load(folder, exclude=["ner"])
    for ours in trees("".join(syntaxlab.convert(whole)))[:100]:
        forms = [word.form for word in ours.words]
        spaces = [word.misc == "_" for word in ours.words]
        starts = [not number for number in range(len(forms))]
        theirs = model(spacy.tokens.Doc(model.vocab, forms, spaces, sent_starts=starts))
        heads = [0 if token.dep_ == "ROOT" else token.head.i + 1 for token in theirs]
        assert [word.head for word in ours.words] == heads
        assert [word[1:4] for word in ours.words] == [(t.lemma_, t.pos_, t.tag_) for t in theirs]


def test_cyrillic_is_transliterated_and_other_scripts_are_refused(parser):
    store = syntaxlab.parse(write("a.txt", "Влада је донела нови закон о раду."), parser, "a")
    assert syntaxlab.count("pattern { V -[obj]-> O; O [lemma=zakon] }", store).count == 1
    for script, text in (("Hebrew", "הילדים קנו לחם טרי."), ("Han", "猫が魚を食べた。")):
        assert cli("parse", write("b.txt", text), "--parser", parser, "--out", script).refused(
            script
        )


def test_a_parser_is_not_checked_against_itself(whole, parser):
    assert cli("accuracy", BY_TAGS, whole.folder, "--parser", parser).refused("own output")
    assert cli("confirm", BY_TAGS, whole.folder, "--parser", parser).refused("made the store")


def test_a_model_with_other_labels_is_refused_for_ud_requests(monkeypatch):
    monkeypatch.syspath_prepend(os.fspath(spacy_model("en_core_web_sm").parent))
    write("en.txt", "The dog chased a cat. The cats were chased.")
    parse = ["parse", "en.txt", "--parser", "spacy:en_core_web_sm", "--out", "store"]
    assert cli(*parse, "--where", BY_TAGS).refused("UD's labels", "acomp")
    assert "not UD's" in cli(*parse).err
    for label in ("nsubj", "/i?obj/"):
        assert cli("count", f"pattern {{ V -[{label}]-> S }}", "store").refused("UD's labels")
    assert syntaxlab.count("pattern { V -[nsubj|nsubjpass]-> S }", "store").count == 2
    listed = "pattern { e: V -> S; e.label = subjects.label }"
    lexicon = ["--lexicon", "subjects=subjects.csv"]
    write("subjects.csv", "label\nnsubj\n")
    assert cli("count", listed, "store", *lexicon).refused("UD's labels")
    write("subjects.csv", "label\nnsubj\nnsubjpass\n")
    assert cli("count", listed, "store", *lexicon).out.strip() == "2"


@pytest.mark.parametrize(
    ("written", "starts"),
    [
        ('He left|.|" She|,| J|. Doe|, stayed|! why|? Fine', [0, 4, 14]),
        ("הכלב נובח|. החתול ישן|.", [0, 3]),
        ("猫|が|寝る|。|犬|も|。", [0, 4]),
        ("See dr. Doe in 2005. Then go", [0, 5]),
    ],
)
def test_sentences_end_at_their_punctuation(written, starts):
    pieces = re.findall(r"([^ |]+)([ |]*)", written)
    assert (
        sentence_starts([word for word, _ in pieces], [" " in gap for _, gap in pieces]) == starts
    )
