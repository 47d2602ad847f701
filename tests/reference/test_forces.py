"""Each force element and constraint against a closed form. Gravity is 10 m/s²."""

from math import cos, exp, hypot, pi, sin, sqrt

import numpy as np
import pytest

from kinobs import simulate
from sketches import at_start, sketch

BLOCK = """
bodies.block = { mass = 2, centre = [0, 0] }
joints.x = { type = "prismatic", bodies = ["ground", "block"], at = [0, 0], axis = "x" }
"""
AREAS = pi / 4 * 0.1**2, pi / 4 * (0.1**2 - 0.06**2)


@pytest.mark.parametrize(
    ("element", "force"),
    [
        ('type = "spring", stiffness = 50, damping = 3, free_length = 0.1, preload = 4', -50 * 0.2 + 3 * 0.5 + 4),
        ('type = "spring", spring_curve = [[0, 0], [0.1, 1], [0.2, 5]]', -9),
        ('type = "spring", damper_curve = [[-1, -8], [0, 0], [1, 2]]', 4),
        ('type = "stop", upper = 0.2, stiffness = 100, damping = 0.4', -100 * 0.1 * (1 - 0.4 * 0.5)),
        ('type = "stop", upper = 0.2, stiffness = 100, damping = 4', 0),
        ('type = "stop", lower = 0.35, upper = 1, stiffness = 100, damping = 0.4', 100 * 0.05 * (1 + 0.4 * 0.5)),
        ('type = "stop", lower = 0, upper = 1, stiffness = 100', 0),
        ('type = "actuator", value = "7 * x"', 2.1),
        (
            'type = "cylinder", bore = 0.1, rod = 0.06, pressures = [3e5, 2e5], damping = 10, friction = 6',
            3e5 * AREAS[0] - 2e5 * AREAS[1] + 5 + 6 * 0.5 / hypot(0.5, 0.005),
        ),
    ],
)
def test_an_element_on_a_coordinate(element, force):
    model = sketch(BLOCK + f'forces.it = {{ joint = "x", {element} }}')
    assert at_start(model, "x_accel", "it_tension", x=0.3, x_rate=-0.5) == pytest.approx([force / 2, -force])


def test_a_spring_between_points_pulls_along_its_line():
    spring = 'type = "spring", bodies = ["ground", "block"], points = [[0, 4], [0, 0]], stiffness = 10, damping = 2'
    found = at_start(sketch(BLOCK + f"forces.it = {{ {spring} }}"), "x_accel", "it_length", "it_rate", x=3, x_rate=5)
    assert found == pytest.approx([-(10 * 1 + 2 * 3) * 0.6 / 2, 5, 3])


def test_a_joints_own_spring_friction_and_rotor():
    keys = "drive = 9, stiffness = 20, rest = 0.1, damping = 3, friction = 2, friction_speed = 0.1, inertia = 0.5"
    model = sketch(BLOCK.replace('axis = "x"', f'axis = "x", {keys}'))
    force = 9 - 20 * 0.2 - 3 * 0.4 - 2 * 0.4 / hypot(0.4, 0.1)
    found = at_start(model, "x_accel", "reaction_force(x).x", x=0.3, x_rate=0.4)
    assert found == pytest.approx([force / 2.5, 2 * force / 2.5])


def test_oil_is_compressed_by_inflow_and_by_the_piston():
    keys = "bore = 0.1, rod = 0.06, pressures = [1e6, 2e6], flows = [3e-4, -1e-4], volumes = [2e-3, 1e-3]"
    moved = BLOCK.replace('axis = "x"', 'axis = "x", motion = "0.02 * t"')
    log = simulate(sketch(moved + f'forces.ram = {{ type = "cylinder", joint = "x", {keys} }}'), duration=0.5)
    chambers = ("head", 1e6, 3e-4, 2e-3, 0.02 * AREAS[0]), ("rod", 2e6, -1e-4, 1e-3, -0.02 * AREAS[1])
    for name, start, flow, volume, swept in chambers:
        exact = start + 1.4e9 * (flow - swept) / swept * np.log1p(swept * log["t_s"] / volume)
        assert log[f"ref_ram_{name}_pressure"] == pytest.approx(exact, rel=1e-8)


@pytest.mark.parametrize(("axes", "arm"), [("ground", cos(0.7)), ("disc", 1)])
def test_a_load_keeps_to_its_axes_and_pushes_back(axes, arm):
    model = sketch(f"""
        bodies.base = {{ mass = 1, centre = [0, 0], inertia = 4 }}
        bodies.disc = {{ mass = 1, centre = [0, 0], inertia = 2 }}
        joints.a = {{ type = "revolute", bodies = ["ground", "base"], at = [0, 0] }}
        joints.b = {{ type = "revolute", bodies = ["ground", "disc"], at = [0, 0] }}
        [forces.push]
        type = "load"
        body = "disc"
        at = [0.5, 0]
        force = [0, 6]
        torque = [0, 0, 1]
        axes = "{axes}"
        against = "base" """)
    torque = 0.5 * 6 * arm + 1
    assert at_start(model, "a_accel", "b_accel", b=0.7) == pytest.approx([-torque / 4, torque / 2])


