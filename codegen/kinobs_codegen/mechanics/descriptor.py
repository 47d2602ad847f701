"""A condensed mechanism's equations, and their derivatives in descriptor form.

With Lagrange multipliers λ, the efforts E + Φᵀλ and the constraints' derivatives are short expressions of the tree's
variables. Only they are differentiated. Matrix R, the solver and the mass matrix then multiply the results.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import casadi as ca

from kinobs_codegen.mechanics.closures import derivatives_in
from kinobs_codegen.mechanics.condensation import Condensed
from kinobs_codegen.mechanics.equations import Equations, range_margins
from kinobs_codegen.mechanics.frames import Frames, floating_base
from kinobs_codegen.mechanics.implicit import Implicit
from kinobs_codegen.mechanics.inverse_dynamics import inverse_dynamics
from kinobs_codegen.mechanics.kinematics import Kinematics
from kinobs_codegen.mechanics.leg_motion import LegMotion
from kinobs_codegen.mechanics.quantities import named_quantities
from kinobs_codegen.mechanics.reactions import Reactions
from kinobs_codegen.physics.motion import Loads, Motion, Travel, Wrench
from kinobs_codegen.physics.scene import Scene
from kinobs_codegen.physics.system import symbols_of
from kinobs_codegen.symbolic.elimination import LinearGraph
from kinobs_codegen.symbolic.graphs import COMMON
from kinobs_codegen.symbolic.vectors import Expression, stack, zeros

SHARED_PRODUCT = 25
"""A matrix with so many entries multiplies its columns in one function, which is a little slower and far shorter."""


@dataclass(frozen=True, eq=False)
class Descriptor:
    """`efforts`, `slips` and `readings` use its own symbols for the variables' rates and accelerations."""

    kinematics: Kinematics
    rates: ca.SX
    second_rates: ca.SX
    multipliers: ca.SX
    efforts: ca.SX
    """E + Φᵀλ."""
    slips: tuple[ca.SX, ca.SX]
    """The first and second derivatives of the solver's residuals."""
    readings: list[ca.SX]
    """The rates of the system's states, the sensors and the outputs."""
    inertia: ca.SX
    """M R."""
    forces: ca.SX
    """E in the true motion."""

    def substitute(self, symbols: ca.SX, values: ca.SX) -> "Descriptor":
        efforts, inertia, forces, first, second, *readings = ca.substitute(
            [self.efforts, self.inertia, self.forces, *self.slips, *self.readings], [symbols], [values]
        )
        return replace(self, efforts=efforts, inertia=inertia, forces=forces, slips=(first, second), readings=readings)


class _Legged:
    """The laws see the mechanism as it is written, and the dynamics see it without its legs."""

    def __init__(self, condensed: Condensed, kinematics: Kinematics) -> None:
        system, pose = condensed.original.loops.system, kinematics.pose
        base = floating_base(pose)
        self.frames = frames = Frames.moving(pose, pose.tree.ground if pose.matrices.keys() & base.lineage() else base)
        self.own = frames.coordinates()
        level = (
            system.mechanism.joints[name]
            for name in system.mechanism.joints.keys() & kinematics.system.mechanism.joints
        )
        coordinates = {c.name: Travel(ca.SX(c.drawn), ca.SX(0), ca.SX(0)) for joint in level for c in joint.coordinates}
        coordinates = dict(sorted(coordinates.items())) | self.own
        self.gravity = Scene(system, Motion(frames.bodies, coordinates, origin=frames.origin)).gravity()
        self.legs = [LegMotion(leg, system, frames, self.gravity, condensed.tolerance) for leg in condensed.legs]
        coordinates |= {name: travel for leg in self.legs for name, travel in leg.coordinates()}
        bodies = frames.bodies | {name: frame for leg in self.legs for name, frame in leg.frames.items()}
        self.scene = Scene(system, Motion(bodies, coordinates, self._reaction, frames.origin))
        loads = self.applied = self.scene.loads()
        for leg in self.legs:
            loads = leg.pass_on(loads)
        self.loads = Loads(loads.wrenches, [(name, effort) for name, effort in loads.efforts if name in self.own])
        self.multipliers = stack(leg.multiplier for leg in self.legs)
        self._reactions = Reactions(kinematics, frames, self.own, self.gravity, self.loads)

    def unloaded(self, expression: ca.SX) -> ca.SX:
        """Without the forces of the legs' constraints."""
        return ca.substitute(expression, self.multipliers, zeros(self.multipliers.numel()))

    def _reaction(self, joint: str) -> Wrench:
        leg = next((each for each in self.legs if joint in each.leg.joints), None)
        found = leg.reaction(joint, self._reactions(leg.leg.name)) if leg else self._reactions(joint)
        return Wrench(*map(self.unloaded, found))


