"""A large sigma-point filter whose one set of points serves both the sensors and the step."""

from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import casadi as ca

from kinobs_codegen.filters.base import Constants
from kinobs_codegen.filters.equations import FilterEquations, Linear, linearise, periodic_readings, step_arguments
from kinobs_codegen.filters.integrators import NEED_JACOBIAN
from kinobs_codegen.filters.kernel import Argument, Kernel, Stage
from kinobs_codegen.filters.levels import Levels, levels_of
from kinobs_codegen.filters.points import PointSet
from kinobs_codegen.filters.sigma_point import SigmaPoint, part_of, within_ranges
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


class JointSigmaPoint(SigmaPoint):
    name = "joint_sigma_point"

    @cached_property
    def splits_step(self) -> bool:
        return False

    @cached_property
    def levels(self) -> Levels:
        reduced = self.transition.reduced
        return levels_of(stack([reduced.rate.value, reduced.measurements.value]), reduced.state, self.points)

    @property
    def order(self) -> list[int]:
        return self.levels.order

    @cached_property
    def linear_sensors(self) -> list[int]:
        return affine_channels(self.transition)

    @cached_property
    def equations(self) -> FilterEquations:
        return _equations(self.transition, self.points, self.levels, self.linear_sensors)

    def constants(self, is_small: bool, inlined: set[str]) -> Constants:
        return {
            **super().constants(is_small, inlined),
            "KNOWS_PATTERNS": True,
            "MOST_UNROLLED": 48,  # beside its kernels, the passes over P are short
            "POSTERIOR_SHARP": 3e4,  # the posterior is only reported, for which two digits of its variances will do
        }


def _equations(transition: Transition, points: PointSet, levels: Levels, linear: list[int]) -> FilterEquations:
    """The outputs follow from their Jacobian at the centre. A point and its change are in the levels' order."""
    centre, point, posterior = (ca.SX.sym(name, transition.size) for name in ("centre", "point", "posterior"))
    reduced, readings = transition.reduced, periodic_readings(transition).nonzeros()
    parts = [part_of(point[levels.order], *span) for span in pairwise([0, *levels.ends])]
    point = within_ranges(transition, point)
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
