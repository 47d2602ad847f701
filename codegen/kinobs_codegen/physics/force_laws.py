"""What each force element and joint exerts."""

import math

import casadi as ca

from kinobs_codegen.errors import KinobsError, located
from kinobs_codegen.model.base import GROUND, Vector
from kinobs_codegen.model.forces import Actuator, Cylinder, Load, Spring, Stop, Strut
from kinobs_codegen.model.joints import OneAxis
from kinobs_codegen.physics.motion import Loads, Wrench
from kinobs_codegen.physics.motion_scope import MotionScope
from kinobs_codegen.symbolic.vectors import zeros

CHAMBERS = ("head", "rod")


class Line:
    """The line or coordinate along which an element acts."""

    def __init__(self, scene: MotionScope, element: Strut) -> None:
        self._element = element
        if element.joint is not None and element.bodies is None and element.points is None:
            self.length, self.rate, _ = scene.coordinate(element.joint)
            coordinate = scene.system.mechanism.coordinates[element.joint]
            self.drawn, self.unit, self.effort_unit = ca.SX(coordinate.drawn), coordinate.unit, coordinate.effort_unit
        elif element.joint is None and element.bodies and element.points:
            self._between(scene, element.bodies, element.points)
        else:
            raise KinobsError("needs either 'joint', or 'bodies' and 'points'")

    def _between(self, scene: MotionScope, bodies: tuple[str, str], points: tuple[Vector, Vector]) -> None:
        start, end = (scene.vector(point, "m") for point in points)
        self.drawn, self.unit, self.effort_unit = ca.norm_2(end - start), "m", "N"
        if scene.nominal_of(self.drawn)[0] < 1e-9:
            raise KinobsError("its two points coincide, so it has no direction; act on a 'joint' instead")
        first, second = scene.point(bodies[0], start), scene.point(bodies[1], end)
        self.length = ca.norm_2(second.value - first.value)
        self._direction = (second.value - first.value) * (1 / self.length)
        self._ends = first.value, second.value
        self.rate = ca.dot(self._direction, second.rate - first.rate)

    def pull(self, tension: ca.SX, loads: Loads) -> None:
        if self._element.joint is not None:
            loads.efforts.append((self._element.joint, -tension))
            return
        force = tension * self._direction
        for body, end, sign in zip(self._element.bodies or (), self._ends, (1, -1), strict=True):
            loads.wrenches.append((body, Wrench(sign * force, zeros(), end)))


def loads(scene: MotionScope) -> Loads:
    total = Loads()
    for name, joint in scene.model.joints.items():
        if isinstance(joint, OneAxis):
            total.efforts.append((name, _joint_effort(scene, name, joint)))
    for name, element in scene.model.forces.items():
        with located(f"forces.{name}"):
            if isinstance(element, Load):
                _apply_load(scene, element, total)
            else:
                line = Line(scene, element)
                line.pull(_tension(scene, name, element, line), total)
    for law in scene.system.added_loads:
        law(scene, total)
    return total


def quantities(element: Strut) -> list[str]:
    """What an expression may ask of an element, as NAME_length and so on."""
    pressures = [f"{chamber}_pressure" for chamber in CHAMBERS] if isinstance(element, Cylinder) else []
    return ["length", "rate", "tension", *pressures]


def quantity(scene: MotionScope, name: str, wanted: str) -> ca.SX:
    element = scene.model.forces[name]
    assert isinstance(element, Strut)
    with located(f"forces.{name}"):
        if isinstance(element, Cylinder) and wanted.endswith("_pressure"):
            return scene.scalar(element.pressures[CHAMBERS.index(wanted.removesuffix("_pressure"))], "Pa")
        line = Line(scene, element)
        return _tension(scene, name, element, line) if wanted == "tension" else getattr(line, wanted)


def pressure_rate(scene: MotionScope, name: str, chamber: int) -> ca.SX:
    """Oil is compressed by what flows in and by what the piston sweeps."""
    cylinder = scene.model.forces[name]
    assert isinstance(cylinder, Cylinder) and cylinder.flows and cylinder.volumes
    with located(f"forces.{name}"):
        line, area = Line(scene, cylinder), _areas(scene, cylinder)[chamber] * (1, -1)[chamber]
        scene.positive(cylinder.volumes[chamber], "m^3", place=f"forces.{name}.volumes")
        drawn_volume = scene.scalar(cylinder.volumes[chamber])
        volume = ca.fmax(drawn_volume + area * (line.length - line.drawn), drawn_volume / 100)
        inflow = scene.scalar(cylinder.flows[chamber], "m^3/s") - area * line.rate
        return scene.scalar(cylinder.bulk_modulus, "Pa") * inflow / volume


