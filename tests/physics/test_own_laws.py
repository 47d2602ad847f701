"""A user's own force, sensor and state, as text and as CasADi functions."""

import casadi as ca
import numpy as np
import pytest
from scipy.integrate import solve_ivp

import kinobs
from kinobs import parts
from sketches import sketch

FROM_TEXT = sketch("""
parameters.drag = { value = 0.3, tunable = true }
bodies.bob = { mass = 2, centre = [0, -0.5] }
joints.q = { type = "revolute", bodies = ["ground", "bob"], at = [0, 0] }
variables.air = "[wind, 0] - velocity(bob, [0, -0.5])"
forces.blow = { type = "load", body = "bob", force = "drag * norm(air) * air" }
states.wind = { rate = "4 - 2*wind", unit = "m/s", noise = 0.1 }
sensors.hall = { type = "expression", value = "exp(q) + 0.1*q_accel", noise = 0.01 }
simulation.duration = 1
""")


def blow(scene):
    air = ca.vertcat(scene.wind, 0, 0) - scene.velocity("bob", (0, -0.5))
    return scene.drag * ca.sqrt(ca.sumsqr(air) + 1e-20) * air


FROM_PYTHON = kinobs.Model(
    gravity=(0, -10),
    parameters={"drag": parts.Parameter(value=0.3, tunable=True)},
    bodies={"bob": parts.Body(mass=np.float32(2), centre=np.array([0, -0.5]))},
    joints={"q": parts.Revolute(bodies=("ground", "bob"), at=(0, 0))},
    forces={"blow": parts.Load(body="bob", force=blow)},
    states={"wind": parts.State(rate=lambda scene: 4 - 2 * scene["wind"], unit="m/s", noise=0.1)},
    sensors={"hall": parts.Formula(value=lambda scene: ca.exp(scene.q) + 0.1 * scene.q_accel, noise=0.01)},
    observer=parts.ObserverSettings(step="10 ms"),
    simulation=parts.Simulation(duration=1),
)
MODELS = pytest.mark.parametrize("model", [FROM_TEXT, FROM_PYTHON], ids=["toml", "python"])


def by_hand(_, x):
    angle, rate, wind = x
    tangent = np.array([np.cos(angle), np.sin(angle)])
    air = np.array([wind, 0]) - 0.5 * rate * tangent
    torque = 0.5 * (0.3 * np.linalg.norm(air) * air @ tangent - 2 * 10 * np.sin(angle))
    return [rate, torque / (2 * 0.5**2), 4 - 2 * wind]


@MODELS
def test_they_move_and_read_as_derived_by_hand(model):
    log = kinobs.simulate(model, kinobs.Options(values={"hall_noise": 1e-12}))
    states = solve_ivp(by_hand, (0, 1), [0, 0, 0], t_eval=log["t_s"], rtol=1e-11, atol=1e-12).y
    assert log["ref_q"] == pytest.approx(states[0], abs=1e-8)
    assert log["hall"] == pytest.approx([np.exp(x[0]) + 0.1 * by_hand(0, x)[1] for x in states.T], abs=1e-8)


@MODELS
@pytest.mark.parametrize("options", [{"filter": "ekf"}, {"filter": "ukf", "precision": "double"}], ids=str)
def test_they_pass_verify(model, options):
    verification = kinobs.verify(model, kinobs.Options(**options))
    assert verification.passed, verification.checks
