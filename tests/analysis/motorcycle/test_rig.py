import json

import numpy as np
import pandas as pd
import pytest
from scipy.signal import butter, sosfiltfilt

from kinobs import KinobsError, Options, write_log
from kinobs.analysis.motorcycle.load_identification import FADE, REST, identify_loads
from kinobs.analysis.motorcycle.ride import ride
from kinobs.analysis.motorcycle.rider import Style
from kinobs.analysis.motorcycle.rig import DurabilityRig
from kinobs.cli import main
from motorcycles import machine

STEP = 0.002
OPTIONS = Options(step=STEP)


@pytest.fixture(scope="module")
def rig():
    return DurabilityRig("motorcycle", OPTIONS)


@pytest.mark.parametrize(
    "ends", [("fork", "swinging_arm"), pytest.param(("tesi", "paralever"), marks=pytest.mark.slow)]
)
def test_the_drive_reproduces_a_rough_road(ends):
    tables, own = machine(*ends)
    for end in ("front", "rear"):  # twice as firm in rebound, so that the rig's linear model is not enough
        rate = own[end]["shock"].pop("damping")
        own[end]["shock"]["damper_curve"] = [[-1, -0.6 * rate], [0, 0], [1, 1.2 * rate]]
    log = ride(tables, "straight:75", Style(speed=15), OPTIONS, roughness="B").truth.log()
    rig = DurabilityRig(tables, OPTIONS)
    found = identify_loads(rig, rig.read_targets(log))
    print("worst error in each iteration:", [round(max(each.values()), 3) for each in found.errors])
    assert found.has_converged and len(found.targets) == 6
    assert 1 < len(found.errors) <= 10
    # The drive, played afresh, against the recording itself.
    played, start, fade = rig.play(found.drive), round(REST / STEP), round(2 * FADE / STEP)
    band = butter(2, [1, 40], "bandpass", fs=1 / STEP, output="sos")
    for name in found.targets:
        recorded = sosfiltfilt(band, log[f"ref_{name}"])[fade:-fade]
        error = sosfiltfilt(band, played[name][start:-start])[fade:-fade] - recorded
        print(name, f"{np.std(error) / np.std(recorded):.1%}")
        assert np.std(error) < 0.05 * np.std(recorded)


@pytest.mark.parametrize("front", ["hossack", "telelever", "tesi"])
def test_the_rig_holds_any_machine_and_carries_its_weight(front):
    rig = DurabilityRig(machine(front, "paralever")[0], OPTIONS)
    at_rest = rig.play({"front_vertical": np.zeros(5)})
    weight = at_rest["front_vertical_force"] + at_rest["rear_vertical_force"]
    assert weight == pytest.approx((253.65 + 15) * 9.81)


def test_slow_shaking_lifts_the_whole_machine(tmp_path, capsys):
    time = np.arange(0, 3, 0.02)
    lift = 0.05 * (1 - np.cos(np.pi * time / 1.5)) ** 2 / 2
    write_log(tmp_path / "drive.csv", {"t_s": time, "front_vertical": lift, "rear_vertical": lift})
    with pytest.raises(SystemExit) as exit:
        main(
            [
                "rig",
                "motorcycle",
                "--step",
                "2ms",
                "--drive",
                str(tmp_path / "drive.csv"),
                "--out",
                str(tmp_path / "out.csv"),
                "--json",
            ]
        )
    out = pd.read_csv(json.loads(capsys.readouterr().out)["out"])
    assert exit.value.code == 0
    assert out["front_axle_az"].min() == pytest.approx(-0.1 * (np.pi / 1.5) ** 2, rel=0.05)


def test_the_frequency_response_is_what_the_rig_does(rig):
    time = np.arange(0, 3, STEP)
    played = rig.play({"rear_vertical": 0.001 * np.sin(2 * np.pi * 8 * time)})["rear_travel"][-500:]
    measured = 2j * np.mean(played * np.exp(-2j * np.pi * 8 * time[-500:])) / 0.001
    assert rig.frequency_response(["rear_travel"], np.array([8.0]))[0, 0, 1] == pytest.approx(measured, rel=0.01)


def test_bad_drives_and_targets_are_refused(rig):
    with pytest.raises(KinobsError, match=r"drive\.rear_vertical: goes beyond the stroke"):
        rig.play({"rear_vertical": np.array([0, 20.0])})
    with pytest.raises(KinobsError, match="has none of the columns front_vertical"):
        rig.read_drive({"t_s": np.arange(3.0), "left": np.zeros(3)})
    with pytest.raises(KinobsError, match="did you mean 'rear_travel'"):
        rig.read_targets({"t_s": np.arange(3.0)}, ["rear_travle"])
    with pytest.raises(KinobsError, match="must vary"):
        identify_loads(rig, {"rear_travel": np.zeros(2000)})
