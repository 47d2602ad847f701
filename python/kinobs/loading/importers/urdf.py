"""Reads a URDF robot."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from kinobs.loading.importers.elements import Element
from kinobs.loading.importers.machine import NOISE, UNITS, WORLD, Machine, Pose, axis, plain, point
from kinobs.loading.importers.packages import resource
from kinobs_codegen.errors import KinobsError, unknown
from kinobs_codegen.model.base import GROUND
from kinobs_codegen.symbolic.vectors import Floats

KINDS = {
    "revolute": "revolute",
    "continuous": "revolute",
    "prismatic": "prismatic",
    "fixed": "fixed",
    "floating": "free",
    "planar": "planar",
    "spherical": "spherical",
}
NO_INERTIA = 1e-12
"""In kg m^2. Exporters write rounding noise for the inertia of a point."""
_READ = {
    "robot": {"link", "joint", "material", "transmission", "gazebo"},
    "link": {"inertial", "visual", "collision"},
    "joint": {"origin", "parent", "child", "axis", "limit", "dynamics", "mimic"},
}
_DYNAMICS = {"damping": "damping", "friction": "friction", "armature": "inertia", "rotor_inertia": "inertia"}


class Mimic(NamedTuple):
    leader: str
    multiplier: float
    offset: float


def read_urdf(machine: Machine, robot: Element, floating: bool) -> None:
    _Robot(machine, robot, floating).read()


class _Robot:
    def __init__(self, machine: Machine, robot: Element, floating: bool) -> None:
        self.machine, self.robot, self.floating = machine, robot, floating
        self.links, self.joints = _by_name(robot, "link"), _by_name(robot, "joint")
        self.kinds = {name: _kind(joint) for name, joint in self.joints.items()}
        self.root = self._root()
        self.is_grounded = self.root in ("world", GROUND) and not floating
        moving = [name for name in self.links if name != self.root or not self.is_grounded]
        self.bodies = {self.root: GROUND} | machine.keep_names(dict.fromkeys(moving, ""), machine.body_names)
        self.names = machine.keep_names(self.kinds, machine.names)
        self.mimics = dict(self._mimics())
        self.poses = {self.root: WORLD}

    def read(self) -> None:
        machine, base = self.machine, self.bodies[self.root]
        if not self.is_grounded:
            kind = "free" if self.floating else "fixed"
            name = machine.keep_names({"base": kind}, machine.names)["base"]
            machine.joint(name, kind, (GROUND, base), WORLD.origin)
        waiting = [self.root]
        while waiting:
            self._shapes(link := waiting.pop())
            for name, joint in self.joints.items():
                if self._end(joint, "parent") == link:
                    waiting.append(self._joint(name, joint))
        for name in sorted(self.links.keys() - self.poses):
            raise KinobsError(f"the link {name!r} is in a loop of joints; a URDF is a tree", self.links[name].place)
        self._bodies()
        for name, mimic in self.mimics.items():
            machine.couple(self.names[name], self.names[mimic.leader], mimic.multiplier)
        for transmission in self.robot.children("transmission"):
            self._transmission(transmission)
        machine.drive_joints()
        machine.sense_joints()
        for gazebo in self.robot.children("gazebo"):
            self._gazebo(gazebo)
        for owner in (self.robot, *self.links.values(), *self.joints.values()):
            for tag in dict.fromkeys(each.tag for each in owner if each.tag not in _READ[owner.tag]):
                machine.omit(f"<{tag}> of a {owner.tag}", owner.get("name", ""))

    def _end(self, joint: Element, end: str) -> str:
        if (link := joint.child(end).required("link")) not in self.links:
            raise unknown("link", link, self.links, joint.child(end).place)
        return link

    def _root(self) -> str:
        children: set[str] = set()
        for joint in self.joints.values():
            if (child := self._end(joint, "child")) in children:
                raise KinobsError(f"the link {child!r} is the child of two joints; a URDF is a tree", joint.place)
            children.add(child)
        roots = [name for name in self.links if name not in children]
        if len(roots) != 1:
            found = ", ".join(map(repr, roots)) or "none"
            raise KinobsError(f"needs one link that is no joint's child, but has {found}", self.robot.place)
        return roots[0]

    def _mimics(self) -> Iterator[tuple[str, Mimic]]:
        for name, joint in self.joints.items():
            if self.kinds[name] in UNITS and joint.children("mimic"):
                mimic = joint.child("mimic")
                if self.kinds.get(leader := mimic.required("joint")) in UNITS:
                    yield name, Mimic(leader, mimic.number("multiplier", 1.0), mimic.number("offset"))
                else:
                    self.machine.omit("<mimic> of a joint that is missing or fixed, so these move freely", name)

    def _limits(self, name: str) -> tuple[float, float] | None:
        """Where there are no limits, exporters write equal or huge ones."""
        limit = self.joints[name].child("limit")
        low, high = limit.number("lower"), limit.number("upper")
        return (low, high) if 0 < high - low < 1e9 and self.joints[name].get("type") != "continuous" else None

    def _drawn(self, name: str, followers: tuple[str, ...] = ()) -> float:
        """Zero, or the nearest value that its limits allow, since a model is drawn within its ranges."""
        if name in followers:
            raise KinobsError(f"the joint {name!r} mimics itself, directly or through others", self.joints[name].place)
        if mimic := self.mimics.get(name):
            return mimic.multiplier * self._drawn(mimic.leader, (*followers, name)) + mimic.offset
        return float(np.clip(0.0, *(self._limits(name) or (0.0, 0.0))))

    def _joint(self, name: str, joint: Element) -> str:
        """Gives its child."""
        parent, child, kind = self._end(joint, "parent"), self._end(joint, "child"), self.kinds[name]
        pose = self.poses[parent].then(_origin(joint))
        entry = self.machine.joint(self.names[name], kind, (self.bodies[parent], self.bodies[child]), pose.origin)
        if kind in (*UNITS, "planar"):
            direction = joint.child("axis").numbers("xyz", 1, 0, 0)
            if not (length := np.linalg.norm(direction)):
                raise KinobsError("an axis cannot have zero length", joint.child("axis").place)
            entry["axis"] = axis(pose.axes @ direction)
        if kind in UNITS:
            if drawn := self._drawn(name):
                entry["drawn"], move = plain(drawn), drawn * direction / length
                turned = Pose(WORLD.origin, Rotation.from_rotvec(move).as_matrix())
                pose = pose.then(turned if kind == "revolute" else Pose(move, WORLD.axes))
                if name not in self.mimics:
                    self.machine.sections["start"][self.names[name]] = 0.0
            self._limit(name, joint.child("limit"))
        dynamics = joint.child("dynamics")
        for key in dynamics.attrib if kind != "fixed" else ():
            if key not in _DYNAMICS or kind not in UNITS:
                self.machine.omit(f"'{key}' of a {kind} joint's <dynamics>", name)
            elif value := dynamics.number(key):
                entry[_DYNAMICS[key]] = plain(value)
        self.poses[child] = pose
        return child

    def _limit(self, name: str, limit: Element) -> None:
        if ends := self._limits(name):
            self.machine.limit(self.names[name], *ends)
        elif self.joints[name].get("type") != "continuous" and {"lower", "upper"} & limit.attrib.keys():
            self.machine.omit("Limits that span nothing or everything", name)
        if {"effort", "velocity"} & limit.attrib.keys():
            self.machine.omit("Limits of effort and velocity")

    def _bodies(self) -> None:
        inertials = {name: self.links[name].child("inertial") for name in self.poses}
        frames = {name: self.poses[name].then(_origin(inertial)) for name, inertial in inertials.items()}
        tensors = {name: frame.axes @ _inertia(inertials[name]) @ frame.axes.T for name, frame in frames.items()}
        fixed = [joint for name, joint in self.joints.items() if self.kinds[name] == "fixed"]
        carriers = {self._end(joint, "child"): self._end(joint, "parent") for joint in fixed}
        for name in reversed(tensors):
            least = np.linalg.eigvalsh(tensor := tensors[name])[0]
            if least >= -1e-10 * np.abs(tensor).max() or self.bodies[name] == GROUND:
                continue
            # Files have placeholders for small parts. Links that are fixed together move by the sum of their inertias.
            if name in carriers:
                tensors[carriers[name]] = tensors[carriers[name]] + tensor
                self.machine.omit(
                    "Inertias with a negative moment, which were added to the link they are fixed to", name
                )
            elif np.abs(tensor).max() > NO_INERTIA:
                cause = f"the link {name!r} has a negative principal moment of inertia, {least:.3g} kg m^2"
                raise KinobsError(f"{cause}, which no body has", inertials[name].child("inertia").place)
            tensors[name] = np.zeros((3, 3))
        for name, inertial in inertials.items():
            if (mass := inertial.child("mass").number("value")) < 0:
                raise KinobsError(f"the link {name!r} has a negative mass", inertial.child("mass").place)
            if self.bodies[name] != GROUND:
                self.machine.body(self.bodies[name], mass, Pose(frames[name].origin, WORLD.axes), tensors[name])

    def _shapes(self, name: str) -> None:
        link, pose, body = self.links[name], self.poses[name], self.bodies[name]
        if link.children("collision"):
            self.machine.omit("Contacts and collision shapes")
        for visual in link.children("visual"):
            mesh = visual.child("geometry").child("mesh")
            if not (uri := mesh.get("filename")):
                self.machine.omit("Visual shapes other than meshes")
            elif file := resource(uri, self.machine.source.parent):
                self.machine.mesh(body, file, pose.then(_origin(visual)), mesh.numbers("scale", 1, 1, 1))
            else:
                self.machine.omit("Meshes that are not on this computer", uri)

    def _transmission(self, transmission: Element) -> None:
        """Drake's tags give a rotor's inertia, which the joint feels times the square of the ratio."""
        name, actuator = transmission.child("joint").get("name", ""), transmission.child("actuator")
        if len(transmission.children("joint")) != 1 or self.kinds.get(name) not in UNITS:
            self.machine.omit("Transmissions that do not drive one moving joint", transmission.get("name", ""))
            return
        reduction = actuator.child("mechanicalReduction").number(
            None, transmission.child("mechanicalReduction").number(None, 1)
        )
        ratio = actuator.child("drake:gear_ratio").number("value", reduction)
        if rotor := actuator.child("drake:rotor_inertia").number("value"):
            self.machine.sections["joints"][self.names[name]]["inertia"] = plain(rotor * ratio**2)
        if ratio != 1:
            self.machine.omit("The reduction between a motor and its input, which is the effort at the joint", name)

    def _gazebo(self, gazebo: Element) -> None:
        link = gazebo.get("reference", "")
        if any(each.tag != "sensor" for each in gazebo):
            self.machine.omit("Gazebo's settings and plugins")
        for sensor in gazebo.children("sensor"):
            name, kind = sensor.get("name", link), sensor.get("type")
            rate = sensor.child("update_rate").number(None)
            timing = {"rate": rate} if rate > 0 else {}
            if kind == "imu" and link in self.links:
                self._imu(name, link, sensor, timing)
            elif kind == "force_torque" and link in self.joints:
                self._load_cell(name, link, sensor.child("force_torque"), timing)
            else:
                self.machine.omit(f"Sensors of the type {kind}", name)

    def _imu(self, name: str, link: str, sensor: Element, timing: dict[str, float]) -> None:
        pose = self.poses[link].then(_pose(*sensor.child("pose").numbers(None, *[0] * 6).reshape(2, 3)))
        entry = {"type": "imu", "body": self.bodies[link], "at": point(pose.origin)}
        entry["axes"] = [axis(column) for column in pose.axes.T[:2]]
        noises = {
            f"{ours}_noise": sensor.child("imu").child(theirs).child("x").child("noise").child("stddev").number(None)
            or NOISE[unit]
            for ours, theirs, unit in (
                ("accelerometer", "linear_acceleration", "m/s^2"),
                ("gyro", "angular_velocity", "rad/s"),
            )
        }
        name = self.machine.names.new(name, (f"_{kind}{letter}" for kind in "ag" for letter in "xyz"))
        self.machine.sections["sensors"][name] = entry | noises | timing

    def _load_cell(self, name: str, joint: str, settings: Element, timing: dict[str, float]) -> None:
        """By default Gazebo reports what the child exerts on the parent, in the child's axes."""
        if (settings.child("frame").text or "child").strip() != "child":
            self.machine.omit("Force sensors that report in other axes than their child link's", name)
            return
        sign = 1 if (settings.child("measure_direction").text or "").strip() == "parent_to_child" else -1
        axes = sign * self.poses[self._end(self.joints[joint], "child")].axes
        for kind, unit in (("force", "N"), ("torque", "N m")):
            for letter, direction in zip("xyz", axes.T, strict=True):
                entry = {"type": kind, "joint": self.names[joint], "axis": axis(direction)}
                self.machine.sensor(f"{name}_{kind[0]}{letter}", unit, entry | timing)


def _by_name(robot: Element, tag: str) -> dict[str, Element]:
    found: dict[str, Element] = {}
    for element in robot.children(tag):
        if found.setdefault(name := element.required("name"), element) is not element:
            raise KinobsError(f"two {tag}s have the name {name!r}", element.place)
    return found


def _kind(joint: Element) -> str:
    if (kind := joint.required("type")) not in KINDS:
        raise unknown("type of joint", kind, KINDS, joint.place)
    return KINDS[kind]


def _pose(xyz: Floats, rpy: Floats) -> Pose:
    return Pose(xyz, Rotation.from_euler("xyz", rpy).as_matrix())


def _origin(owner: Element) -> Pose:
    return _pose(*(owner.child("origin").numbers(key, 0, 0, 0) for key in ("xyz", "rpy")))


def _inertia(inertial: Element) -> Floats:
    inertia = inertial.child("inertia")
    return np.array([[inertia.number("i" + "".join(sorted(row + column))) for column in "xyz"] for row in "xyz"])
