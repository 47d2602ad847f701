"""Tolerances and data-sheet figures, as engineers write them."""

import math

import numpy as np
import pytest

import kinobs
from kinobs import KinobsError, Options
from kinobs_codegen.filters.drafting import draft
from kinobs_codegen.physics.resolution import resolve
from sketches import samples_of, sketch

BOB = """
bodies.bob = {{ mass = {mass}, centre = [0, -1] }}
joints.angle = {{ type = "revolute", bodies = ["ground", "bob"], at = [0, 0] }}
sensors.gyro = {{ type = "gyro", body = "bob", {gyro} }}
observer = {{ exact_model = false, process_noise = 0.1 }}
"""


def bob(mass="2", gyro="noise = 0.01", more=""):
    return sketch(BOB.format(mass=mass, gyro=gyro) + more)


@pytest.mark.parametrize(
    "text",
    ["12 kg ± 10 %", "12kg±10%", "12 kg +- 10 %", "12 kg +/- 1.2 kg", "12 ± 1.2 kg", "12000 g ± 1200", "(12 ± 1.2) kg"],
)
def test_a_tolerance_is_the_bound_of_an_even_spread(text):
    system = resolve(bob('"m"', more=f'parameters.m = {{ value = "{text}", estimate = true }}'))
    assert system.states["m"].value == pytest.approx(12)
    assert system.states["m"].std == pytest.approx(1.2 / math.sqrt(3), rel=1e-5)


def test_arithmetic_that_only_looks_like_one_stays_arithmetic():
    system = resolve(bob('"m"', more='parameters = { a = 3, m = { value = "a+-0.5", tunable = true } }'))
    assert system.parameters["m"].value == 2.5


@pytest.mark.parametrize(
    ("mass", "cause"),
    [("2 kg ± 5 mm", "wrong unit"), ("2 kg ±", "one tolerance"), ("2 ± 1 ± 3", "one tolerance"), ("2 ± x", "'x'")],
)
def test_a_bad_tolerance_is_refused_at_its_place(mass, cause):
    with pytest.raises(KinobsError, match=rf"bodies\.bob\.mass.*{cause}"):
        draft(bob(f'"{mass}"'), Options())


def test_other_spellings():
    given = 'parameters = { a = 3, m = "a +- 1", b = { value = 12, std = "10 %" }, c = "2 ± 1000 ppm" }'
    design = draft(bob('"m + b + c"', 'noise = "± 0.01", gain_error = "±1 %", range = "±90 deg/s"', given), Options())
    root = math.sqrt(3)
    assert [s.std for s in design.budget.sources] == pytest.approx([1 / root, 1.2, 0.002 / root, 0.01 / root], rel=1e-4)


@pytest.mark.parametrize(("figure", "cause"), [("gain_error = 2", "write its unit"), ('resolution = "12 bit"', "step")])
def test_a_figure_in_the_wrong_terms_is_refused(figure, cause):
    with pytest.raises(KinobsError, match=cause):
        draft(bob(gyro=f"noise = 0.01, {figure}"), Options())


def test_a_new_value_keeps_the_tolerance():
    model = bob('"m"', more='parameters.m = "2 kg ± 0.3 kg"')
    (source,) = draft(model, Options(values={"m": 3})).budget.sources
    assert (source.place, source.std) == ("parameters.m", pytest.approx(0.3 / math.sqrt(3), rel=1e-5))


def test_the_parts_of_an_assembly_share_its_tolerance():
    tables = kinobs.loading.modelfile.read_tables("race_car_planar")
    tables["assemblies"]["car"]["track"] = "1.35 m ± 10 mm"
    assert kinobs.assemble(tables).parameters["car_track"].value == "1.35 m"


@pytest.mark.parametrize(
    ("figures", "noise"),
    [
        ('noise_density = "0.01 deg/s/√Hz"', math.radians(0.01) * math.sqrt(50)),
        ('noise_density = "0.01 deg/s/sqrt(Hz)", rate = "20 Hz"', math.radians(0.01) * math.sqrt(10)),
        ("noise = 0.03, resolution = 0.12", math.sqrt(0.03**2 + 0.12**2 / 12)),
    ],
)
def test_noise_from_a_data_sheet(figures, noise):
    assert resolve(bob(gyro=figures)).channels[0].noise == pytest.approx(noise)


def test_g_in_an_accelerometers_figures_is_gravity():
    imu = """sensors.imu = { type = "imu", body = "bob", at = [0, 0], channels = ["ax"], accelerometer_range = "4 g", \
accelerometer_noise_density = "100 µg/√Hz" }"""
    channel = resolve(bob(more=imu)).channels[1]
    assert (channel.noise, channel.range) == pytest.approx((100e-6 * 9.80665 * math.sqrt(50), 4 * 9.80665))


def test_a_saturated_sample_is_not_used():
    observer = kinobs.build(bob(gyro="noise = 0.01, range = 0.05"))
    readings = 0.1 * np.sin(math.sqrt(10) * 0.01 * np.arange(400))
    clipped = observer.replay(samples_of(0.01, np.clip(readings, -0.05, 0.05)))
    observer.reset()
    missing = observer.replay(samples_of(0.01, np.where(np.abs(readings) < 0.04995, readings, np.nan)))
    assert np.array_equal(clipped.values, missing.values)
    assert np.abs(clipped["angle_rate"] - readings)[200:].max() < 0.005
