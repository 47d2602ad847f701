"""An open tree has the same dynamics and Jacobians in its links' axes as the reference finds in natural coordinates."""

import pytest

from kinobs import Options
from kinobs_codegen.filters.drafting import design
from kinobs_codegen.mechanics import reduction
from kinobs_codegen.mechanics.equations import derive
from kinobs_codegen.symbolic.graphs import work
from sketches import assert_verified, sketch

# It branches, slides, has parallel hinges and a reversed one, and estimates a mass and a length.
TREE = """
gravity = [1, 0.5, -9]
parameters.load = { value = 0.7, estimate = true, std = 0.05 }
parameters.reach = { value = 0.8, estimate = true, std = 0.01 }
bodies.post = { mass = 3, centre = [0.02, 0.03, 0.1], inertia = [0.05, 0.06, 0.07] }
bodies.upper = { mass = 2, centre = [0.2, 0.05, 0.3], inertia = [[0.03, 0.01, 0], [0.01, 0.04, 0], [0, 0, 0.05]] }
bodies.fore = { mass = 1, centre = [0.5, 0, 0.35], inertia = [0.01, 0.02, 0.015] }
bodies.ram = { mass = 0.5, centre = [0.7, 0.02, 0.3], inertia = 0.01 }
bodies.hand = { mass = "load", centre = [0.9, 0.03, 0.25], inertia = [0.01, 0.012, 0.014] }
bodies.tail = { mass = 1, centre = [-0.3, 0.1, 0.2], inertia = [0.02, 0.03, 0.02] }
joints.slew = { type = "revolute", bodies = ["ground", "post"], at = [0, 0, 0], axis = "z", stiffness = 30 }
joints.lift = { type = "revolute", bodies = ["post", "upper"], at = [0.05, 0, 0.3], axis = "y", stiffness = 90 }
joints.elbow = { type = "revolute", bodies = ["fore", "upper"], at = [0.4, 0.1, 0.35], axis = "y", stiffness = 50 }
joints.slide = { type = "prismatic", bodies = ["fore", "ram"], at = [0.6, 0, 0.3], axis = [1, 0.2, 0], stiffness = 200 }
joints.wrist = { type = "revolute", bodies = ["ram", "hand"], at = ["reach", 0, 0.3], axis = [1, 1, 2], stiffness = 5 }
joints.wag = { type = "revolute", bodies = ["post", "tail"], at = [-0.1, 0, 0.2], axis = [0.3, 1, 1], stiffness = 20 }
forces.wind = { type = "load", body = "hand", force = [1, 2, 0], torque = [0, 0.1, 0.2] }
sensors.imu = { type = "imu", body = "hand", at = [0.9, 0, 0.3], accelerometer_noise = 0.1, gyro_noise = 0.01 }
start = { slew = 0.3, slew_rate = 2, wag_rate = -3, elbow_rate = 1 }
observer = { step = 0.002, initial_std = 0.02, process_noise = 0.02 }
simulation.duration = 0.3
"""

# A massless motor, and then a reversed, unbalanced one that sits further along its axis than its gear.
GEARED = """
gravity = [1, 0.5, -9]
bodies.first = { mass = 0 }
bodies.post = { mass = 3, centre = [0.02, 0.03, 0.1], inertia = [0.05, 0.06, 0.07] }
bodies.second = { mass = 0.5, centre = [0.06, 0.1, 0.31], inertia = [0.01, 0.02, 0.015] }
bodies.upper = { mass = 2, centre = [0.2, 0.05, 0.3], inertia = [0.03, 0.04, 0.05] }
bodies.fore = { mass = 1, centre = [0.5, 0, 0.35], inertia = [0.01, 0.02, 0.015] }
joints.slew = { type = "revolute", bodies = ["ground", "first"], at = [0, 0, 0], axis = "z", inertia = 0.3 }
joints.twist = { type = "revolute", bodies = ["first", "post"], at = [0, 0, 0], axis = "z", stiffness = 300 }
joints.lift = { type = "revolute", bodies = ["second", "post"], at = [0.05, 0.1, 0.3], axis = "y", stiffness = 20 }
joints.give = { type = "revolute", bodies = ["second", "upper"], at = [0.05, 0, 0.3], axis = "y", stiffness = 90 }
joints.elbow = { type = "revolute", bodies = ["upper", "fore"], at = [0.4, 0.1, 0.35], axis = "y", stiffness = 50 }
sensors.imu = { type = "imu", body = "fore", at = [0.6, 0, 0.3], accelerometer_noise = 0.1, gyro_noise = 0.01 }
start = { slew = 0.3, slew_rate = 2, lift_rate = -3, elbow_rate = 1 }
observer = { step = 0.002, initial_std = 0.02, process_noise = 0.02, exact_model = true }
simulation.duration = 0.1
"""


def arm(joints):
    lines = ["gravity = [0, 0, -9.81]", "observer.step = 0.001"]
    for k in range(joints):
        parent, place = f"b{k - 1}" if k else "ground", [0.2 * k, 0.03 * k * k, 0.1]
        axis = "zy"[k % 2]
        lines += [
            f"bodies.b{k} = {{ mass = 1, centre = {[x + 0.05 for x in place]}, inertia = [0.02, 0.03, 0.04] }}",
            f'joints.q{k} = {{ type = "revolute", bodies = ["{parent}", "b{k}"], at = {place}, axis = "{axis}" }}',
            f'sensors.e{k} = {{ type = "encoder", joint = "q{k}", noise = 0.001 }}',
        ]
    return sketch("\n".join(lines))


@pytest.mark.parametrize("text", [TREE, GEARED], ids=["a tree", "hinges on one axis"])
def test_the_recursions_give_the_filter_of_the_reference(text, monkeypatch):
    monkeypatch.setattr(reduction, "suits_recursion", lambda _: False)
    monkeypatch.setattr(
        reduction, "derive", lambda kinematics, _: derive(kinematics, kinematics.pose.tree.ground, True)
    )
    assert_verified(sketch(text), precision="double")


def test_an_arm_gets_them_and_needs_far_fewer_operations(monkeypatch):
    def operations():
        return work(design(arm(5), Options()).reduced.rate.jacobian)

    chosen = operations()
    monkeypatch.setattr(reduction, "suits_recursion", lambda _: False)
    assert chosen < 0.7 * operations()


def test_a_massless_motor_does_not_feel_the_links_beyond_its_gear():
    reduced = design(sketch(GEARED), Options()).reduced
    row = reduced.rate.jacobian[reduced.names.index("slew_rate"), :]
    assert [reduced.names[column] for column in row.sparsity().get_col()] == ["twist"]
