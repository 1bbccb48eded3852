import os
import shutil

import pytest
from helpers import SHARED, gunzip, require, tiny_model, write
from hypothesis import HealthCheck, settings

if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["TOKENIZERS_PARALLELISM"] = "false"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    require(SHARED.is_dir(), f"needs the treebanks and oracles in {SHARED}")
    os.environ["SYNTAXLAB_DATA"] = str(SHARED / "data" / "ud")
    return SHARED


@pytest.fixture(scope="session")
def basque(shared):
    return shared / "data/ud/UD_Basque-BDT/eu_bdt-ud-dev.conllu.gz"


@pytest.fixture(scope="session")
def english(shared):
    return shared / "data/ud/UD_English-EWT/en_ewt-ud-dev.conllu.gz"


@pytest.fixture(scope="session")
def small_treebank(english, tmp_path_factory):
    folder, sentences = tmp_path_factory.mktemp("treebank"), gunzip(english).split("\n\n")
    short = [sentence + "\n\n" for sentence in sentences if 8 < sentence.count("\n") < 16]
    write(folder / "x-train.conllu", "".join(short[:150]))
    write(folder / "x-dev.conllu", "".join(short[150:200]))
    return folder


@pytest.fixture(scope="session")
def chromium():
    return require(shutil.which("chromium") or shutil.which("google-chrome"), "needs Chromium")


@pytest.fixture(scope="session")
def r():
    from in_r import in_r

    require(shutil.which("Rscript"), "needs R with lmerTest, emmeans and jsonlite")
    return in_r


@pytest.fixture(scope="module", autouse=True)
def fixtures_cache(tmp_path_factory):
    """For the fixtures that a module's tests share."""
    os.environ["SYNTAXLAB_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    """No test can pass on what another one computed."""
    monkeypatch.setenv("SYNTAXLAB_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    """Every test works in a folder whose name has a space, an accent, a quote and brackets."""
    folder = tmp_path / "my café's [data]"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_gpt2(tmp_path_factory):
    return tiny_model(tmp_path_factory.mktemp("models") / "tiny-gpt2", "gpt2")
