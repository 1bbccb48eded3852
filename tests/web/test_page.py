"""The workbench in Chromium."""

import re
from pathlib import Path
from urllib.parse import urlencode

import pytest
from helpers import GPT2, conllu, write
from playwright.sync_api import expect, sync_playwright
from workbench import served

import syntaxlab

OBJECTS = "pattern { V -[obj]-> O }"
MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def bench(tmp_path_factory, shared):
    with served(tmp_path_factory.mktemp("bench")) as own:
        yield own


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )


@pytest.fixture
def errors():
    found = []
    yield found
    assert not found


@pytest.fixture
def opened(browser, bench, errors):
    def open_page(address=bench.address, width=1280, **state):
        context.on("request", lambda own: own.url.startswith(address) or errors.append(own.url))
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(f"{address}#{urlencode(state, doseq=True)}")
        return page

    with browser.new_context() as context:
        context.on("weberror", errors.append)
        context.on("dialog", errors.append)
        context.on("console", lambda line: line.type == "error" and errors.append(line.text))
        yield open_page


def has_total(page, text):
    expect(page.locator("#total")).to_have_text(re.compile(f"^{text}"))


def press(page, name, role="button"):
    control = page.get_by_role(role, name=name).first
    expect(control).to_be_enabled()
    control.press("Enter")


def test_words_in_a_tree_write_a_request_by_keyboard(opened):
    page = opened()
    has_total(page, "42 sentences")
    page.locator("article g").first.focus()
    for key in ("ArrowRight", "Enter", "ArrowRight", "Space"):
        page.keyboard.press(key)
    page.get_by_label('lemma="open"').press("Space")
    press(page, "Search for this")
    has_total(page, "1 match ")
    written = 'pattern {\n  N [upos=NOUN];\n  V [upos=VERB, lemma="open"];\n  V -[nsubj]-> N;\n}'
    expect(page.locator("#request")).to_have_value(written)
    press(page, "Context")
    expect(page.locator(".neighbour").first).to_have_text("The neighbours buy fresh bread.")
    press(page, re.compile("^Words$"))
    expect(page.locator("article table")).to_contain_text("Tense=Pres")


def test_the_editor_completes_from_the_corpus_and_marks_a_fault(opened):
    page = opened(view="browse")
    expect(page.locator("#inventory")).to_contain_text("Relations")
    press(page, "Explore", "link")
    page.locator("#request").focus()
    for typed in ("pat", " { V -[nsubj:", "]-> S; V [Vo", "="):
        page.keyboard.type(typed)
        page.keyboard.press("Enter")
    page.keyboard.type("] ? }")
    expect(page.locator(".fault")).to_have_text("?")
    page.keyboard.press("Control+Enter")
    has_total(page, "No result")
    expect(page.locator("#request-status")).to_contain_text("Line 1, column 47")
    for _ in range(3):
        page.keyboard.press("Backspace")
    page.keyboard.type("}")
    page.keyboard.press("Control+Enter")
    has_total(page, "1 match ")
    expect(page.locator(".editor .label").first).to_have_text("-[nsubj:pass]->")


def test_every_example_runs_and_no_match_is_explained(opened):
    page = opened(corpus="ud:English-EWT/dev")
    for number in range(page.locator("#snippets button").count()):
        page.locator("#snippets summary").click()
        example = page.locator("#snippets button").nth(number)
        request = example.locator("code").text_content()
        example.click()
        has_total(page, f"{syntaxlab.count(request, 'ud:English-EWT/dev').count:,} match")
    expect(page.locator("#key-ideas")).to_contain_text("f.label")
    page.fill("#request", "pattern { V -[objj]-> O }")
    press(page, "Search")
    has_total(page, "0 matches")
    expect(page.locator("#matches")).to_contain_text("Nothing matches")
    expect(page.locator("#results .warning:visible")).to_have_text([re.compile("mean 'obj'")])


def test_cells_and_points_lead_to_examples_and_the_address_holds_it_all(opened):
    page = opened(request=OBJECTS)
    press(page, "Cluster by V#O")
    page.locator("#grid tr:has-text('O << V') a").press("Enter")
    has_total(page, "10 matches in this cell")
    page.get_by_label("Value").select_option("O << V")
    page.locator("a.point:has-text('Japanese')").press("Enter")
    press(page, "Concordance")
    page.reload()
    expect(page.locator(".lines summary")).to_have_text([re.compile("を")] * 5)
    page.go_back()
    page.go_back()
    has_total(page, "10 matches")
    page.evaluate(
        """address => {
            const clipboardData = new DataTransfer();
            clipboardData.setData("text", address);
            dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
        }""",
        "http://127.0.0.1:1/earlier/#" + urlencode({"request": "pattern { X [lemma=cake] }"}),
    )
    has_total(page, "4 matches")


