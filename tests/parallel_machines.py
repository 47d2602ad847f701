"""Parallel machines as a user would write them, as tables for `Model.from_table`."""

import numpy as np

from kinobs_codegen.model.model import Model

UP = np.array([0.0, 0.0, 1.0])


def polar(radius, degrees, height=0.0):
    return np.array([radius * np.cos(np.radians(degrees)), radius * np.sin(np.radians(degrees)), height])


def model_of(table, **changes):
    table = table | {key: table.get(key, {}) | value for key, value in changes.items()}
    return Model.from_table(_plain({"gravity": [0, 0, -9.81], **table}))


def _plain(value):
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    return [_plain(each) for each in value] if isinstance(value, list | tuple | np.ndarray) else value


def _machine(platform, step):
    sections = {key: {} for key in ("joints", "inputs", "sensors")}
    return sections | {
        "bodies": {"platform": platform},
        "outputs": {f"tool_{axis}": f"position(platform, {_plain(platform['centre'])}).{axis}" for axis in "xyz"},
        "observer": {"step": step},
        "simulation": {"duration": 1, "signals": {}},
    }


def _drive(table, name, joint, law, noise):
    table["joints"][name] = joint | {"drive": f"{name}_effort"}
    table["inputs"][f"{name}_effort"] = "N" if joint["type"] == "prismatic" else "N m"
    table["sensors"][f"{name}_encoder"] = {"type": "encoder", "joint": name, "noise": noise}
    table["simulation"]["signals"][f"{name}_effort"] = law


def _end(kind, bodies, at, along, is_foot, skew=0.0):
    """A ball, a universal joint or a hinge. A universal joint's axis in the neighbour is level."""
    level = np.cross(UP, along) / np.linalg.norm(np.cross(UP, along))
    axes = [level, np.cross(along, level) / np.linalg.norm(along) + skew * UP][:: 1 if is_foot else -1]
    kinds = {"S": {"type": "spherical"}, "U": {"type": "universal", "axes": axes}}
    return (kinds | {"R": {"type": "revolute", "axis": level}})[kind] | {"bodies": bodies, "at": at}


def _bar(mass, start, end, shape):
    """A slender rod, a round tube or a lopsided one."""
    if shape == "slender":
        return {"mass": mass, "rod": [start, end]}
    across = mass * float(np.sum((end - start) ** 2)) / 12
    if shape == "round":
        inertia = {"axis": end - start, "along": across / 20, "across": across}
        return {"mass": mass, "centre": (start + end) / 2, "inertia": inertia}
    return {
        "mass": mass,
        "centre": (start + end) / 2 + [0.03, -0.02, 0.01],
        "inertia": across * np.array([1, 0.8, 0.5]),
    }


def _strut(table, index, joints, foot, head, shape):
    """`joints` has three letters, such as UPS."""
    tube, ram, along = f"tube{index}", f"ram{index}", head - foot
    table["bodies"] |= {tube: _bar(15, foot, foot + 0.6 * along, shape), ram: _bar(6, foot + 0.4 * along, head, shape)}
    table["joints"][f"foot{index}"] = _end(joints[0], ["ground", tube], foot, along, True, 0.3 * (shape == "lopsided"))
    table["joints"][f"head{index}"] = _end(joints[2], [ram, "platform"], head, along, False)
    slide = {"type": "prismatic", "bodies": [tube, ram], "at": head, "axis": along, "damping": 500, "inertia": 40}
    name = f"leg{index}"
    law = f"950 + 1e5*(0.05*sin({1 + 0.3 * index:g}*t)^2 - {name}) - 5e3*{name}_rate"
    _drive(table, name, slide, law, "5 um")
    if joints[1] == "C":
        table["joints"][f"slide{index}"] = {key: slide[key] for key in ("bodies", "at", "axis")}
        table["joints"][f"slide{index}"] |= {"type": "cylindrical", "names": [name, f"twist{index}"]}
        table.setdefault("forces", {})[f"motor{index}"] = {"type": "actuator", "joint": name, "value": f"{name}_effort"}
        del table["joints"][name]


