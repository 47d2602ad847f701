"""A mapping file, in replay and in the firmware."""

from math import nan, radians

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kinobs
from kinobs.host.recordings import read_recording
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.options import MappingFile, Options
from sketches import sketch
from targets.probe import needs
from toolchain import SANITIZERS, STRICT, run_c

CART = sketch("""
name = "cart"
bodies.cart = { mass = 2, centre = [0, 0] }
joints.x = { type = "prismatic", bodies = ["ground", "cart"], at = [0, 0], axis = "x", drive = "push" }
inputs.push = "N"
observer = { step = 1, sensors = ["speed", "accel", "turn"] }
[sensors]
speed = { type = "tachometer", joint = "x", noise = 0.1 }
accel = { type = "accelerometer", body = "cart", at = [0, 0], axis = "x", noise = 0.1 }
turn = { type = "gyro", body = "cart", noise = 0.1 }
spare = { type = "encoder", joint = "x", noise = 0.1 }
""")
MAPPING = """
time = "clock"
[channels]
left = "km/h"
right = { column = "Rechts */ vorn", unit = "km/h" }
[vectors]
imu = { channels = ["u", "v", "w"], mounting = ["180 deg", 0, "30 deg"] }
[signals]
push = { value = "1000 * load", valid = "load < 5" }
speed = { value = "(left + right) / 2", valid = ["fault == 0", "ok"] }
accel = "imu.x"
turn = { column = "Gier [rad/s]", unit = "deg/s", trust_log = false, sign = -1, offset = "2 deg/s" }
spare = "absent"
"""
LOG = {
    "row": [7, 8, 9, 10, 11],
    "clock": [0, 1, 2, 3, 4],
    "load": [nan, 1, 9, nan, 2],
    "left [m/s]": [10, 10, 20, 20, 20],
    "Rechts */ vorn": [nan, 72, nan, 36, 36],
    "fault": [0, 0, nan, 1, 0],
    "ok": [1, 1, 1, 1, 0],
    "u": [2, 0, 0, nan, 2],
    "v": [0, 2, 0, nan, 2],
    "w": [0, 0, 2, nan, 2],
    "Gier [rad/s]": [12, 2, nan, -88, 2],
}
EXPECTED = {
    "push": [nan, 1000, 1000, 1000, 2000],
    "speed": [nan, 15, 20, nan, nan],
    "accel": [3**0.5, 1, 0, nan, 3**0.5 + 1],
    "turn": [radians(-10), 0, nan, radians(90), 0],
}


def options(text, **others):
    return Options(mapping=MappingFile(text, "map.toml"), **others)


def mapped(precision="single"):
    samples = read_recording(LOG, kinobs.build(CART, options(MAPPING, precision=precision)).interface).samples
    return np.column_stack([samples.inputs, np.where(samples.fresh, samples.sensors, nan)]).T


@pytest.mark.parametrize(("precision", "real"), [("single", np.float32), ("double", np.float64)])
def test_units_signs_offsets_rotations_expressions_and_conditions(precision, real):
    rounding = 8 * np.finfo(real).eps
    assert_allclose(mapped(precision), list(EXPECTED.values()), rtol=rounding, atol=rounding)


def test_the_firmware_sees_the_bits_that_a_replay_does(tmp_path):
    channels = {name: LOG[name] for name in ("load", "fault", "ok", "u", "v")}
    channels |= {
        "left": np.multiply(LOG["left [m/s]"], 3.6),
        "right": LOG["Rechts */ vorn"],
        "turn": LOG["Gier [rad/s]"],
    }
    rows = [
        "{"
        + "".join(
            f".{name} = {x[row]:.1f}F, .{name}_fresh = true, " for name, x in channels.items() if x[row] == x[row]
        )
        + "}"
        for row in range(5)
    ]
    program = f"""#include <math.h>
    #include <stdio.h>
    #include "cart_mapping.h"
    static void show(float value, bool fresh) {{ printf("%a ", (double)(fresh ? value : NAN)); }}
    int main(void) {{
        static const cart_channels rows[] = {{{", ".join(rows)}}};
        static cart_mapper mapper;
        cart_inputs in = {{.push = NAN}};
        for (int row = 0; row < 5; row++) {{
            cart_map(&mapper, &rows[row], &in);
            show(in.push, true); show(in.speed, in.speed_fresh);
            show(in.accel, in.accel_fresh); show(in.turn, in.turn_fresh);
        }}
    }}
    """
    printed = run_c(program, kinobs.generate(CART, options(MAPPING), self_test=False), tmp_path, *STRICT, *SANITIZERS)
    assert_array_equal(np.reshape([float.fromhex(word) for word in printed.split()], (5, 4)).T, mapped())


def test_a_mapped_log_runs_on_a_target_too(tmp_path, monkeypatch):
    on_host = kinobs.run(CART, LOG, options(MAPPING))
    monkeypatch.setenv("KINOBS_CACHE", str(tmp_path))
    assert_array_equal(kinobs.run(CART, LOG, options(MAPPING), target=needs("cortex-m4f")).values, on_host.values)


def test_new_names_alone_add_no_code():
    plain = kinobs.generate(CART, self_test=False)
    renamed = kinobs.generate(
        CART, options('signals = { speed = "V", turn = { column = "Gier Rate" } }'), self_test=False
    )
    assert [signal.column for signal in renamed.interface.sensors] == ["V", "accel", "Gier Rate"]
    assert {name for name, text in renamed.files.items() if plain.files.get(name) != text} == {"manifest.json"}


def test_a_condition_that_never_holds_is_noted():
    recording = read_recording(LOG | {"ok": [0] * 5}, kinobs.build(CART, options(MAPPING)).interface)
    assert "finds no sample of 'speed' valid" in recording.notes[0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('sped = "v"', "signals: unknown sensor or input 'sped'; did you mean 'speed'"),
        ('speed = { column = "v", unit = "deg" }', "signals.speed: wrong unit"),
        ('speed = { column = "v", unit = "furlongs an hour" }', "signals.speed: cannot convert the unit"),
        ('speed = { value = "v", offset = "1 deg/s" }', "signals.speed.offset: wrong unit"),
        ('speed = { value = "v", offset = "w" }', "signals.speed.offset: must be a number"),
        ('speed = { value = "v", unit = "km/h" }', r"signals.speed: .* belong under \[channels\]"),
        ('speed = { value = "v", sign = 2 }', "signals.speed.sign"),
        ('speed = "3"', "signals.speed: reads no channel"),
        ('speed = "imu.x"', "signals.speed: unknown vector 'imu'"),
        ("speed = \"open('x')\"", "signals.speed: cannot read"),
        ("speed = ", "is not valid TOML"),
    ],
)
def test_a_mistake_is_named(line, message):
    with pytest.raises(KinobsError, match=f"^map.toml: {message}"):
        kinobs.generate(CART, options(f"[signals]\n{line}"), self_test=False)
