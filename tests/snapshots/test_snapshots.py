"""Any change of the generated C, or of a bit of its estimates, shows here. `--refresh-snapshots` accepts it.

These tests notice change. Whether the estimates are right is for the others to say.
"""

import zlib
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from kinobs import Options, load
from kinobs.host.building import load_bundle
from kinobs.host.generation import generate_code
from kinobs.simulation import seeded_samples
from kinobs.support.samples import Samples
from sketches import sketch

FOLDER = Path(__file__).parent
STEPS = 600
TOP = """
gravity = [0, 0, -10]
bodies.top = { mass = 1, centre = [0, 0, -0.1], inertia = [0.02, 0.03, 0.04] }
joints.ball = { type = "spherical", bodies = ["ground", "top"], at = [0, 0, 0] }
sensors.imu = { type = "imu", body = "top", at = [0, 0, 0], accelerometer_noise = 0.05, gyro_noise = 0.005 }
sensors.north = { type = "expression", value = "local(top, [1, 0, 0]).y", noise = 0.01, delay = 0.03 }
start = { ball_rx = 0.4, ball_rz_rate = 2 }
"""
CASES = {
    "pendulum": ("pendulum", Options()),
    "four_bar_cekf": ("four_bar", Options(filter="cekf", values={"start_error": 2.5})),
    "five_bar_ukf": ("five_bar", Options(filter="ukf")),
    "five_bar_multirate": ("five_bar", Options(covariance_step=0.015, estimate=["g"], sensors=["gyro1", "encoder2"])),
    "quarter_car_cdkf": ("quarter_car", Options(filter="cdkf", adaptive=True)),
    "car_basic": ("car_basic", Options()),
    "excavator_ssukf": ("excavator", Options(filter="ssukf")),
    "top_delayed": (sketch(TOP), Options()),
}
SOURCES = ["pendulum", "five_bar_ukf", "five_bar_multirate"]


@pytest.fixture
def is_refreshing(request):
    return request.config.getoption("--refresh-snapshots")


@cache
def bundle_of(case):
    return generate_code(*CASES[case])


def samples_of(case, is_refreshing):
    """They are stored, so that a change of the simulation changes nothing here. A sensor jumps, and later drops out."""
    path, step = FOLDER / "samples" / f"{case}.npz", bundle_of(case).interface.step
    if is_refreshing and not path.exists():
        samples = seeded_samples(load(CASES[case][0]), CASES[case][1], duration=STEPS * step)
        samples.sensors[400:430, 0] += 50 * samples.sensors[:, 0].std()
        samples.sensors[500:510, -1] = np.nan
        path.parent.mkdir(exist_ok=True)
        np.savez_compressed(path, inputs=samples.inputs.astype("f4"), sensors=samples.sensors.astype("f4"))
    stored = np.load(path)
    samples = Samples(np.arange(len(stored["sensors"])) * step, stored["inputs"], stored["sensors"], None)
    return replace(samples, fresh=np.isfinite(samples.sensors))


def assert_as_stored(path, text, is_refreshing):
    if is_refreshing:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="\n")
    assert text == path.read_text(encoding="utf-8")


@pytest.mark.parametrize("case", CASES)
def test_the_estimates_keep_their_bits(case, is_refreshing):
    """Every 50th step, with a checksum of all that the steps up to it gave."""
    found, lines = (
        load_bundle(bundle_of(case)).replay(samples_of(case, is_refreshing)),
        ["step,status,checksum,first,std"],
    )
    for step in range(0, len(found.time), 50):
        parts = (found.status, found.values, found.stds, found.valid, found.faults)
        checksum = zlib.crc32(b"".join(part[: step + 1].tobytes() for part in parts))
        lines.append(f"{step},{found.status[step]},{checksum:08x},{found.values[step, 0]},{found.stds[step, 0]}")
    assert_as_stored(FOLDER / "replays" / f"{case}.csv", "\n".join([*lines, ""]), is_refreshing)


@pytest.mark.parametrize("case", SOURCES)
def test_the_generated_sources_keep_their_text(case, is_refreshing):
    """The filter is left out, since it is in the repository as it is."""
    bundle = bundle_of(case)
    for ending in (".h", ".c", "_model.h"):
        name = bundle.interface.prefix + ending
        text = bundle.files[name].replace(bundle.interface.model_hash, "HASH")
        text = text.rpartition("/* ---- The functions")[2]
        text = text.replace(bundle.interface.model_hash[:8].upper(), "ID")
        assert_as_stored(FOLDER / "sources" / case / f"{name}.txt", text, is_refreshing)
