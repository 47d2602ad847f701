"""The plant's C against the reference's simulation."""

import io

import numpy as np
import pandas as pd
import pytest

import kinobs
from export import rigs
from kinobs.simulation import true_motion
from sketches import assert_within
from toolchain import SANITIZERS, STRICT, sources_of, succeed

RUNGE_KUTTA = 1e-4
"""Of each signal's peak, over one second: what the fixed step and single precision may cost."""


def play(bundle, rows, folder, *flags):
    sources = sources_of(bundle, folder)
    succeed("clang", *STRICT, "-fsyntax-only", *sources, folder / "main.c")
    succeed("gcc", *STRICT, *flags, *sources, folder / "main.c", "-lm", "-o", folder / "plant")
    return pd.read_csv(io.StringIO(succeed(folder / "plant", input="\n".join(" ".join(map(str, r)) for r in rows))))


@pytest.mark.parametrize(
    ("name", "precision"),
    [("rich", "double"), ("newton", "single"), ("four_bar", "single"), ("quarter_car", "double")],
)
def test_it_follows_the_simulation(name, precision, tmp_path):
    model, options = rigs.model(name), kinobs.Options(precision=precision, step=0.001)
    truth, bundle = true_motion(model, options, duration=1), kinobs.generate_plant(model, options)
    table = play(bundle, np.column_stack([truth.time, *truth.inputs.values()]), tmp_path, "-O2")
    expected = truth.ideal | {f"ref_{key}": column for key, column in truth.values.items() if f"ref_{key}" in table}
    assert len(expected) >= len(truth.ideal) + 2
    for key, column in expected.items():
        assert_within(table[key], column, RUNGE_KUTTA * np.abs(column).max())
    assert not table.status.any()


def test_a_spinning_top_turns_on_past_any_attitude(tmp_path):
    model = rigs.model("attitude")
    truth = true_motion(model, duration=3)
    table = play(kinobs.generate_plant(model, kinobs.Options(step=0.002)), np.zeros((1501, 1)), tmp_path, *SANITIZERS)
    for key, column in truth.ideal.items():
        assert_within(table[key][::5], column, 3 * RUNGE_KUTTA * 6)  # three seconds, at 6 rad/s


def test_wild_inputs_show_in_the_status_and_leave_the_state_finite(tmp_path):
    torques = [1.0, np.nan, 1.0, 3e38, 3e38, 3e38]
    table = play(kinobs.generate_plant(rigs.model("rich")), enumerate(torques), tmp_path, *SANITIZERS)
    assert table.status[:3].tolist() == [0, kinobs.Status.INVALID_SAMPLE, 0]
    assert table.status.iloc[-1] == kinobs.Status.DIVERGED
    assert np.isfinite(table.ref_angle_rate).all()
