"""What the first release stored opens whole."""

import shutil
from pathlib import Path

import pytest
from helpers import GPT2, ROOT, cli
from pytest import approx

import syntaxlab


@pytest.fixture(autouse=True)
def released(scratch_folder):
    shutil.copytree(ROOT / "tests/released", scratch_folder, dirs_exist_ok=True)


def test_a_store():
    assert "".join(syntaxlab.convert("store")) == Path("owls.conllu").read_text("utf-8")
    counts = syntaxlab.count("pattern { V -[obj]-> O }", "store", "V#O")
    assert counts.clusters == {"V << O": 8, "O << V": 4}
    assert syntaxlab.count("pattern { X [textform=du] }", "store").count == 1
    assert syntaxlab.count("pattern { X -[E:conj]-> Y }", "store", enhanced=True).count == 1
    copy = syntaxlab.index("store", "copy", to="sud").summary()
    assert (copy["sentences"], copy["words"]) == (15, 70)


def test_a_probe():
    probe = syntaxlab.load_probe("owls.probe")
    assert (probe.model["name"], probe.layer, probe.training.kind) == (GPT2, 1, "polar")
    assert probe.matrix.shape == (768, 4) and probe.prototypes.shape == (len(probe.labels), 4)
    assert [row["layer"] for row in probe.layers] == [1, 2]
    scores = syntaxlab.evaluate_probe(probe, "owls.conllu")
    assert [scores[name] for name in ("uuas", "uas", "las")] == approx([42 / 43, 67 / 70, 65 / 70])


def test_a_label_file():
    run = syntaxlab.run_study("owls.toml", "again", {"models": []})
    audit = run.table("audit").iloc[0]
    assert list(audit[["count", "reviewed", "real", "corrected"]]) == [6, 3, 2, 4]


def test_a_run():
    run = syntaxlab.open_run("run")
    assert run.headlines[0].startswith("The order v-o-aux makes up 2 of 12 cases.")
    for name in run.record["tables"]:
        lines = Path(f"run/tables/{name}.csv").read_text("utf-8").splitlines()
        assert run.table(name).shape == (len(lines) - 1, lines[0].count(",") + 1)
    items = run.table("items")
    assert items["logprob_good"][0] == -28.852092742919922
    assert list(items["code"]) == ["007", "010", "3", "4"]
    assert list(items["checked"].astype("str").fillna("")) == ["True", "", "False", "True"]
    assert cli("audit", "run", "--language", "Owlish", "--out", "sample.csv").code == 0
    Path("bare").mkdir()
    shutil.copy("run/run.json", "bare")
    page = syntaxlab.write_report("bare").read_text("utf-8")
    assert all(headline in page for headline in run.headlines)
    for table in Path("run/tables").glob("*.tex"):
        assert Path("bare/tables", table.name).read_bytes() == table.read_bytes()
