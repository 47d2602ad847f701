"""Noise settings from logs."""

import json

import numpy as np
import pytest

import kinobs
import oscillator as linear
from command_line import command
from kinobs import KinobsError, Options
from sketches import rms
from support import shared_file

TRUE = {
    "ruler_noise": linear.POSITION_NOISE,
    "tacho_noise": linear.SPEED_NOISE,
    "x_process_noise": linear.PROCESS_NOISE,
}
WRONG = Options(values={"ruler_noise": 1.0, "tacho_noise": 0.002, "x_process_noise": 0.01})
MODEL = linear.oscillator()


def test_it_finds_the_noise_from_far_off_and_from_several_logs():
    fit = kinobs.tune(MODEL, [linear.oscillator_log(10_000, seed) for seed in (0, 1)], WRONG)
    assert fit.values == pytest.approx(TRUE, rel=0.05)
    assert [each.nis for each in fit.after] == pytest.approx([1, 1], abs=0.03)
    assert not fit.warnings


def test_outliers_gaps_and_a_bad_start_do_not_move_it():
    log, random = linear.oscillator_log(20_000), np.random.default_rng(1)
    for name in ("ruler", "tacho"):
        log[name][random.random(20_000) < 0.02] += 100
        log[name][:100] += 30 * random.standard_normal(100)
        log[name][5000:5200] = np.nan
    fit = kinobs.tune(MODEL, log, WRONG)
    assert fit.values == pytest.approx(TRUE, rel=0.07)
    assert [each.outlier_share for each in fit.after] == pytest.approx([0.02, 0.02], abs=0.005)


def test_it_reads_no_truth():
    log = linear.oscillator_log(1000)
    spoilt = log | {"ref_x": ["unreadable"] * 1000, "ref_x_rate": -log["ref_x_rate"]}
    assert kinobs.tune(MODEL, spoilt).values == kinobs.tune(MODEL, log).values


def test_it_changes_only_the_chosen_settings():
    fit = kinobs.tune(MODEL, linear.oscillator_log(1000), WRONG, fit=["*_process_noise", "tacho_noise"])
    assert list(fit.noise) == ["tacho_noise", "x_process_noise"]
    assert fit.values["ruler_noise"] == 1.0


def test_it_says_when_the_model_misses_something():
    log = linear.oscillator_log(3000, disturbance=20 * np.sin(0.1 * np.arange(3000)))
    assert any("not white" in warning for warning in kinobs.tune(MODEL, log).warnings)


def test_it_says_when_other_noise_takes_over_from_a_state():
    fit = kinobs.tune("quarter_car", kinobs.simulate("quarter_car", duration=3))
    assert any("estimate of road is now next to nothing" in warning for warning in fit.warnings)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"fit": ["ruler_nose"]}, "did you mean 'ruler_noise'"),
        ({"skip": 99}, "0 samples are left after --skip"),
        ({"skip": -1}, "--skip: must be zero or more"),
        ({"options": Options(values={"x_process_noise": 0}), "fit": ["x_process_noise"]}, "is zero; give it a value"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(KinobsError, match=message):
        kinobs.tune(MODEL, linear.oscillator_log(300), **arguments)


def test_the_command_writes_a_file_for_settings_and_keeps_what_it_was_given(tmp_path, capsys):
    log, out, page = tmp_path / "log.csv", tmp_path / "tuned.toml", tmp_path / "page.html"
    kinobs.write_log(log, kinobs.simulate("four_bar", duration=4))
    (tmp_path / "old.toml").write_text('[values]\nstart_error = "2 deg"\n')
    given = ["--settings", tmp_path / "old.toml", "--set", "g=9.5", "--unknown-forces"]
    result = command(capsys, "tune", "four_bar", log, "--out", out, "--report", page, "--json", *given)
    values = kinobs.read_settings(out)
    assert result.code == 0 and values == json.loads(result.out)["values"]
    assert (values["start_error"], values["g"]) == ("2 deg", 9.5)
    assert values["gyro1_noise"] == pytest.approx(9.839e-4, rel=0.15)
    assert "z1_force_process_noise" in page.read_text(encoding="utf-8")

    before = out.read_bytes(), log.read_bytes()
    assert command(capsys, "tune", "four_bar", log, "--out", out, "--fit", "nothing").code == 2
    assert command(capsys, "tune", "four_bar", log, "--out", log).code == 2
    assert (out.read_bytes(), log.read_bytes()) == before
    assert not list(tmp_path.glob(".*"))


# The toolbox's best RMSE after 2 s, in mrad, from the data's README.
CASES = [
    ("four_bar", ["encoder1"], 5.19),
    ("four_bar", ["gyro1"], 0.41),
    ("four_bar", ["gyro_crank"], 2.48),
    ("four_bar", ["accel_radial", "accel_tangential"], 2.23),
    ("five_bar", ["encoder1", "encoder2"], 6.78),
    ("five_bar", ["gyro1", "gyro2"], 1.21),
]


def ratios_to_the_toolbox(**extra):
    ratios = []
    for model, sensors, best in CASES:
        table = np.genfromtxt(shared_file(f"data/linkages/{model}.csv"), delimiter=",", names=True)
        log = {name: table[name] for name in ["t_s", *sensors]}
        fit = kinobs.tune(model, log, Options(sensors=sensors, values={"g": 8.81, "start_error": 0.19635}, **extra))
        found = kinobs.run(model, log, Options(sensors=sensors, values=fit.values, **extra))
        angles = [name for name in ("z1", "z2") if f"ref_{name}" in table.dtype.names]
        error = 1e3 * np.mean([rms((found[name] - table[f"ref_{name}"])[table["t_s"] > 2]) for name in angles])
        print(f"{model} {sensors}: {error:.3g} mrad, ratio {error / best:.2f}")
        ratios.append(error / best)
    print(f"geometric mean {np.exp(np.mean(np.log(ratios))):.3f}")
    return max(ratios), np.exp(np.mean(np.log(ratios)))


def test_with_unknown_forces_it_beats_the_toolbox_on_the_linkage_benchmark():
    worst, mean = ratios_to_the_toolbox(unknown_forces=True)
    assert worst <= 1.1 and mean <= 0.5


def test_told_that_gravity_is_what_is_wrong_it_beats_the_toolbox_threefold():
    worst, mean = ratios_to_the_toolbox(estimate=["g"])
    assert worst < 1 and mean <= 1 / 3
