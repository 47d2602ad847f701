"""Keeps modified Rodrigues parameters away from their singularity, by switching to the shadow set."""

import casadi as ca

from kinobs_codegen.filters.equations import upper_argument
from kinobs_codegen.filters.kernel import Argument, Kernel, matrix_argument, one_stage
from kinobs_codegen.filters.transition import Transition
from kinobs_codegen.symbolic.vectors import stack

ATTITUDE_LIMIT = 20.0
"""The squared size at which an attitude, a little past half a turn, is restated the other way round."""


def attitudes(transition: Transition) -> list[tuple[list[int], list[int]]]:
    """Where the three positions and three speeds of each wholly free attitude lie in the state."""
    names, found = transition.reduced.names, []
    for joint in transition.reduced.system.mechanism.joints.values():
        own = [coordinate.name for coordinate in joint.coordinates if coordinate.kind == "attitude"]
        if own and all(name in names and f"{name}_rate" in names for name in own):
            found.append(([names.index(name) for name in own], [names.index(f"{name}_rate") for name in own]))
    return found


def _restated(transition: Transition, x: ca.SX) -> tuple[ca.SX, ca.SX]:
    """An attitude p and -16 p / |p|² are the same rotation, so the state can always stay far from a full turn.

    Also gives a margin, which is below zero if any attitude has changed.
    """
    restated, margin = ca.SX(x), ca.SX(1)
    for positions, speeds in attitudes(transition):
        attitude, room = x[positions], ATTITUDE_LIMIT - ca.sumsqr(x[positions])
        shadow = -16 * attitude / ca.sumsqr(attitude)
        restated[positions + speeds] = ca.if_else(
            room < 0, stack([shadow, ca.jtimes(shadow, attitude, x[speeds])]), x[positions + speeds]
        )
        margin = ca.fmin(margin, room)
    return restated, margin


def restate_change(transition: Transition) -> Kernel:
    x, vector = (ca.SX.sym(name, transition.size) for name in ("x", "vector"))
    result = Argument("product", stack([ca.jtimes(_restated(transition, x)[0], x, vector)]))
    purpose = "What a small change of the state becomes when the state is restated."
    return one_stage("restate_change", purpose, [Argument("x", x), Argument("vector", vector)], [result], inline=False)


def restate_attitudes(transition: Transition) -> list[Kernel]:
    x = ca.SX.sym("x", transition.size)
    restated, margin = _restated(transition, x)
    places = [(row, column) for column in range(transition.size) for row in range(transition.size)]
    outputs = [
        Argument("restated", restated),
        matrix_argument("jacobian", places, stack([ca.vec(ca.jacobian(restated, x))])),
    ]
    return [
        one_stage(
            "attitude_margin",
            "Below zero when an attitude must be restated.",
            [Argument("x", x)],
            [Argument("margin", margin)],
        ),
        one_stage(
            "restate",
            "The same motion, with each attitude the short way round.",
            [Argument("x", x)],
            outputs,
            inline=False,
        ),
        _restate_belief(x, restated, {index for pair in attitudes(transition) for part in pair for index in part}),
    ]


def _restate_belief(x: ca.SX, restated: ca.SX, moved: set[int]) -> Kernel:
    """J P Jᵀ, of which only the rows and columns that are `moved` are written."""
    upper, jacobian = ca.SX.sym("p", ca.Sparsity.upper(x.numel())), ca.jacobian(restated, x)
    places = [(row, column) for column in range(x.numel()) for row in range(column + 1) if {row, column} & moved]
    results = [
        Argument("restated", restated[sorted(moved)], [f"restated[{index}]" for index in sorted(moved)]),
        upper_argument("p", jacobian @ ca.triu2symm(upper) @ jacobian.T, places),
    ]
    given = [Argument("x", x), upper_argument("before", upper, places)]
    return one_stage("restate_belief", "The restated state and its covariance.", given, results, inline=False)
