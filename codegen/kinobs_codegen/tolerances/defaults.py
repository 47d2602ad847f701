"""The standard deviation of each kind of quantity whose tolerance the model does not state."""

import math

from kinobs_codegen.model.sensors import Accelerometer, Gyro

MASS, INERTIA = 0.05, 0.1
CENTRE = 0.02
"""Of the centre's distance from the body's nearest joint, along each axis."""
RADIUS = 0.01
"""Of a rolling wheel."""
BY_KEY = {"stiffness": 0.08, "damping": 0.25, "friction": 0.25, "inertia": INERTIA}
FORCE_LAW = 0.15
"""Of a force that is an expression in the motion."""
UNMODELLED = 0.01
"""Of gravity: what forces that the model lacks do to each degree of freedom, at the mechanism's own length."""

INPUT_GAIN, SENSOR_GAIN = 0.03, 0.005
MOUNTING = math.radians(0.2)
BIAS_PER_NOISE, ZERO_PER_NOISE = 0.6, 1.0
"""The second is an encoder's."""
BIAS_RANGE: dict[type, tuple[float, float]] = {Gyro: (math.radians(0.05), math.radians(1)), Accelerometer: (0.02, 0.3)}
"""The noise of these is often vibration, which says nothing of the bias. All are for a sensor with no `bias`."""
