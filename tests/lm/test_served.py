import json
import os
import threading
import time
from pathlib import Path

import plain_models
import pytest
import stamina
from helpers import GPT2, cli, serving, tiny_model, write
from pytest import approx

import syntaxlab

TEXTS = [f"The {noun} {verb}." for noun in ("cat", "cats", "dog") for verb in ("sleeps", "sleep")]
KEY = "sk-secret-123"


def completion(request, model=GPT2):
    """vLLM's reply to a prompt of token ids with echo, logprobs and no new tokens."""
    body = json.loads(request.rfile.read(int(request.headers["Content-Length"])))
    assert request.path == "/v1/completions"
    assert (body["echo"], body["logprobs"], body["max_tokens"]) == (True, 1, 0)
    tokens = plain_models.load(model)[0].convert_ids_to_tokens(body["prompt"])
    logprobs = {
        "tokens": tokens,
        "token_logprobs": [None, *plain_models.token_logprobs(model, body["prompt"])],
    }
    choice = {"index": 0, "text": "".join(tokens), "logprobs": logprobs, "finish_reason": "length"}
    return {"object": "text_completion", "model": body["model"], "choices": [choice]}


def ok(reply):
    return 200, json.dumps(reply).encode(), {"Content-Type": "application/json"}


def test_served_gpt2_gives_the_local_scores_through_failures():
    plain_models.load(GPT2)
    lock, faults, seen, answered = (
        threading.Lock(),
        ["429", "500", "timeout", "hang up", "slow"],
        {},
        [],
    )
    in_flight = {"now": 0, "most": 0}
    overtaken = threading.Event()

    def respond(request):
        with lock:
            reply, fault = completion(request), faults.pop(0) if faults else None
            text = reply["choices"][0]["text"]
            seen.setdefault(text, []).append((fault, time.monotonic()))
        if fault in ("429", "500"):
            return int(fault), b"busy", {"Retry-After": "2"} if fault == "429" else {}
        if fault in ("timeout", "hang up"):
            return time.sleep(4 * (fault == "timeout"))
        if text == next(iter(seen)):  # So that the answers come in another order.
            overtaken.wait(30)
        in_flight["now"] += 1
        in_flight["most"] = max(in_flight.values())
        time.sleep(0.5 if fault else 0.05)
        in_flight["now"] -= 1
        answered.append(text)
        overtaken.set()
        return ok(reply)

    with serving(respond) as address:
        served = syntaxlab.load_model(
            GPT2, endpoint=f"{address}/v1", concurrency=3, timeout=3
        ).score(TEXTS)
    assert list(served["logprob"]) == approx(
        list(syntaxlab.load_model(GPT2).score(TEXTS)["logprob"]), abs=0.001
    )
    [(_, refused), (_, retried), *_] = next(
        tries for tries in seen.values() if tries[0][0] == "429"
    )
    assert retried - refused >= 2
    assert not faults and answered != list(seen) and in_flight["most"] <= 3


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda values: values[:1], "1 log-probability for"),
        (lambda values: [None, -1.0, *values[1:]], "start token of its own"),
        (lambda values: [0.0] * len(values), "zero"),
        (lambda values: [*values[:-1], None], "null"),
        (lambda values: None, "no prompt log-probabilities"),
    ],
)
def test_a_reply_without_a_value_for_each_token_is_an_error(tiny_gpt2, damage, cause):
    def respond(request):
        reply = completion(request, tiny_gpt2)
        logprobs = reply["choices"][0]["logprobs"]
        logprobs["token_logprobs"] = damage(logprobs["token_logprobs"])
        return ok(reply)

    with serving(respond) as address:
        cli(
            "score", write("a.txt", TEXTS[0]), "--model", tiny_gpt2, "--endpoint", f"{address}/v1"
        ).refused(cause)


def test_togethers_reply_shape_and_a_cache_for_each_served_model(tiny_gpt2):
    asked = []

    def respond(request):
        reply = completion(request, tiny_gpt2)
        asked.append(reply["model"])
        return ok({"prompt": reply["choices"], "choices": [{"logprobs": None}]})

    with serving(respond) as address:
        for name in ("a", "b", "a"):
            scores = syntaxlab.load_model(
                name, endpoint=f"{address}/v1/", tokenizer=tiny_gpt2
            ).score(TEXTS[:3])
    assert "".join(asked) == "aaabbba"  # The last checks that the weights are the same.
    assert scores["logprob"][0] == approx(plain_models.logprob(tiny_gpt2, TEXTS[0]))


