"""A file that exists is replaced only with --overwrite, and an input never."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import GPT2, ROOT, cli, write

import syntaxlab
from syntaxlab import InputError
from syntaxlab.analyses.counts import measure as counting
from syntaxlab.files import atomic
from syntaxlab.probes import trainers

REGIONS = "item,condition,region,sentence\n1,good,a,Owls hoot\n1,bad,a,Owls hoots\n"
COUNTS_ONLY = ("owls.toml", "--set", "models=[]")
TRAIN = "probe train --model model --layers 1 --rank 2 --treebank"


@pytest.fixture(autouse=True)
def inputs(scratch_folder, tiny_gpt2, monkeypatch):
    monkeypatch.setattr(trainers, "_MIN_STEPS", 1)
    shutil.copytree(ROOT / "tests/released", scratch_folder, dirs_exist_ok=True)
    shutil.copytree(tiny_gpt2, "model")
    write("tb/train.conllu", Path("owls.conllu").read_bytes())
    write("regions.csv", REGIONS)


@pytest.mark.parametrize(
    "command",
    [
        "search pattern{X[]} store --out mine.csv",
        "search pattern{X[]} store --out mine.html",
        "search pattern{X[]} store --out mine.conllu",
        "score pairs.csv --model model --out mine.csv",
        "score regions.csv --model model --plot mine.pdf",
        f"{TRAIN} tb --out mine.probe",
        f"probe parse {GPT2} Owls --out mine.tex",
        "audit run --language Owlish --out mine.xlsx",
        "new mine.toml",
    ],
)
def test_a_file_is_replaced_only_with_overwrite(command):
    mine = write(command.split()[-1], "mine")
    cli(*command.split()).refused("--overwrite")
    assert mine.read_bytes() == b"mine"
    assert cli(*command.split(), "--overwrite").code == 0 and mine.read_bytes() != b"mine"


@pytest.mark.parametrize(
    "command",
    [
        f"{TRAIN} tb --out tb/train.conllu",
        f"{TRAIN} store --out store/store.json",
        f"{TRAIN} tb --dev owls.conllu --out owls.conllu",
        f"{TRAIN} tb --out model/model.safetensors",
        "search pattern{X[]} tb --out tb/../tb/train.conllu",
        "score pairs.csv --model model --out ./pairs.csv",
        "audit run --language Owlish --out run/report.html",
        "audit owls.toml --language Owlish --out labels.csv",
        "new --from owls.toml owls.toml",
    ],
)
def test_an_input_is_never_replaced(command):
    path = Path(command.split()[-1])
    before = path.read_bytes()
    cli(*command.split(), "--overwrite").refused("one of the inputs")
    assert path.read_bytes() == before


def test_python_keeps_the_same_rule():
    probe, mine = syntaxlab.load_probe("owls.probe"), write("mine.pdf", "mine")
    scores = syntaxlab.score_pairs("regions.csv", syntaxlab.load_model("model"))
    for save in (probe.save, scores.plot):
        with pytest.raises(InputError, match="overwrite=True"):
            save(mine)
    assert mine.read_text() == "mine"


def test_a_file_that_appears_during_the_work_is_kept():
    with pytest.raises(InputError, match="exists"), atomic(Path("a"), overwrite=False) as partial:
        partial.write_text("second")
        write("a", "first")
    assert Path("a").read_text() == "first" and not list(Path().glob(".*partial"))


def test_redrawing_keeps_an_edited_table():
    assert cli("run", *COUNTS_ONLY, "--out", "new").code == 0
    assert cli("report", "new").code == 0
    edited = write("new/tables/orders.tex", "edited")
    cli("report", "new").refused("orders.tex", "--overwrite")
    assert edited.read_text() == "edited"
    assert cli("report", "new", "--overwrite").code == 0 and "tabular" in edited.read_text()


def test_a_run_does_not_replace_the_table_that_it_reads():
    stimuli = "preferences.stimuli=['run/tables/items.csv']"
    cli("run", "owls.toml", "--set", stimuli, "--out", "run", "--overwrite").refused("inputs")


@pytest.mark.parametrize("out", [["--out", "both"], ["--out", "both", "--overwrite"], []])
def test_two_runs_at_once_lose_neither(out, monkeypatch):
    analyse, others = counting.measure, []

    def with_a_second_run(*arguments):
        monkeypatch.setattr(counting, "measure", analyse)
        others.append(cli("run", *COUNTS_ONLY, "--set", "title='second'", *out))
        return analyse(*arguments)

    monkeypatch.setattr(counting, "measure", with_a_second_run)
    assert cli("run", *COUNTS_ONLY, *out).code == 0
    if out:
        others[0].refused("Another run")
    else:
        assert syntaxlab.open_run("results/owls-2").record["study"]["title"] == "second"
    assert syntaxlab.open_run("both" if out else "results/owls").record["study"]["title"] == "Owls"


def test_convert_does_not_read_its_own_output():
    command = [sys.executable, "-m", "syntaxlab", "convert", "tb"]
    with Path("tb/z.conllu").open("w") as output:
        done = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, timeout=20)
    assert done.returncode == 2 and b"one of the inputs" in done.stderr
    assert Path("tb/z.conllu").read_text() == ""
