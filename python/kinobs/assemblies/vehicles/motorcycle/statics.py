"""The loads on a machine at rest, and the preloads with which its shocks carry it as drawn."""

import casadi as ca
import numpy as np

from kinobs.assemblies.base import Parts, merged
from kinobs.assemblies.vehicles.motorcycle.machine import CONTROLS, ENDS, GRAVITY, Machine
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.mechanics.axes import Axes
from kinobs_codegen.mechanics.closures import position_equations
from kinobs_codegen.mechanics.pose import Pose
from kinobs_codegen.mechanics.probe import Probe
from kinobs_codegen.mechanics.tree import span
from kinobs_codegen.model.forces import Spring
from kinobs_codegen.model.joints import Fixed
from kinobs_codegen.model.model import Model
from kinobs_codegen.physics.resolution import resolve
from kinobs_codegen.physics.scope import Scope
from kinobs_codegen.physics.system import System
from kinobs_codegen.symbolic.vectors import stack

MOST_PUSH = 20.0
"""Of a shock, in weights of the machine. One that needs more has next to no leverage."""


def mass_and_centre(system: System) -> tuple[ca.SX, ca.SX]:
    """As drawn."""
    bodies = system.mechanism.bodies.values()
    mass = sum(body.mass for body in bodies)
    return mass, sum(body.mass * body.centre for body in bodies) / mass


def static_load(system: System, end: str) -> ca.SX:
    (mass, centre), front, rear = mass_and_centre(system), *(system.scope.vector(f"{each}_axle")[0] for each in ENDS)
    return mass * GRAVITY * ((centre[0] - rear) if end == "front" else (front - centre[0])) / (front - rear)


def preloaded(machine: Machine, scope: Scope) -> Parts:
    """Its structure, with a preload for each shock without a free length: a number, so a heavier rider sits lower."""
    structure = machine.structure(scope)
    shocks = {end: structure["forces"][f"{end}_shock"] for end in ENDS}
    if all(shock.free_length is not None for shock in shocks.values()):
        return structure
    stand = {
        "gravity": (0.0, 0.0, 0.0),
        "parameters": {name: each.but(tunable=False, estimate=False) for name, each in scope.model.parameters.items()},
        **{key: getattr(scope.model, key) for key in ("points", "tables")},
        "joints": {"chassis": Fixed(bodies=("ground", "frame"))},
        "variables": dict.fromkeys(CONTROLS, 0.0),
        "observer": {"step": 1.0},
    }
    pushes = _pushes(resolve(Model.from_table(merged(stand, structure))), machine.carriers, shocks)
    for end, shock in shocks.items():
        if shock.free_length is None:
            curve, place = shock.spring_curve, f"{end}.shock.spring_curve"
            tension = float(scope.curve(curve, ca.SX(0), place=place)) if curve else 0.0
            structure["forces"][f"{end}_shock"] = shock.but(preload=pushes[end] + tension)
    return structure


def _pushes(system: System, carriers: dict[str, str], shocks: dict[str, Spring]) -> dict[str, float]:
    """By virtual work with the frame held: the shocks and the loops' reactions balance the weights and the road."""
    tree, scope = span(system.mechanism, system.model.observer.coordinates), system.scope
    pose = Pose(tree, Axes(system, tree))

    def position(body: str, point: ca.SX) -> ca.SX:
        return pose.reach(tree.carriers[body], point, tree.ground, tree.ground)

    def length(shock: Spring) -> ca.SX:
        if not (shock.bodies and shock.points):
            return pose.coordinate(str(shock.joint), pose.value)
        first, second = map(position, shock.bodies, map(scope.vector, shock.points))
        return ca.norm_2(first - second)

    energy = GRAVITY * sum(body.mass * position(name, body.centre)[2] for name, body in system.mechanism.bodies.items())
    energy -= sum(static_load(system, end) * position(carriers[end], scope.vector(f"{end}_axle"))[2] for end in ENDS)
    closures = (equation.residual for equation in position_equations(system.mechanism, pose))
    rates = {name: ca.SX.sym(name) for name in pose.names}
    changes = pose.derivative(stack([energy, *map(length, shocks.values()), *closures]), rates)
    load, *levers = Probe(system, pose).drawn(ca.densify(ca.jacobian(changes, stack(rates.values()))))
    forces, weight = np.linalg.lstsq(np.transpose(levers), load)[0], GRAVITY * float(mass_and_centre(system)[0])
    for index, end in enumerate(shocks):
        others = np.delete(levers, index, axis=0).T
        leverage = np.linalg.norm(levers[index] - others @ np.linalg.lstsq(others, levers[index])[0])
        if leverage < 1e-6 or abs(forces[index]) > MOST_PUSH * weight:
            raise KinobsError("hardly changes its length as the wheel rises, so it carries nothing", f"{end}.shock")
    return dict(zip(shocks, forces.tolist(), strict=False))
