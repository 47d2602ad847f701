"""The page of a run."""

import base64
import json
import re

import numpy as np
import pytest

from interfaces import estimates, interface
from kinobs.host.envelope import Envelope
from kinobs.host.summary import Summary
from kinobs.report.estimates import estimates_page
from kinobs.report.summary import summary_results
from kinobs_codegen.interface import Status
from kinobs_codegen.options import Options


def page_of(rig, chunks, options=None):
    summary, envelope = Summary(rig), Envelope(rig)
    for chunk in chunks:
        truth = {signal.name: np.zeros(len(chunk.time)) for signal in rig.estimates}
        summary.add(chunk, truth)
        envelope.add(chunk, truth)
    return estimates_page(summary_results(summary), envelope, options or Options(), {}).decode()


def figures(page):
    return [plot["figure"] for plot in json.loads(re.search(r'id="plots">(.*?)</script>', page)[1])]


def numbers(array):
    return np.frombuffer(base64.b64decode(array["bdata"]), array["dtype"])


def test_the_band_is_three_standard_deviations():
    rig = interface(estimates={"x": "m"})
    plot = figures(page_of(rig, [estimates(rig, [1, 2], std=0.25)]))[0]
    assert [numbers(trace["y"]).tolist() for trace in plot["data"]] == [[0.25, 1.25], [1.75, 2.75], [1, 2], [0, 0]]
    assert [plot["layout"][axis]["title"]["text"] for axis in ("xaxis", "yaxis")] == ["time, s", "x, m"]


def test_an_hour_keeps_a_spike_and_a_flag_of_one_step():
    rig, spike = interface(step=0.001, estimates={"x": "m"}), 1_234_567
    values, status = np.zeros(3_600_000), np.zeros(3_600_000)
    values[spike], status[spike] = -7, Status.REJECTED_SAMPLE
    parts = [slice(start, start + 70_001) for start in range(0, len(values), 70_001)]
    page = page_of(rig, (estimates(rig, values[part], status=status[part], first_step=part.start) for part in parts))
    line, [bar, _] = figures(page)[0]["data"][2], figures(page)[-1]["data"]
    assert numbers(line["y"]).min() == -7
    assert numbers(line["y"]).argmin() * line["dx"] == pytest.approx(1234.567, abs=1.1)
    assert bar["y"] == ["REJECTED_SAMPLE"] and bar["base"] == pytest.approx([1234.567], abs=1.1)


def test_many_estimates_at_the_finest_slicing_stay_under_10_mb():
    rig = interface(estimates={f"x{index}": "m" for index in range(25)})
    assert len(page_of(rig, [estimates(rig, np.random.default_rng(0).normal(size=64_000))])) < 10e6


def test_users_text_stays_text_and_nothing_is_fetched():
    markup = "</script><b>mine</b>"
    rig = interface(name=markup, estimates={markup: markup})
    page = page_of(rig, [estimates(rig, [1, 2])], Options(values={markup: markup}))
    assert "<b>mine" not in page and "&lt;b&gt;mine" in page
    assert "<b>" not in figures(page)[0]["layout"]["yaxis"]["title"]["text"]
    assert not re.search(r'(src|href)="(?!data:)', re.sub(r"(?s)(<script[^>]*>).*?</script>", r"\1", page))
