"""The report as a reader meets it: on paper, on a phone, and in other scripts."""

import re
import shutil
import subprocess
import unicodedata
import warnings

import pandas as pd
import pytest
from helpers import BUILT_IN, GPT2, PYTHIA, SHARED, SMALL_RAISING, require
from playwright.sync_api import sync_playwright

import syntaxlab
from syntaxlab.report.blocks import Figure, Table
from syntaxlab.report.figures import draw_figure, figure_of
from syntaxlab.report.labels import Labels
from syntaxlab.report.tables import page_parts

A4_PIXELS = 703  # Within the margins.
HUMAN = SHARED / "data/human"
SMALL = {
    "raising-control": SMALL_RAISING | {"models": [GPT2]},
    "object-control": {"models": [GPT2], "template.slots.subject": ["I"]},
    "fofc": {"only": ["Basque", "Hungarian", "Serbian"], "preferences.max_items": 10},
    "agreement": {"pairs.agreement.sample": 56},
    "agreement-mechanism": {"interventions.steps": 2, "models": [PYTHIA]},
    "acceptability": {"humans.rated.data": f"{HUMAN}/ratings/context-none-ratings.csv"},
    "natural-stories": {
        "humans.stories.data": f"{HUMAN}/natural-stories/processed_wordinfo.tsv",
        "humans.stories.texts": f"{HUMAN}/natural-stories/all_stories.tok",
    },
    "sap-agreement": {"humans.trials.data": f"{HUMAN}/sap/agreement_trials.csv.gz"},
    "fofc-complementizer": {"only": ["Hungarian", "German"]},
}
SMALLEST_TEXT = """Math.min(...[...document.querySelectorAll('.plot text, .verdicts text')]
    .filter(text => text.getBoundingClientRect().width)
    .map(text => parseFloat(getComputedStyle(text).fontSize) *
        text.ownerSVGElement.getScreenCTM().a))"""
TABLES_WITHOUT_A_CUE = """[...document.querySelectorAll('.wide:has(table)')]
    .filter(box => box.scrollWidth > box.clientWidth + 1)
    .filter(box => !box.previousElementSibling?.matches('.cue')).map(box => box.innerText)"""
RIGHT_EDGE = (
    "Math.max(...[...document.querySelectorAll('table')].map(t => t.getBoundingClientRect().right))"
)


def letters(text):
    return re.sub(r"\s", "", unicodedata.normalize("NFKC", text))


def pdf_text(path):
    program = require(shutil.which("pdftotext"), "needs poppler-utils")
    return letters(subprocess.check_output([program, "-raw", path, "-"]).decode())


@pytest.mark.parametrize("name", BUILT_IN)
@pytest.mark.slow
def test_on_a4_and_on_a_phone(name, shared, chromium, tiny_gpt2):
    models = [{"name": tiny_gpt2, "label": "a-model-with-a-long-name-large"}]
    run = syntaxlab.run_study(name, settings={"models": models} | SMALL.get(name, {}))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.goto(run.report.absolute().as_uri())
        first_screen = page.locator(".verdicts").bounding_box()
        assert first_screen["y"] + first_screen["height"] < 800
        page.pdf(path="a4.pdf", format="A4")
        page.set_viewport_size({"width": 390, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert page.evaluate(SMALLEST_TEXT) >= 10 and not page.evaluate(TABLES_WITHOUT_A_CUE)
        page.emulate_media(media="print")
        page.set_viewport_size({"width": A4_PIXELS, "height": 800})
        assert page.evaluate(RIGHT_EDGE) <= A4_PIXELS
    printed = pdf_text("a4.pdf")
    for block in (block for block in run.blocks() if block["kind"] == "table"):
        parts = page_parts(block)
        headers = {column.header for part in parts for column in part.columns}
        assert len(headers) == len(block["columns"])
        for part in parts:
            for row in ([column.header for column in part.columns], part.rows[-1]):
                assert letters("".join(row)) in printed, block["name"]


def figure(words):
    table = pd.DataFrame({"x": 1.0, "y": words})
    return Figure("f", "intervals", table, "", label="x", x="x", y="y").plain(Labels())


def test_figures_have_glyphs_for_other_scripts(tmp_path):
    fonts = (
        subprocess.run(["fc-list", ":lang=th"], capture_output=True)
        if shutil.which("fc-list")
        else None
    )
    require(fonts and fonts.stdout, "needs the Noto fonts")
    block = figure(["日本語です", "한국어", "हिन्दी", "ภาษาไทย", "עברית", "العربية"])
    with warnings.catch_warnings(action="error"):  # Matplotlib warns of each box.
        figure_of(block).savefig("own.pdf")
        drawn = draw_figure(block)
    assert b"LastResort" not in drawn.pdf


def test_a_character_that_no_font_has_is_named(monkeypatch):
    monkeypatch.setattr("syntaxlab.report.fonts._installed", list)
    with pytest.warns(syntaxlab.SyntaxlabWarning, match="No installed font has 猫"):
        assert b"LastResort" in draw_figure(figure(["猫"])).pdf


def test_infinities_are_numbers_and_an_infinitive_is_a_label():
    table = pd.DataFrame({"form": ["inf", "fin"], "estimate": [float("-inf"), float("inf")]})
    [part] = page_parts(Table("t", table, "").plain(Labels()))
    assert [column.cells for column in part.columns] == [["inf", "fin"], ["−∞", "∞"]]
    assert [column.is_numeric for column in part.columns] == [False, True]
    [part] = page_parts(Table("t", table[:1], "").plain(Labels()))
    assert [column.cells for column in part.columns] == [["inf"], ["−∞"]]
