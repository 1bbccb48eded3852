"""The workbench's first page: from the click on Search until its trees are drawn."""

import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from benchmarks.inputs import copied, large_corpus
from benchmarks.measure import WORK, Measured, command
from benchmarks.rows import row

REQUESTS = [
    "pattern { V -[obj]-> O }",
    "pattern { N [upos=NOUN]; N -[amod]-> A; N << A }",
    "pattern { V [upos=VERB]; V -[nsubj]-> S; V -[obl]-> O }",
    "pattern { V -[xcomp]-> C; C [VerbForm=Inf] }",
    "pattern { N -[case]-> P } without { N -[det]-> D }",
]
RARE = [f'pattern {{ X [lemma="{word}"] }}' for word in ("platypus", "quokka", "numbat")]
TIMED = """async () => {
  const until = test => new Promise(resolve => {
    const look = () => (test() ? resolve(performance.now()) : requestAnimationFrame(look));
    look();
  });
  const matches = document.getElementById("matches");
  const earlier = matches.firstChild;
  const start = performance.now();
  document.getElementById("search").click();
  const page = until(() => matches.firstChild !== earlier);
  const total = until(() => /\\d/.test(document.getElementById("total").textContent));
  return [(await page - start) / 1000, (await total - start) / 1000];
}"""


def timed(page, requests):
    found = []
    for request in requests:
        page.fill("#request", request)
        time.sleep(1)
        found.append(page.evaluate(TIMED))
        page.wait_for_function("() => !document.querySelector('.busy')", timeout=120_000)
    return [median(times) for times in zip(*found, strict=True)]


def workbench():
    from playwright.sync_api import sync_playwright

    file, words = large_corpus()
    for copies in (1, round(1e8 / words)):
        command("index", *copied(file, copies), "--out", WORK / f"store{copies}")
        serve = [Path(sys.executable).with_name("syntaxlab"), "serve", "--no-browser"]
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        with (
            subprocess.Popen([*serve, f"store{copies}"], cwd=WORK, **output) as server,
            sync_playwright() as driver,
        ):
            page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(server.stdout.readline().strip())
            page.wait_for_selector("#inventory, article", state="attached")
            time.sleep(3)
            page.wait_for_function("() => !document.querySelector('.busy')", timeout=120_000)
            first, total = timed(page, REQUESTS)
            _, none = timed(page, RARE)
            server.send_signal(signal.SIGTERM)
        kinds = {"first page": first, "total": total, "a word that is not there": none}
        for kind, seconds in kinds.items():
            measured = Measured(seconds, seconds, None, None)
            row(f"Workbench, {kind}", f"{copies * words:,} words", "browser", measured)
