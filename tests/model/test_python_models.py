"""Mistakes in a model that is built in Python."""

import math

import casadi as ca
import pytest

import kinobs
from kinobs import KinobsError
from kinobs.host.generation import generate_code
from kinobs.parts import Body, Encoder, Revolute


def arm(drive=0.0):
    return kinobs.Model(
        gravity=(0, -9.81),
        bodies={"arm": Body(mass=2, rod=((0, 0), (0, -1)))},
        joints={"q": Revolute(bodies=("ground", "arm"), at=(0, 0), drive=drive)},
        sensors={"encoder": Encoder(joint="q", noise=0.01)},
        observer={"step": "5 ms"},
    )


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Body(mas=1), "Body: unknown key 'mas'; did you mean 'mass'?"),
        (lambda: Body(1), "Body: takes its arguments by name: mass, "),
        (lambda: Encoder(noise=0.1), "Encoder.joint: this is needed"),
        (lambda: arm().but(gravty=(0, 0)), "did you mean 'gravity'?"),
        (lambda: arm().but(joints={"q": {"type": "revolute", "at": (0, 0)}}), "joints.q.bodies: this is needed"),
        (lambda: arm(ca.SX.sym("x")), "Revolute.drive: needs a function that makes the CasADi expression"),
        (
            lambda: generate_code(arm(lambda scene: math.sin(scene.q) * scene.q)),
            "joints.q.drive: its function gives NaN",
        ),
        (lambda: generate_code(arm(lambda scene: max(scene.q, 0))), "ca.fmax"),
        (lambda: generate_code(arm(lambda scene: None)), "joints.q.drive: its function fails"),
        (lambda: generate_code(arm(lambda scene: scene.q_dot)), "joints.q.drive: unknown name 'q_dot'"),
        (lambda: generate_code(arm(lambda scene: ca.SX.sym("x"))), "a CasADi symbol 'x' of its own"),
        (lambda: generate_code(arm(lambda s: ca.interpolant("f", "linear", [[0, 1]], [0, 1])(s.q))), "scene.table"),
        (lambda: generate_code({"gravity": (0, 0)}), "kinobs.assemble takes a dict"),
    ],
)
def test_a_mistake_is_a_kinobs_error(make, message):
    with pytest.raises(KinobsError) as caught:
        make()
    assert message in str(caught.value)
