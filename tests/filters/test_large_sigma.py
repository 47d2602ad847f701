"""Sigma-point filters that are too large to unroll, with points drawn twice in a step or once."""

import casadi as ca
import numpy as np
import pytest

import kinobs
from kinobs import Options
from kinobs.host.building import load_bundle
from kinobs.simulation import seeded_samples
from kinobs.targets import replay_on
from kinobs_codegen.filters import drafting, equations
from kinobs_codegen.filters.levels import Levels, levels_of
from kinobs_codegen.filters.points import point_set
from sketches import assert_verified, assert_within, sketch
from targets.probe import needs
from targets.test_examples import bits
from toolchain import STRICT, sources_of, succeed

COUNT = 6


def cart(k, bend):
    pull = f"4 * (x{(k + 1) % COUNT} - x{k}) - {bend} * x{k}^3 + push * gain"
    return f"""
    bodies.cart{k} = {{ mass = {1 + k / 4}, centre = [{k}, 0] }}
    sensors.shake{k} = {{ type = "accelerometer", body = "cart{k}", at = [{k}, 0], axis = "x", noise = 0.01 }}
    joints.x{k} = {{ type = "prismatic", bodies = ["ground", "cart{k}"], at = [{k}, 0], axis = "x", drive = "{pull}" }}
    """


def carts(bend, ruler):
    """A ring of springs: thirteen states and six accelerometers fill no blocks, and three other sensors no pairs."""
    return sketch(f"""
        gravity = [0, 0]
        inputs.push = "N"
        parameters.gain = {{ value = 1, estimate = true, std = 0.2, noise = 0.01 }}
        {"".join(cart(k, bend) for k in range(COUNT))}
        sensors.ruler = {{ type = "expression", value = "{ruler}", noise = 0.001 }}
        sensors.tacho = {{ type = "tachometer", joint = "x2", noise = 0.05 }}
        sensors.gap = {{ type = "expression", value = "x3 - x2 + x2_rate", noise = 0.05 }}
        outputs.stretch = "x1 - x0"
        start.x1 = 0.3
        observer = {{ step = 0.01, initial_std = 0.2, process_noise = 0.05 }}
        simulation = {{ duration = 1.5, signals = {{ push = "sin(5 * t)" }} }}
    """)


@pytest.fixture(params=[False, True], ids=["twice", "once"])
def once(request, monkeypatch):
    monkeypatch.setattr(equations, "COSTLY_DYNAMICS", 0 if request.param else np.inf)
    return request.param


@pytest.mark.parametrize(
    ("name", "integrator", "precision"),
    [
        ("ukf", "heun", "double"),
        ("ssukf", "taylor", "double"),
        ("cdkf", "euler", "double"),
        ("ssukf", "heun", "single"),
    ],
)
def test_they_match_the_reference_filter(once, name, integrator, precision):
    assert_verified(carts(5, "2 * x2 - x3"), filter=name, integrator=integrator, precision=precision)


@pytest.mark.parametrize(
    ("ruler", "linear"), [("2 * x2 - x3", [6, 7, 8]), ("x2 * x3", [7, 8]), ("x2 + sign(x3)", [7, 8])]
)
def test_only_linear_sensors_go_without_points(once, ruler, linear):
    found = drafting.design(carts(5, ruler), Options(filter="ssukf"))
    expected = ("joint_sigma_point", linear) if once else ("sigma_point", [])
    assert (found.filter.name, found.filter.linear_sensors) == expected


def test_the_states_that_most_work_needs_come_first():
    x = ca.SX.sym("x", 3)
    dear = x[2]
    for _ in range(100):
        dear = ca.sin(dear)
    found = levels_of(dear * x[0] + x[1], x, point_set("ssukf", 3))
    assert found == Levels(order=[2, 0, 1], ends=[1, 3])


@pytest.mark.parametrize("name", ["ukf", "ssukf"])
def test_on_a_linear_model_they_filter_and_smooth_as_the_ekf_does(once, name):
    model = carts(0, "x2")  # a parameter would take only part of each update, so its gain is a plain state
    model = model.but(parameters={}, states={"gain": {"initial": 1, "std": 0.2, "noise": 0.01}})
    log = kinobs.simulate(model)
    for smooth in (False, True):
        own, ekf = (
            kinobs.run(model, log, Options(filter=each, precision="double"), smooth=smooth) for each in (name, "ekf")
        )
        assert_within(own.values, ekf.values, 1e-8)
        assert_within(own.stds, ekf.stds, 1e-8)


def test_they_build_without_warnings_and_give_the_same_bits_on_a_target(once, tmp_path):
    model = carts(5, "x2")
    bundle, samples = kinobs.generate(model, Options(filter="ssukf")), seeded_samples(model)
    for compiler in ("gcc", "clang"):
        succeed(compiler, *STRICT, "-O2", "-c", *sources_of(bundle, tmp_path / compiler), cwd=tmp_path)
    assert bits(replay_on(needs("cortex-m4f"), bundle, samples)) == bits(load_bundle(bundle).replay(samples))