def derive_condensed(condensed: Condensed, kinematics: Kinematics) -> tuple[Equations, Descriptor]:
    legged, solver, accelerations = _Legged(condensed, kinematics), kinematics.solver, kinematics.accelerations
    scene, frames, coordinates = legged.scene, legged.frames, legged.scene.motion.coordinates
    stood_in = [part for name in kinematics.parametrisation.stand_ins for part in coordinates[name][:2]]
    readings = scene.state_rates(), scene.measurements(), stack([*stood_in, scene.outputs()])
    scene.check_names()
    rates, second_rates = stack(frames.rates.values()), stack(frames.second_rates.values())
    symbols, values, matrix = stack([rates, second_rates]), stack(_motion(kinematics)), _matrix_r(kinematics)
    efforts = inverse_dynamics(kinematics.system.mechanism, frames, legged.own, legged.gravity, legged.loads)
    free = legged.unloaded(efforts)
    inertia = ca.triu2symm(ca.triu(_jacobian(free, second_rates))) @ matrix
    bias = ca.substitute(free, symbols, ca.substitute(values, accelerations, zeros(accelerations.numel())))

    def quantities() -> tuple[list[str], ca.SX]:
        names, found = zip(*named_quantities(scene, legged.applied), strict=True)
        return list(names), ca.substitute(stack(found), symbols, values)

    equations = Equations(
        stack(kinematics.drivers[name].rate for name in kinematics.positions),
        stack([matrix.T @ bias + (matrix.T @ inertia) @ accelerations]),
        *readings,
        range_margins(scene.system.mechanism, coordinates),
        stack([]),
        quantities,
    )
    slips, own = derivatives_in(solver.equations, frames), {leg.leg.name: leg.multiplier for leg in legged.legs}
    others = stack(0 if each.is_stretch and each.joint in own else ca.SX.sym("multiplier") for each in solver.equations)
    multipliers = others + stack(own.pop(each.joint, 0) if each.is_stretch else 0 for each in solver.equations)
    efforts = ca.substitute(efforts, stack(own.values()), zeros(len(own)))  # such as a parallelogram's second rod
    efforts += ca.jtimes(slips[0], rates, others, True) if others.numel() else 0
    forces = stack([bias + inertia @ accelerations])
    descriptor = Descriptor(kinematics, rates, second_rates, multipliers, efforts, slips, [*readings], inertia, forces)
    return equations.substitute(symbols, values), descriptor


def differentiate(
    descriptor: Descriptor, implicit: Implicit, changes: Mapping[str, Expression], drift: ca.SX
) -> tuple[ca.SX, list[ca.SX]]:
    """The change of the imbalance with the accelerations held, and the readings in symbols that `implicit` can vary.

    `changes` are those of the pose's variables, and `drift` is what the system's states do to the residuals.
    """
    kinematics, solver = descriptor.kinematics, descriptor.kinematics.solver
    names, states = kinematics.pose.names, symbols_of(kinematics.system.states)
    given = [index for index, name in enumerate(names) if name not in solver.names]
    matrix, response = _matrix_r(kinematics), solver.response()
    multipliers = stack([response.T @ descriptor.forces])
    moved, shifted = stack(changes[name] for name in names), implicit.change(states)
    sped, pushed = (implicit.change(stack([column[given]])) for column in _motion(kinematics))
    efforts, first, second = _partials(descriptor, multipliers)
    project, respond = _product("project", matrix.T), _product("respond", response.T)

    def folded(by: ca.SX) -> tuple[ca.SX, ca.SX]:
        """From partials by all variables, those by the unsolved variables and by a drift of the residuals."""
        by_drift = respond(by.T).T
        return by[:, given] + by_drift @ solver.jacobian[:, given], by_drift

    by_push, by_second = folded(descriptor.inertia.T)
    through_second = _product("accelerate", by_second)
    by_move, by_rate, by_state = (project(e) + through_second(s) for e, s in zip(efforts, second, strict=True))
    by_speed, by_first = folded(by_rate)
    through_first = _product("speed_up", by_first)
    by_position, by_residual = folded(by_move + through_first(first[0]))
    factors = ca.horzcat(by_position, by_speed, by_push, by_residual, by_state + through_first(first[2]))
    steps = ca.sparsify(stack([moved[given], sped, pushed, drift, shifted]))
    change = _defined(factors[:, steps.row()], implicit) @ stack(steps.nonzeros())
    # A fitted map, a heading or a rolling contact makes the rest of R depend on the pose too.
    left = _defined(stack([descriptor.forces[given] + solver.jacobian[:, given].T @ multipliers]), implicit)
    change += implicit.change(stack([matrix[given, :].T @ left]))

    def completed(own: ca.SX, drifts: ca.SX) -> ca.SX:
        found = dict(zip((names[index] for index in given), own.nonzeros(), strict=True))
        found |= solver.rates(found, drifts)
        return stack(found[name] for name in names)

    rates = completed(sped, first[0] @ moved + first[2] @ shifted)
    second_rates = completed(pushed, second[0] @ moved + second[1] @ rates + second[2] @ shifted)
    return stack([change]), _abbreviated(descriptor, implicit, rates, second_rates)


