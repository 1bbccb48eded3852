import os
import re
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest
from helpers import ROOT, conllu, write
from processes import posix, start

import syntaxlab


def python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@posix
@pytest.mark.slow
def test_the_tutorial_runs(shared):
    blocks = re.findall(
        r"```(sh|python)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text("utf-8"), re.DOTALL
    )
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, code in blocks:
        if language == "sh":
            subprocess.run(["sh", "-ec", code], check=True, env=os.environ | {"PATH": path})
        else:
            exec(code, {})
    assert [len(syntaxlab.open_run(run).table("items")) for run in ("ever", "ever-more")] == [
        36,
        54,
    ]


def test_links_in_the_docs_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page, target)


def test_every_public_name_exists_and_is_documented():
    reference = (ROOT / "docs/reference.md").read_text("utf-8")
    for name in dir(syntaxlab):
        assert callable(getattr(syntaxlab, name)) and re.search(rf"[`.]{name}[(`]", reference), name


def test_help_and_count_import_nothing_heavy():
    write("a.conllu", conllu("a/X/0/root"))
    for arguments in (["--help"], ["count", "pattern { X [form=/a/, upos=X] }", "a.conllu"]):
        loaded = python(
            f"import sys, syntaxlab.cli\ntry: syntaxlab.cli.main({arguments})\nexcept SystemExit as"
            " stop: print(stop.code, {'torch', 'pandas', 'scipy'} & set(sys.modules))"
        )
        assert loaded.endswith("0 set()\n")


def test_a_script_without_a_main_guard_can_use_several_workers():
    for name in "ab":
        write(f"{name}.conllu", conllu("a/X/0/root"))
    write(
        "script.py",
        "import syntaxlab\nprint(syntaxlab.index(['a.conllu', 'b.conllu'], 's',"
        " workers=2).summary()['words'])",
    )
    assert subprocess.check_output([sys.executable, "script.py"]).strip() == b"2"


@pytest.mark.slow
def test_the_wheel_works_alone_and_offline(scratch_folder):
    syntaxlab.load_model("openai-community/gpt2")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", scratch_folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    [wheel] = scratch_folder.glob("*.whl")
    zipfile.ZipFile(wheel).extractall("site")
    assert (
        Path("site/syntaxlab/py.typed").exists()
        and len(list(Path("site").rglob("*.safetensors"))) == 6
    )
    settings = {
        "models": ["openai-community/gpt2"],
        "template.slots.subject": ["I"],
        "template.slots.predicate": ["calm"],
    }
    output = python(
        "import os, sys; sys.path.insert(0, 'site'); os.environ['HF_HUB_OFFLINE'] = '1'; import"
        " syntaxlab\nprint(syntaxlab.__file__, syntaxlab.run_study('object-control', 'run',"
        f" {settings}).report.exists())\nprint(syntaxlab.new_study('s.toml'),"
        f" syntaxlab.count('pattern {{}}', {str(write('a.conllu', ''))!r}).count)"
    )
    assert re.search(r"site.syntaxlab.__init__.py True\ns.toml 0", output)


def slots(count, fillers):
    listed = "".join(f"s{n} = {[f'w{k}' for k in range(fillers)]}\n" for n in range(count))
    frame = " ".join(f"{{s{n}}}" for n in range(count))
    return (
        "title = 't'\nmodels = ['m']\n[preferences]\n[template]\nsentence ="
        f" '{frame}'\n[template.slots]\n{listed}"
    )


@posix
@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("count FILE a.conllu", "pattern { X [form=" + "a|" * 200_000 + "a] }"),
        ("count FILE a.conllu", "pattern {" + "".join(f"N{n} [];" for n in range(21)) + "}"),
        ("count FILE a.conllu", "pattern { X [] }" + "without { X [a] }" * 51),
        ("count FILE a.conllu", "pattern { X [" + "a," * 501 + "] }"),
        ("count pattern{} FILE", conllu("w/X/0/root " * 50_000)),
        ("run FILE --check", slots(12, 100)),
    ],
    ids=["characters", "nodes", "filters", "conditions", "words", "template"],
)
def test_past_a_limit_the_refusal_fits_in_little_memory_and_time(command, text):
    import resource

    def caps():
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
        resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))

    write("a.conllu", conllu("a/X/0/root"))
    write("FILE", text)
    run = start(*command.split(), preexec_fn=caps)
    error = run.communicate()[1]
    assert run.returncode == 2 and "limit" in error, error[-500:]


@posix
@pytest.mark.parametrize("files", [1, 2])
@pytest.mark.slow
def test_ctrl_c_stops_an_endless_request(files):
    paths = [write(f"{n}.conllu", conllu("w/X/0/root " * 500)) for n in range(files)]
    run = start("count", "pattern { A []; B []; C []; D []; E [] }", *paths)
    time.sleep(3)
    run.send_signal(signal.SIGINT)
    try:
        assert "Traceback" not in run.communicate(timeout=30)[1] and run.returncode == 130
    finally:
        run.kill()


@posix
def test_make_names_the_pythons_that_work():
    too_old = write(
        "python",
        "#!/bin/sh\n" + f'exec {sys.executable} -c "import sys; sys.version_info = (3, 14); $2"\n',
    )
    too_old.chmod(0o755)
    for name in ("pyproject.toml", "constraints.txt"):
        write(name, "")
    command = ["make", "-f", ROOT / "Makefile", "study", "PYTHON=./python"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode and "Python 3.15" in done.stderr and not Path(".venv").exists()
