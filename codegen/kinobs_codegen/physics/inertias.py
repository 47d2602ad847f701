"""Finds inertias that no real body has. The equations still work with them, so they are warnings."""

from collections.abc import Iterator

import numpy as np

from kinobs_codegen.physics.assembly import inertia_tensor
from kinobs_codegen.physics.system import System

ROUNDING = 0.02
"""A flat body's largest moment is the sum of the others, which a data sheet's digits may miss by this share."""


def impossible_inertias(system: System) -> Iterator[str]:
    scope = system.scope
    for name, body in system.model.bodies.items():
        if body.inertia is None:
            continue
        given, axes = np.linalg.eigh(scope.nominal_of(inertia_tensor(scope, body.inertia)).reshape(3, 3))
        central = scope.nominal_of(system.mechanism.bodies[name].inertia).reshape(3, 3)
        # One number, or one moment and two zeros, is how a planar body or a rotor is written.
        has_one_axis, is_one_number = given[1] <= 1e-9 * given[2], given[2] - given[0] <= 1e-9 * given[2]
        moments = np.array([axes[:, 2] @ central @ axes[:, 2]]) if has_one_axis else np.linalg.eigvalsh(central)
        if moments[0] < -1e-9 * np.abs(central).max():
            yield f"bodies.{name} has a negative inertia about its centre: 'inertia' is too small for 'inertia_about'."
        elif not (has_one_axis or is_one_number) and moments[2] > (1 + ROUNDING) * moments[:2].sum():
            yield (
                f"bodies.{name}.inertia is impossible: its largest principal moment, {moments[2]:.4g} kg m^2, is "
                f"above the sum of the other two, {moments[:2].sum():.4g} kg m^2. Check its units and its axes."
            )