def test_the_key_goes_only_where_the_user_sends_it_and_is_never_written(tiny_gpt2, monkeypatch):
    monkeypatch.setenv("SYNTAXLAB_API_KEY", KEY)
    keys = []

    def respond(request):
        keys.append(request.headers.get("Authorization"))
        return ok(completion(request, tiny_gpt2))

    with serving(respond) as address:
        for named in ("http://127.0.0.1:1/v1", f"{address}/v1"):
            monkeypatch.setenv("SYNTAXLAB_API_ENDPOINT", named)
            write("pairs.csv", f"good,bad\n{len(keys)} a,{len(keys)} b\n")
            model = f"{{name = 'm', tokenizer = '{tiny_gpt2}', endpoint = '{address}/v1'}}"
            study = write(
                "s.toml", f"title = 't'\nmodels = [{model}]\npreferences.stimuli = ['pairs.csv']"
            )
            assert cli("run", study).code == 0
    assert keys == [None, None, *[f"Bearer {KEY}"] * 3]
    written = [*Path().rglob("*"), *Path(os.environ["SYNTAXLAB_CACHE"], "scores").rglob("*")]
    assert not any(KEY.encode() in path.read_bytes() for path in written if path.is_file())


@pytest.mark.parametrize("status", [401, 503])
def test_a_refusal_is_reported_without_the_key(tiny_gpt2, monkeypatch, status):
    with serving(
        lambda request: (status, request.headers["Authorization"].encode(), {})
    ) as address:
        monkeypatch.setenv("SYNTAXLAB_API_KEY", KEY)
        monkeypatch.setenv("SYNTAXLAB_API_ENDPOINT", address)
        with stamina.set_testing(True, attempts=2):
            result = cli("score", write("a.txt", "a"), "--model", tiny_gpt2, "--endpoint", address)
    assert result.refused(f"HTTP {status}") and KEY not in result.err


def generating(request, model, takes_text, adds_start=False):
    """As SGLang answers; or with `takes_text`, as Together does."""
    body = json.loads(request.rfile.read(int(request.headers["Content-Length"])))
    if body["max_tokens"] < 1 or isinstance(body["prompt"], str) != takes_text:
        return 400, b'{"message": "invalid request"}', {}
    ids = body["prompt"]
    if takes_text:
        ids = [50256] * adds_start + plain_models.load(model)[0].encode(ids)
    values = [None, *plain_models.token_logprobs(model, ids)]
    reply = {"usage": {"prompt_tokens": len(ids), "completion_tokens": 1}}
    if not takes_text:
        return ok(reply | {"choices": [{"logprobs": {"token_logprobs": [*values, -1.0]}}]})
    prompt = {"logprobs": {"token_ids": ids, "token_logprobs": values}}
    return ok(reply | {"prompt": [prompt], "choices": [{"logprobs": {"token_logprobs": [-1.0]}}]})


@pytest.mark.parametrize("habits", [(False,), (True, False), (True, True)])
def test_servers_that_must_generate_or_take_only_text(tiny_gpt2, habits):
    texts = [*TEXTS[:2], "梟が鳴く", "הינשוף ישן"]
    expected = [plain_models.logprob(tiny_gpt2, text) for text in texts]
    with serving(lambda request: generating(request, tiny_gpt2, *habits)) as address:
        model = syntaxlab.load_model(tiny_gpt2, endpoint=address, cache=False, concurrency=1)
        assert list(model.score(texts)["logprob"]) == approx(expected, abs=0.001)


def test_other_weights_behind_the_same_name_are_noticed(tiny_gpt2, scratch_folder):
    weights = [tiny_gpt2, tiny_model(scratch_folder / "later", "gpt2", seed=1)]

    def scores():
        model = syntaxlab.load_model(
            "m", endpoint=f"{address}/v1", tokenizer=tiny_gpt2, concurrency=1
        )
        return list(model.score(TEXTS)["logprob"])

    with serving(lambda request: ok(completion(request, weights[0]))) as address:
        scores()
        del weights[0]
        later = scores()
    assert later == approx([plain_models.logprob(weights[0], text) for text in TEXTS], abs=0.001)
    with stamina.set_testing(True), pytest.warns(syntaxlab.SyntaxlabWarning, match="unchecked"):
        assert scores() == later
