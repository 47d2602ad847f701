"""Each sensor on a swinging arm, against a closed form."""

from math import cos, hypot, pi, sin

import pytest

from sketches import at_start, sketch

ARM = """
bodies.arm = { mass = 2, centre = [0.5, 0] }
joints.a = { type = "revolute", bodies = ["ground", "arm"], at = [0, 0], drawn = 1, stiffness = 4 }
[forces.ram]  # along the arm, so that only the hinge feels it
type = "cylinder"
bodies = ["ground", "arm"]
points = [[0, 0], [1, 0]]
bore = 0.1
rod = 0
pressures = [2e3, 3e3]
[sensors]
"""
TURNED, RATE = 0.6, 3.0
ACCELERATION = (-10 * cos(TURNED) - 4 * TURNED) / 0.5
PUSH = -1e3 * pi / 4 * 0.1**2


@pytest.mark.parametrize(
    ("sensor", "reading"),
    [
        ('type = "encoder", joint = "a"', 1 + TURNED),
        ('type = "tachometer", joint = "a"', RATE),
        ('type = "gyro", body = "arm", axis = [0, 3, -4]', -0.8 * RATE),
        ('type = "accelerometer", body = "arm", at = [2, 0], axis = "x"', 10 * sin(TURNED) - 2 * RATE**2),
        ('type = "accelerometer", body = "arm", at = [2, 0], axis = "y"', 10 * cos(TURNED) + 2 * ACCELERATION),
        ('type = "accelerometer", body = "arm", at = [2, 0], axis = "y", gravity = [0, 0]', 2 * ACCELERATION),
        ('type = "inclinometer", body = "arm"', TURNED),
        (
            'type = "displacement", bodies = ["ground", "arm"], points = [[0, -1], [2, 0]], offset = 0.3',
            hypot(2 * cos(TURNED), 2 * sin(TURNED) + 1) - 0.3,
        ),
        ('type = "position", body = "arm", at = [2, 0], axis = "y"', 2 * sin(TURNED)),
        ('type = "position", body = "ground", at = [2, 0], axis = "y", axes = "arm"', -2 * sin(TURNED)),
        ('type = "velocity", body = "arm", at = [2, 0], axis = "x"', -2 * RATE * sin(TURNED)),
        ('type = "velocity", body = "arm", at = [2, 0], axis = "y", axes = "arm"', 2 * RATE),
        ('type = "force", element = "ram"', -PUSH),
        ('type = "force", joint = "a", axis = "x"', 20 * sin(TURNED) - RATE**2 - PUSH),
        ('type = "torque", joint = "a", axis = "z"', -4 * TURNED),
        ('type = "pressure", cylinder = "ram", chamber = "rod"', 3e3),
        ('type = "expression", value = "a_accel + angular_acceleration(arm).z"', 2 * ACCELERATION),
    ],
)
def test_reading(sensor, reading):
    model = sketch(ARM + f"it = {{ noise = 1, {sensor} }}")
    assert at_start(model, "it", a=1 + TURNED, a_rate=RATE) == pytest.approx([reading], abs=1e-11)
