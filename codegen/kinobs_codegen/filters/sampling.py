"""The kernels that a sigma-point filter calls at its points."""

import casadi as ca
import numpy as np

from kinobs_codegen.filters.equations import (
    FilterEquations,
    linearise,
    periodic_readings,
    propagate_stages,
    step_arguments,
)
from kinobs_codegen.filters.kernel import Argument, Kernel, Stage
from kinobs_codegen.filters.transition import Transition
from kinobs_codegen.vectors import stack


def sampled(transition: Transition, points: int, poses: int) -> FilterEquations:
    """For sigma points. Those that differ from the centre only in speeds and states share the work of its pose."""
    centre, point, vector = (ca.SX.sym(name, transition.size) for name in ("centre", "point", "vector"))
    reduced, positions, drifts = transition.reduced, transition.positions, transition.drift is not None
    pose, rest = Argument("x", point[:positions]), [f"x[{index}]" for index in range(positions, transition.size)]
    motion = Argument("x", stack(point.nonzeros()[positions:]), rest)
    readings = Argument("expected", transition.at(periodic_readings(transition), point))
    sense = [
        Stage("sense_pose", "What the sensors need of a pose.", [pose], [], calls=poses),
        Stage("sense", "What the sensors should read.", [motion], [readings], calls=points),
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
    last = (Stage("advance", "The change of the state over one step.", [motion], step, points) for step in steps)
    kernels = [[Kernel("sense", sense)], [Kernel("step", [*stages, stage]) for stage in last], [outputs.variances()]]
    return FilterEquations(kernels, np.zeros((0, 0), bool), [])
