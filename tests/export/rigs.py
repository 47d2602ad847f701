"""Small models that together use every feature of the generator, and their bundles."""

import json
from functools import cache

import kinobs
from sketches import sketch

BARE = """
name = "bare"
bodies.bob = { mass = 1, centre = [0, -1] }
joints.angle = { type = "revolute", bodies = ["ground", "bob"], at = [0, 0] }
sensors.gyro = { type = "gyro", body = "bob", noise = 0.01 }
start.angle = 1
"""
RICH = """
name = "rich"
inputs.torque = "N m"
parameters.length = { value = "1 m", tunable = true }
parameters.drag = { value = 0.2, estimate = true }
bodies.bob = { mass = 1, centre = [0, "-length"] }
joints.angle = { type = "revolute", bodies = ["ground", "bob"], at = [0, 0], drive = "torque", damping = "drag" }
sensors.gyro = { type = "gyro", body = "bob", noise = 0.01, bias = { std = 0.1, noise = 1e-4 } }
sensors.encoder = { type = "encoder", joint = "angle", noise = 0.005, delay = 0.02 }
outputs.height = { value = "-length * cos(angle)", unit = "m" }
outputs.curves = "atan(angle) + atan2(angle, 2) + tanh(angle) + exp(-angle^2) + log(2 + cos(angle)) + 2^sin(angle)"
start.angle = 1
observer = { adaptive = true, process_noise = { angle = 0.05 }, max_std = { angle = 0.02 } }
simulation = { signals = { torque = "2 * sin(3*t)" }, parameters = { drag = 0.26 } }
"""
ATTITUDE = """
name = "top"
bodies.top = { mass = 1, centre = [0, -0.2, 0], inertia = [0.1, 0.15, 0.2] }
joints.ball = { type = "spherical", bodies = ["ground", "top"], at = [0, 0, 0], names = ["a", "b", "c"] }
sensors.roll = { type = "gyro", body = "top", axis = "x", noise = 0.01 }
sensors.yaw = { type = "gyro", body = "top", axis = "y", noise = 0.01 }
start = { a = 0.3, b_rate = 6 }
observer = { integrator = "euler", initial_std = 0.01 }
"""
# The gear ties the two cranks together, which leaves the loop with no closed form; the tunable radius rules out a map.
NEWTON = """
name = "geared"
parameters.radius = { value = 0.5, tunable = true }
points = { A = [0, 0], B = ["radius", 0], C = [0, 2], D = [2.5, 0], E = [3, 0] }
bodies.left = { mass = 3, rod = ["A", "B"] }
bodies.coupler = { mass = 1, rod = ["B", "C"] }
bodies.link = { mass = 2, rod = ["D", "C"] }
bodies.right = { mass = 3, rod = ["E", "D"] }
joints.crank = { type = "revolute", bodies = ["ground", "left"], at = "A", stiffness = 100 }
joints.rocker = { type = "revolute", bodies = ["ground", "right"], at = "E" }
joints.knee = { type = "revolute", bodies = ["left", "coupler"], at = "B" }
joints.elbow = { type = "revolute", bodies = ["right", "link"], at = "D" }
joints.apex = { type = "revolute", bodies = ["coupler", "link"], at = "C" }
joints.gear = { type = "gear", joints = ["knee", "rocker"], ratio = 0.2 }
sensors.gyro = { type = "gyro", body = "coupler", noise = 0.01 }
observer = { coordinates = ["crank"], integrator = "euler" }
"""
MODELS = {"bare": BARE, "rich": RICH, "attitude": ATTITUDE, "newton": NEWTON}

HOSTILE = '*/ /* ??/ \\\n#error "x" ${A} $(B) ]]> <b>&amp; | ``` [a](b) /end MODULE \x00\x1b é 日本 %s%n \\'
AWKWARD = f"""
name = {json.dumps("2 " + HOSTILE)}
description = {json.dumps(HOSTILE)}
inputs.errno = {{ column = {json.dumps(HOSTILE)} }}
parameters.double = {{ value = 1, tunable = true }}
parameters.PI = {{ value = 0.1, estimate = true }}
bodies.struct = {{ mass = "double", centre = [0, -1] }}
joints.class = {{ type = "revolute", bodies = ["ground", "struct"], at = [0, 0], drive = "errno", damping = "PI" }}
states.NULL = "-NULL"
sensors.class = {{ type = "encoder", joint = "class", noise = 0.01 }}
sensors.EOF = {{ type = "gyro", body = "struct", noise = 0.01 }}
sensors.gate = {{ type = "tachometer", joint = "class", noise = 0.01 }}
outputs = {{ linux = "class", TRUE = "class", INT_MAX = "class", bool = "class", stdin = "class", uint32_t = "class" }}
"""


def model(name):
    """One of these, or a bundled example."""
    return sketch(MODELS[name]) if name in MODELS else kinobs.load(name)


@cache
def bundle(name, filter=None, precision="single"):
    return kinobs.generate(model(name), kinobs.Options(filter=filter, precision=precision))
