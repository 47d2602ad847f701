"""The equations of motion, the sensors and the outputs, in the symbols of `Kinematics`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Self

import casadi as ca
import numpy as np

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.mechanics.frames import Frames
from kinobs_codegen.mechanics.inverse_dynamics import inverse_dynamics
from kinobs_codegen.mechanics.kinematics import Kinematics
from kinobs_codegen.mechanics.quantities import named_quantities
from kinobs_codegen.mechanics.reactions import Reactions
from kinobs_codegen.mechanics.recursive import Recursion, inverse_of, summed_speeds
from kinobs_codegen.mechanics.tree import Node
from kinobs_codegen.physics.mechanism import RANGE_SLACK, Mechanism
from kinobs_codegen.physics.motion import Motion, Travel
from kinobs_codegen.physics.scene import Scene
from kinobs_codegen.symbolic.elimination import LinearGraph
from kinobs_codegen.symbolic.graphs import COMMON
from kinobs_codegen.symbolic.identities import simplified
from kinobs_codegen.symbolic.polynomials import in_powers_of
from kinobs_codegen.symbolic.vectors import Floats, stack, zeros

Quantities = Callable[[], tuple[list[str], ca.SX]]
"""Gives names, and a column of what they stand for."""


@dataclass(frozen=True, eq=False)
class Equations:
    """Each equation is a column. All but the first may use the accelerations."""

    position_rates: ca.SX
    imbalance: ca.SX
    """Rᵀ(M q'' - Q): linear in the accelerations, and zero at the true ones. Its rows go with the `summed_speeds`."""
    state_rates: ca.SX
    measurements: ca.SX
    outputs: ca.SX
    """The value and rate of each chosen coordinate that gave way, then the model's outputs."""
    ranges: ca.SX
    """Below zero where a joint is outside its range."""
    recursion: ca.SX
    """Empty, or side by side: the imbalance of the loads, that of the bodies, and the latter's Jacobian by the joints'
    coordinates and rates."""
    quantities: Quantities
    """What they are made of, as they were derived."""

    def columns(self) -> list[ca.SX]:
        return [getattr(self, field.name) for field in fields(self)[:-1]]

    def joined(self) -> ca.SX:
        return stack(self.columns())

    def like(self, joined: ca.SX) -> Self:
        edges = np.cumsum([0, *(column.numel() for column in self.columns())]).tolist()
        parts = zip(fields(self), ca.vertsplit(joined, edges), strict=False)
        return replace(self, **{field.name: stack([part]) for field, part in parts})

    def substitute(self, symbols: ca.SX, values: ca.SX) -> Self:
        return self.like(ca.substitute(self.joined(), symbols, values))


def derive(kinematics: Kinematics, base: Node, recursive: bool = False) -> Equations:
    """In the axes of `base`. If `recursive`, the bodies' dynamics are in their own axes."""
    system, frames = kinematics.system, Frames.moving(kinematics.pose, base)
    coordinates = frames.coordinates()
    bare = Scene(system, Motion(frames.bodies, coordinates, origin=frames.origin))
    gravity, loads = bare.gravity(), bare.loads()
    reactions = Reactions(kinematics, frames, coordinates, gravity, loads)
    scene = Scene(system, replace(bare.motion, reaction=reactions))
    symbols = stack([*frames.rates.values(), *frames.second_rates.values()])
    mechanism = replace(system.mechanism, bodies={}) if recursive else system.mechanism
    efforts = in_powers_of(symbols, inverse_dynamics(mechanism, frames, coordinates, gravity, loads))
    rates, second_rates = (
        stack(found[name] for name in frames.rates) for found in (kinematics.rates, kinematics.second_rates)
    )
    stood_in = [part for name in kinematics.parametrisation.stand_ins for part in coordinates[name][:2]]

    def quantities() -> tuple[list[str], ca.SX]:
        names, values = zip(*named_quantities(scene, loads), strict=True)
        return list(names), ca.substitute(stack(values), symbols, stack([rates, second_rates]))

    along = ca.sparsify(ca.jacobian(rates, kinematics.speeds) @ inverse_of(summed_speeds(kinematics)))
    imbalance, recursion = stack([along.T @ efforts]), stack([])
    if recursive:
        bodies, accelerations = Recursion(kinematics, gravity), kinematics.accelerations
        recursion = stack([imbalance, bodies.efforts(accelerations), ca.vec(bodies.jacobian(accelerations))])
        imbalance += bodies.mass_matrix() @ accelerations + bodies.efforts(zeros(accelerations.numel()))
    equations = Equations(
        stack(kinematics.drivers[name].rate for name in kinematics.positions),
        imbalance,
        scene.state_rates(),
        scene.measurements(),
        stack([*stood_in, scene.outputs()]),
        range_margins(system.mechanism, coordinates),
        recursion,
        quantities,
    )
    scene.check_names()
    return equations.substitute(symbols, stack([rates, second_rates]))


