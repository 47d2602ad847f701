"""MuJoCo's tendons, actuators and passive forces, written as force elements and expressions."""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import mujoco
import numpy as np

from kinobs.loading.importers.machine import UNITS, clipped, plain, point, total
from kinobs.loading.importers.mjcf_tree import Tree, word
from kinobs_codegen.symbolic.vectors import Floats


class Transmission(NamedTuple):
    """Expressions of a length and its rate, and the function that applies an effort which lengthens it."""

    length: str | None
    rate: str | None
    push: Callable[[str], object]


class Actuator(NamedTuple):
    length: str | None
    rate: str | None
    force: str


def relative_spin(parent: str, child: str) -> str:
    return f"local({child}, angular_velocity({child}) - angular_velocity({parent}))"


class Forces:
    """The dicts are by MuJoCo's numbers, and lack what was left out."""

    def __init__(self, tree: Tree) -> None:
        self.tree, self.model, self.machine = tree, tree.model, tree.machine
        self.tendons: dict[int, Transmission] = {}
        self.actuators: dict[int, Actuator] = {}
        self.drives: dict[int, str] = {}
        """All that actuators exert on a joint, which is known only if none acts through a tendon or a site."""
        self._efforts: dict[int, list[str]] = defaultdict(list)
        """The actuators' on each joint, which MuJoCo limits as a sum."""

    def read(self) -> None:
        model, tree = self.model, self.tree
        for index in range(model.ntendon):
            self._tendon(index)
        for index in range(model.nactuator):
            self._actuator(index)
        is_direct = sum(map(len, self._efforts.values())) == model.nactuator
        if not is_direct and model.jnt_actfrclimited.any():
            self.machine.omit("A joint's limit on the effort of actuators that act through a tendon or a site")
        for joint, efforts in self._efforts.items():
            drive = clipped(" + ".join(efforts), model.jnt_actfrcrange[joint], model.jnt_actfrclimited[joint])
            tree.entry(joint)["drive"] = drive
            self.drives |= {joint: drive} if is_direct else {}
        for joint, kind in enumerate(tree.kinds):
            if kind not in UNITS:
                self._ball_or_free(joint)
        for body in range(1, model.nbody):
            is_freed = self.machine.sections["joints"][tree.mounts[model.body_rootid[body]]]["type"] == "free"
            if model.body_weldid[body] or is_freed:
                self._surroundings(body)

    def _load(self, name: str, body: str, **keys: Any) -> None:
        self.machine.add("forces", name, {"type": "load", "body": body, **keys})

    def _ball_or_free(self, joint: int) -> None:
        tree, name, entry = self.tree, self.tree.joints[joint], self.tree.entry(joint)
        (parent, child), damping = entry["bodies"], self.model.dof_damping[self.model.jnt_dofadr[joint]]
        terms = [(-damping * tree.is_on("DAMPER"), relative_spin(parent, child))]
        if entry["type"] == "spherical" and (stiffness := self.model.jnt_stiffness[joint] * tree.is_on("SPRING")):
            turn = f"[{name}_rx, {name}_ry, {name}_rz]"
            size = self.machine.add("variables", f"{name}_turn", f"sqrt(dot({turn}, {turn}) + 1e-12)")
            terms.append((-4 * stiffness, f"atan({size}/4)/{size}*{turn}"))  # the rotation vector
        if (torque := total(terms)) != "0":
            self._load(f"{name}_passive", child, at=entry["at"], torque=torque, axes=child, against=parent)
        if entry["type"] == "free" and terms[0][0]:
            force = total([(-damping, f"velocity({child}, {entry['at']})")])
            self._load(f"{name}_damper", child, at=entry["at"], force=force)

    def _surroundings(self, body: int) -> None:
        model, name, option = self.model, self.tree.bodies[body], self.model.opt
        if not (mass := model.body_mass[body]):
            return
        if model.body_gravcomp[body] and self.tree.is_on("GRAVITY"):
            self._load(f"{name}_buoyancy", name, force=plain(-model.body_gravcomp[body] * mass * option.gravity))
        if not (option.density or option.viscosity):
            return
        if model.geom_fluid[model.geom_bodyid == body, 0].any():
            self.machine.omit("Fluid forces on ellipsoids", name)
            return
        # MuJoCo's fluid acts on the box that has the body's mass and inertia.
        moments, frame = model.body_inertia[body], self.tree.pose("xi", body)
        box = np.sqrt(np.maximum(moments.sum() - 2 * moments, mujoco.mjMINVAL) * 6 / mass)
        flow = f"velocity({name}, {point(frame.origin)})" + f" - {plain(option.wind)}" * bool(option.wind.any())
        viscous, areas, fourths = math.pi * option.viscosity * box.mean(), box.prod() / box, (box**4).sum() - box**4
        force = self._drag(
            f"{name}_flow", f"local({name}, {flow})", frame.axes, 3 * viscous, option.density * areas / 2
        )
        spin = f"local({name}, angular_velocity({name}))"
        torque = self._drag(
            f"{name}_spin", spin, frame.axes, viscous * box.mean() ** 2, option.density * box * fourths / 64
        )
        self._load(f"{name}_drag", name, force=force, torque=torque, axes=name)

    def _drag(self, name: str, motion: str, axes: Floats, linear: float, quadratic: Floats) -> str:
        name = self.machine.add("variables", name, motion)
        speeds = [(f"dot({name}, {plain(direction)})", plain(direction)) for direction in axes.T]
        terms = [f"abs({speed})*{speed}*{direction}" for speed, direction in speeds]
        return total([(-linear, name), *zip(-quadratic, terms, strict=True)])

    def _tendon(self, index: int) -> None:
        model, machine, label = self.model, self.machine, self.tree.label("tendon", index)
        if (lines := self._tendon_lines(index, label)) is None:
            machine.omit("Tendons that wrap around a shape, with their actuators and sensors", label)
            return
        length = machine.add("variables", label, total((share, line) for share, line, _, _ in lines))
        rate = machine.add("variables", f"{label}_speed", total((share, line) for share, _, line, _ in lines))

        def push(effort: str) -> None:
            for share, _, _, element in lines:
                added = total([(share, f"({effort})")])
                element["value"] = f"{element['value']} + {added}" if element["value"] else added

        self.tendons[index] = Transmission(length, rate, push)
        slack = model.tendon_lengthspring[index]
        stretch = f"({length} - {clipped(length, slack, True) if slack[0] < slack[1] else plain(slack[0])})"
        spring = (-model.tendon_stiffness[index] * self.tree.is_on("SPRING"), stretch)
        if (passive := total([spring, (-model.tendon_damping[index] * self.tree.is_on("DAMPER"), rate)])) != "0":
            push(passive)
        if friction := model.tendon_frictionloss[index] * self.tree.is_on("FRICTIONLOSS"):
            push(total([(-friction, f"{rate}/hypot({rate}, 0.005)")]))
        lost = {
            "The limits of tendons": model.tendon_limited[index] or model.tendon_actfrclimited[index],
            "The armature of tendons": model.tendon_armature[index],
            "Polynomial stiffness and damping": model.tendon_stiffnesspoly[index].any()
            or model.tendon_dampingpoly[index].any(),
            "The yielding of springs": model.tendon_plasticadr[index] >= 0,
            "The friction at a tendon's bends": model.tendon_capnum[index],
        }
        self.tree.omit_any(lost, label)

    def _tendon_lines(self, index: int, label: str) -> list[tuple[float, str, str, dict[str, Any]]] | None:
        """For each joint or straight piece: its share of the length, its length, its rate and its force element."""
        model, start = self.model, self.model.tendon_adr[index]
        wraps = range(start, start + model.tendon_num[index])
        kinds = [word(mujoco.mjtWrap, model.wrap_type[wrap]) for wrap in wraps]
        if not set(kinds) <= {"JOINT", "SITE", "PULLEY"}:
            return None
        lines, share = [], 1.0
        for wrap, kind, before in zip(wraps, kinds, ["", *kinds], strict=False):
            element: dict[str, Any] = {"type": "actuator", "value": 0.0}
            if kind == "PULLEY":
                share = 1 / model.wrap_prm[wrap]
            elif kind == "JOINT":
                element["joint"] = joint = self.tree.joints[model.wrap_objid[wrap]]
                self.machine.add("forces", f"{label}_{joint}", element)
                lines.append((model.wrap_prm[wrap], joint, f"{joint}_rate", element))
            elif before == "SITE":
                ends = [self.tree.site(site) for site in model.wrap_objid[wrap - 1 : wrap + 1]]
                element |= {"bodies": [body for body, _ in ends], "points": [point(pose.origin) for _, pose in ends]}
                name = self.machine.add("forces", f"{label}_{len(lines) + 1}", element)
                lines.append((share, f"{name}_length", f"{name}_rate", element))
        return lines

    def _actuator(self, index: int) -> None:
        model, machine, label = self.model, self.machine, self.tree.label("actuator", index)
        dynamics = word(mujoco.mjtDyn, model.actuator_dyntype[index])
        gain, bias = (
            word(mujoco.mjtGain, model.actuator_gaintype[index]),
            word(mujoco.mjtBias, model.actuator_biastype[index]),
        )
        gains = model.actuator_gainprm[index, :3] * [1, gain == "AFFINE", gain == "AFFINE"]
        biases = model.actuator_biasprm[index, :3] * (bias == "AFFINE")
        is_affine = {gain, bias} <= {"NONE", "FIXED", "AFFINE"} and model.actuator_plugin[index] < 0
        is_known = is_affine and dynamics in ("NONE", "INTEGRATOR", "FILTER", "FILTEREXACT")
        if (
            not self.tree.is_on("ACTUATION")
            or model.opt.disableactuator >> max(int(model.actuator_group[index]), 0) & 1
        ):
            machine.omit("Actuators that are switched off", label)
            return
        line = self._transmission(index, label) if is_known and model.actuator_ctrlnum[index] == 1 else None
        if line is None or (line.length is None and (gains[1:].any() or biases[1:].any())):
            machine.omit("Actuators whose law or transmission has no counterpart", label)
            return
        control, variables = model.actuator_ctrladr[index], ("", line.length or "", line.rate or "")
        is_clamped = model.actuator_ctrllimited[control] and self.tree.is_on("CLAMPCTRL")
        given = machine.add("inputs", label if label not in self.tree.joints else f"{label}_control", {})
        level = self._activation(index, label, dynamics, clipped(given, model.actuator_ctrlrange[control], is_clamped))
        terms = [(weight, f"{term}*{level}".lstrip("*")) for weight, term in zip(gains, variables, strict=True)]
        force = total([*terms, *zip(biases, variables, strict=True)])
        force = clipped(force, model.actuator_forcerange[index], model.actuator_forcelimited[index])
        if force != level:
            force = machine.add("variables", f"{label}_effort", force)
        line.push(force)
        self.actuators[index] = Actuator(line.length, line.rate, force)
        lost = {
            "The delay of actuators": model.actuator_delay[index],
            "Polynomial stiffness and damping": model.actuator_dampingpoly[index].any(),
            "'actearly' of actuators": model.actuator_actearly[index],
        }
        self.tree.omit_any(lost, label)

    def _activation(self, index: int, label: str, dynamics: str, control: str) -> str:
        model = self.model
        if dynamics == "NONE":
            return control
        state = self.machine.add("states", f"{label}_activation", entry := {"rate": control})
        if dynamics != "INTEGRATOR":
            entry["rate"] = f"({control} - {state})/{plain(max(model.actuator_dynprm[index, 0], mujoco.mjMINVAL))}"
        if model.actuator_actlimited[index]:
            low, high = map(plain, model.actuator_actrange[index])
            entry["rate"] = f"clip({entry['rate']}, -1e30*({state} > {low}), 1e30*({state} < {high}))"
        return state

    def _transmission(self, index: int, label: str) -> Transmission | None:
        model, tree = self.model, self.tree
        kind, (target, reference) = word(mujoco.mjtTrn, model.actuator_trntype[index]), model.actuator_trnid[index]
        gear, on_joint = model.actuator_gear[model.actuator_outadr[index]], kind in ("JOINT", "JOINTINPARENT")
        reflected = {"damping": model.actuator_damping[index], "inertia": model.actuator_armature[index]}
        if on_joint and tree.kinds[target] in UNITS:
            name, entry = tree.joints[target], tree.entry(target)
            entry |= {key: plain(entry.get(key, 0) + gear[0] ** 2 * own) for key, own in reflected.items() if own}
            return _geared(Transmission(name, f"{name}_rate", self._efforts[target].append), gear[0])
        if any(reflected.values()):
            self.machine.omit("The damping and armature of actuators that do not drive a hinge or a slide", label)
        if kind == "TENDON" and target in self.tendons:
            return _geared(self.tendons[target], gear[0])
        if kind == "SITE" and reference < 0:
            body, pose = tree.site(target)
            vectors = {"force": pose.axes @ gear[:3], "torque": pose.axes @ gear[3:]}
            return Transmission(
                None, None, partial(self._wrench, label, body, vectors, at=point(pose.origin), axes=body)
            )
        if kind == "JOINT" and tree.kinds[target] == "spherical":
            (parent, child), at = tree.entry(target)["bodies"], tree.entry(target)["at"]
            torque = {"torque": tree.pose("x", model.jnt_bodyid[target]).axes @ gear[:3]}
            return Transmission(
                None, None, partial(self._wrench, label, child, torque, at=at, axes=child, against=parent)
            )
        return None

    def _wrench(self, label: str, body: str, vectors: dict[str, Floats], effort: str, **keys: Any) -> None:
        scaled = {key: f"{effort}*{plain(vector)}" for key, vector in vectors.items() if vector.any()}
        self._load(f"{label}_load", body, **keys, **scaled)


def _geared(line: Transmission, gear: float) -> Transmission:
    length, rate = (total([(gear, term or "0")]) for term in (line.length, line.rate))
    return Transmission(length, rate, lambda effort: line.push(total([(gear, effort)])))