def test_shuffled_pages_have_every_match_once(opened):
    def read():
        expect(page.locator(".pages").first).to_contain_text("of 4")
        seen = []
        for number in range(1, 5):
            expect(page.get_by_label("Page").first).to_have_value(str(number))
            expect(page.locator("#matches")).not_to_have_attribute("aria-busy", "true")
            seen += page.locator("article .sentence").all_text_contents()
            if number < 4:
                press(page, "Next")
        return seen

    page = opened(request=OBJECTS)
    in_order = read()
    press(page, "Shuffled")
    shuffled = read()
    assert len(set(in_order)) == 33 and sorted(shuffled) == sorted(in_order) != shuffled


@pytest.mark.parametrize(
    ("treebank", "direction"), [("Hebrew-HTB", -1), ("Arabic-PUD", -1), ("Japanese-GSD", 1)]
)
def test_trees_run_with_their_script_and_show_the_match_on_a_phone(opened, treebank, direction):
    page = opened(width=390, corpus=f"ud:{treebank}", request=OBJECTS, key="V#O")
    expect(page.locator("article")).to_have_count(10)
    for tree in page.locator(".tree").all():
        boxes = tree.evaluate(
            "own => [...own.querySelectorAll('g')].map(g => g.getBBox()).map(b => [b.x, b.width])"
        )[::direction]
        assert all(a + width < b for (a, width), (b, _) in zip(boxes, boxes[1:], strict=False))  # noqa: RUF007
        places = [word.bounding_box()["x"] for word in tree.locator(".matched").all()]
        assert any(0 < x < 390 for x in places)
    for view in ("Explore", "Browse", "Try a model", "Studies"):
        press(page, view, "link")
        assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_added_files_stay_text_and_replace_the_samples(opened, bench):
    page = opened()
    text = conllu("a/VERB/0/root HERE/NOUN/1/obj/HERE/Gloss=HERE").replace("HERE", MARKUP)
    page.locator("#choose").press("Enter")
    page.set_input_files("#upload", write("<b>.conllu", f"# sent_id = {MARKUP}\n{text}"))
    press(page, "Use 1 corpus")
    has_total(page, "1 sentence")
    page.fill("#request", OBJECTS)
    press(page, "Cluster by O.lemma")
    expect(page.locator("#grid")).to_contain_text(MARKUP)
    page.locator("article g").nth(1).click()
    press(page, re.compile("^Words$"))
    assert page.locator("main img, main b b").count() == 0
    press(page, "Export")
    expect(page.locator("#command")).to_contain_text("'corpora/<b>.conllu'")
    press(page, "Save")
    with page.expect_download() as download:
        page.locator("#exported a").click()
    assert MARKUP in Path(download.value.path()).read_text()


def test_corpora_are_chosen_by_family_and_browsed(opened):
    page = opened(view="browse")
    page.locator("#choose").press("Enter")
    page.get_by_label("Family").select_option("Turkic")
    press(page, "Choose all")
    press(page, "Use 3 corpora")
    expect(page.locator("#chosen")).to_have_text("Kazakh-KTB and 2 more")
    press(page, "nmod:poss", "link")
    cell = page.locator("section:has-text('What nmod:poss joins') td a").first
    number = cell.text_content()
    cell.press("Enter")
    has_total(page, f"{number} matches")
    page.fill("#words", "bir şey")
    page.keyboard.press("Enter")
    expect(page.locator("article mark").first).to_have_text(re.compile("[Bb]ir"))


