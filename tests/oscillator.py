"""A mass on a spring: a linear model, for which the Kalman filter's answers are known."""

import math

import numpy as np

from sketches import sketch

STEP, MASS, STIFFNESS, DAMPING = 0.01, 2.0, 50.0, 1.5
POSITION_NOISE, SPEED_NOISE, PROCESS_NOISE, INITIAL_STD = 0.02, 0.1, 0.3, 0.5


def oscillator(delay=0.0, parameters=""):
    return sketch(f"""
        [parameters]
        mass = "{MASS} kg"
        stiffness = "{STIFFNESS} N/m"
        damping = "{DAMPING} N s/m"
        {parameters}
        [inputs]
        push = "N"
        [bodies]
        block = {{ mass = "mass", centre = [0, 0] }}
        [joints.x]
        type = "prismatic"
        bodies = ["ground", "block"]
        at = [0, 0]
        axis = "x"
        stiffness = "stiffness"
        damping = "damping"
        drive = "push"
        [sensors]
        ruler = {{ type = "encoder", joint = "x", noise = {POSITION_NOISE}, delay = {delay} }}
        tacho = {{ type = "tachometer", joint = "x", noise = {SPEED_NOISE} }}
        [outputs]
        pull = {{ value = "stiffness * x + damping * x_rate", unit = "N" }}
        [observer]
        step = {STEP}
        integrator = "rk4"
        initial = {{ x = 0, x_rate = 0 }}
        initial_std = {INITIAL_STD}
        process_noise = {PROCESS_NOISE}
        [simulation]
        duration = 4
        signals = {{ push = "5 * sin(3 * t)" }}
    """)


def matrices():
    """F and B as Runge and Kutta's rule gives them, and Q."""
    a = np.array([[0, 1, 0], [-STIFFNESS / MASS, -DAMPING / MASS, 1 / MASS], [0, 0, 0]]) * STEP
    whole = sum(np.linalg.matrix_power(a, k) / math.factorial(k) for k in range(5))
    return whole[:2, :2], whole[:2, 2], PROCESS_NOISE**2 * np.array([[STEP**3 / 3, STEP**2 / 2], [STEP**2 / 2, STEP]])


def oscillator_log(steps, seed=0, push=0.0, disturbance=None):
    """A run that is just what the filter takes it to be, unless a `disturbance` adds a force that no column shows."""
    (f, b, q), random = matrices(), np.random.default_rng(seed)
    pushes = push * np.sign(np.sin(0.003 * np.arange(steps) ** 1.3))
    forces = pushes if disturbance is None else pushes + disturbance
    disturbances = random.multivariate_normal([0, 0], q, steps) + np.outer(forces, b)
    states = [INITIAL_STD * random.standard_normal(2)]
    for disturbance in disturbances[:-1]:
        states.append(f @ states[-1] + disturbance)
    x, rate = np.transpose(states)
    return {
        "t_s": np.arange(steps) * STEP,
        "push": pushes,
        "ruler": x + POSITION_NOISE * random.standard_normal(steps),
        "tacho": rate + SPEED_NOISE * random.standard_normal(steps),
        "ref_x": x,
        "ref_x_rate": rate,
    }
