"""Reports in a browser, and results in a notebook."""

import html
import re
from pathlib import Path

import numpy as np
import pytest

import kinobs
from chromium import browser_page
from command_line import exit_code
from kinobs.report.content import Results
from kinobs.report.geometry import labelled_curves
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


def made_from(*words, folder):
    exit_code(*words, "--report", folder / "page.html")
    return dict(re.findall(r"<dt>(.*?)</dt><dd>(.*?)</dd>", (folder / "page.html").read_text(encoding="utf-8")))


@pytest.mark.parametrize(
    ("words", "facts"),
    [
        (["check"], {}),
        (["bench", "--seed", 7], {"Seed": "7"}),
        (["compare", "--runs", 1, "--duration", 1, "--jobs", 1, "--target", "host", "--filters", "ekf"], {"Seed": "0"}),
        (["validate", "0.csv", "1.csv", "2.csv", "--cutoff", 8], {"Logs": "0.csv, 1.csv, 2.csv", "Cutoff": "8.0"}),
    ],
)
def test_a_report_states_what_is_behind_it(tmp_path, monkeypatch, words, facts):
    monkeypatch.chdir(tmp_path)
    for seed in range(3):
        kinobs.write_log(f"{seed}.csv", kinobs.simulate("four_bar", seed=seed, duration=2))
    found = made_from(words[0], "four_bar", *words[1:], "--set", "g=9.3", folder=tmp_path)
    assert found.items() >= (facts | {"Changed values": "g = 9.3", "Model file": "four_bar"}).items()


def test_a_sweep_gives_the_bicycles_stable_range(capsys):
    """Meijaard and others (2007) find it stable from 4.29 to 6.02 m/s."""
    exit_code("modes", Path(__file__).parents[1] / "reference/models/whipple.toml", "--sweep", "speed=3.5:7:8")
    assert "Stable for speed from 4.5 to 6; unstable from 3.5 to 4 and from 6.5 to 7." in capsys.readouterr().out


def test_a_dropout_is_a_gap_and_an_outlier_is_found_by_hovering(page, tmp_path):
    log = kinobs.simulate("four_bar", duration=10)
    log["gyro1"][(log["t_s"] > 4) & (log["t_s"] < 5)] = np.nan
    log["gyro_crank"][1500] += 300
    log["encoder1"][np.arange(len(log["t_s"])) % 10 > 0] = np.nan
    rows = [",".join(f"{x:.9g}".replace("nan", "") for x in row) for row in zip(*log.values(), strict=True)]
    (tmp_path / "log.csv").write_text("\n".join([",".join(log), *rows]))
    words = "--sensors", "gyro1,gyro_crank,encoder1", "--out", tmp_path / "out.csv", "--report", tmp_path / "page.html"
    assert exit_code("run", "four_bar", tmp_path / "log.csv", *words) == 0
    opened(page, tmp_path / "page.html")
    plots = {name: page.locator(f'figure:has(figcaption:text-is("{name}")) .plot') for name in log}
    assert [plots[name].locator(".js-line").count() for name in ("gyro1", "gyro_crank", "encoder1")] == [2, 1, 1]
    assert plots["gyro_crank"].evaluate("box => box.layout.yaxis.range[1]") < 30
    assert plots["gyro_crank"].get_by_text("gyro1 out").count()
    assert page.get_by_text("MISSING_SAMPLES: gyro1, encoder1", exact=True).count()
    page.locator("figure.wide .scatterlayer .trace").nth(1).locator(".point").last.hover(force=True)
    assert page.locator(".hovertext").text_content() == "REJECTED_SAMPLE: gyro_crank at 7.5 s"


def test_a_constant_motion_ratio_is_drawn_level():
    assert np.ptp(labelled_curves(kinobs.geometry("motorcycle").front)["motion_ratio"]) < 1e-12


def test_a_report_never_replaces_the_log(tmp_path):
    assert exit_code("simulate", "four_bar", "--out", tmp_path / "log.csv", "--report", tmp_path / "log.csv") == 2
    assert not list(tmp_path.iterdir())


def test_an_hour_keeps_its_spike_and_markup_stays_text(page, tmp_path):
    markup, values = '<b id="mine">x</b>', np.zeros(3_600_000)
    values[1_234_567] = 7
    log = {"t_s": np.arange(len(values)) / 1000, markup: values}
    (tmp_path / "page.html").write_bytes(simulation_page(Results(markup), log, {}))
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