@pytest.mark.slow
def test_a_model_reads_sentences_and_pairs_which_become_a_study(opened):
    request = "pattern { V [upos=VERB]; V -[nsubj]-> S; V.Number = S.Number }"
    page = opened(view="model", request=request, corpus="ud:English-EWT/dev")
    page.fill("#sentences", "Dogs bark.\nהכלב נובח\n犬が吠える")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".reading")).to_have_count(3)
    expected = syntaxlab.load_model(GPT2).surprisal(["Dogs bark."])["surprisal"]
    first = page.locator(".reading").first
    expect(first.locator("small")).to_have_text([f"{bits:.1f}" for bits in expected])
    expect(first.locator("svg")).to_contain_text("bark")
    expect(page.locator(".pieces").nth(1)).to_have_attribute("dir", "rtl")
    press(page, "flip V.Number")
    press(page, "Score with the model")
    expect(page.locator(".pair .verdict")).to_have_count(20)
    press(page, "Make a study of these")
    expect(page.locator("#preview")).to_contain_text("The study is valid.")


def test_a_search_becomes_a_study_that_is_edited_and_run(opened, bench):
    page = opened(request=OBJECTS, key=["corpus.language", "{V << O}"])
    press(page, "Make a study")
    expect(page.locator("#preview")).to_contain_text("The study is valid.")
    path = bench.folder / page.locator("#study-name").text_content()
    text = path.read_text()
    page.fill("#toml", text + "oops")
    expect(page.locator("#toml")).to_have_attribute("aria-invalid", "true")
    prediction = '[predictions.p]\nexpect = "[whether_V_O=true] > [whether_V_O=false]"\n'
    page.fill("#toml", text + prediction)
    press(page, "Run")
    with page.context.expect_page() as report:
        press(page, "Open its report", "link")
    expect(report.value.locator("body")).to_contain_text("23 against 10")
    expect(page.locator("#runs")).to_contain_text("A search")


def test_another_editors_change_is_shown_and_never_overwritten(opened, bench):
    path = write(bench.folder / "shared.toml", "# first\n")
    page = opened(view="studies", study="shared.toml")
    expect(page.locator("#toml")).to_have_value("# first\n")
    write(path, "# theirs\n")
    expect(page.locator("#toml")).to_have_value("# theirs\n")
    page.route("**/save_study", lambda route: write(path, "# again\n") and route.continue_())
    page.fill("#toml", "# mine\n")
    press(page, "Save mine as a new file")
    expect(page.locator("#study-name")).to_have_text("shared-2.toml")
    assert [path.read_text(), path.with_stem("shared-2").read_text()] == ["# again\n", "# mine\n"]


@pytest.mark.slow
def test_a_search_and_a_run_can_be_cancelled(opened, bench):
    endless = "pattern { A []; B []; C []; D []; E []; F []; G []; H [] }"
    page = opened(request=endless, corpus="ud:Hebrew-HTB")
    page.locator("#matches-status button").press("Enter")
    expect(page.locator("#matches-status")).to_contain_text("Cancelled.")
    page.fill("#request", OBJECTS)
    press(page, "Search")
    has_total(page, "584 matches")
    table = f'[matches.m]\nrequest = "{endless}"\ncorpus = "ud:Hebrew-HTB"'
    write(bench.folder / "slow.toml", f'title = "T"\n{table}')
    page = opened(view="studies", study="slow.toml")
    press(page, "Run")
    expect(page.locator("#running")).to_contain_text("Matching")
    page.reload()
    page.locator("#running button").press("Enter")
    expect(page.locator("#running")).to_contain_text("was cancelled")
    assert not (bench.folder / "results/slow").exists()


def test_every_number_follows_a_file_that_changes(opened, bench):
    dogs = conllu("chase/VERB/0/root constructor/NOUN/1/obj")
    write(bench.folder / "mine.conllu", dogs)
    page = opened(corpus="mine.conllu", request=OBJECTS, key="O.form")
    expect(page.locator("#grid tbody tr")).to_have_text("constructor1 100.0%")
    write(bench.folder / "mine.conllu", dogs * 3)
    press(page, "Concordance")
    expect(page.locator("#grid tbody tr")).to_have_text("constructor3 100.0%")
    write(bench.folder / "mine.conllu", dogs * 4)
    press(page, "Browse", "link")
    expect(page.locator("#inventory tbody tr").first).to_have_text(re.compile("^(obj|root)4"))
    expect(page.locator("#size")).to_have_text("8 words")


def test_a_lost_server_is_reported(opened, errors):
    with served(Path.cwd()) as own:
        page = opened(own.address)
        has_total(page, "42 sentences")
    page.fill("#request", OBJECTS)
    press(page, "Search")
    expect(page.locator("#lost")).to_be_visible()
    has_total(page, "No result")
    page.close()
    errors[:] = [error for error in errors if "net::ERR" not in str(error)]
