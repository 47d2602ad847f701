"""Compares an imported model with what MuJoCo makes of the same file."""

import re
from xml.etree import ElementTree

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from kinobs.loading.importers.machine import Names
from sketches import reduced_of

HINGE, SLIDE, BALL, FREE = (int(getattr(mujoco.mjtJoint, f"mjJNT_{k}")) for k in ("HINGE", "SLIDE", "BALL", "FREE"))


def urdf_twin(text, floating=False):
    """MuJoCo reads the URDF itself. It is not shown the shapes, from which it would make up missing inertias."""
    robot = ElementTree.fromstring(re.sub(r"(</?|\s)(?!xmlns)(\w+):(?=\w+[\s=>/])", r"\1\2_", text))
    for owner in list(robot.iter()):
        owner[:] = [each for each in owner if each.tag not in ("visual", "collision", "mujoco", "gazebo", "material")]
    tensors = {}
    for link in robot.findall("link"):
        if (inertia := link.find("inertial/inertia")) is not None:
            # MuJoCo finds principal axes only to about 1e-6, so it is given them.
            tensor = [[float(inertia.get("i" + "".join(sorted(a + b)), 0)) for b in "xyz"] for a in "xyz"]
            origin = link.find("inertial/origin")
            rpy = np.array(("0 0 0" if origin is None else origin.get("rpy", "0 0 0")).split(), float)
            tensors[link.get("name")] = np.linalg.eigh(tensor), Rotation.from_euler("xyz", rpy)
            inertia.attrib = dict.fromkeys(("ixx", "iyy", "izz"), "1") | dict.fromkeys(("ixy", "ixz", "iyz"), "0")
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(robot, encoding="unicode"))
    spec.compiler.fusestatic, spec.compiler.boundmass, spec.compiler.boundinertia = False, 1e-14, 1e-14
    for body in spec.bodies[1:]:
        body.simple = False
    if floating:
        spec.worldbody.first_body().add_freejoint(name="base")
    model = spec.compile()
    for name, ((moments, axes), turn) in tensors.items():
        body = model.body(name)
        body.inertia, body.sameframe = moments, 0
        body.iquat = (turn * Rotation.from_matrix(axes * np.linalg.det(axes))).as_quat(scalar_first=True)
    mujoco.mj_setConst(model, mujoco.MjData(model))
    return model


def differences(ours, theirs, seed=0, spread=0.4):
    """At a random state: the largest errors of the accelerations and of the sensors, each over max(1, the largest).

    MuJoCo's constraints are soft, so its mass matrix, forces and constraint Jacobian are solved exactly here. Its dry
    friction is a constraint too, so both sides go without.
    """
    ours = ours.but(joints={k: j.but(friction=0) if hasattr(j, "friction") else j for k, j in ours.joints.items()})
    reduced, random = reduced_of(ours), np.random.default_rng(seed)
    x = reduced.drawn + random.uniform(-spread, spread, len(reduced.names))
    u = random.uniform(-1.5, 1.5, len(ours.inputs))
    found, inputs = reduced.coordinates(x, u, [], 0), dict(zip(ours.inputs, u, strict=True))
    for feature in ("CONTACT", "LIMIT", "FRICTIONLOSS"):
        theirs.opt.disableflags |= int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{feature}"))
    theirs.opt.jacobian = mujoco.mjtJacobian.mjJAC_DENSE
    data = mujoco.MjData(theirs)
    names = [Names().new(theirs.joint(index).name or f"joint{index}") for index in range(theirs.njnt)]
    for index in np.flatnonzero(theirs.jnt_type == HINGE):
        data.qpos[theirs.jnt_qposadr[index]] = ours.joints[names[index]].drawn
    mujoco.mj_kinematics(theirs, data)
    expected = np.zeros(theirs.nv)
    for index, name in enumerate(names):
        _set_joint(theirs, data, index, name, found, expected)
        if not theirs.nu:
            data.qfrc_applied[theirs.jnt_dofadr[index]] = inputs.get(getattr(ours.joints[name], "drive", 0), 0)
    data.ctrl, data.act = u[: theirs.nu], x[len(x) - theirs.na :]
    mujoco.mj_forward(theirs, data)
    errors = [_relative(expected, _accelerations(theirs, data))]
    if theirs.nsensordata == len(ours.sensors) and theirs.nsensor:
        errors.append(_relative(reduced.measure(x, u, [], 0), data.sensordata))
    if theirs.na:
        errors.append(_relative(reduced.rate(x, u, [], 0)[-theirs.na :], data.act_dot))
    return errors


def _relative(found, expected):
    return np.abs(found - expected).max() / max(1, np.abs(expected).max())


def _set_joint(model, data, index, name, found, accelerations):
    kind, q, v = model.jnt_type[index], model.jnt_qposadr[index], model.jnt_dofadr[index]
    if kind in (HINGE, SLIDE):
        data.qpos[q], data.qvel[v], accelerations[v] = found[name]
        return
    if kind == FREE:
        data.qpos[q : q + 3], data.qvel[v : v + 3], accelerations[v : v + 3] = np.transpose(
            [found[f"{name}_{a}"] for a in "xyz"]
        )
        q, v = q + 3, v + 3
    # Our attitude is four times the modified Rodrigues vector, in the world's axes as drawn.
    drawn = data.xmat[model.jnt_bodyid[index]].reshape(3, 3)
    sigma, rate, change = np.transpose([found[f"{name}_r{a}"] for a in "xyz"]) @ drawn / 4

    def spin(s, r):
        return 4 * ((1 - s @ s) * r - 2 * np.cross(s, r) + 2 * s * (s @ r)) / (1 + s @ s) ** 2

    turn = Rotation.from_quat(data.qpos[q : q + 4], scalar_first=True) * Rotation.from_mrp(sigma)
    data.qpos[q : q + 4], data.qvel[v : v + 3] = turn.as_quat(scalar_first=True), spin(sigma, rate)
    accelerations[v : v + 3] = spin(sigma + 1e-20j * rate, rate + 1e-20j * change).imag * 1e20


def _accelerations(model, data):
    if not data.ne:
        return data.qacc_smooth
    assert np.abs(data.efc_pos).max() < 1e-9, "the pose breaks MuJoCo's constraints"

    def jacobian(time):
        moved = mujoco.MjData(model)
        moved.qpos = data.qpos
        mujoco.mj_integratePos(model, moved.qpos, data.qvel, time)
        mujoco.mj_fwdPosition(model, moved)
        return moved.efc_J[: data.ne * model.nv].reshape(data.ne, model.nv).copy()

    step, rows = 1e-3, jacobian(0)
    change = (8 * (jacobian(step) - jacobian(-step)) - jacobian(2 * step) + jacobian(-2 * step)) / (12 * step)
    moves = np.zeros_like(rows)
    mujoco.mj_solveM(model, data, moves, rows)
    forces = np.linalg.lstsq(rows @ moves.T, -change @ data.qvel - rows @ data.qacc_smooth, rcond=1e-11)[0]
    return data.qacc_smooth + moves.T @ forces
