"""Physical parameters from logs."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp
from scipy.signal import lfilter

import kinobs
import oscillator as linear
from command_line import command
from kinobs import KinobsError, Options
from kinobs.analysis.fitting.fit import fit_to_logs
from kinobs.analysis.fitting.unknowns import Unknown, noise_unknowns
from kinobs.host.recordings import read_recordings
from kinobs.support.progress import silent
from sketches import rms
from support import shared_file

TRUE = {"mass": linear.MASS, "stiffness": linear.STIFFNESS, "damping": linear.DAMPING}
WRONG = Options(values={"mass": 3.0, "stiffness": 30.0, "damping": 4.0})


def coverage(make_log, runs=40):
    """The share of intervals that hold the truth, and their mean width over the scatter of the values."""
    model, options = linear.oscillator(), replace(WRONG, precision="double")
    model = model.but(parameters={name: each.but(tunable=True) for name, each in model.parameters.items()})
    unknowns, fits = [Unknown(name, "", start, 1.0) for name, start in WRONG.values.items()], []
    observer = kinobs.build(model, options)  # once, where `identify` would for each run
    for seed in range(runs):
        recordings, noise = read_recordings(make_log(seed), observer.interface), noise_unknowns(observer.interface)
        fits.append(fit_to_logs(observer, options, recordings, unknowns, noise, None, silent).parameters)
    low, high = np.array([[fit[name].interval for name in TRUE] for fit in fits]).transpose(2, 0, 1)
    truth = np.array(list(TRUE.values()))
    errors = np.array([[fit[name].value for name in TRUE] for fit in fits]) - truth
    held, width = np.mean((low < truth) & (truth < high)), (high - low).mean(axis=0) / np.sqrt((errors**2).mean(axis=0))
    print(f"{held:.0%} of the intervals hold the truth; they are {width.round(1)} RMS errors wide")
    return held, width


def test_the_intervals_hold_the_truth_and_are_no_wider_than_they_must_be():
    held, width = coverage(lambda seed: linear.oscillator_log(2000, seed, push=20))
    assert held >= 0.9
    assert np.all(width < 6)  # 3.9 is exact


def test_the_intervals_stay_honest_when_the_noise_is_coloured():
    def coloured(seed):
        white = np.random.default_rng([1, seed]).standard_normal(4000)
        rumble = lfilter([0.02], [1, -2 * 0.985 * np.cos(0.045), 0.985**2], white)  # near the push's own frequencies
        return linear.oscillator_log(4000, seed, push=20, disturbance=rumble)

    held, width = coverage(coloured)
    assert held >= 0.9
    assert np.all(width < 6)


def test_it_says_what_the_logs_cannot_determine():
    """With no push, only the ratios of mass, stiffness and damping show."""
    model, log = (
        linear.oscillator(parameters="paint = 3\nslack = 0\ndouble = '2 * mass'"),
        linear.oscillator_log(30_000),
    )
    fit = kinobs.identify(model, log, WRONG)
    assert [(each.names, each.freedoms) for each in fit.undetermined] == [([*TRUE], 1), (["paint"], 1)]
    assert "cannot determine mass, stiffness and damping separately" in str(fit.undetermined[0])
    assert all(each.interval is None for each in fit.parameters.values())
    assert fit.values["paint"] == 3 and "double" not in fit.values
    assert fit.values["stiffness"] / fit.values["mass"] == pytest.approx(linear.STIFFNESS / linear.MASS, rel=0.05)
    assert any("Left out slack" in warning for warning in fit.warnings)

    weighed = kinobs.identify(model, log, Options(values={"stiffness": 30.0}), fit=["stiffness", "damping"])
    assert not weighed.undetermined


def test_a_parameter_with_a_std_may_change_its_sign():
    model = linear.oscillator(parameters='bias = { value = "0.5 N", std = "2 N", tunable = true }')
    model = model.but(joints={"x": model.joints["x"].but(drive="push + bias")})
    fit = kinobs.identify(model, linear.oscillator_log(4000, disturbance=-1.0), keep_noise=True, horizon=0.05)
    low, high = fit.parameters["bias"].interval
    assert list(fit.values) == ["bias"] and -1.4 < low < -1 < high < -0.6
    assert fit.after[0].samples == pytest.approx(3800 / 5, abs=2)


@pytest.mark.parametrize(
    ("model", "fit", "options", "message"),
    [
        ("four_bar", ["G"], Options(), "did you mean 'g'"),
        ("four_bar", ["start_error"], Options(), "parameters.start_error: is zero, and has no 'std'"),
        ("four_bar", ["g"], Options(estimate=["g"]), "parameters.g: is estimated by the filter"),
        ("four_bar", None, Options(estimate=["g"]), "there is none to fit"),
        ("double_pendulum", ["hanging"], Options(), "cannot depend on 'hanging'"),
    ],
)
def test_mistakes_are_named(model, fit, options, message):
    with pytest.raises(KinobsError, match=message):
        kinobs.identify(model, "unread.csv", options, fit=fit)


def test_the_command_finds_gravity_from_a_linkage_that_the_reference_simulated(tmp_path, capsys):
    log, out = tmp_path / "log.csv", tmp_path / "found.toml"
    kinobs.write_log(log, kinobs.simulate("four_bar", Options(sensors=["encoder1"], values={"g": 9.5})))
    more = ["--sensors", "encoder1", "--integrator", "rk4", "--report", tmp_path / "page.html", "--json"]
    result = command(capsys, "identify", "four_bar", log, "--out", out, *more)
    low, high = json.loads(result.out)["parameters"]["g"]["interval"]
    assert result.code == 0 and 9.45 < low < 9.5 < high < 9.55
    assert low < kinobs.read_settings(out)["g"] < high


def prediction_errors(p, table):
    """Of both angles over 1 s, from each whole second of a recording, by the double pendulum's own equations."""
    inner, outer = p["I1"] + p["m1"] * p["a1"] ** 2 + p["m2"] * p["L1"] ** 2, p["I2"] + p["m2"] * p["a2"] ** 2
    coupling, weights = p["m2"] * p["L1"] * p["a2"], (p["m1"] * p["a1"] + p["m2"] * p["L1"], p["m2"] * p["a2"])

    def rate(_, flat):
        a, b, u, v = flat.reshape(4, -1)
        c, s, drag = coupling * np.cos(a - b), coupling * np.sin(a - b), p["k2"] * (v - u)
        first = p["g"] * weights[0] * np.sin(a) - s * v**2 - p["k1"] * u + drag
        second = p["g"] * weights[1] * np.sin(b) + s * u**2 - drag
        return np.r_[u, v, np.ravel([outer * first - c * second, inner * second - c * first] / (inner * outer - c**2))]

    states, starts, ahead = table.to_numpy()[:, 1:], np.arange(0, len(table) - 1000, 1000), np.arange(1001)
    motion = solve_ivp(rate, (0, 1), states[starts].T.ravel(), t_eval=ahead / 1000, rtol=1e-8, atol=1e-8).y
    errors = motion.reshape(4, len(starts), -1)[:2] - states[starts[:, None] + ahead, :2].transpose(2, 0, 1)
    return np.degrees([rms(each) for each in errors])


def test_a_fit_to_one_recording_of_the_real_double_pendulum_predicts_the_other():
    first, other, table = (
        pd.read_csv(shared_file(f"data/pendulum_double_multiarm/{name}.csv"))
        for name in ("part1", "part3", "parameters")
    )
    published = dict(zip(table["name"], table["value"], strict=True))
    factors = {"a1": 1.1, "a2": 0.9, "I1": 1.3, "I2": 0.6, "k1": 2, "k2": 3}
    start = {name: factor * published[name] for name, factor in factors.items()}
    fit = kinobs.identify("double_pendulum", first[["t_s", "theta1_rad"]], Options(values=start), fit=list(start))
    before, found, theirs = (prediction_errors(published | each, other) for each in (start, fit.values, {}))
    print(
        f"1 s ahead, in degrees: {before.round(3)} at the start, {found.round(3)} fitted, {theirs.round(3)} published"
    )
    assert np.all(found <= 1.1 * theirs) and np.all(before > 10 * theirs)
