"""Chooses the step and the integrator of an imported model."""

import numpy as np

from kinobs.loading.importers.machine import Table
from kinobs_codegen.model.joints import OneAxis
from kinobs_codegen.physics.system import System
from kinobs_codegen.symbolic.vectors import Floats

STEP = 1e-3


def observer_settings(system: System) -> Table:
    """A light link with damping or dry friction settles within a step, which only an implicit integrator can follow."""
    number, coordinates = system.scope.number, system.mechanism.coordinates
    rotors, dampings, stiffnesses = np.zeros((3, len(coordinates)))
    for index, name in enumerate(coordinates):
        if isinstance(joint := system.model.joints.get(name), OneAxis):
            rotors[index], stiffnesses[index] = number(joint.inertia), number(joint.stiffness)
            dampings[index] = number(joint.damping) + number(joint.friction) / number(joint.friction_speed)
    mobility = np.linalg.pinv(_tree_mass(system) + np.diag(rotors), hermitian=True)
    fastest = np.abs(np.linalg.eigvals(mobility * (STEP * dampings + STEP**2 * stiffnesses))).max(initial=0)
    return {"step": STEP} | ({"integrator": "rosenbrock"} if fastest > 0.5 else {})


def _tree_mass(system: System) -> Floats:
    """The mass matrix as drawn, with the loops open. Importers list a joint after its parent's, and closures last."""
    mechanism, value = system.mechanism, system.scope.nominal_of
    columns = {name: index for index, name in enumerate(mechanism.coordinates)}
    mass, twists = np.zeros((len(columns), len(columns))), {"ground": np.zeros((2, len(columns), 3))}
    for joint in mechanism.joints.values():
        if joint.child in twists:
            continue
        spin, speed = twists[joint.child] = twists[joint.parent].copy()  # the speed is that at the world's origin
        for each in joint.coordinates:
            turns = each.kind != "translation"
            spin[columns[each.name]] = each.axis * turns
            speed[columns[each.name]] = np.cross(value(joint.at), each.axis) if turns else each.axis
        body = mechanism.bodies[joint.child]
        central = speed + np.cross(spin, value(body.centre))
        mass += value(body.mass) * central @ central.T + spin @ value(body.inertia).reshape(3, 3) @ spin.T
    return mass
