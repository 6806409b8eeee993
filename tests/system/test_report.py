"""report.html, in headless Chromium."""

import os
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from support import generate_pairs, run_cli, run_prepare, write_corpus

MARKUP = "</script><script>window.ran=1</script><img src=x onerror=window.ran=1>"
SPECIAL_NAME = "[<b>$x_1$&|</textarea>%#^~\\{字--é"
LONG_NAME = "rnnsearch_stroke_plus_small_" * 4
TIBETAN = "བཀྲ་ཤིས་བདེ་ལེགས།"


@pytest.fixture(scope="module")
def browser():
    paths = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    if (path := next(filter(None, paths), None)) is None:
        assert not os.environ.get("REQUIRE_BROWSER"), "CI must have installed Chromium"
        pytest.skip("the report's tests need Chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.fixture(scope="module")
def report_path(browser, model, build_once):
    """10,001 test sentences. The first has an OOV word, and the last is long and holds markup."""

    def build_report(directory):
        rows = [("饕餮喜欢冰。", TIBETAN), *(generate_pairs(2000) * 5)[1:], (f"冰{MARKUP}", MARKUP)]
        test = write_corpus(directory / "test", rows)
        training = write_corpus(directory / "train", generate_pairs(300))
        run_prepare(training, directory / "bin", "--testpref", test)
        outputs = [TIBETAN, *(f"{english} x" for _, english in rows[1:])]
        (directory / "output").write_text("\n".join(outputs), encoding="utf-8")
        systems = (f"{LONG_NAME}={model.best}", f"{SPECIAL_NAME}={directory / 'output'}")
        options = ("--outdir", directory, "--beam", 1, "--metrics", "bleu")
        run_cli("compare", directory / "bin", "--systems", *systems, *options)

    return build_once("report", build_report) / "report.html"


@pytest.fixture
def page(browser, report_path):
    page = browser.new_page(offline=True, viewport={"width": 1200, "height": 900})
    problems, url = [], report_path.as_uri()
    page.on("pageerror", problems.append)
    page.on("request", lambda request: request.url == url or problems.append(request))
    page.goto(url)
    yield page
    assert not problems and page.evaluate("window.ran") is None
    page.close()


def test_page_opens_with_the_verdict_and_has_every_section(page):
    verdict = page.inner_text(".verdict")
    assert (
        verdict.startswith("Which system") and SPECIAL_NAME in verdict and "95% interval" in verdict
    )
    assert page.locator("svg").count() == 4
    assert SPECIAL_NAME in page.locator("svg").last.text_content()
    assert page.inner_text("#count") == "1–25 of 10000"
    assert "10,000 evenly spaced sentences" in page.inner_text("#translations + p")
    assert page.locator(".map").first.locator("th.source").first.inner_text() == "饕餮"
    assert "stroke/text/test.zh" in page.locator("pre").last.inner_text()


def test_nothing_is_clipped_at_1200_pixels(page):
    page.fill("#search", "onerror")
    overflows = page.locator("html, .scroll, .maps").evaluate_all(
        "elements => elements.map(element => element.scrollWidth - element.clientWidth)"
    )
    assert len(overflows) > 8 and not any(overflows)


def test_user_text_stays_text(page):
    page.fill("#search", "onerror")
    assert page.inner_text("#count") == "1–1 of 1"
    assert page.locator("#sentences tbody td").nth(2).inner_text() == MARKUP
    assert page.locator("img, b").count() == 0
    markdown, latex = (page.locator("textarea").nth(index).input_value() for index in (0, 1))
    assert r"\<b\>\$x_1\$\&\|" in markdown and r"\$x\_1\$\&" in latex
    assert r"$^{\dagger}$" in latex or r"$^{\ddagger}$" in latex
    assert latex.replace("é", "").isascii()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex and booktabs")
def test_latex_tables_compile(page, tmp_path):
    tables = [area.input_value() for area in page.get_by_label("LaTeX").all()]
    lines = [r"\documentclass{article}\usepackage{booktabs}\begin{document}", *tables]
    (tmp_path / "paper.tex").write_text("\n".join([*lines, r"\end{document}"]), "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert len(tables) > 5 and result.returncode == 0, result.stdout[-2000:]


def test_figures_download_and_single_sentence_bucket_has_no_bar(page):
    contents = {}
    for suffix in ("svg", "pdf"):
        with page.expect_download() as download:
            page.click(f'a[download="bleu-by-length.{suffix}"]')
        contents[suffix] = download.value.path().read_bytes()
    assert contents["pdf"].startswith(b"%PDF")
    figure = ElementTree.fromstring(contents["svg"])
    bucket_sizes = [text for text in figure.itertext() if text.startswith("n = ")]
    error_bars = figure.findall(".//*[@id='bleu-by-length-0']/{*}path")
    assert bucket_sizes[-1] == "n = 1" and len(error_bars) == len(bucket_sizes) - 1 > 0


def test_translations_sort_by_gain_and_show_oov_strokes(page):
    page.select_option("#order", label="Largest gain first")
    best = page.locator("#sentences tbody tr").first
    assert TIBETAN in best.inner_text() and best.locator(".gain").inner_text() == "+100.0"
    assert best.locator("mark").inner_text() == "饕餮"
    expected = [line.split("\t")[1] for line in run_cli("strokes", "饕", "餮").stdout.splitlines()]
    assert best.locator("rt").inner_text().split() == expected
    page.click("#next")
    assert page.inner_text("#count") == "26–50 of 10000"
    page.check("#rare")
    assert page.inner_text("#count") == "1–2 of 2"
