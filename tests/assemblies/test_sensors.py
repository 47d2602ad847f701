"""Magnetometers, GNSS and toothed wheels."""

import tomllib

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import CubicHermiteSpline
from scipy.spatial.transform import Rotation

import kinobs
from command_line import exit_code
from sketches import assert_within, at_start, rms
from support import shared_file

FLYER = """gravity = [0, 0, -10]
observer.step = 0.01
bodies.hull = { mass = 1, centre = [0, 0, 0], inertia = 1 }
joints.p = { type = "free", bodies = ["ground", "hull"], at = [0, 0, 0], angles = "zyx" }
[sensors]
mag = { type = "magnetometer", body = "hull", field = [0, "20 uT", "-43 uT"], axes = ["y", "-z"], noise = "1 uT" }
gps = { type = "gnss", body = "hull", at = [1, 0, 0], east = "y", north = "x", noise = 0.5, velocity_noise = 0.1 }
"""


def test_a_magnetometer_reads_the_field_in_its_own_axes():
    found = at_start(kinobs.assemble(tomllib.loads(FLYER)), "mag_x", "mag_y", "mag_z", p_rz=2.0, p_ry=0.3, p_rx=-1.0)
    x, y, z = Rotation.from_euler("ZYX", [2.0, 0.3, -1.0]).inv().apply([0, 20e-6, -43e-6])
    assert_within(found, [y, -z, -x], 1e-17)


def test_a_receiver_reads_its_antenna_in_north_east_down_axes():
    names = [f"gps_{kind}{axis}" for kind in ("", "v_") for axis in ("east", "north", "up")]
    local = FLYER.replace("east =", f"channels = {[name[4:] for name in names]}, east =")
    found = at_start(kinobs.assemble(tomllib.loads(local)), *names, p_x=5, p_z=-2, p_rz=np.pi / 2, p_rz_rate=3)
    assert_within(found, [1, 5, 2, 0, -3, 0], 1e-12)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"20 uT"', '"20 m"', "sensors.mag.field: wrong unit"),
        ('"-z"]', '"y"]', "sensors.mag.axes: must be at right angles"),
        ("east =", 'channels = ["nort"], east =', "sensors.gps.channels: unknown channel 'nort'"),
        (", velocity_noise = 0.1", "", "sensors.gps: the key 'velocity_noise' is missing"),
    ],
)
def test_mistakes_name_the_sensor(old, new, message):
    with pytest.raises(kinobs.KinobsError, match=message):
        kinobs.assemble(tomllib.loads(FLYER.replace(old, new)))


@pytest.mark.parametrize(
    ("noise", "options"), [("0.03 deg", []), pytest.param("0.3 deg", ["--exact-model"], marks=pytest.mark.slow)]
)
def test_edge_times_place_a_crank_within_1_2_mrad_and_the_gap_is_no_fault(tmp_path, noise, options):
    log = pd.read_csv(shared_file("cases/machines/crank.csv"))
    # What a capture timer would have measured: the time since the shaft passed the tooth.
    edges, times = log.dropna(subset="tooth"), CubicHermiteSpline(log.ref_theta, log.t_s, 1 / log.ref_theta_rate)
    passed = edges.ref_theta - (edges.ref_theta - edges.tooth + np.pi) % (2 * np.pi) + np.pi
    log["tooth_age"] = edges.t_s - times(passed)
    log.filter(regex="^(?!ref_)").to_csv(tmp_path / "log.csv", index=False)
    # The file's noise covers the turn within a step. With edge times, only the wheel's own error is left.
    wheel = 'type = "toothed_wheel", teeth = 60, missing = 2, min_speed = "600 rpm", edge_times = true'
    text = shared_file("cases/machines/crank.toml").read_text(encoding="utf-8")
    (tmp_path / "crank.toml").write_text(text.replace('type = "encoder"', wheel).replace("0.3 deg", noise))
    assert exit_code("run", tmp_path / "crank.toml", tmp_path / "log.csv", "--out", tmp_path / "out.csv", *options) == 0
    found = pd.read_csv(tmp_path / "out.csv")[2000:]
    assert_within(rms((found.theta - log.ref_theta[2000:] + np.pi) % (2 * np.pi) - np.pi), 0, 1.2e-3)
    assert found.theta_valid.all() and not found.status.any()
    assert exit_code("verify", tmp_path / "crank.toml", *options) == 0
