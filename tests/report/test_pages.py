"""Reports in a browser, and results in a notebook."""

import html
import re

import numpy as np
import pytest

import kinobs
from chromium import browser_page
from command_line import exit_code
from kinobs.report.content import Results
from kinobs.report.series import simulation_page


@pytest.fixture(scope="module")
def page():
    with browser_page() as page:
        yield page


def opened(page, file):
    """The data of each plot by its caption, once all are drawn."""
    page.goto(file.as_uri())
    page.wait_for_function("[...document.querySelectorAll('.plot')].every(box => box.querySelector('.main-svg'))")
    read = "all => all.map(box => [box.previousElementSibling.textContent, Array.from(box._fullData[0]?.y ?? [])])"
    return dict(page.eval_on_selector_all(".plot", read))


def test_a_simulation_and_the_innovations_of_its_run(page, tmp_path):
    log, report = tmp_path / "log.csv", tmp_path / "page.html"
    assert exit_code("simulate", "four_bar", "--out", log, "--duration", 2, "--report", report) == 0
    assert len(opened(page, report)["gyro1"]) == 401 and page.get_by_text("gyro1, rad/s").count()
    assert exit_code("run", "four_bar", log, "--out", tmp_path / "out.csv", "--report", report) == 0
    assert 0.05 < np.nanstd(np.array(opened(page, report)["gyro1"], float)) < 2


@pytest.mark.parametrize(
    ("words", "caption"),
    [(["modes", "four_bar", "--sweep", "g=5:10:3"], "Growth rate"), (["geometry", "motorcycle_telelever"], "trail")],
)
def test_curves(page, tmp_path, words, caption):
    assert exit_code(*words, "--report", tmp_path / "page.html") == 0
    assert len(set(opened(page, tmp_path / "page.html")[caption])) >= 3


def test_a_report_never_replaces_the_log(tmp_path):
    assert exit_code("simulate", "four_bar", "--out", tmp_path / "log.csv", "--report", tmp_path / "log.csv") == 2
    assert not list(tmp_path.iterdir())


def test_an_hour_keeps_its_spike_and_markup_stays_text(page, tmp_path):
    markup, values = '<b id="mine">x</b>', np.zeros(3_600_000)
    values[1_234_567] = 7
    log = {"t_s": np.arange(len(values)) / 1000, markup: values}
    (tmp_path / "page.html").write_bytes(simulation_page(Results(markup), log, {}, {markup: markup}))
    assert max(opened(page, tmp_path / "page.html")[markup]) == 7
    assert not page.locator("#mine").count() and page.locator(".ytitle").text_content() == markup


def test_results_show_themselves_in_a_notebook():
    estimates = kinobs.run("four_bar", kinobs.simulate("four_bar", duration=0.5))
    shown = {
        "Estimates of": estimates,
        "Modes": kinobs.linearise("four_bar"),
        "Suspension": kinobs.geometry("motorcycle"),
    }
    for title, result in shown.items():
        frame = re.fullmatch(r'<iframe [^>]* srcdoc="([^"<]*)"></iframe>', result._repr_html_())
        assert f"<h1>{title}" in html.unescape(frame[1])
