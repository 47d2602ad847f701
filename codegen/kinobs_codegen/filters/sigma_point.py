"""The sigma-point filters: unscented, central-difference and spherical simplex. They differ only in their points."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import casadi as ca
import numpy as np

from kinobs_codegen.filters.base import SHARP, ConstantArray, Constants, KalmanFilter
from kinobs_codegen.filters.equations import (
    FilterEquations,
    linearise,
    periodic_readings,
    propagate_stages,
    step_arguments,
)
from kinobs_codegen.filters.kernel import Argument, Kernel, Stage
from kinobs_codegen.filters.points import PointSet
from kinobs_codegen.filters.propagation import Form, cheapest_form, covariance_stages, half_drift
from kinobs_codegen.filters.transition import Transition
from kinobs_codegen.symbolic.vectors import stack


@dataclass(frozen=True, eq=False)
class SigmaPoint(KalmanFilter):
    """It draws one set of points for the update, and another for the prediction."""

    name = "sigma_point"
    needs_jacobian = False
    points: PointSet

    @property
    def order(self) -> list[int]:
        """The state in each row of P's factor."""
        return list(range(self.transition.size))

    @cached_property
    def splits_step(self) -> bool:
        """Then the points take the split step, of one evaluation each. Only their centre takes the integrator's."""
        return self.transition.integrator != "taylor" and (
            cheapest_form(self.transition, [Form.SPLIT_STEP]) == Form.SPLIT_STEP
        )

    @property
    def drifts(self) -> bool:
        """Whether the points are drawn after half a step of the positions."""
        return self.splits_step or (self.transition.integrator == "leapfrog" and self.transition.drift is not None)

    @property
    def steady(self) -> list[bool]:
        rates, skipped = self.transition.reduced.rate.value.nonzeros(), self.transition.positions * self.splits_step
        return [index < skipped or rate.is_zero() for index, rate in enumerate(rates)]

    @cached_property
    def equations(self) -> FilterEquations:
        return _equations(self.transition, self.points, self.drifts, self.splits_step)

    def constants(self, is_small: bool, inlined: set[str]) -> Constants:
        return {
            "SAMPLED": len(self.other_sensors),
            "SIMPLEX": bool(self.points.simplex_scales),
            "DRIFTS": self.drifts,
            "SPLIT_STEP": self.splits_step,
            "UNROLL_POINTS": is_small and {"ko_model_pose", "ko_model_advance", "ko_model_sense"} <= inlined,
            "POINT_WEIGHT": self.points.weight,
            "SPREAD": self.points.spread,
            "BEND_SCALE": self.points.bend_scale,
            "BEND_SHIFT": self.points.bend_shift,
            "POSTERIOR_SHARP": SHARP,
        }

    def tables(self) -> list[ConstantArray]:
        scales = ConstantArray("simplex_scales", "ko_real", self.points.simplex_scales, "Of each column of the factor.")
        return [
            *([scales] if self.points.simplex_scales else []),
            ConstantArray("sampled_sensors", "int32_t", self.other_sensors, "The sensors that are read at the points."),
            ConstantArray("order", "int32_t", self.order, "The state in each row of P's factor."),
            ConstantArray("is_steady", "bool", self.steady, "The states that the points' step leaves as they are."),
            *super().tables(),
        ]


def _equations(transition: Transition, points: PointSet, drifts: bool, splits: bool) -> FilterEquations:
    """Points that differ from the centre only in speeds and states share the work of its pose."""
    centre, point, vector = (ca.SX.sym(name, transition.size) for name in ("centre", "point", "vector"))
    reduced, positions = transition.reduced, transition.positions
    pose, motion, poses = (
        part_of(point, 0, positions),
        part_of(point, positions, transition.size),
        points.distinct(positions),
    )
    point = within_ranges(transition, point)
    readings = Argument("expected", transition.at(periodic_readings(transition), point))
    sense = [
        Stage("sense_pose", "What the sensors need of a pose.", [pose], [], calls=poses),
        Stage("sense", "What the sensors should read.", [motion], [readings], calls=points.count),
    ]
    (outputs,) = linearise(transition, centre, reduced.outputs)
    results = [Argument("outputs", outputs.value), outputs.argument("gradients")]
    results += step_arguments(transition.advance(centre, ca.SX())) if splits else []
    stages = [Stage("report", "The outputs, and what all points share.", [Argument("x", centre)], results)]
    if drifts:
        drift, unit = half_drift(transition), ca.SX.eye(transition.size)
        (moved,) = propagate_stages(vector, drift @ vector, [], "A vector, half a step's drift on.")
        stages += [replace(moved, calls=1 + splits), *covariance_stages(unit, drift, [])]
    if splits:
        endings = [[Argument("change", transition.kick(point))]]
    else:
        forms = [transition, *([] if reduced.gathered_rate is None else [Transition(reduced, reduced.gathered_rate)])]
        steps = (form.advance(point, form.implicit_jacobian(centre), has_drifted=drifts) for form in forms)
        endings = [step_arguments(step) for step in steps]
    stages.append(Stage("pose", "What a step needs of its first pose.", [pose], [], calls=poses))
    last = (Stage("advance", "The change of a point over one step.", [motion], each, points.count) for each in endings)
    kernels = [[Kernel("sense", sense)], [Kernel("step", [*stages, stage]) for stage in last], [outputs.variances()]]
    return FilterEquations(kernels, np.zeros((0, 0), bool), [])


def within_ranges(transition: Transition, point: ca.SX) -> ca.SX:
    """The model may have no meaning beyond a parameter's range, where a wide prior puts some points."""
    reduced, entries = transition.reduced, point.nonzeros()
    for name, state in reduced.system.states.items():
        index, (lower, upper) = reduced.names.index(name), state.range
        entries[index] = ca.fmax(entries[index], lower) if math.isfinite(lower) else entries[index]
        entries[index] = ca.fmin(entries[index], upper) if math.isfinite(upper) else entries[index]
    return stack(entries)


def part_of(point: ca.SX, start: int, end: int) -> Argument:
    return Argument("x", stack(point.nonzeros()[start:end]), [f"x[{index}]" for index in range(start, end)])