def _motion(kinematics: Kinematics) -> tuple[ca.SX, ca.SX]:
    names = kinematics.pose.names
    return stack(kinematics.rates[name] for name in names), stack(kinematics.second_rates[name] for name in names)


def _matrix_r(kinematics: Kinematics) -> ca.SX:
    return ca.sparsify(ca.jacobian(_motion(kinematics)[0], kinematics.speeds))


def _jacobian(expression: ca.SX, symbols: ca.SX) -> ca.SX:
    direction = ca.SX.sym("direction", symbols.numel())
    return LinearGraph(stack([ca.jtimes(expression, symbols, direction)]), direction).jacobian()


def _defined(values: ca.SX, implicit: Implicit) -> ca.SX:
    """Symbols for them, which do not change with the state."""
    symbols = ca.SX.sym("factor", ca.sparsify(values).sparsity())
    implicit.define(stack(symbols.nonzeros()), stack(ca.sparsify(values).nonzeros()))
    return symbols


def _product(name: str, matrix: ca.SX) -> Callable[[ca.SX], ca.SX]:
    """Multiplies by the matrix. Its dense part is one function, for those columns that are dense too."""
    matrix = ca.sparsify(matrix)
    dense = [index for index, column in enumerate(ca.horzsplit(matrix)) if column.nnz() == matrix.size1()]
    if len(dense) * matrix.size1() < SHARED_PRODUCT:
        return lambda columns: matrix @ ca.sparsify(columns)
    rest = [index for index in range(matrix.size2()) if index not in dense]
    entries, vector = ca.SX.sym("entry", matrix.size1(), len(dense)), ca.SX.sym("vector", len(dense))
    arguments, options = [vector, ca.vec(entries)], {"never_inline": True}
    function = ca.Function(name, arguments, [entries @ vector], ["vector", COMMON], ["product"], options)

    def times(column: ca.SX) -> ca.SX:
        if 2 * column[dense].nnz() <= len(dense):
            return matrix @ column
        return function(ca.densify(column[dense]), ca.vec(matrix[:, dense])) + matrix[:, rest] @ column[rest]

    return lambda columns: ca.horzcat(ca.SX(matrix.size1(), 0), *map(times, ca.horzsplit(ca.sparsify(columns))))


def _partials(descriptor: Descriptor, multipliers: ca.SX) -> list[list[ca.SX]]:
    """Of E + Φᵀλ and the residuals' two derivatives: by the variables, by their rates, and by the system's states."""
    kinematics, rows = descriptor.kinematics, multipliers.numel()
    pose, states, count = kinematics.pose, symbols_of(kinematics.system.states), descriptor.rates.numel()
    seeds = ca.SX.sym("seed", 2 * count + states.numel())
    moves = pose.change(dict(zip(pose.names, seeds.nonzeros(), strict=False)))
    symbols, changes = stack([pose.symbols, descriptor.rates, states]), stack([moves, seeds[count:]])
    change = ca.jtimes(stack([descriptor.efforts, *descriptor.slips]), symbols, changes)
    own = stack([descriptor.rates, descriptor.second_rates, descriptor.multipliers])
    partials = ca.substitute(
        LinearGraph(stack([change]), seeds).jacobian(), own, stack([*_motion(kinematics), multipliers])
    )
    blocks = ca.blocksplit(partials, [0, count, count + rows, count + 2 * rows], [0, count, 2 * count, seeds.numel()])
    return [list(row) for row in blocks]


def _abbreviated(descriptor: Descriptor, implicit: Implicit, rates: ca.SX, second_rates: ca.SX) -> list[ca.SX]:
    """The readings, with a symbol for each solved rate and bias. `rates` and `second_rates` are how those change."""
    kinematics, accelerations = descriptor.kinematics, descriptor.kinematics.accelerations
    solved = [kinematics.pose.names.index(name) for name in kinematics.solver.names]
    (speeds, changes), matrix = _motion(kinematics), _matrix_r(kinematics)[solved, :]
    bias = ca.substitute(changes[solved], accelerations, zeros(accelerations.numel()))
    own_rates, own_bias = (ca.SX.sym(name, len(solved)) for name in ("rate", "bias"))
    own_matrix = ca.SX.sym("r", matrix.sparsity())
    implicit.abbreviate(stack([own_rates, own_bias]), stack([speeds[solved], bias]))
    implicit.vary(stack([own_rates, own_bias]), stack([rates[solved], second_rates[solved]]))
    implicit.abbreviate(stack(own_matrix.nonzeros()), stack(matrix.nonzeros()))  # the bias's change includes its own
    speeds[solved], changes[solved] = own_rates, own_bias + own_matrix @ accelerations
    symbols = stack([descriptor.rates, descriptor.second_rates])
    return [ca.substitute(each, symbols, stack([speeds, changes])) for each in descriptor.readings]
