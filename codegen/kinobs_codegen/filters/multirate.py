"""An EKF that advances its covariance once in several steps, and does a share of that work in each."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, cast

import casadi as ca
import numpy as np

from kinobs_codegen.filters.attitudes import attitudes, restate_change
from kinobs_codegen.filters.base import ConstantArray, Constants, KalmanFilter
from kinobs_codegen.filters.block_rows import WIDTH, BlockRow, block_order, block_rows_of, blocks, height
from kinobs_codegen.filters.covariance_analysis import SHARPEST, CovarianceAnalysis
from kinobs_codegen.filters.equations import (
    FilterEquations,
    Linear,
    linearise,
    periodic_readings,
    step_arguments,
)
from kinobs_codegen.filters.kernel import Argument, Kernel, Stage
from kinobs_codegen.filters.schedule import Schedule, schedule
from kinobs_codegen.filters.settings import Settings
from kinobs_codegen.filters.split_step import effective_step, kinematic_rows
from kinobs_codegen.mechanics.evaluation import jacobian_at
from kinobs_codegen.mechanics.reduction import Reduced
from kinobs_codegen.physics.system import symbols_of
from kinobs_codegen.symbolic.graphs import work
from kinobs_codegen.symbolic.vectors import Floats, stack


@dataclass(frozen=True, eq=False)
class Multirate(KalmanFilter):
    """The array `jacobians` holds A, H and the outputs' G in block rows, then the entries of A's `diagonal` rows, then
    each state's effective step."""

    name = "multirate"
    types: ClassVar[list[str]] = ["multirate", "forecast", "batch", "downdate", "linearise_cache"]
    steps: int

    @property
    def covariance_steps(self) -> int:
        return self.steps

    @cached_property
    def _linear(self) -> list[Linear]:
        reduced = self.transition.reduced
        return linearise(self.transition, reduced.state, reduced.rate, reduced.measurements, reduced.outputs)

    @cached_property
    def kinematic(self) -> dict[int, int]:
        return kinematic_rows(self._linear[0].matrix, self.transition.positions)

    @cached_property
    def diagonal(self) -> list[int]:
        """The states whose rate depends on no other, such as a drift that fades."""
        rows = enumerate(ca.vertsplit(self._linear[0].matrix))
        return [index for index, row in rows if row.sparsity().get_col() == [index] and index not in self.kinematic]

    @cached_property
    def _matrices(self) -> list[ca.SX]:
        """A without the rows that are kinematic or diagonal, H and G."""
        rates, sensors, outputs = (each.matrix for each in self._linear)
        apart = {*self.kinematic, *self.diagonal}
        rows = (ca.SX(1, row.size2()) if i in apart else row for i, row in enumerate(ca.vertsplit(rates)))
        return [ca.vertcat(*rows), sensors, outputs]

    @cached_property
    def order(self) -> list[int]:
        """Of the states in A's block rows, and then of those that F leaves alone."""
        return block_order(self._matrices[0])

    @property
    def dynamic_rows(self) -> int:
        """Enough for a block."""
        return min(max(len(set(self._matrices[0].sparsity().row())), WIDTH), len(self.order))

    @cached_property
    def block_rows(self) -> list[list[BlockRow]]:
        rates, *others = self._matrices
        return [
            block_rows_of(rates, self.order[: self.dynamic_rows]),
            *(block_rows_of(each, block_order(each)) for each in others),
        ]

    @property
    def starts(self) -> list[int]:
        """How many columns lie before each block row, and in all."""
        return np.cumsum([0, *(len(each.columns) for matrix in self.block_rows for each in matrix)]).tolist()

    @cached_property
    def _entries(self) -> list[tuple[int, int, int]]:
        """The matrix, row and column of each entry of the block rows."""
        every = ((index, each) for index, matrix in enumerate(self.block_rows) for each in matrix)
        return [(index, row, column) for index, each in every for column in each.columns for row in each.rows]

    @cached_property
    def jacobians(self) -> ca.SX:
        entries = (ca.densify(self._matrices[index][row, column]) for index, row, column in self._entries)
        own = ca.densify(ca.diag(self._linear[0].matrix))
        return stack([*entries, *(own[row] for row in self.diagonal), effective_step(own, self.span)])

    @cached_property
    def schedule(self) -> Schedule:
        sizes = self.transition.size, self._linear[1].value.numel(), len(self.kinematic), len(self.diagonal)
        return schedule(self.steps, work(self.jacobians), self.block_rows, *sizes)

    def constants(self, is_small: bool, inlined: set[str]) -> Constants:
        return {
            "SMALL": False,
            "HEIGHT": height(self.transition.size),
            "WIDTH": min(WIDTH, self.transition.size),
            "PANELS": blocks(self.transition.size),
            "PADDING": -self.transition.size % min(WIDTH, self.transition.size),
            "RATE_BLOCK_ROWS": len(self.block_rows[0]),
            "SENSOR_BLOCK_ROWS": len(self.block_rows[1]),
            "BLOCK_ROWS": sum(map(len, self.block_rows)),
            "DYNAMIC_ROWS": self.dynamic_rows,
            "KINEMATIC_ROWS": len(self.kinematic),
            "DIAGONAL_ROWS": len(self.diagonal),
            "JACOBIAN_ENTRIES": self.jacobians.numel(),
            "SHARPEST": SHARPEST,
            "LINEARISED": self.schedule.linearised,
            **{f"TASK_{kind.upper()}": first for kind, first in self.schedule.kinds.items()},
        }

    def tables(self) -> list[ConstantArray]:
        every = [each for matrix in self.block_rows for each in matrix]
        columns, pairs = [column for each in every for column in each.columns], list(self.kinematic.items())
        tables = {
            "first_tasks": (self.schedule.first_tasks, "Of each step, and then the count of all."),
            "block_starts": (self.starts, "How many columns lie before each block row of A, H and G."),
            "block_columns": (columns or [0], "The columns that are stored."),
            "block_rows": ([each.rows for each in every], "The rows of each block row."),
            "order": (self.order, "The states as A's block rows have them, and then the others."),
            "diagonal_rows": (self.diagonal or [0], "The states whose rate depends on no other."),
            "kinematic_rows": (pairs or [(0, 0)], "Each position with its speed."),
        }
        return [ConstantArray(name, "index", np.array(values), purpose) for name, (values, purpose) in tables.items()]

    def require_sound(
        self, settings: Settings, reduced: Reduced, poses: tuple[Floats, Floats], held: list[int], when: str
    ) -> None:
        a, h = (jacobian_at(reduced, *poses, each)[0] for each in (reduced.rate, reduced.measurements))
        CovarianceAnalysis(self.transition, settings, list(self.kinematic), held, a, h).require_sound(self.steps, when)

    @cached_property
    def equations(self) -> FilterEquations:
        reduced = self.transition.reduced
        symbols = reduced.state, symbols_of(reduced.system.inputs), self.transition.memory, reduced.system.time
        frozen = [Argument(*pair) for pair in zip(("x", "input", "memory", "time"), symbols, strict=True)]
        stages = [
            Stage("linearise", "A, H and G, in shares.", frozen, [], shares=self.schedule.shares),
            Stage("keep_jacobians", "Stores them.", [], [Argument("jacobians", self.jacobians)], inline=False),
        ]
        kernels = [self._step(), Kernel("linearise", stages)]
        kernels += [restate_change(self.transition)] if attitudes(self.transition) else []
        return FilterEquations([[kernel] for kernel in kernels], np.zeros((0, 0), bool), [])

    def _step(self) -> Kernel:
        """The model is evaluated at the prior. Between `aim` and `advance`, the runtime applies the held Jacobians."""
        transition, outputs = self.transition, self._linear[2]
        prior, posterior, rates = (ca.SX.sym(name, transition.size) for name in ("prior", "posterior", "rate"))
        diagonal, shifts = ca.SX.sym("diagonal", len(self.diagonal)), ca.SX.sym("shift", outputs.value.numel())
        direct = ca.SX(transition.size, transition.size)
        for row, column in self.kinematic.items():
            direct[row, column] = 1
        for row, entry in zip(self.diagonal, diagonal.nonzeros(), strict=True):
            direct[row, row] = entry
        stored = set(self._matrices[0].sparsity().row())
        held = _HeldJacobian(direct, stack(rates[row] * (row in stored) for row in range(transition.size)))
        step = transition.advance(posterior, cast(ca.SX, held), linearised_at=prior)
        readings = Argument("expected", transition.at(periodic_readings(transition), prior))
        vectors = [Argument("correction", posterior - prior), Argument("way", held.vector)]
        products = [Argument("rates", rates), Argument("diagonal", diagonal), Argument("shifts", shifts)]
        results = [*step_arguments(step), Argument("outputs", stack([transition.at(outputs.value, prior) + shifts]))]
        stages = [
            Stage("sense", "What the sensors should read.", [Argument("x", prior)], [readings]),
            Stage("aim", "The vectors that G and A must multiply.", [Argument("x", posterior)], vectors),
            Stage("advance", "The outputs, and the change of the state over one step.", products, results),
        ]
        return Kernel("step", stages)


class _HeldJacobian:
    """A, for an explicit integrator, which multiplies one vector by it."""

    def __init__(self, direct: ca.SX, product: ca.SX) -> None:
        """`direct` has the rows that are kinematic or diagonal, and `product` stands for what the others give."""
        self._direct, self._product, self._vectors = direct, product, list[ca.SX]()

    def __matmul__(self, vector: ca.SX) -> ca.SX:
        self._vectors.append(vector)
        return stack([self._direct @ vector + self._product])

    @property
    def vector(self) -> ca.SX:
        (only,) = self._vectors
        return stack([only])
