"""The penalty formulation: every coordinate of the tree is free, and heavy, stiff springs hold the loops closed."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import casadi as ca
import numpy as np

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.mechanics.choice import choose
from kinobs_codegen.mechanics.loops import Loops
from kinobs_codegen.model.model import EVERY, ObserverSettings
from kinobs_codegen.physics.mechanism import Chain, Coupling, Link, RigidBody
from kinobs_codegen.physics.motion import Loads, Travel, Wrench
from kinobs_codegen.physics.scene import Scene
from kinobs_codegen.physics.system import System
from kinobs_codegen.symbolic.vectors import stack, zeros

LEAST_STD = 1e-5
WEIGHT = 1.0
"""The penalty's mass, over the mechanism's. More would cost single precision its digits."""
FREQUENCY = 0.5
"""At which a violation dies away, critically damped, in radians per step: slow enough for any integrator."""


@dataclass(frozen=True)
class _Penalty:
    mass: float
    radius: float
    frequency: float

    def resist(self, error: Travel, is_length: bool = True) -> ca.SX:
        pull = error.acceleration + 2 * self.frequency * error.rate + self.frequency**2 * error.value
        return -self.mass * (1 if is_length else self.radius**2) * pull


def penalised(system: System) -> System:
    """Each cut joint now ends on a massless body of its own, which the penalty holds to the real one."""
    loops, mechanism = Loops(system), system.mechanism
    mass = sum(system.scope.nominal_of(body.mass)[0] for body in mechanism.bodies.values())
    penalty = _Penalty(WEIGHT * mass, loops.size / 4, FREQUENCY / system.step)
    bodies, joints, laws = dict(mechanism.bodies), dict(mechanism.joints), []
    for cut in loops.tree.cuts:
        end = f"{cut.name} end"
        bodies[end] = RigidBody(ca.SX(0), cut.joint.at, zeros(3, 3))
        coordinates = cut.joint.coordinates[:-3] if cut.is_ball else cut.joint.coordinates
        joints[cut.name] = replace(cut.joint, child=end, coordinates=coordinates)
        laws.append(partial(_weld, penalty, cut.joint, end, cut.is_ball))
    laws += [partial(_link, penalty, link) for link in mechanism.links.values()]
    laws += [partial(_gear, penalty, coupling) for coupling in mechanism.couplings.values()]
    return replace(
        system,
        model=system.model.but(observer=_with_dependents(loops)),
        mechanism=replace(mechanism, bodies=bodies, joints=joints, links={}, couplings={}),
        added_loads=(*system.added_loads, *laws),
    )


def _difference(first: Travel, second: Travel) -> Travel:
    return Travel(*(b - a for a, b in zip(first, second, strict=True)))


def _weld(penalty: _Penalty, joint: Chain, end: str, is_ball: bool, scene: Scene, loads: Loads) -> None:
    frames = scene.motion.frames[end], scene.motion.frames[joint.child]
    points = [frame.point(joint.at) for frame in frames]
    force, torque = penalty.resist(_difference(*points)), zeros()
    if not is_ball:
        twist = sum(ca.cross(*(frame.direction(axis) for frame in frames)) for axis in np.eye(3)) / 2
        spins = [Travel(0, frame.angular_velocity, frame.angular_acceleration) for frame in frames]
        torque = penalty.resist(_difference(*spins)._replace(value=twist), is_length=False)
    loads.wrenches += [
        (end, Wrench(-force, -torque, points[0].value)),
        (joint.child, Wrench(force, torque, points[1].value)),
    ]


def _link(penalty: _Penalty, link: Link, scene: Scene, loads: Loads) -> None:
    points = [scene.motion.frames[body].point(point) for body, point in zip(link.bodies, link.points, strict=True)]
    gap, length = _difference(*points), ca.norm_2(link.points[1] - link.points[0])
    parts = (ca.sumsqr(gap.value) - length**2) / 2, ca.dot(gap.value, gap.rate)
    stretch = stack([*parts, ca.sumsqr(gap.rate) + ca.dot(gap.value, gap.acceleration)]) / length
    force = penalty.resist(Travel(*stretch.nonzeros())) * gap.value / length
    for body, point, sign in zip(link.bodies, points, (-1, 1), strict=True):
        loads.wrenches.append((body, Wrench(sign * force, zeros(), point.value)))


def _gear(penalty: _Penalty, coupling: Coupling, scene: Scene, loads: Loads) -> None:
    driver, driven = (scene.system.mechanism.coordinates[name] for name in (coupling.driver, coupling.driven))
    geared = Travel(*(coupling.ratio * part for part in scene.coordinate(driver.name)))
    error = _difference(geared, scene.coordinate(driven.name))
    error = error._replace(value=error.value + coupling.ratio * driver.drawn - driven.drawn)
    effort = penalty.resist(error, driven.kind == "translation")
    loads.efforts += [(driven.name, effort), (driver.name, -coupling.ratio * effort)]


def _with_dependents(loops: Loops) -> ObserverSettings:
    """Settings for the coordinates that the loops used to determine, unless one value is given for all.

    They start with the loops closed, as uncertain as their drivers make them, and have no process noise of their own.
    """
    observer, independent = loops.system.model.observer, choose(loops).positions
    start, slopes = _closed_start(loops, independent)
    noises, stds = observer.process_noise, observer.initial_std
    if EVERY not in noises:
        noises = dict.fromkeys(slopes, 0.0) | noises
    known = {name: loops.system.scope.number(value) for name, value in stds.items()}
    for (name, row), ending in product(slopes.items(), ("", "_rate")):
        if row and EVERY not in stds and all(driver + ending in known for driver in row):
            spread = math.hypot(LEAST_STD, *(slope * known[driver + ending] for driver, slope in row.items()))
            stds = {name + ending: spread} | stds
    return observer.but(initial=start | observer.initial, initial_std=stds, process_noise=noises)


def _closed_start(loops: Loops, independent: Collection[str]) -> tuple[dict[str, float], dict[str, dict[str, float]]]:
    """At the first guess: the value and rate of every coordinate in a loop, and each dependent one's row of R."""
    system, found, slopes = loops.system, dict[str, float](), dict[str, dict[str, float]]()
    given = {
        name: system.scope.number(value) for name, value in (system.model.start | system.model.observer.initial).items()
    }
    for group in loops.groups:
        held = [index for index, c in enumerate(group.coordinates) if c.prescribed or c.name in independent]
        drivers, scales = [group.coordinates[index] for index in held], group.scales[held]
        moves = group.walk(held, np.array([given.get(c.name, c.drawn) - c.drawn for c in drivers]) / scales)
        if moves is None:
            raise KinobsError("its loop cannot close at the start", group.place)
        rows, speeds = np.eye(len(moves))[held], np.array([given.get(f"{c.name}_rate", 0.0) for c in drivers])
        inverse = np.linalg.pinv(np.vstack([group.jacobian(moves), rows]))[:, len(group.joints) :]
        matrix = group.scales[:, None] * inverse / scales
        for coordinate, value, row in zip(group.coordinates, group.values(moves), matrix, strict=True):
            if not coordinate.prescribed:
                found |= {coordinate.name: float(value), f"{coordinate.name}_rate": float(row @ speeds)}
            if not coordinate.prescribed and coordinate.name not in independent:
                slopes[coordinate.name] = {c.name: k for c, k in zip(drivers, row, strict=True) if not c.prescribed}
    return found, slopes
