"""What must stay positive for a model to make sense: masses, stiffnesses, lengths, divisors and radicands."""

from collections.abc import Iterator
from typing import NamedTuple

import casadi as ca
import numpy as np

from kinobs_codegen.model.base import GROUND
from kinobs_codegen.model.forces import Actuator, Cylinder, Spring, Stop
from kinobs_codegen.model.geometry import Intersection, Polar
from kinobs_codegen.model.joints import OneAxis
from kinobs_codegen.physics.motion import Frame, Motion, Travel, Wrench, ground_frame
from kinobs_codegen.physics.scene import Scene
from kinobs_codegen.physics.system import System, symbols_of
from kinobs_codegen.symbolic.graphs import function_of, uses
from kinobs_codegen.symbolic.vectors import point_inertia, stack, zeros

# By kind of part, the keys that may be zero and those that may not.
_POSITIVE_KEYS: dict[type, tuple[tuple[str, ...], tuple[str, ...]]] = {
    OneAxis: (("stiffness", "damping", "friction"), ("friction_speed", "inertia")),
    Spring: (("stiffness", "damping"), ()),
    Stop: (("stiffness", "damping"), ()),
    Cylinder: (("damping", "friction", "rod"), ("friction_speed", "bore", "bulk_modulus", "volumes")),
    Polar: ((), ("length",)),
    Intersection: ((), ("lengths",)),
}
# By operation, the operands that are zero where its result is.
_FACTORS = {
    ca.OP_MUL: (0, 1),
    **dict.fromkeys((ca.OP_DIV, ca.OP_NEG, ca.OP_TWICE, ca.OP_SQ, ca.OP_SQRT, ca.OP_FABS, ca.OP_CONSTPOW), (0,)),
}


class Condition(NamedTuple):
    """A value that keeps its sign. Unless the model is singular at its zero, that sign is plus and it may be zero."""

    value: ca.SX
    is_singular: bool
    is_presumed: bool = False
    """It counts only if it is above zero at the nominal values, since the model may mean it to have either sign."""


def conditions(system: System) -> list[Condition]:
    """They use the system's variables, and symbols for the motion that are zero at rest in the drawn pose."""
    scene = Scene(system, _any_motion(system))
    found = [*_of_bodies(system), *_of_joints(system), *_of_keys(scene), *_of_assemblies(system)]
    restoring = list(_of_restoring_laws(scene))
    found += _of_operations(stack([*_laws(scene), *(condition.value for condition in found)]))
    return [part for condition in found + restoring for part in _factors(condition) if not part.value.is_constant()]


def _any_motion(system: System) -> Motion:
    def vectors(count: int) -> list[ca.SX]:
        return [ca.SX.sym("motion", 3) for _ in range(count)]

    frames = {GROUND: ground_frame()}
    for name in system.mechanism.bodies:
        turn, spin, spin_rate = vectors(3)
        frames[name] = Frame(ca.SX.eye(3) + ca.skew(turn), zeros(), Travel(*vectors(3)), spin, spin_rate)
    coordinates = {
        name: Travel(*(coordinate.prescribed or (ca.SX.sym("motion", 3) + ca.DM([coordinate.drawn, 0, 0])).nonzeros()))
        for name, coordinate in system.mechanism.coordinates.items()
    }
    return Motion(frames, coordinates, lambda _: Wrench(*vectors(3)))


def _laws(scene: Scene) -> Iterator[ca.SX]:
    loads = scene.loads()
    yield from (scene.gravity(), scene.state_rates(), scene.measurements(), scene.outputs())
    yield from (effort for _, effort in loads.efforts)
    yield from (part for _, wrench in loads.wrenches for part in wrench)
    yield from (part for travel in scene.motion.coordinates.values() for part in travel)
    yield from map(scene.lookup_point, scene.model.points)
    yield from (body.centre for body in scene.system.mechanism.bodies.values())
    yield from (joint.at for joint in scene.system.mechanism.joints.values())


def _of_bodies(system: System) -> Iterator[Condition]:
    scope = system.scope
    for name, body in system.mechanism.bodies.items():
        if ends := system.model.bodies[name].rod:
            yield _length(system, scope.vector(ends[1]) - scope.vector(ends[0]))
        if not _is_estimated(system, stack([body.mass, ca.vec(body.inertia)])):
            continue
        is_needed = not _is_payload(system, name)
        yield Condition(body.mass, is_needed and scope.nominal_of(body.mass)[0] > 0)
        if system.model.bodies[name].inertia is not None:
            moments, axes = np.linalg.eigh(scope.nominal_of(body.inertia).reshape(3, 3))
            for moment, axis in zip(moments, axes.T, strict=True):
                value = ca.bilin(body.inertia, ca.DM(axis))
                if moment > 1e-9 * moments[-1]:
                    yield Condition(value, is_needed)
                else:  # rounding must not make it negative
                    yield Condition(value + 1e-12 * ca.trace(body.inertia), False)


def _is_estimated(system: System, expression: ca.SX) -> bool:
    return any(uses(expression, symbols_of(system.states).nonzeros()))