def range_margins(mechanism: Mechanism, coordinates: Mapping[str, Travel]) -> ca.SX:
    ranges = {name: c.range for name, c in mechanism.coordinates.items() if c.range}
    return stack(
        (high - low) * (0.5 + RANGE_SLACK) - ca.fabs(coordinates[name].value - (low + high) / 2)
        for name, (low, high) in ranges.items()
    )


class MassMatrix:
    """RᵀMR, factored as sparse LDLᵀ in the `summed_speeds`, in which it has more zeros. It solves for forces that go
    with those, as the imbalance does."""

    def __init__(self, imbalance: ca.SX, kinematics: Kinematics) -> None:
        accelerations, sums = kinematics.accelerations, summed_speeds(kinematics)
        self._differences = inverse_of(sums)
        self._forces = -ca.substitute(imbalance, accelerations, zeros(accelerations.numel()))
        direction = ca.SX.sym("direction", accelerations.numel())
        change = ca.jtimes(imbalance, accelerations, ca.densify(self._differences @ direction))
        jacobian = LinearGraph(stack([change]), direction).jacobian()
        upper = simplified(ca.triu(jacobian), kinematics.pose.circles, beside=self._forces)
        self._factored = ca.triu2symm(ca.sparsify(upper))
        self.matrix, self.forces = sums.T @ self._factored @ sums, stack([sums.T @ self._forces])

    def solve(self, right: ca.SX) -> ca.SX:
        if right.is_empty():
            return right
        diagonal, upper, order = ca.ldl(self._factored, True)
        return ca.densify(self._differences @ ca.ldl_solve(ca.densify(right), diagonal, upper, order))

    def solve_by_calls(self, right: ca.SX) -> ca.SX:
        """For many columns. One function serves them all, which is a little slower and far shorter."""
        if self._factored.nnz() < self.matrix.nnz() / 2:  # a call would hide the zeros of the solution
            return ca.sparsify(self.solve(right))
        diagonal, upper, order = ca.ldl(self._factored, True)
        column, inverses = (ca.SX.sym(name, diagonal.numel()) for name in ("column", "inverse"))
        entries, solution = ca.SX.sym("entry", upper.sparsity()), zeros(diagonal.numel())
        unit = entries + ca.SX.eye(diagonal.numel())
        solution[order] = ca.solve(unit, inverses * ca.solve(unit.T, column[order]))
        arguments = [column, stack([inverses, *entries.nonzeros()])]
        solution = ca.densify(self._differences @ solution)
        solve = ca.Function("solve", arguments, [solution], ["column", COMMON], ["solution"], {"never_inline": True})
        factors = stack([1 / diagonal, *upper.nonzeros()])
        return ca.horzcat(*(solve(ca.densify(each), factors) if each.nnz() else each for each in ca.horzsplit(right)))

    def accelerations(self) -> ca.SX:
        return self.solve(self._forces)


def drawn_inertias(kinematics: Kinematics, mass: MassMatrix) -> Floats:
    """The mass or inertia of each degree of freedom, with the others left free. Refuses one that has none."""
    names = kinematics.freedoms.moving
    matrix = kinematics.probe.drawn(mass.matrix)
    scales = np.array([kinematics.parametrisation.loops.scales.get(name, 1.0) for name in names])
    values, vectors = np.linalg.eigh(matrix * np.outer(scales, scales))
    if len(names) and values[0] <= 1e-12 * values[-1]:
        involved = [name for name, share in zip(names, vectors[:, 0], strict=True) if abs(share) > 0.1]
        coordinate = kinematics.system.mechanism.coordinates.get(involved[-1])
        raise KinobsError(
            f"moving {' with '.join(repr(name) for name in involved)} moves no mass or inertia, so the acceleration is "
            "undefined; give a body that it moves a mass or an inertia",
            f"joints.{coordinate.joint}" if coordinate else "joints",
        )
    return 1 / np.diag(np.linalg.inv(matrix))
