import gzip
import io
import json
import os
import shutil
import threading
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

import pytest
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

ROOT = Path(__file__).resolve().parent.parent
SHARED = Path(os.environ.get("SYNTAXLAB_SHARED", ROOT.parent / "shared"))
GPT2 = "openai-community/gpt2"
BERT = "google-bert/bert-base-cased"
ROBERTA = "FacebookAI/roberta-base"
XLMR = "FacebookAI/xlm-roberta-base"
PYTHIA = "EleutherAI/pythia-70m"
SMOLLM = "HuggingFaceTB/SmolLM2-135M"


def require(found, reason):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return found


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


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["SYNTAXLAB_CACHE"] = str(tmp_path_factory.mktemp("cache"))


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


def tiny_model(folder, kind, seed=0, tokenizer=GPT2, **options):
    """Random weights, large enough that a wrong mask or position moves the scores."""
    import torch
    import transformers

    from syntaxlab.lm.checkpoint import locate

    words = transformers.AutoTokenizer.from_pretrained(locate(tokenizer, weights=False).folder)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
    config = transformers.AutoConfig.for_model(kind, vocab_size=len(words), **sizes | options)
    torch.manual_seed(seed)
    loader = (
        transformers.AutoModelForMaskedLM if words.mask_token else transformers.AutoModelForCausalLM
    )
    model = loader.from_config(config)
    for weights in model.parameters():
        weights.data += torch.randn_like(weights) * 0.2
    model.save_pretrained(folder)
    words.save_pretrained(folder)
    return str(folder)


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    def refused(self, *words):
        assert self.code == 2, self
        assert all(word in self.err for word in words), self.err
        return True


def cli(*arguments):
    from syntaxlab.cli import main

    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as stop:
        main(list(map(str, arguments)))
    return Result(stop.value.code, out.getvalue(), err.getvalue())


def write(name, text):
    path = Path(name).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def gunzip(path):
    return gzip.decompress(path.read_bytes()).decode()


def conllu(*sentences):
    """From words written as form/UPOS/head/label, with /lemma and /misc if wanted."""
    lines = []
    for sentence in sentences:
        for number, word in enumerate(sentence.split(), 1):
            form, upos, head, label, *rest = word.split("/")
            lemma, misc = [*rest, *[form.lower(), "_"][len(rest) :]]
            lines.append(f"{number}\t{form}\t{lemma}\t{upos}\t_\t_\t{head}\t{label}\t_\t{misc}\n")
        lines.append("\n")
    return "".join(lines)


def trees(text):
    from syntaxlab.trees.conllu import Block, parse_block
    from syntaxlab.trees.rows import sentences

    return list(sentences(parse_block(Block(text.encode(), "test"))))


@contextmanager
def serving(respond):
    """A server on 127.0.0.1. `respond(request)` gives status, body and headers, or None to hang
    up."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            if reply := respond(self):
                status, body, headers = reply
                self.send_response(status)
                for name, value in ({"Content-Length": len(body)} | headers).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

        do_GET = do_POST = answer

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.handle_error = lambda *_: None
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()