def _is_payload(system: System, name: str) -> bool:
    """Whether the known bodies that it is fixed to have inertia in every direction that their joints allow."""
    mechanism, nominal, group = system.mechanism, system.scope.nominal_of, [name]
    for member in group:  # the list grows
        for joint in mechanism.joints.values():
            if not joint.coordinates and member in (pair := (joint.parent, joint.child)):
                group += [other for other in pair if other not in group]
    if GROUND in group:
        return True
    bodies = (mechanism.bodies[member] for member in group)
    known = [body for body in bodies if not _is_estimated(system, stack([body.mass, ca.vec(body.inertia)]))]
    if not any(nominal(body.mass)[0] > 0 for body in known):
        return False
    for joint in mechanism.joints.values():
        if joint.child in group:
            about = nominal(sum(body.inertia + point_inertia(body.mass, body.centre - joint.at) for body in known))
            axes = [coordinate.axis for coordinate in joint.coordinates if coordinate.kind != "translation"]
            if any(axis @ about.reshape(3, 3) @ axis <= 1e-9 * about.max() for axis in axes):
                return False
    return True


def _length(system: System, span: ca.SX) -> Condition:
    """It is negative once the ends have passed one another."""
    return Condition(ca.copysign(ca.norm_2(span), ca.dot(span, ca.DM(system.scope.nominal_of(span)))), True)


def _of_joints(system: System) -> Iterator[Condition]:
    mechanism = system.mechanism
    yield from (_length(system, link.points[1] - link.points[0]) for link in mechanism.links.values())
    yield from (Condition(roller.radius, True) for roller in mechanism.rollers.values())
    yield from (Condition(coupling.ratio, True) for coupling in mechanism.couplings.values())


def _of_keys(scene: Scene) -> Iterator[Condition]:
    model = scene.model
    for part in (*model.points.values(), *model.joints.values(), *model.forces.values()):
        for kind, keys in _POSITIVE_KEYS.items():
            for key in (*keys[0], *keys[1]) if isinstance(part, kind) else ():
                given = getattr(part, key) or ()
                for value in given if isinstance(given, tuple) else (given,):
                    yield Condition(scene.scalar(value), key in keys[1])
        if isinstance(part, Cylinder):
            yield Condition(scene.scalar(part.bore) - scene.scalar(part.rod), True)
        if isinstance(part, Spring) and part.points and part.free_length is not None:
            yield Condition(scene.scalar(part.free_length), False)


def _of_restoring_laws(scene: Scene) -> Iterator[Condition]:
    """The stiffness and damping of an effort that is written as an expression, and the decay rate of a state."""
    laws = [(scene.system.states[name].rate(scene), scene.lookup(name)) for name in scene.model.states]
    efforts = [(name, joint.drive) for name, joint in scene.model.joints.items() if isinstance(joint, OneAxis)]
    efforts += [
        (each.joint, each.value) for each in scene.model.forces.values() if isinstance(each, Actuator) and each.joint
    ]
    for name, effort in efforts:
        if not scene.system.mechanism.coordinates[name].prescribed:
            laws += [(scene.scalar(effort), ca.symvar(travel)[0]) for travel in scene.coordinate(name)[:2]]
    yield from (Condition(ca.densify(-ca.jacobian(law, by)), False, is_presumed=True) for law, by in laws)


def _of_assemblies(system: System) -> Iterator[Condition]:
    for low, high, or_equal in system.model.inequalities:
        yield Condition(system.scope.scalar(high) - system.scope.scalar(low), not or_equal)


def _of_operations(expression: ca.SX) -> Iterator[Condition]:
    function = function_of(expression)[0]
    nodes = function.instructions_sx()
    for index in range(function.n_instructions()):
        op = function.instruction_id(index)
        if op in (ca.OP_DIV, ca.OP_INV, ca.OP_SQRT, ca.OP_LOG):
            yield Condition(nodes[index].dep(int(op == ca.OP_DIV)), True)
        elif op in (ca.OP_ASIN, ca.OP_ACOS):
            yield from (Condition(1 + sign * nodes[index].dep(0), True) for sign in (1, -1))
        elif op in (ca.OP_POW, ca.OP_CONSTPOW):
            power = nodes[index].dep(1)
            if not (power.is_constant() and float(power) >= 0 and float(power).is_integer()):
                yield Condition(nodes[index].dep(0), True)


def _factors(condition: Condition) -> Iterator[Condition]:
    """A product is singular where any factor is. That also finds the zero of a square, which changes no sign."""
    waiting, seen = [condition.value], set()
    while waiting:
        value = waiting.pop()
        if value.element_hash() not in seen:
            seen.add(value.element_hash())
            if condition.is_singular and value.op() in _FACTORS:
                waiting += [value.dep(index) for index in _FACTORS[value.op()]]
            elif value.is_op(ca.OP_ADD) and ca.is_equal(value.dep(0), value.dep(1)):
                waiting.append(value.dep(0))
            else:
                yield condition._replace(value=value)
