"""Builds the `Mechanism` from a model's bodies and joints, and checks that they make sense."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import casadi as ca
import numpy as np

from kinobs_codegen.errors import KinobsError, located, unknown
from kinobs_codegen.model import joints
from kinobs_codegen.model.base import GROUND, Value
from kinobs_codegen.model.geometry import Axisymmetric, Body, Inertia
from kinobs_codegen.physics.mechanism import Chain, Coordinate, Coupling, Kind, Link, Mechanism, RigidBody, Roller
from kinobs_codegen.physics.scope import Scope
from kinobs_codegen.symbolic.vectors import Floats, point_inertia, stack, tidy, triad, zeros

MAX_BODIES = 128
Move = tuple[str, Kind, Floats]
Prescribe = Callable[[Coordinate, joints.Motion], tuple[ca.SX, ca.SX, ca.SX]]


def build_mechanism(scope: Scope, prescribe: Prescribe) -> Mechanism:
    model = scope.model
    if len(model.bodies) > MAX_BODIES:
        raise KinobsError(f"{len(model.bodies)} bodies are too many; the limit is {MAX_BODIES}", "bodies")
    if GROUND in model.bodies:
        raise KinobsError("the ground is always there, and needs no entry", f"bodies.{GROUND}")
    bodies = {name: rigid_body(scope, body, f"bodies.{name}") for name, body in model.bodies.items()}
    mechanism = Mechanism(bodies, {}, {}, {}, {})
    for name, joint in model.joints.items():
        with located(f"joints.{name}"):
            if isinstance(joint, joints.Joint):
                mechanism.joints[name] = _chain(scope, name, joint, prescribe)
            elif isinstance(joint, joints.Distance):
                mechanism.links[name] = _link(scope, joint)
            elif isinstance(joint, joints.Rolling):
                mechanism.rollers[name] = _roller(scope, joint)
    for name, joint in model.joints.items():
        if isinstance(joint, joints.Gear):
            with located(f"joints.{name}"):
                mechanism.couplings[name] = _coupling(scope, joint, mechanism)
    return mechanism


def check_bodies(scope: Scope, names: Iterable[str]) -> None:
    for name in names:
        if name != GROUND and name not in scope.model.bodies:
            raise unknown("body", name, [GROUND, *scope.model.bodies])


def _check_pair(scope: Scope, names: tuple[str, str]) -> None:
    check_bodies(scope, names)
    if names[0] == names[1]:
        raise KinobsError(f"joins '{names[0]}' to itself")


def rigid_body(scope: Scope, body: Body, place: str) -> RigidBody:
    mass = scope.scalar(body.mass, "kg", place=f"{place}.mass")
    has_mass = scope.positive(body.mass, place=f"{place}.mass", or_zero=True) > 0
    centre, inertia = zeros(), zeros(3, 3)
    if body.rod:
        start, end = (scope.vector(point, "m", place=f"{place}.rod") for point in body.rod)
        centre, inertia = (start + end) / 2, point_inertia(mass / 12, end - start)
    elif body.centre is None and has_mass:
        raise KinobsError("needs 'centre', or 'rod' with its two ends", place)
    if body.centre is not None:
        centre = scope.vector(body.centre, "m", place=f"{place}.centre")
    if body.inertia is None and body.inertia_about is not None:
        raise KinobsError("'inertia_about' needs 'inertia'", place)
    if body.inertia is not None:
        with located(f"{place}.inertia"):
            inertia = inertia_tensor(scope, body.inertia)
        if body.inertia_about is not None:
            inertia -= point_inertia(
                mass, centre - scope.vector(body.inertia_about, "m", place=f"{place}.inertia_about")
            )
    return RigidBody(mass, centre, tidy(inertia))


def inertia_tensor(scope: Scope, given: Inertia) -> ca.SX:
    def moment(value: Any) -> ca.SX:
        return scope.scalar(value, "kg m^2")

    if isinstance(given, Axisymmetric):
        axis = scope.axis(given.axis)
        tensor = moment(given.across) * ca.SX.eye(3) + (moment(given.along) - moment(given.across)) * np.outer(
            axis, axis
        )
    elif not isinstance(given, tuple):
        tensor = moment(given) * ca.SX.eye(3)
    elif isinstance(given[0], tuple):
        tensor = ca.horzcat(*(stack(map(moment, row)) for row in given))
    else:
        tensor = ca.diag(stack(map(moment, given)))
    nominal = scope.nominal_of(tensor).reshape(3, 3)
    slack = 1e-9 * np.abs(nominal).max()
    if np.abs(nominal - nominal.T).max() > slack or np.linalg.eigvalsh(nominal)[0] < -slack:
        raise KinobsError("must be symmetric, with no negative principal moment")
    return (tensor + tensor.T) / 2


def _moves(scope: Scope, joint: joints.Joint) -> list[Move]:
    world = dict(zip("xyz", np.eye(3), strict=True))
    match joint:
        case joints.OneAxis():
            return [("", "rotation" if isinstance(joint, joints.Revolute) else "translation", scope.axis(joint.axis))]
        case joints.Cylindrical():
            return [("_slide", "translation", scope.axis(joint.axis)), ("_angle", "rotation", scope.axis(joint.axis))]
        case joints.Universal():
            first, second = (scope.axis(axis) for axis in joint.axes)
            if np.linalg.norm(np.cross(first, second)) < 1e-6:
                raise KinobsError("the two axes are parallel")
            return [("_1", "rotation", first), ("_2", "rotation", second)]
        case joints.Planar():
            x, y, normal = triad(scope.axis(joint.axis)).T
            return [("_x", "translation", x), ("_y", "translation", y), ("_angle", "rotation", normal)]
        case joints.Spherical() | joints.Free():
            slides: list[Move] = [(f"_{name}", "translation", axis) for name, axis in world.items()]
            kind: Kind = "rotation" if joint.angles else "attitude"
            turns: list[Move] = [(f"_r{name}", kind, world[name]) for name in joint.angles or "xyz"]
            return slides + turns if isinstance(joint, joints.Free) else turns
    return []


def _chain(scope: Scope, name: str, joint: joints.Joint, prescribe: Prescribe) -> Chain:
    _check_pair(scope, joint.bodies)
    coordinates = [Coordinate(name + suffix, name, kind, axis) for suffix, kind, axis in _moves(scope, joint)]
    if isinstance(joint, joints.OneAxis):
        coordinates = [_one_axis(scope, coordinates[0], joint, prescribe)]
    elif isinstance(joint, joints.Compound):
        names = joint.names or [coordinate.name for coordinate in coordinates]
        drawn = joint.drawn or [0.0] * len(coordinates)
        if {len(names), len(drawn)} != {len(coordinates)}:
            raise KinobsError(f"'names' and 'drawn' need one item for each of the {len(coordinates)} coordinates")
        coordinates = [
            replace(coordinate, name=new_name, drawn=scope.fixed(value, coordinate.unit))
            for coordinate, new_name, value in zip(coordinates, names, drawn, strict=True)
        ]
        for key in sorted(joint.ranges.keys() - set(names)):
            raise unknown("coordinate", key, names, f"joints.{name}.ranges")
        coordinates = [_with_range(scope, c, joint.ranges.get(c.name), f"joints.{name}.ranges") for c in coordinates]
        if any(coordinate.drawn for coordinate in coordinates if coordinate.kind == "attitude"):
            raise KinobsError("an attitude is zero as drawn; give 'angles' to draw it at other values")
    return Chain(*joint.bodies, scope.vector(joint.at, "m", place=f"joints.{name}.at"), tuple(coordinates))


def _one_axis(scope: Scope, coordinate: Coordinate, joint: joints.OneAxis, prescribe: Prescribe) -> Coordinate:
    place = f"joints.{coordinate.name}"
    coordinate = replace(coordinate, drawn=scope.fixed(joint.drawn, coordinate.unit, place=f"{place}.drawn"))
    coordinate = _with_range(scope, coordinate, joint.range, f"{place}.range")
    if joint.motion is not None:
        with located(f"{place}.motion"):
            coordinate = replace(coordinate, prescribed=prescribe(coordinate, joint.motion))
    return coordinate


def _with_range(scope: Scope, coordinate: Coordinate, ends: tuple[Value, Value] | None, place: str) -> Coordinate:
    if ends is None:
        return coordinate
    low, high = (scope.fixed(end, coordinate.unit, place=place) for end in ends)
    if not (low <= coordinate.drawn <= high and low < high):
        raise KinobsError(f"must be [low, high] around the drawn value, {coordinate.drawn:g}", place)
    return replace(coordinate, range=(low, high))


def _link(scope: Scope, joint: joints.Distance) -> Link:
    _check_pair(scope, joint.bodies)
    start, end = (scope.vector(point, "m") for point in joint.points)
    if np.linalg.norm(scope.nominal_of(end - start)) < 1e-9:
        raise KinobsError("its two points coincide; use a spherical joint")
    return Link(joint.bodies, (start, end))


def _roller(scope: Scope, joint: joints.Rolling) -> Roller:
    _check_pair(scope, (joint.on, joint.body))
    axis, normal = scope.axis(joint.axis), scope.axis(joint.normal)
    if np.linalg.norm(np.cross(axis, normal)) < 1e-3:
        raise KinobsError("the wheel lies flat: its axis is along the plane's normal")
    scope.positive(joint.radius, "m")
    return Roller(joint.body, joint.on, scope.vector(joint.centre, "m"), axis, scope.scalar(joint.radius), normal)


def _coupling(scope: Scope, joint: joints.Gear, mechanism: Mechanism) -> Coupling:
    known = {name: c for name, c in mechanism.coordinates.items() if c.kind != "attitude"}
    for name in joint.joints:
        if name not in known:
            raise unknown("joint coordinate", name, known)
    driver, driven = (known[name] for name in joint.joints)
    ratio_unit = f"{driven.unit}/{driver.unit}"
    if driver is driven or scope.number(joint.ratio, ratio_unit) == 0:
        raise KinobsError("needs two different coordinates, and a ratio other than zero")
    return Coupling(driver.name, driven.name, scope.scalar(joint.ratio))
