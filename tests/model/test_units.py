"""Units, as engineers type them, and new values from --set."""

import math

import pytest

import kinobs
from hatch import hatch_file
from kinobs import KinobsError, Options
from kinobs.host.generation import generate_code
from kinobs_codegen.physics.scope import Scope

# By the definitions of 1959.
POUND, INCH, G = 0.45359237, 0.0254, 9.80665


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return hatch_file(tmp_path_factory.mktemp("units"))


@pytest.mark.parametrize(
    ("text", "unit", "expected"),
    [
        ("25 N/mm", "N/m", 25e3),
        ("30°", "rad", math.pi / 6),
        ("60 RPM", "rad/s", math.tau),
        ("180 dps", "rad/s", math.pi),
        ("2 turn/s", "rad/s", 2 * math.tau),
        ("36 km/h", "m/s", 10),
        ("2e-3 g0", "m/s^2", 2e-3 * G),
        ("9.81 m/s2", "m/s^2", 9.81),
        ("9.81 m/s²", "m/s^2", 9.81),
        ("12 Kg", "kg", 12),
        ("11 lbf/in", "N/m", 11 * POUND * G / INCH),
        ("200bar", "Pa", 2e7),
        ("30 L/min", "m^3/s", 5e-4),
        ("3 Nm", "N m", 3),
        ("3 N.m", "N m", 3),
        ("3 kNm", "N m", 3e3),
        ("3 mNm", "N m", 3e-3),
        ("3 Ncm", "N m", 3e-2),
        ("3 Nmm/deg", "N m/rad", 0.54 / math.pi),
        ("3 Nm/(rad/s)", "N m s/rad", 3),
        ("3 Nms/rad", "N m s/rad", 3),
        ("3 Ns/mm", "N s/m", 3e3),
        ("3 gcm2", "kg m^2", 3e-7),
        ("3 kg·m²", "kg m^2", 3),
        ("3 1/min", "1/s", 0.05),
        ("5 %", "", 0.05),
        ("3 N/m * L", "N", 2.7),  # the model has a parameter m, which does not hide the metre
    ],
)
def test_conversion(text, unit, expected, path):
    assert Scope(kinobs.load(path), {}, {}).number(text, unit) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("text", "unit", "cause"),
    [
        ("250 kg", "N", "'250 kg' is in kg, but this needs N"),
        ("m * L", "kg m^2", "is in kg m, but this needs kg m\\^2"),
        ("L + m", "m", "cannot add m and kg"),
        ("2 mg", "m/s^2", "g0 is"),
        ("10 Hz", "rad/s", "radians or turns"),
        ("2 N / mm", "N/m", "no spaces around"),
        ("2 k", "N/m", "wrong unit"),
        ("20 degC", "K", "offset"),
        ("2 furlongz", "m", "unknown unit 'furlongz'"),
    ],
)
def test_refusal(text, unit, cause, path):
    with pytest.raises(KinobsError, match=cause):
        Scope(kinobs.load(path), {}, {}).number(text, unit)


def test_set_reaches_tunable_parameters_and_settings(path):
    values = {"k": "3 N/mm", "gyro_noise": "1 deg/s", "hinge_initial": "-45 deg", "motor_process_noise": 0, "gate": 4}
    found = {signal.name: signal.value for signal in generate_code(path, Options(values=values)).interface.parameters}
    assert [found[name] for name in values] == pytest.approx([3000, math.pi / 180, -math.pi / 4, 0, 4])


@pytest.mark.parametrize("length", [0.5, "50 cm", "m * 0.5 m / 12 kg"])
def test_set_moves_the_points_that_depend_on_it(length, path):
    log = kinobs.simulate(path, Options(values={"L": length}), duration=0.005)
    assert log["ref_height"][0] == pytest.approx(0.5 * math.sin(math.radians(30)))


@pytest.mark.parametrize(
    ("call", "values", "message"),
    [
        (generate_code, {"L": "2 kg"}, "parameters.L: wrong unit: '2 kg' cannot be converted to m"),
        (generate_code, {"L": math.nan}, "parameters.L: needs a finite number"),
        (generate_code, {"gyro_noise": "1 deg"}, "--set gyro_noise: wrong unit"),
        (generate_code, {"gyro_noise": 0}, "--set gyro_noise: must be above zero"),
        (generate_code, {"gyro_nois": 1}, "--set: unknown .* did you mean 'gyro_noise'"),
        (kinobs.simulate, {"l": 1}, "--set: unknown .* did you mean 'L'"),
        (kinobs.linearise, {"l": 1}, "--set: unknown .* did you mean 'L'"),
    ],
)
def test_set_refuses(call, values, message, path):
    with pytest.raises(KinobsError, match=f"hatch.toml: .*{message}"):
        call(path, Options(values=values))
