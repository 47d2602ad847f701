"""The kernels that a sigma-point filter calls at its points."""

import math
from dataclasses import replace
from itertools import pairwise

import casadi as ca
import numpy as np

from kinobs_codegen.filters.equations import (
    FilterEquations,
    Linear,
    linearise,
    periodic_readings,
    propagate_stages,
    step_arguments,
)
from kinobs_codegen.filters.integrators import NEED_JACOBIAN
from kinobs_codegen.filters.kernel import Argument, Kernel, Stage
from kinobs_codegen.filters.levels import Levels
from kinobs_codegen.filters.points import PointSet
from kinobs_codegen.filters.transition import Transition
from kinobs_codegen.symbolic.graphs import function_of, instructions
from kinobs_codegen.symbolic.vectors import stack

_ARITHMETIC = {
    ca.OP_INPUT,
    ca.OP_OUTPUT,
    ca.OP_CONST,
    ca.OP_ADD,
    ca.OP_SUB,
    ca.OP_NEG,
    ca.OP_TWICE,
    ca.OP_MUL,
    ca.OP_DIV,
}


def sampled(transition: Transition, points: PointSet) -> FilterEquations:
    """For sigma points. Those that differ from the centre only in speeds and states share the work of its pose."""
    centre, point, vector = (ca.SX.sym(name, transition.size) for name in ("centre", "point", "vector"))
    reduced, positions, drifts = transition.reduced, transition.positions, transition.drift is not None
    pose, motion, poses = (
        _part(point, 0, positions),
        _part(point, positions, transition.size),
        points.distinct(positions),
    )
    point = _within_ranges(transition, point)
    readings = Argument("expected", transition.at(periodic_readings(transition), point))
    sense = [
        Stage("sense_pose", "What the sensors need of a pose.", [pose], [], calls=poses),
        Stage("sense", "What the sensors should read.", [motion], [readings], calls=points.count),
    ]
    (outputs,) = linearise(transition, centre, reduced.outputs)
    results = [Argument("outputs", outputs.value), outputs.argument("gradients")]
    stages = [Stage("report", "The outputs, and what all points share.", [Argument("x", centre)], results)]
    if drifts:
        drifted = vector + transition.at(transition.drift, vector)
        stages += propagate_stages(vector, drifted, [], "A vector, half a step's drift on.")
    stages.append(Stage("pose", "What a step needs of its first pose.", [pose], [], calls=poses))
    forms = [transition, *([] if reduced.gathered_rate is None else [Transition(reduced, reduced.gathered_rate)])]
    steps = (step_arguments(form.advance(point, form.implicit_jacobian(centre), has_drifted=drifts)) for form in forms)
    last = (Stage("advance", "The change of the state over one step.", [motion], step, points.count) for step in steps)
    kernels = [[Kernel("sense", sense)], [Kernel("step", [*stages, stage]) for stage in last], [outputs.variances()]]
    return FilterEquations(kernels, np.zeros((0, 0), bool), [])


def sampled_once(transition: Transition, points: PointSet, levels: Levels, linear: list[int]) -> FilterEquations:
    """For points that serve both the sensors and the step. The outputs follow from their Jacobian at the centre.

    A point and its change are in the levels' order.
    """
    centre, point, posterior = (ca.SX.sym(name, transition.size) for name in ("centre", "point", "posterior"))
    reduced, readings = transition.reduced, periodic_readings(transition).nonzeros()
    parts = [_part(point[levels.order], *span) for span in pairwise([0, *levels.ends])]
    point = _within_ranges(transition, point)
    rates = [reduced.rate] if transition.integrator in NEED_JACOBIAN else []
    outputs, *slopes = linearise(transition, centre, reduced.outputs, *rates)
    expected = transition.at(stack(each for j, each in enumerate(readings) if j not in linear), point)
    step = transition.advance(point, slopes[0].matrix if slopes else ca.SX())
    change, *loops = step_arguments(replace(step, change=step.change[levels.order]))
    results = [Argument("expected", expected), change]
    reported = [
        Argument("outputs", outputs.value + outputs.matrix @ (posterior - centre)),
        outputs.argument("gradients"),
    ]
    shared = [  # inlined, a compiler could not tell that the first point fills the cache, and would warn
        Stage(f"level{k}", f"What needs only a point's first {end} numbers.", [part], [], points.distinct(end), False)
        for k, (part, end) in enumerate(zip(parts, levels.ends[:-1], strict=False))
    ]
    stages = [
        Stage("centre", "What all points share.", [Argument("x", centre)], []),
        *shared,
        Stage("advance", "The sensors' readings, and the change over one step.", parts[-1:], results, points.count),
        Stage("loops", "Where the last point left the loops.", [], loops),
        Stage("report", "The outputs.", [Argument("x", posterior)], reported),
    ]
    values = transition.at(stack(readings[j] for j in linear), centre)
    sensors = Linear(values, ca.jacobian(values, centre))
    given = [Argument("expected", values), sensors.argument("jacobian")]
    sense = Stage("sense", "What the linear sensors should read, and their H.", [Argument("x", centre)], given)
    kernels = [Kernel("step", stages), outputs.variances(), *([Kernel("sense", [sense])] if linear else [])]
    return FilterEquations([[kernel] for kernel in kernels], sensors.pattern, [])


def affine_channels(transition: Transition) -> list[int]:
    """Those that are linear in the state, so that points would tell nothing more than H. Never all of them."""
    readings, state = periodic_readings(transition).nonzeros(), transition.reduced.state

    def is_affine(reading: ca.SX) -> bool:
        is_smooth = all(each.op in _ARITHMETIC for each in instructions(function_of(reading)[0]))  # a step has no slope
        return is_smooth and bool(ca.is_linear(reading, state))

    return [j for j, reading in enumerate(readings) if is_affine(reading)][: len(readings) - 1]


def _within_ranges(transition: Transition, point: ca.SX) -> ca.SX:
    """The model may have no meaning beyond a parameter's range, where a wide prior puts some points."""
    reduced, entries = transition.reduced, point.nonzeros()
    for name, state in reduced.system.states.items():
        index, (lower, upper) = reduced.names.index(name), state.range
        entries[index] = ca.fmax(entries[index], lower) if math.isfinite(lower) else entries[index]
        entries[index] = ca.fmin(entries[index], upper) if math.isfinite(upper) else entries[index]
    return stack(entries)


def _part(point: ca.SX, start: int, end: int) -> Argument:
    return Argument("x", stack(point.nonzeros()[start:end]), [f"x[{index}]" for index in range(start, end)])