def _rod(table, name, joints, carrier, foot, head, mass, shape):
    """`joints` has two letters, such as US, or is "link" for a rod without mass."""
    if joints == "link":
        table["joints"][name] = {"type": "distance", "bodies": [carrier, "platform"], "points": [foot, head]}
        table["joints"]["pose"] = {"type": "free", "bodies": ["ground", "platform"], "at": [0, 0, head[2]]}
        return
    table["bodies"][name] = _bar(mass, foot, head, shape)
    table["joints"][f"{name}_foot"] = _end(joints[0], [carrier, name], foot, head - foot, True)
    table["joints"][f"{name}_head"] = _end(joints[1], [name, "platform"], head, head - foot, False)


def _hexapod_points():
    for index in range(6):
        middle, side = 120 * (index // 2), (-1, 1)[index % 2]
        yield index + 1, polar(1, middle + 10 * side), polar(0.7, middle + 50 * side, 1.1)


def _deck():
    return _machine({"mass": 400, "centre": [0, 0, 1.4], "inertia": [90, 110, 120]}, 0.002)


def hexapod(joints="UPS", shape="slender"):
    """`joints` names each leg's from the ground up. With a P or an R first, a slider or a crank drives a rod."""
    table = _deck()
    for index, foot, head in _hexapod_points():
        name, carrier = f"leg{index}", f"carrier{index}"
        if joints[1] in "PC":
            _strut(table, index, joints, foot, head, shape)
            continue
        out = foot / np.linalg.norm(foot)
        if joints[0] == "P":
            table["bodies"][carrier] = {"mass": 10, "centre": foot}
            joint = {"type": "prismatic", "at": foot, "axis": UP}
            law = f"800 + 1e5*(0.05*sin({1 + 0.3 * index:g}*t)^2 - {name}) - 5e3*{name}_rate"
        else:
            table["bodies"][carrier] = {"mass": 10, "rod": [foot - 0.25 * out, foot]}
            joint = {"type": "revolute", "at": foot - 0.25 * out, "axis": np.cross(out, UP), "inertia": 2}
            law = f"200 + 6e3*(0.2*sin({1 + 0.3 * index:g}*t)^2 - {name}) - 300*{name}_rate"
        _drive(table, name, joint | {"bodies": ["ground", carrier]}, law, 2e-5)
        _rod(table, f"rod{index}", joints[1:], carrier, foot, head, 5, shape)
    return table


def tripod(joints="RPS", shape="slender"):
    table = _deck()
    for index in (1, 2, 3):
        _strut(table, index, joints, polar(1, 120 * index), polar(0.6, 120 * index, 1.1), shape)
    return table


def delta(joints="RSS", shape="slender"):
    """Cranks for an R, or upright sliders for a P. The rest of `joints` is as for a rod."""
    table = _machine({"mass": 0.8, "centre": [0, 0, -0.72], "inertia": [2e-3, 2e-3, 3e-3]}, 0.001)
    for index in (1, 2, 3):
        name, carrier, out = f"arm{index}", f"carrier{index}", polar(1, 120 * index)
        side, elbow, wrist = np.cross(UP, out), 0.5 * out - 0.05 * UP, 0.06 * out - 0.7 * UP
        if joints[0] == "R":
            table["bodies"][carrier] = {"mass": 1.2, "rod": [0.2 * out, elbow]}
            joint = {"type": "revolute", "at": 0.2 * out, "axis": side, "inertia": 0.05, "damping": 0.2}
            law = f"-3.5 + 200*(0.4*sin({3 + index}*t)^2 - {name}) - 8*{name}_rate"
        else:
            table["bodies"][carrier] = {"mass": 1.2, "centre": elbow}
            joint = {"type": "prismatic", "at": elbow, "axis": UP, "damping": 5}
            law = f"18 + 2000*(0.1*sin({3 + index}*t)^2 - {name}) - 80*{name}_rate"
        _drive(table, name, joint | {"bodies": ["ground", carrier]}, law, 5e-5)
        for letter, offset in (("a", 0.05 * side), ("b", -0.05 * side)):
            _rod(table, f"rod{index}{letter}", joints[1:], carrier, elbow + offset, wrist + offset, 0.15, shape)
    return table
