"""How soon the studio and a report answer."""

from itertools import count

import numpy as np
import pytest

from benchmarks.clock import processor_time
from chromium import browser_page
from interfaces import estimates, interface
from kinobs.studio.app import Studio
from kinobs.studio.edits import setting
from report.test_estimates import page_of

EDITED = {
    "four_bar": ("parameters", "g"),
    "motorcycle": ("assemblies", "machine", "front", "steering_damping"),
    "car": ("assemblies", "car", "steering_ratio"),
}
DRAWN = "count => [...document.querySelectorAll('.plot')].slice(0, count).every(box => box.querySelector('.main-svg'))"


@pytest.fixture(params=EDITED)
def studio(request):
    opened = Studio(request.param)
    yield opened, EDITED[request.param]
    opened.close()
    opened.serve()  # which now only tidies up


@pytest.mark.benchmark(timer=processor_time)
@pytest.mark.parametrize("with_curves", [False, True], ids=["drawing", "curves too"])
def test_an_edit(benchmark, studio, with_curves):
    (app, key), values = studio, count(10.5)

    def edit():
        app.document.change(setting(key, str(next(values))))
        app._changed()
        if with_curves:
            app._curves.update(app.document.draft)

    benchmark.pedantic(edit, rounds=5, warmup_rounds=1)
    assert "15.5" in app.document.text


@pytest.mark.parametrize("signals", [2, 25])
@pytest.mark.parametrize("plots", [4, 999], ids=["first screen", "every plot"])
def test_opening_an_hour_s_report(benchmark, signals, plots, tmp_path):
    """By the wall clock, since the browser's processes outlive the measurement."""
    rig, file = interface(step=0.001, estimates={f"x{index}": "m" for index in range(signals)}), tmp_path / "hour.html"
    noise = np.random.default_rng(0).normal(size=(36, 100_000))
    parts = (estimates(rig, part, first_step=index * len(part)) for index, part in enumerate(noise))
    file.write_text(page_of(rig, parts), encoding="utf-8")
    with browser_page() as page:

        def show():
            page.goto("about:blank")
            page.goto(file.as_uri())
            page.wait_for_function(DRAWN, arg=plots)

        benchmark.pedantic(show, rounds=3, warmup_rounds=1)
        assert page.locator(".plot").count() == 2 * signals + 1
