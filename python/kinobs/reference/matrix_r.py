"""The matrix-R formulation: velocities, accelerations and reactions as expressions of an assembled pose."""

from functools import cached_property

import casadi as ca

from kinobs.reference.algebra import LeastSquares, along, eliminate
from kinobs.reference.equations import Equations
from kinobs_codegen.physics.freedoms import Freedoms
from kinobs_codegen.symbolic.vectors import stack, zeros


class MatrixR:
    """Its expressions use the pose and `arguments`: x, the inputs, the parameters, the time and `origins`."""

    def __init__(self, equations: Equations, freedoms: Freedoms) -> None:
        self.equations, self.natural = equations, equations.natural
        self.positions, self.speeds = ca.SX.sym("z", len(freedoms.positions)), ca.SX.sym("v", len(freedoms.moving))
        self.x = stack([self.positions, self.speeds, equations.states])
        self.origins = ca.SX.sym("origin", 4 * len(self.natural.quaternions))
        """The attitudes from which the degrees of freedom count."""
        self.arguments = stack([self.x, equations.givens, self.origins])
        self.coordinates = self.natural.coordinates(self.origins)
        values, rates = ({name: travel[order] for name, travel in self.coordinates.items()} for order in (0, 1))
        self.position_errors = freedoms.position_errors(values, self.positions)
        self.position_values = freedoms.position_errors(values, zeros(len(freedoms.positions)))
        self.speed_values = freedoms.speed_values(values, rates)
        self.gaps = stack([equations.gaps, self.position_errors])

    def solved(self, expression: ca.SX) -> ca.SX:
        """The expression with the velocities, accelerations and multipliers replaced by their solutions."""
        if ca.depends_on(expression, self.equations.multipliers):
            expression = ca.substitute(expression, self.equations.multipliers, self._multipliers)
        if ca.depends_on(expression, self.natural.acceleration):
            expression = ca.substitute(expression, self.natural.acceleration, self._acceleration)
        return ca.substitute(expression, self.natural.velocity, self._velocity)

    def rate(self) -> ca.SX:
        return stack(
            [self.natural.rate_of(stack([self.position_errors, self.speed_values])), self.equations.state_rates]
        )

    def derivative(self, solved: ca.SX, direction: ca.SX) -> ca.SX:
        """The total derivative as x moves in `direction`, and the pose with it."""
        shift = self._pose_solver.solve(-along(self.gaps, self.x, direction))
        pose_shift = ca.substitute(self.natural.pose_rate, self.natural.velocity, shift)
        return along(solved, stack([self.natural.pose, self.x]), stack([pose_shift, direction]))

    def leverage(self) -> tuple[ca.SX, ca.SX]:
        """How far each joint coordinate moves with each position, and how fast with each speed."""
        jacobian = self.natural.jacobian(stack(travel.value for travel in self.coordinates.values()))
        by_position = self._pose_solver.roughly(_last_rows(self.gaps.numel(), self.positions.numel()))
        return jacobian @ by_position, jacobian @ self._r

    @cached_property
    def reduced_mass(self) -> ca.SX:
        return self._r.T @ (self.equations.mass @ self._r)

    @cached_property
    def _pose_solver(self) -> LeastSquares:
        return LeastSquares(self.natural.jacobian(self.gaps))

    @cached_property
    def velocity_matrix(self) -> ca.SX:
        """Takes the velocities to the constraints' rates, and in its last rows to the speeds."""
        return ca.vertcat(self.equations.matrix, ca.jacobian(self.speed_values, self.natural.velocity))

    @cached_property
    def _velocity_solver(self) -> LeastSquares:
        return LeastSquares(self.velocity_matrix)

    @cached_property
    def _r(self) -> ca.SX:
        count = self.speeds.numel()
        return self._velocity_solver.solve(_last_rows(self.equations.matrix.size1() + count, count))

    @cached_property
    def _velocity(self) -> ca.SX:
        return ca.densify(self._velocity_solver.solve(stack([self.equations.imposed_rates, self.speeds])))

    @cached_property
    def _acceleration(self) -> ca.SX:
        """w' = R a + s, with (RᵀMR) a = Rᵀ(Q − M s)."""
        equations, r = self.equations, self._r
        s = self._velocity_solver.solve(-stack([equations.drift, zeros(self.speeds.numel())]))
        forces = -ca.substitute(equations.imbalance, self.natural.acceleration, s)
        return ca.densify(r @ eliminate(self.reduced_mass, r.T @ forces) + s)

    @cached_property
    def _multipliers(self) -> ca.SX:
        """Those of the rows that name the speeds come out as zero, and are dropped."""
        return self._velocity_solver.solve_transposed(-self.equations.imbalance)[: self.equations.matrix.size1()]


def _last_rows(rows: int, count: int) -> ca.SX:
    return ca.vertcat(zeros(rows - count, count), ca.SX.eye(count))
