import json
import re
from pathlib import Path

import pytest
from helpers import BUILT_IN, ROOT, cli, write

import syntaxlab
from syntaxlab.study.file import read_study


def test_no_python_knows_the_papers():
    for path in (ROOT / "src").rglob("*.py"):
        if path.name != "studies.py":  # Its help text lists the built-in names.
            assert not re.search(r"(?i)raising|fofc|final-over", path.read_text("utf-8")), path


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--set", "distances.levles=['a','b']"], ["in distances", "Did you mean 'levels'"]),
        (["--set", "seed='x'"], ["in seed", "integer"]),
        (["--set", "models=gpt2"], ["needs quotes"]),
        (["--set", "models=['./no/such model']"], ["Cannot find model"]),
        (["--set", "distances.unit='matirx'"], ["Did you mean 'matrix'"]),
        (["--set", "template.heads={subject='matrix'}"], ["does not make a tree"]),
        (["--set", "template.slots.embedded=['annoy']"], ["unknown embedded"]),
        (["--set", "distances.probe.treebank='missing.conllu'"], ["no corpus"]),
        (["--set", "template.slots.object.classes.t={a=['hre'],b='rest'}"], ["Did you mean 'her'"]),
        (["--out", "file/run"], ["Cannot write to"]),
        (["--out", "earlier"], ["--overwrite"]),
    ],
)
def test_mistakes_get_one_message_before_any_work(arguments, words, monkeypatch):
    monkeypatch.setattr("syntaxlab.analyses.distances.measure.measure", None)
    write("file", "")
    write("earlier/report.html", "mine")
    assert cli(
        "run", "raising-control", "--set", "template.slots.subject=['I']", *arguments
    ).refused(*words)
    assert not list(Path().glob("results/*"))


@pytest.mark.parametrize("name", [*BUILT_IN, None])
def test_new_files_fit_the_schema_however_they_are_saved(name):
    import tomllib

    import jsonschema

    text = syntaxlab.new_study("s.toml", name).read_text("utf-8")
    schema = json.loads(Path("syntaxlab.schema.json").read_text("utf-8"))
    jsonschema.validate(tomllib.loads(text), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(tomllib.loads(text) | {"modles": []}, schema)
    windows = write("w.toml", "\ufeff" + text.replace("\n", "\r\n").rstrip())
    assert read_study(windows).study == read_study("s.toml").study
