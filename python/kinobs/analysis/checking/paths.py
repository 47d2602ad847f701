"""The filter's model, linearised along the simulated motion and at rest."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields

import casadi as ca
import numpy as np
from numpy.typing import NDArray

from kinobs.reference.equilibrium import Balance
from kinobs.reference.reduced import Reduced
from kinobs.simulation.plant import plant_of
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.filters.design import Design
from kinobs_codegen.mechanics.evaluation import Evaluator
from kinobs_codegen.model.model import Model
from kinobs_codegen.physics.system import values_of
from kinobs_codegen.symbolic.vectors import Floats, stack, zeros

FALL = 0.3
"""In radians, or lengths of the mechanism."""
Columns = Mapping[str, Floats]


@dataclass(frozen=True)
class Path:
    """A row or a matrix for each step."""

    time: Floats
    dynamics: Floats
    sensors: Floats
    is_singular: NDArray[np.bool_]
    is_out_of_range: NDArray[np.bool_]

    def __getitem__(self, steps: slice) -> "Path":
        return Path(*(getattr(self, field.name)[steps] for field in fields(self)))


class Lineariser:
    def __init__(self, design: Design) -> None:
        self._design, reduced = design, design.reduced
        self._evaluator = Evaluator(reduced)
        results = [self._evaluator.following]
        results += [function.jacobian for function in (reduced.rate, reduced.measurements)]
        results += [ca.mmin(stack([1, margins])) for margins in (reduced.loop_margins, reduced.range_margins)]
        self._function = self._evaluator.function(*(ca.vec(result.T) for result in results))

    def along(self, time: Floats, values: Columns, inputs: Floats) -> Path:
        """`values` are the truth's, by name. `inputs` has a row for each input."""
        reduced, count = self._design.reduced, len(time)
        states = self._states(values, count)
        parameters = np.outer(values_of(reduced.system.parameters), np.ones(count))
        context = np.vstack([parameters, np.reshape(inputs, (-1, count)), time])
        drawn = [element.drawn for element in self._design.settings.elements]
        memory, _ = self._evaluator.close_loops(drawn, states[:, 0], context=context[:, 0])
        results = self._function.mapaccum(count)(memory, states, context)
        dynamics, sensors, loops, ranges = (result.full().T for result in results[1:])
        matrices = (rows.reshape(count, rows.shape[1] // len(drawn), len(drawn)) for rows in (dynamics, sensors))
        return Path(time, next(matrices), next(matrices), loops[:, 0] < 0, ranges[:, 0] < 0)

    def _states(self, values: Columns, count: int) -> Floats:
        known = {**values, **self._freedoms(values)}
        rows = []
        for element in self._design.settings.elements:
            row = known.get(element.name, np.full(count, element.initial))
            if element.name in self._design.reduced.parametrisation.freedoms.phases:
                row = np.unwrap(row) + math.tau * round((element.drawn - row[0]) / math.tau)
            rows.append(row)
        return np.array(rows)

    def _freedoms(self, values: Columns) -> dict[str, Floats]:
        """The filter's positions and speeds, which need not be joint coordinates and their rates."""
        freedoms, names = self._design.reduced.parametrisation.freedoms, list(self._design.system.mechanism.coordinates)
        poses, rates = ({name: ca.SX.sym(name) for name in names} for _ in range(2))
        own = stack(
            [freedoms.position_errors(poses, zeros(len(freedoms.positions))), freedoms.speed_values(poses, rates)]
        )
        given = np.array([values[name + end] for end in ("", "_rate") for name in names])
        convert = ca.Function("freedoms", [stack([*poses.values(), *rates.values()])], [own]).map(given.shape[1])
        return dict(zip([*freedoms.positions, *freedoms.speeds], convert(given).full(), strict=True))


def _balanced(reduced: Reduced, start: Floats, speeds: slice) -> Floats:
    """Where a force peaks, as on a level pendulum, Newton's method has no slope to follow: let it fall a little."""
    try:
        return Balance(reduced, start).solve()
    except KinobsError:
        system, fallen = reduced.system, start.copy()
        moving = [reduced.names.index(name) for name in reduced.freedoms.moving]
        accelerations = reduced.rate(start, values_of(system.inputs), values_of(system.parameters), 0.0)[speeds]
        fallen[moving] += FALL * reduced.scales[moving] * np.sign(accelerations)
        return Balance(reduced, fallen).solve()


def rest_of(model: Model) -> dict[str, Floats] | None:
    """The truth's values in the equilibrium nearest to the start, or None if it keeps moving there."""
    plant = plant_of(model)
    reduced, system, start = plant.reduced, plant.system, plant.start.copy()
    speeds = slice(len(reduced.freedoms.positions), len(start) - len(system.states))
    start[speeds] = 0
    x = _balanced(reduced, start, speeds)
    arguments = x, values_of(system.inputs), values_of(system.parameters), 0.0
    travels = reduced.coordinates(*arguments)
    if any(abs(rate) > 1e-6 or abs(acceleration) > 1e-6 for _, rate, acceleration in travels.values()):
        return None
    found = dict(zip([*reduced.names, *system.model.outputs], [*x, *reduced.outputs(*arguments)], strict=True))
    found |= {name + end: travel[order] for name, travel in travels.items() for order, end in enumerate(("", "_rate"))}
    return {name: np.array([value]) for name, value in found.items()}
