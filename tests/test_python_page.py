"""The examples in the docs run."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest
from helpers import BUILT_IN, ROOT, cli, gunzip, spacy_model, write

import syntaxlab


def test_the_examples_run(shared):
    page = (ROOT / "docs/python.md").read_text("utf-8")
    names = {}
    for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(code, names)
    assert names["found"].words == ["The", "keys", "are", "here", "."]
    assert names["found"].states.shape == (2, 5, 768)


def test_the_readmes_examples_run(shared):
    page = (ROOT / "README.md").read_text("utf-8")
    commands = re.findall(r"(?m)^syntaxlab ((?!serve).*)", page)
    assert [cli(*shlex.split(line, comments=True)).code for line in commands] == [0, 0, 0]
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0], {})


def test_the_gallery_has_every_study():
    page = (ROOT / "docs/gallery.md").read_text("utf-8")
    assert all(f"`{name}`" in page for name in BUILT_IN)


@pytest.mark.filterwarnings("ignore::syntaxlab.SyntaxlabWarning")
@pytest.mark.parametrize("name", ["matches", "typology", "pairs", "interventions", "humans"])
@pytest.mark.slow
def test_the_pages_of_features_run(shared, name):
    page = (ROOT / f"docs/{name}.md").read_text("utf-8")
    for language, code in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        if language == "sh":
            assert cli(*shlex.split(code.replace("\\\n", ""))[1:]).code == 0
        elif language == "csv":
            write("items.csv", code)
        elif language == "toml":
            assert all(
                own.met for own in syntaxlab.run_study(tomllib.loads(code)).predictions.values()
            )
        else:
            exec(code, {})


@pytest.mark.slow
def test_the_examples_with_spacy_run(shared, monkeypatch):
    monkeypatch.syspath_prepend(spacy_model("hr_core_news_md").parent)
    treebank = gunzip(shared / "data/ud/UD_Serbian-SET/sr_set-ud-test.conllu.gz")
    Path("text").mkdir()
    write("text/sr.txt", "\n\n".join(re.findall(r"(?m)^# text = (.*)$", treebank)))
    page = (ROOT / "docs/parsing.md").read_text("utf-8").replace("\\\n", "")
    commands = re.findall(r"(?m)^syntaxlab (.*spacy:.*)", page)
    assert [cli(*shlex.split(line)).code for line in commands] == [0, 0, 0]
