"""What tests in every package use."""

import gzip
import io
import json
import os
import threading
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).resolve().parents[2]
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
                if self.command != "HEAD":
                    self.wfile.write(body)

        do_GET = do_HEAD = do_POST = answer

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


def page(run):
    return run.report.read_text("utf-8")


SMALL_RAISING = {
    "template.slots.subject": ["they", "she"],
    "template.slots.object.classes.object_type.pronoun": ["him", "it"],
    "template.slots.embedded": ["annoy", "buy"],
    "template.slots.object.fillers": {"annoy": ["him", "the zookeeper"], "buy": ["it", "the car"]},
}


BUILT_IN = sorted(path.stem for path in (ROOT / "src/syntaxlab/study/builtin").glob("*.toml"))


def spacy_model(name):
    """A published one, as `make spacy-models` installs it."""
    folder = Path(os.environ.get("SYNTAXLAB_SPACY_MODELS", ROOT / ".spacy-models"))
    return require(next(folder.glob(f"**/{name}/"), None), f"needs spaCy's {name} in {folder}")
