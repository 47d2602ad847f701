"""The geometric means over all logs, which no single model's test can hold."""

import tomllib
from functools import cache

import numpy as np
import pytest
from scipy.stats import gmean

import kinobs
from kinobs import Options
from kinobs.host.recordings import read_recording
from kinobs.host.scoring import errors
from sketches import as_released
from support import shared_file
from tolerances import machines, more_machines
from tolerances.test_logs import MACHINES, REAL, real_logs, scores

pytestmark = pytest.mark.slow


def errors_by_hand(example, logs):
    """Of the first release's file, whose noise was chosen with the truth in view."""
    observer = kinobs.build(as_released(example), Options(exact_model=True))
    for log in logs:
        recording = read_recording(log, observer.interface, with_truth=True)
        observer.reset()
        found = errors(observer.replay(recording.samples), recording.truth)
        yield {name: np.sqrt(np.nanmean(each[len(each) // 5 :] ** 2)) for name, each in found.items()}


@cache
def after_tune():
    """The errors over those by hand, and the deviations over the errors."""
    ratios, widths = [], []
    for example in REAL:
        logs = real_logs(example)
        fit = kinobs.tune(example, logs[0].filter(regex="^(?!ref_)"))
        observer = kinobs.build(example, Options(values=fit.values))
        for log, by_hand in zip(logs, errors_by_hand(example, logs), strict=True):
            found = scores(observer, log)
            ratios.append(gmean([error / by_hand[name] for name, (error, _) in found.items()]))
            widths.append(gmean([width for _, width in found.values()]))
    print(f"errors {np.round(ratios, 2)}: {gmean(ratios):.2f}; deviations {gmean(widths):.2f}")
    return gmean(ratios), gmean(widths)


@pytest.mark.xfail(reason="they are 1.21 times as large, and the bicycle's 1.5 times", strict=True)
def test_after_tune_the_errors_on_the_real_logs_are_nearly_those_by_hand():
    assert after_tune()[0] <= 1.2


def test_after_tune_the_deviations_on_the_real_logs_are_not_too_wide():
    assert after_tune()[1] <= 3


def cases():
    for name, logs in (MACHINES | {"stewart": ["stewart"], "stewart_deck": ["stewart"]}).items():
        for log in logs:
            yield shared_file(f"cases/machines/{name}.toml"), shared_file(f"cases/machines/{log}.csv")


def written(module):
    return ((kinobs.assemble(tomllib.loads(text)), log) for text, log in (each() for each in module.MACHINES))


@pytest.mark.parametrize(
    "pairs", [cases(), written(machines), written(more_machines)], ids=["cases", "first", "second"]
)
def test_other_machines_are_honest_and_the_deviations_are_not_too_wide(pairs):
    widths = [gmean([width for _, width in scores(kinobs.build(model), log).values()]) for model, log in pairs]
    print(f"deviations {np.round(widths, 1)}: {gmean(widths):.2f}")
    assert gmean(widths) <= 4
