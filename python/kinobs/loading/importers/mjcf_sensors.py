"""MuJoCo's sensors, each axis as a sensor of its own."""

from typing import Any

import mujoco
import numpy as np

from kinobs.loading.importers.machine import UNITS, WORLD, Pose, Table, axis, plain, point, total
from kinobs.loading.importers.mjcf_forces import Forces, relative_spin
from kinobs.loading.importers.mjcf_tree import Tree, word
from kinobs_codegen.model.base import GROUND
from kinobs_codegen.symbolic.vectors import Floats

Channels = list[tuple[str, Table]]
"""The unit and the entry of each."""


def read_sensors(forces: Forces) -> None:
    tree, model = forces.tree, forces.model
    for index in range(model.nsensor):
        kind, label = word(mujoco.mjtSensor, model.sensor_type[index]), tree.label("sensor", index)
        channels = _scalar(forces, kind, model.sensor_objid[index]) or _vector(tree, kind, index)
        if not channels:
            tree.machine.omit(f"Sensors of the type {kind.lower()}", label)
            continue
        period = model.sensor_interval[index, 0]
        given = {"noise": model.sensor_noise[index], "delay": model.sensor_delay[index], "rate": period and 1 / period}
        for end, (unit, entry) in zip(("_x", "_y", "_z") if len(channels) > 1 else ("",), channels, strict=True):
            name = f"{label}_sensor" if label in tree.joints else label
            tree.machine.sensor(name + end, unit, entry | {key: plain(value) for key, value in given.items() if value})
        if model.sensor_cutoff[index]:
            tree.machine.omit("The cutoff of sensors", label)


def _formula(value: str | None, unit: str = "") -> Channels:
    return [(unit, {"type": "expression", "value": value} | ({"unit": unit} if unit else {}))] if value else []


def _scalar(forces: Forces, kind: str, target: int) -> Channels:
    tree = forces.tree
    match kind:
        case "JOINTPOS":
            return [(UNITS[tree.kinds[target]][0], {"type": "encoder", "joint": tree.joints[target]})]
        case "JOINTVEL":
            return [(f"{UNITS[tree.kinds[target]][0]}/s", {"type": "tachometer", "joint": tree.joints[target]})]
        case "JOINTACTFRC" if target in forces.drives:
            return _formula(forces.drives[target], UNITS[tree.kinds[target]][1])
        case "TENDONPOS" | "TENDONVEL" if target in forces.tendons:
            return _formula(forces.tendons[target].length if kind == "TENDONPOS" else forces.tendons[target].rate)
        case "ACTUATORPOS" | "ACTUATORVEL" | "ACTUATORFRC" if target in forces.actuators:
            return _formula(forces.actuators[target][("POS", "VEL", "FRC").index(kind[-3:])])
    return []


def _frame(tree: Tree, kind: int, index: int) -> tuple[int, Pose] | None:
    """The body that carries an object, and the object's pose."""
    model = tree.model
    match word(mujoco.mjtObj, kind) if index >= 0 else "WORLD":
        case "WORLD":
            return 0, WORLD
        case "BODY":
            return index, tree.pose("xi", index)
        case "XBODY":
            return index, tree.pose("x", index)
        case "SITE":
            return model.site_bodyid[index], tree.pose("site_x", index)
        case "GEOM":
            return model.geom_bodyid[index], tree.pose("geom_x", index)
        case "JOINT":
            return model.jnt_bodyid[index], tree.pose("x", model.jnt_bodyid[index])
    return None


def _along(vector: str, axes: Floats, unit: str = "") -> Channels:
    return [channel for direction in axes.T for channel in _formula(_component(vector, direction), unit)]


def _component(vector: str, direction: Floats) -> str:
    along = axis(direction)
    return f"{along[:-1]}({vector}).{along[-1]}" if isinstance(along, str) else f"dot({vector}, {along})"


def _typed(kind: str, unit: str, directions: Floats, **keys: Any) -> Channels:
    return [(unit, {"type": kind, **keys, "axis": axis(direction)}) for direction in directions.T]


def _vector(tree: Tree, kind: str, index: int) -> Channels:
    model = tree.model
    own = _frame(tree, model.sensor_objtype[index], model.sensor_objid[index])
    reference = _frame(tree, model.sensor_reftype[index], model.sensor_refid[index])
    if not (own and reference):
        return []
    (number, pose), body, at = own, tree.bodies[own[0]], point(own[1].origin)
    match kind:
        case "ACCELEROMETER":
            return _typed("accelerometer", "m/s^2", pose.axes, body=body, at=at)
        case "GYRO":
            return _typed("gyro", "rad/s", pose.axes, body=body)
        case "VELOCIMETER":
            return _typed("velocity", "m/s", pose.axes, body=body, at=at, axes=body)
        case "MAGNETOMETER":
            return _along(f"local({body}, {plain(model.opt.magnetic)})", pose.axes)
        case "FORCE" if number:
            return _typed("force", "N", pose.axes, joint=tree.mounts[number])
        case "TORQUE" if number:
            joint = tree.mounts[number]
            arm = f"direction({body}, {point(np.subtract(tree.machine.sections['joints'][joint]['at'], at))})"
            return _along(
                f"local({body}, reaction_torque({joint}) + cross({arm}, reaction_force({joint})))", pose.axes, "N m"
            )
        case "BALLANGVEL":
            return _along(relative_spin(*tree.entry(model.sensor_objid[index])["bodies"]), pose.axes, "rad/s")
        case "SUBTREECOM" | "SUBTREELINVEL":
            return _of_subtree(tree, number, *(("position", "m") if kind == "SUBTREECOM" else ("velocity", "m/s")))
    return _of_frame(tree, kind, body, pose, tree.bodies[reference[0]], reference[1])


def _of_frame(tree: Tree, kind: str, body: str, pose: Pose, other: str, base: Pose) -> Channels:
    """Relative to the frame `base` of the body `other`."""
    at, start = point(pose.origin), point(base.origin)
    place, speed, spin = f"position({body}, {at})", f"velocity({body}, {at})", f"angular_velocity({body})"
    if other != GROUND or any(start):
        place += f" - position({other}, {start})"
    if other != GROUND:
        speed += f" - velocity({other}, {start}) - cross(angular_velocity({other}), {place})"
        spin += f" - angular_velocity({other})"
    readings = {
        "FRAMEPOS": (place, "m"),
        "FRAMELINVEL": (speed, "m/s"),
        "FRAMEANGVEL": (spin, "rad/s"),
        "FRAMELINACC": (f"acceleration({body}, {at}) - {tree.machine.gravity}", "m/s^2"),
        "FRAMEANGACC": (f"angular_acceleration({body})", "rad/s^2"),
        **{f"FRAME{name}AXIS": (f"direction({body}, {plain(pose.axes[:, i])})", "") for i, name in enumerate("XYZ")},
    }
    if kind not in readings:
        return []
    vector, unit = readings[kind]
    return _along(vector if other == GROUND else f"local({other}, {vector})", base.axes, unit)


def _of_subtree(tree: Tree, root: int, function: str, unit: str) -> Channels:
    model, members = tree.model, [root]
    for body in range(root + 1, model.nbody):
        members += [body] * (model.body_parentid[body] in members)
    if not (mass := model.body_mass[members].sum()):
        return []
    mean = total(
        (model.body_mass[body] / mass, f"{function}({tree.bodies[body]}, {point(tree.data.xipos[body])})")
        for body in members
    )
    return _along(tree.machine.add("variables", f"{tree.bodies[root]}_mean_{function}", mean), WORLD.axes, unit)
