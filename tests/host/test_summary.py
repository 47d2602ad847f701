import math

import numpy as np
import pytest

from interfaces import estimates, interface
from kinobs.host.envelope import Envelope
from kinobs.host.summary import Summary
from kinobs.report.summary import summary_results
from kinobs_codegen.interface import Status

RIG = interface(step=0.5, estimates={"angle": "rad", "travel": "m"})


def test_flags_and_errors_add_up_across_chunks():
    summary = Summary(RIG)
    summary.add(estimates(RIG, [4, 1], status=[1, 0]), {"travel": np.array([0, np.nan])})
    summary.add(estimates(RIG, [3, 1], status=[6, 2], first_step=2), {"travel": np.array([0, 1])})
    result = summary.to_dict()
    assert (result["steps"], result["start_s"], result["end_s"]) == (4, 0, 1.5)
    assert result["flags"] == {
        "CONVERGING": {"steps": 1, "first_s": 0},
        "INVALID_SAMPLE": {"steps": 2, "first_s": 1},
        "REJECTED_SAMPLE": {"steps": 1, "first_s": 1},
    }
    expected = {"unit": "m", "rmse": 5 / math.sqrt(3), "rmse_settled": 3 / math.sqrt(2), "within_3_std": 1 / 3}
    assert result["errors"] == {"travel": pytest.approx(expected | {"misleading": 2 / 3})}


def test_only_angles_are_equal_a_turn_apart():
    summary, truth = Summary(RIG), np.array([math.tau])
    summary.add(estimates(RIG, [0.25]), {"angle": truth, "travel": truth})
    assert [score.whole.root for score in summary.scores.values()] == pytest.approx([0.25, math.tau - 0.25])


@pytest.mark.parametrize(
    ("status", "tone", "words"),
    [
        ([Status.CONVERGING, 0, 0, 0], "good", "no problem"),
        ([Status.CONVERGING, Status.CONVERGING, 0], "warning", "but was converging in 67 % of its steps"),
        ([0, 0, 0, Status.CONVERGING, 0], "warning", "but had to settle again at 1.5 s"),
        ([Status.CONVERGING, Status.CONVERGING], "warning", "never settled"),
        ([0, Status.MISSING_SAMPLES], "warning", "a problem in 1 of"),
        ([Status.DIVERGED, Status.DIVERGED], "bad", "a problem in 2 of"),
    ],
)
def test_verdicts(status, tone, words):
    summary = Summary(RIG)
    for step, flags in enumerate(status):
        summary.add(estimates(RIG, [0], status=flags, first_step=step), {})
    assert summary_results(summary).tone == tone and words in summary_results(summary).verdict


def test_faults_are_named_with_their_duration():
    rig = interface(step=0.5, inputs={"steer": ""}, sensors={"left": "", "right": ""}, estimates={"x": ""})
    summary = Summary(rig)
    summary.add(estimates(rig, [0, 0], faults=[[False, False, False], [False, False, True]]), {})
    summary.add(estimates(rig, [0, 0], faults=[[False, False, True], [True, False, True]], first_step=2), {})
    table = next(table for table in summary_results(summary).tables if table.title == "At fault")
    assert [row[:4] for row in table.rows] == [["right", "sensor", 1.5, 3], ["steer", "input", 0.5, 1]]
    assert summary.to_dict()["faults"]["right"] == {"steps": 3, "first_s": 0.5, "duration_s": 1.5}


def test_only_valid_steps_over_five_deviations_off_mislead():
    summary = Summary(RIG)
    summary.add(
        estimates(RIG, [0.49, -0.51, 9, 9], valid=[True, True, False, True]), {"travel": np.r_[0, 0, 0, np.nan]}
    )
    result, shown = summary.to_dict(), summary_results(summary)
    assert (result["valid"]["travel"], result["errors"]["travel"]["misleading"]) == (3 / 4, 1 / 3)
    assert shown.tone == "bad" and "travel was valid but over 5 std off in 33 %" in shown.verdict


def test_the_rounding_of_an_exact_output_does_not_mislead():
    summary = Summary(RIG)
    summary.add(estimates(RIG, [0.1, 0.1], std=0), {"travel": np.array([0.1, 0.101])})
    assert summary.scores["travel"].misleading_steps == 1


@pytest.mark.filterwarnings("error")
def test_the_largest_float_is_no_deviation_and_nothing_warns():
    summary, truth = Summary(RIG), {"angle": np.zeros(3), "travel": np.array([0, 1e300, np.inf])}
    diverged = estimates(RIG, [1, np.inf, np.inf], std=np.finfo(np.float32).max, valid=False)
    summary.add(diverged, truth)
    Envelope(RIG).add(diverged, truth)
    assert [score.steps_within_3_std for score in summary.scores.values()] == [0, 0]