def _friction(
    scene: MotionScope, part: OneAxis | Cylinder, rate: ca.SX, unit: str, effort_unit: str, place: str
) -> ca.SX:
    """Viscous friction, and dry friction that builds up smoothly over `friction_speed`."""
    scene.positive(part.friction_speed, f"{unit}/s", place=f"{place}.friction_speed")
    damping = scene.scalar(part.damping, f"{effort_unit} s/{unit}", place=f"{place}.damping")
    dry = scene.scalar(part.friction, effort_unit, place=f"{place}.friction")
    return damping * rate + dry * rate / ca.sqrt(rate**2 + scene.scalar(part.friction_speed) ** 2)


def _joint_effort(scene: MotionScope, name: str, joint: OneAxis) -> ca.SX:
    coordinate, travel, place = scene.system.mechanism.coordinates[name], scene.coordinate(name), f"joints.{name}"
    unit, effort = coordinate.unit, coordinate.effort_unit
    rest = coordinate.drawn if joint.rest is None else scene.scalar(joint.rest, unit, place=f"{place}.rest")
    inertia_unit = f"{effort} s^2/{unit}"
    scene.positive(joint.inertia, inertia_unit, place=f"{place}.inertia", or_zero=True)
    return (
        scene.scalar(joint.drive, effort, place=f"{place}.drive")
        - scene.scalar(joint.stiffness, f"{effort}/{unit}", place=f"{place}.stiffness") * (travel.value - rest)
        - _friction(scene, joint, travel.rate, unit, effort, place)
        - scene.scalar(joint.inertia) * travel.acceleration
    )


def _tension(scene: MotionScope, name: str, element: Strut, line: Line) -> ca.SX:
    place = f"forces.{name}"
    match element:
        case Spring():
            return _spring(scene, element, line, place)
        case Stop():
            return _stop(scene, element, line, place)
        case Cylinder():
            head, rod = (scene.lookup(f"{name}_{chamber}_pressure") for chamber in CHAMBERS)
            head_area, rod_area = _areas(scene, element)
            return rod * rod_area - head * head_area + _friction(scene, element, line.rate, "m", "N", place)
    assert isinstance(element, Actuator)
    return -scene.scalar(element.value, line.effort_unit, place=f"{place}.value")


def _spring(scene: MotionScope, spring: Spring, line: Line, place: str) -> ca.SX:
    unit, effort = line.unit, line.effort_unit
    free = line.drawn
    if spring.free_length is not None:
        free = scene.scalar(spring.free_length, unit, place=f"{place}.free_length")
    tension = (
        scene.scalar(spring.stiffness, f"{effort}/{unit}", place=f"{place}.stiffness") * (line.length - free)
        + scene.scalar(spring.damping, f"{effort} s/{unit}", place=f"{place}.damping") * line.rate
        - scene.scalar(spring.preload, effort, place=f"{place}.preload")
    )
    if spring.spring_curve is not None:
        tension += scene.curve(spring.spring_curve, line.length - free, unit, effort, place=f"{place}.spring_curve")
    if spring.damper_curve is not None:
        tension += scene.curve(spring.damper_curve, line.rate, f"{unit}/s", effort, place=f"{place}.damper_curve")
    return tension


def _stop(scene: MotionScope, stop: Stop, line: Line, place: str) -> ca.SX:
    if stop.lower is None and stop.upper is None:
        raise KinobsError("needs 'lower', 'upper' or both")
    stiffness = scene.scalar(stop.stiffness, f"{line.effort_unit}/{line.unit}", place=f"{place}.stiffness")
    damping = scene.scalar(stop.damping, f"s/{line.unit}", place=f"{place}.damping")
    tension = ca.SX(0)
    for key, limit, sign in (("lower", stop.lower, -1), ("upper", stop.upper, 1)):
        if limit is not None:
            depth = ca.fmax(sign * (line.length - scene.scalar(limit, line.unit, place=f"{place}.{key}")), 0)
            tension += sign * stiffness * depth * ca.fmax(1 + sign * damping * line.rate, 0)
    return tension


def _areas(scene: MotionScope, cylinder: Cylinder) -> tuple[ca.SX, ca.SX]:
    if scene.positive(cylinder.bore, "m") <= scene.positive(cylinder.rod, "m", or_zero=True):
        raise KinobsError("the rod must be thinner than the bore")
    bore, rod = scene.scalar(cylinder.bore), scene.scalar(cylinder.rod)
    return math.pi / 4 * bore**2, math.pi / 4 * (bore**2 - rod**2)


def _apply_load(scene: MotionScope, load: Load, total: Loads) -> None:
    axes, body = scene.frame(load.axes), scene.frame(load.body)
    if load.at is None and load.body == GROUND:
        raise KinobsError("needs 'at' to act on the ground")
    at = scene.system.mechanism.bodies[load.body].centre if load.at is None else scene.vector(load.at, "m")
    force, torque = axes.direction(scene.vector(load.force, "N")), axes.direction(scene.vector(load.torque, "N m"))
    position = body.point(at).value
    scene.frame(load.against)
    total.wrenches += [(load.body, Wrench(force, torque, position)), (load.against, Wrench(-force, -torque, position))]