def test_gears_and_a_rack_add_their_inertia_by_the_square_of_the_ratio():
    model = sketch("""
        bodies.motor = { mass = 1, centre = [0, 0], inertia = 0.1 }
        bodies.wheel = { mass = 1, centre = [1, 0], inertia = 2 }
        bodies.rack = { mass = 30, centre = [2, 0] }
        joints.a = { type = "revolute", bodies = ["ground", "motor"], at = [0, 0], drive = 5, drawn = 1 }
        joints.b = { type = "revolute", bodies = ["ground", "wheel"], at = [1, 0] }
        joints.y = { type = "prismatic", bodies = ["ground", "rack"], at = [2, 0], axis = "y", drawn = 0.4 }
        joints.mesh = { type = "gear", joints = ["a", "b"], ratio = -0.25 }
        joints.pinion = { type = "rack", joints = ["b", "y"], ratio = -0.2 }
        observer.coordinates = ["a"]""")
    acceleration = (5 - 300 * 0.05) / (0.1 + 2 * 0.25**2 + 30 * 0.05**2)
    assert at_start(model, "a_accel", "y", a=21) == pytest.approx([acceleration, 0.4 + 20 * 0.05])


def test_a_disc_rolls_down_a_slope_at_two_thirds_of_the_sliding_rate():
    model = sketch("""
        gravity = ["10 * sin(0.3)", "-10 * cos(0.3)"]
        bodies.disc = { mass = 4, centre = [0, 0.5], inertia = 0.5 }
        joints.on = { type = "planar", bodies = ["ground", "disc"], at = [0, 0.5] }
        joints.tyre = { type = "rolling", body = "disc", centre = [0, 0.5], axis = "z", radius = 0.5, normal = "y" }""")
    found = at_start(model, "on_x_accel", "on_angle_accel", "reaction_force(tyre).x", "reaction_force(tyre).y")
    assert found == pytest.approx([20 / 3 * sin(0.3), -40 / 3 * sin(0.3), -40 / 3 * sin(0.3), 40 * cos(0.3)])


def test_a_disc_on_an_accelerating_cart_is_left_behind():
    model = sketch("""
        bodies.cart = { mass = 0 }
        bodies.disc = { mass = 4, centre = [0, 0.5], inertia = 0.5 }
        joints.x = { type = "prismatic", bodies = ["ground", "cart"], at = [0, 0], axis = "x", motion = "1.5 * t^2" }
        joints.free = { type = "planar", bodies = ["ground", "disc"], at = [0, 0.5] }
        [joints.tyre]
        type = "rolling"
        body = "disc"
        on = "cart"
        centre = [0, 0.5]
        axis = "z"
        radius = 0.5
        normal = "y" """)
    assert simulate(model, duration=2)["ref_free_x"][-1] == pytest.approx(6 / 3)


def test_a_pendulum_on_a_shaken_pivot():
    model = sketch("""
        bodies.cart = { mass = 3, centre = [0, 0] }
        bodies.bob = { mass = 2, centre = [0, -0.5] }
        joints.x = { type = "prismatic", bodies = ["ground", "cart"], at = [0, 0], axis = "x", motion = "cos(2*t)" }
        joints.a = { type = "revolute", bodies = ["cart", "bob"], at = [0, 0] }""")
    swing = (4 * cos(0.6) - 10 * sin(0.6)) / 0.5
    drive = -5 * 4 + 2 * 0.5 * (swing * cos(0.6) - 9 * sin(0.6))
    assert at_start(model, "x", "a_accel", "reaction_force(x).x", a=0.6, a_rate=3) == pytest.approx([1, swing, drive])


@pytest.mark.parametrize(("bodies", "sign"), [('["ground", "rod"]', 1), ('["rod", "ground"]', -1)])
def test_a_hinge_carries_a_quarter_of_a_rod_just_released(bodies, sign):
    model = sketch(f"""
        bodies.rod = {{ mass = 2, rod = [[0, 0, 0.3], [1, 0, 0.3]] }}
        joints.a = {{ type = "revolute", bodies = {bodies}, at = [0, 0] }}""")
    found = at_start(model, "reaction_force(a).y", "reaction_torque(a).x", "reaction_torque(a).z")
    assert found == pytest.approx([sign * 5, sign * -0.3 * 5, 0])


def test_two_hinges_on_one_axis_share_a_door_equally():
    model = sketch("""
        bodies.door = { mass = 6, centre = [0, -0.4, 0], inertia = 1 }
        joints.a = { type = "revolute", bodies = ["ground", "door"], at = [0, 0, -1] }
        joints.b = { type = "revolute", bodies = ["ground", "door"], at = [0, 0, 1] }""")
    assert at_start(model, "reaction_force(a).y", "reaction_force(b).y", a_rate=5) == pytest.approx([60, 60])


def test_a_link_pulls_a_swinging_mass_along_itself():
    model = sketch("""
        bodies.bob = { mass = 2, centre = [3, -4], inertia = 1 }
        joints.on = { type = "planar", bodies = ["ground", "bob"], at = [3, -4] }
        joints.rope = { type = "distance", bodies = ["ground", "bob"], points = [[0, 0], [3, -4]] }""")
    tension = 2 * (10 * 0.8 + 5**2 / 5)
    found = at_start(model, "reaction_force(rope).x", "reaction_force(rope).y", "reaction_torque(rope).z", on_x_rate=4)
    assert found == pytest.approx([-0.6 * tension, 0.8 * tension, 0])


def test_a_first_order_state_drives_a_force():
    model = sketch(BLOCK.replace('axis = "x"', 'axis = "x", drive = "f"') + 'states.f = { rate = "(4 - f) / 0.5" }')
    log = simulate(model, duration=1)
    assert log["ref_x_rate"][-1] == pytest.approx(2 * (1 - 0.5 * (1 - exp(-2))), abs=1e-9)


def test_a_damped_spring_rings_down():
    log = simulate(sketch(BLOCK.replace('axis = "x"', 'axis = "x", stiffness = 50, damping = 2') + "start.x_rate = 1"))
    omega, time = sqrt(25 - 0.25), log["t_s"]
    assert log["ref_x"] == pytest.approx(np.exp(-time / 2) * np.sin(omega * time) / omega, abs=1e-9)
