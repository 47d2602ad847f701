"""The direction of wheel speeds that have no sign.

A car that is pushed backward from rest is taken to reverse, and goes on so until it stops. Around that stop the
wheel speeds count for little, and the IMU carries the speed through zero.
"""

from collections.abc import Mapping

from kinobs.assemblies.base import Parts

AT_REST = 0.2
"""In m/s. A sensor's rectified noise must not be able to hold the estimate beyond this."""
LEAST_PUSH = 0.3
"""In m/s²."""
NOISE, MOST_FACTOR = 0.001, 300.0
"""In m/s/√Hz, and the factor on it while the direction is in doubt. Otherwise that factor is zero."""


def direction(push: str, radii: Mapping[str, float]) -> Parts:
    """`push` is the forward acceleration, and `radii` are those of the wheels that tachometers read."""
    speed = "chassis_x_speed"
    # The doubt reaches further than the change of sign, whose jump would otherwise pass for a sensor's fault.
    is_in_doubt = f"max(({push}) < -{LEAST_PUSH / 2}, {speed} < -{AT_REST / 2}) * (abs({speed}) < {2 * AT_REST})"
    variables = {
        "car_reverses": f"{speed} < where(({push}) < -{LEAST_PUSH}, {AT_REST}, -{AT_REST})",
        "wheel_noise_factor": f"{MOST_FACTOR} * {is_in_doubt}",
    }
    return {
        "variables": variables,
        "observer": {
            "negative_while": dict.fromkeys(radii, "car_reverses"),
            "model_noise": {name: NOISE / radius for name, radius in radii.items()},
            "noise_factors": dict.fromkeys(radii, "wheel_noise_factor"),
        },
    }
