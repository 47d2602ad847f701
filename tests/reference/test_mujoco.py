"""Random spatial trees against MuJoCo."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from kinobs_codegen.model.model import Output
from kinobs_codegen.physics.resolution import resolve
from random_models import random_tree
from sketches import assert_within, reduced_of

mujoco = pytest.importorskip("mujoco")


def words(values):
    return " ".join(repr(float(value)) for value in np.ravel(values))


def joint_elements(joint, coordinates):
    """Every body's frame is the world's as drawn, so points and axes carry over unchanged."""
    for coordinate in coordinates:
        shared = f'name="{coordinate.name}" pos="{words(joint.at)}"'
        if coordinate.kind != "attitude":
            kind = "hinge" if coordinate.kind == "rotation" else "slide"
            keys = {"stiffness": "stiffness", "damping": "damping", "armature": "inertia"}
            passive = " ".join(f'{theirs}="{getattr(joint, ours, 0)}"' for theirs, ours in keys.items())
            yield f'<joint {shared} type="{kind}" axis="{words(coordinate.axis)}" {passive}/>'
        elif coordinate is coordinates[-3]:
            yield f'<joint {shared} type="ball"/>'


def children(system, parent):
    for name, joint in system.model.joints.items():
        if joint.bodies[0] == parent:
            child = joint.bodies[1]
            body = system.model.bodies[child]
            moments, axes = np.linalg.eigh(body.inertia)
            turn = Rotation.from_matrix(axes * np.linalg.det(axes)).as_quat(scalar_first=True)
            yield f"""<body>
                <inertial pos="{words(body.centre)}" mass="{body.mass}" quat="{words(turn)}"
                          diaginertia="{words(moments)}"/>
                <site name="{child}" pos="{words(system.model.sensors[f"{child}_imu"].at)}"/>
                <site name="{name}" pos="{words(joint.at)}"/>
                {"".join(joint_elements(joint, system.mechanism.joints[name].coordinates))}
                {"".join(children(system, child))}</body>"""


def in_mujoco(system):
    model = system.model
    sensors = [f'<accelerometer site="{name}"/><gyro site="{name}"/>' for name in model.bodies]
    sensors += [f'<force site="{name}"/><torque site="{name}"/>' for name in model.joints]
    return mujoco.MjModel.from_xml_string(
        f"""<mujoco><option gravity="{words(model.gravity)}"/>
        <worldbody>{"".join(children(system, "ground"))}</worldbody><sensor>{"".join(sensors)}</sensor></mujoco>"""
    )


def set_state(data, system, state):
    for name, chain in system.mechanism.joints.items():
        for coordinate in chain.coordinates:
            if coordinate.kind != "attitude":
                joint = data.joint(coordinate.name)
                joint.qpos, joint.qvel = state[coordinate.name], state[f"{coordinate.name}_rate"]
                joint.qfrc_applied = getattr(system.model.joints[name], "drive", 0)
            elif coordinate is chain.coordinates[-3]:
                # A quarter of the attitude is the modified Rodrigues vector; MuJoCo wants body rates.
                sigma, rate = (np.array([state[c.name + e] / 4 for c in chain.coordinates[-3:]]) for e in ("", "_rate"))
                spin = (1 - sigma @ sigma) * rate - 2 * np.cross(sigma, rate) + 2 * sigma * (sigma @ rate)
                joint = data.joint(coordinate.name)
                joint.qpos = Rotation.from_mrp(sigma).as_quat(scalar_first=True)
                joint.qvel = 4 * spin / (1 + sigma @ sigma) ** 2


def with_reactions(model):
    vectors = [
        f"local({joint.bodies[1]}, reaction_{kind}({name}))"
        for name, joint in model.joints.items()
        for kind in ("force", "torque")
    ]
    values = [f"{vector}.{axis}" for vector in vectors for axis in "xyz"]
    return model.but(outputs={f"out{index}": Output(value=value) for index, value in enumerate(values)})


@pytest.mark.parametrize("seed", range(12))
def test_accelerations_imus_and_reactions(seed):
    model = with_reactions(random_tree(seed))
    system, reduced = resolve(model), reduced_of(model)
    x = np.random.default_rng(seed).uniform(-1.2, 1.2, len(reduced.names))
    data = mujoco.MjData(theirs := in_mujoco(system))
    set_state(data, system, dict(zip(reduced.names, x, strict=True)))
    mujoco.mj_forward(theirs, data)

    scalars = [name for name, coordinate in system.mechanism.coordinates.items() if coordinate.kind != "attitude"]
    coordinates = reduced.coordinates(x, [], [], 0)
    found = [
        *(coordinates[name][2] for name in scalars),
        *reduced.measure(x, [], [], 0),
        *reduced.outputs(x, [], [], 0),
    ]
    expected = [*(data.joint(name).qacc[0] for name in scalars), *data.sensordata]
    assert_within(found, expected, 1e-9)
