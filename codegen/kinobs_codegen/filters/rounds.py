"""An EKF that advances its covariance once in a round of several steps, and does a share of that work in each."""

from dataclasses import dataclass
from functools import cached_property

import casadi as ca
import numpy as np

from kinobs_codegen.filters.bands import WIDTH, Band, banded_order, bands_of
from kinobs_codegen.filters.equations import (
    FilterEquations,
    Linear,
    linearise,
    periodic_readings,
    step_arguments,
)
from kinobs_codegen.filters.kernel import Argument, Kernel, Stage
from kinobs_codegen.filters.schedule import Schedule, schedule
from kinobs_codegen.filters.transition import Transition
from kinobs_codegen.physics.system import symbols_of
from kinobs_codegen.symbolic.graphs import work
from kinobs_codegen.symbolic.vectors import Expression, stack


def reach(diagonal: Expression, span: float) -> Expression:
    """For how long a row of A acts in a round. It is less for a state that fades quickly, which thus stays stable."""
    fading = ca.fmax(-span * diagonal, 0)
    return span * (1 + fading / 2) / (1 + fading * (1 + fading / 2))


def drifting(jacobian: ca.SX, positions: int) -> dict[int, int]:
    """For each position whose rate is a speed and nothing else, that speed."""
    rows = enumerate(ca.vertsplit(jacobian)[:positions])
    return {index: row.sparsity().get_col()[0] for index, row in rows if row.nnz() == 1 and row.nz[0].is_one()}


@dataclass(frozen=True, eq=False)
class Rounds:
    """The array `slopes` holds A, H and the outputs' Jacobian G in bands, then the `reach` of each row of A."""

    transition: Transition
    steps: int

    @property
    def span(self) -> float:
        return self.steps * self.transition.step

    @cached_property
    def _linear(self) -> list[Linear]:
        reduced = self.transition.reduced
        return linearise(self.transition, reduced.state, reduced.rate, reduced.measurements, reduced.outputs)

    @cached_property
    def drifts(self) -> dict[int, int]:
        return drifting(self._linear[0].matrix, self.transition.positions)

    @cached_property
    def _matrices(self) -> list[ca.SX]:
        """A without the rows that only drift, H and G."""
        rates, sensors, outputs = (each.matrix for each in self._linear)
        rows = (ca.SX(1, row.size2()) if i in self.drifts else row for i, row in enumerate(ca.vertsplit(rates)))
        return [ca.vertcat(*rows), sensors, outputs]

    @cached_property
    def order(self) -> list[int]:
        """Of the states in A's bands, and then of those that no kick moves."""
        return banded_order(self._matrices[0])

    @property
    def kicked(self) -> int:
        """Enough for a tile."""
        return min(max(len(set(self._matrices[0].sparsity().row())), WIDTH), len(self.order))

    @cached_property
    def bands(self) -> list[list[Band]]:
        rates, *others = self._matrices
        return [bands_of(rates, self.order[: self.kicked]), *(bands_of(each, banded_order(each)) for each in others)]

    @property
    def starts(self) -> list[int]:
        """How many columns lie before each band, and in all."""
        return np.cumsum([0, *(len(band.columns) for bands in self.bands for band in bands)]).tolist()

    @cached_property
    def _entries(self) -> list[tuple[int, int, int]]:
        """The matrix, row and column of each entry of the bands."""
        bands = ((index, band) for index, bands in enumerate(self.bands) for band in bands)
        return [(index, row, column) for index, band in bands for column in band.columns for row in band.rows]

    @cached_property
    def slopes(self) -> ca.SX:
        entries = (ca.densify(self._matrices[index][row, column]) for index, row, column in self._entries)
        return stack([*entries, reach(ca.densify(ca.diag(self._matrices[0])), self.span)])

    @cached_property
    def schedule(self) -> Schedule:
        sizes = self.transition.size, self._linear[1].value.numel(), len(self.drifts)
        return schedule(self.steps, work(self.slopes), self.bands, *sizes)

    def equations(self) -> FilterEquations:
        reduced, held = self.transition.reduced, Argument("slopes", ca.SX.sym("slope", self.slopes.numel()))
        jacobian, gradients = (self._read(index, held.value.nonzeros()) for index in (0, 2))
        symbols = reduced.state, symbols_of(reduced.system.inputs), self.transition.memory, reduced.system.time
        frozen = [Argument(*pair) for pair in zip(("x", "input", "memory", "time"), symbols, strict=True)]
        stages = [
            Stage("linearise", "A, H and G, in shares.", frozen, [], shares=self.schedule.shares),
            Stage("keep_slopes", "Stores them.", [], [Argument("slopes", self.slopes)], inline=False),
        ]
        kernels = self._step(held, jacobian, gradients), Kernel("linearise", stages)
        return FilterEquations([[kernel] for kernel in kernels], np.zeros((0, 0), bool), [])

    def _read(self, index: int, held: list[ca.SX]) -> ca.SX:
        """A matrix from the stored slopes. The rows that drift are constant, and are not among them."""
        symbols, linear = dict(zip(self._entries, held, strict=False)), self._linear[index]
        places = zip(*linear.matrix.sparsity().get_triplet(), strict=True)
        return linear.with_entries([symbols.get((index, row, column)) for row, column in places])

    def _step(self, held: Argument, jacobian: ca.SX, gradients: ca.SX) -> Kernel:
        """The model is evaluated at the prior, and the held slopes carry the correction."""
        transition = self.transition
        prior, posterior = (ca.SX.sym(name, transition.size) for name in ("prior", "posterior"))
        readings = Argument("expected", transition.at(periodic_readings(transition), prior))
        outputs = transition.at(transition.reduced.outputs.value, prior) + gradients @ (posterior - prior)
        step = transition.advance(posterior, jacobian, linearised_at=prior)
        results = [*step_arguments(step), Argument("outputs", stack([outputs]))]
        purpose = "The outputs, and the change of the state over one step."
        sense = Stage("sense", "What the sensors should read.", [Argument("x", prior)], [readings])
        return Kernel("step", [sense, Stage("advance", purpose, [Argument("x", posterior), held], results)])
