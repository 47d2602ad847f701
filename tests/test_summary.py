import math

import numpy as np
import pytest

from interfaces import estimates, interface
from kinobs.report.summary import summary_results
from kinobs.summary import Summary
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
    assert result["errors"] == {"travel": pytest.approx(expected)}


def test_only_angles_are_equal_a_turn_apart():
    summary, truth = Summary(RIG), np.array([math.tau])
    summary.add(estimates(RIG, [0.25]), {"angle": truth, "travel": truth})
    assert [score.whole.root for score in summary.scores.values()] == pytest.approx([0.25, math.tau - 0.25])


@pytest.mark.parametrize(
    ("status", "tone", "words"),
    [
        ([Status.CONVERGING, 0], "good", "no problem"),
        ([Status.CONVERGING, Status.CONVERGING], "warning", "never settled"),
        ([0, Status.MISSING_SAMPLES], "warning", "a problem in 1 of"),
        ([Status.DIVERGED, Status.DIVERGED], "bad", "a problem in 2 of"),
    ],
)
def test_verdicts(status, tone, words):
    summary = Summary(RIG)
    summary.add(estimates(RIG, [0, 0], status=status), {})
    assert summary_results(summary).tone == tone and words in summary_results(summary).verdict
