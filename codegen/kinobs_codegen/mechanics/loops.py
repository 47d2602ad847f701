"""The constraints as numbers, in joint coordinates, with every parameter at its nominal value."""

from dataclasses import dataclass
from functools import cached_property

import casadi as ca
import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from kinobs_codegen.mechanics.axes import Axes
from kinobs_codegen.mechanics.closures import Equation, position_equations, slip_equations
from kinobs_codegen.mechanics.pose import Pose
from kinobs_codegen.mechanics.tree import span
from kinobs_codegen.physics.mechanism import Coordinate
from kinobs_codegen.physics.system import System
from kinobs_codegen.symbolic.vectors import Floats, stack

RANK_TOLERANCE = 1e-9


def rank(matrix: Floats) -> int:
    return int(np.linalg.matrix_rank(matrix, tol=RANK_TOLERANCE)) if matrix.size else 0


@dataclass(frozen=True, eq=False)
class Group:
    """Constraints that share coordinates. It works in moves: (coordinate - drawn) / scale, all like angles."""

    coordinates: list[Coordinate]
    scales: Floats
    joints: list[str]
    """The joint that each equation comes from."""
    moves: ca.SX
    residuals: ca.SX
    varies: bool
    """Whether a tunable or estimated parameter changes its geometry."""

    @property
    def names(self) -> list[str]:
        return [coordinate.name for coordinate in self.coordinates]

    @property
    def place(self) -> str:
        return f"joints.{self.joints[0]}"

    @cached_property
    def symbolic_jacobian(self) -> ca.SX:
        return ca.jacobian(self.residuals, self.moves)

    @cached_property
    def _function(self) -> ca.Function:
        return ca.Function(
            "loops", [self.moves], [ca.densify(ca.horzcat(self.residuals, self.symbolic_jacobian))], {"cse": True}
        )

    def evaluate(self, moves: Floats) -> tuple[Floats, Floats]:
        both = self._function(moves).full()
        return both[:, 0], both[:, 1:]

    def jacobian(self, moves: Floats | None = None) -> Floats:
        return self.evaluate(np.zeros(len(self.scales)) if moves is None else moves)[1]

    @cached_property
    def mobility(self) -> int:
        return len(self.scales) - rank(self.jacobian())

    def values(self, moves: Floats) -> Floats:
        return np.array([coordinate.drawn for coordinate in self.coordinates]) + moves * self.scales

    def close(self, guess: Floats, held: Floats, iterations: int = 12) -> Floats | None:
        """The pose nearest to `guess` that does not move from it along the rows of `held`."""
        moves = guess
        for _ in range(iterations):
            residuals, jacobian = self.evaluate(moves)
            if not np.all(np.isfinite(jacobian)):
                break
            if np.abs(residuals).max() < 2e-14 * (1 + np.abs(moves).max()):
                return moves
            errors = np.concatenate([residuals, held @ (moves - guess)])
            moves = moves - np.linalg.lstsq(np.vstack([jacobian, held]), errors, rcond=1e-12)[0]
        return None

    def walk(self, held: list[int], target: Floats, strides: int = 32) -> Floats | None:
        """From the drawn pose to that in which the moves `held` have the values `target`."""
        moves = np.zeros(len(self.names))
        for fraction in np.linspace(0, 1, strides + 1):
            moves[held] = fraction * target
            if (closed := self.close(moves, np.eye(len(moves))[held])) is None:
                return None
            moves = closed
        return moves


class Loops:
    def __init__(self, system: System) -> None:
        self.system, mechanism = system, system.mechanism
        self.tree = span(mechanism, system.model.observer.coordinates)
        self.pose = Pose(self.tree, Axes(system, self.tree))
        self.coordinates = {name: mechanism.coordinates[name] for name in self.pose.names}
        self.size = self._size()
        self.scales = {name: self.size if c.kind == "translation" else 1.0 for name, c in self.coordinates.items()}
        self._moves = {name: ca.SX.sym(name) for name in self.coordinates}
        self.equations = position_equations(mechanism, self.pose)
        self.groups = self._groups()

    def slip_jacobian(self) -> Floats:
        """The rolling contacts' slip for unit rates of each move, as drawn."""
        rates = self.pose.variables({name: move * self.scales[name] for name, move in self._moves.items()}, order=1)
        slips = self._scaled(slip_equations(self.system.mechanism, self.pose, rates))
        drawn = self.pose.variables({name: coordinate.drawn for name, coordinate in self.coordinates.items()})
        jacobian = ca.jacobian(
            ca.substitute(slips, self.pose.symbols, self.pose.at(drawn)), stack(self._moves.values())
        )
        return self.system.scope.nominal_of(ca.densify(jacobian)).reshape(jacobian.shape)

    def _size(self) -> float:
        """A typical length: how far apart the joints are."""
        mechanism = self.system.mechanism
        points = [joint.at for joint in mechanism.joints.values() if joint.coordinates]
        points += [point for link in mechanism.links.values() for point in link.points]
        places = self.system.scope.nominal_of(ca.horzcat(ca.SX(3, 0), *points).T).reshape(-1, 3)
        distances = np.linalg.norm(places[:, None] - places, axis=2)
        nearest = [row[row > 1e-9].min() for row in distances if np.any(row > 1e-9)]
        radii = [self.system.scope.nominal_of(roller.radius)[0] for roller in mechanism.rollers.values()]
        return float(np.median(nearest + radii)) if nearest + radii else 1.0

    def _scaled(self, equations: list[Equation]) -> ca.SX:
        return stack(equation.residual / (self.size if equation.is_length else 1) for equation in equations)

    def _groups(self) -> list[Group]:
        if not self.equations:
            return []
        scope, names = self.system.scope, list(self.coordinates)
        values = {name: self.coordinates[name].drawn + move * self.scales[name] for name, move in self._moves.items()}
        exact = ca.substitute(
            self._scaled(self.equations), self.pose.symbols, self.pose.at(self.pose.variables(values))
        )
        variable = stack(scope.symbols.values())
        residuals = ca.substitute(exact, variable, stack(scope.nominal.values()))
        uses = csr_array(ca.DM(ca.jacobian_sparsity(residuals, stack(self._moves.values())), 1).full())
        _, labels = connected_components(uses.T @ uses, directed=False)
        groups = []
        for label in dict.fromkeys(labels):
            columns = np.flatnonzero(labels == label)
            if rows := np.flatnonzero(uses[:, columns].sum(axis=1)).tolist():
                members = [names[column] for column in columns]
                groups.append(
                    Group(
                        [self.coordinates[name] for name in members],
                        np.array([self.scales[name] for name in members]),
                        [self.equations[row].joint for row in rows],
                        stack(self._moves[name] for name in members),
                        residuals[rows],
                        not variable.is_empty() and ca.depends_on(exact[rows], variable),
                    )
                )
        return groups
