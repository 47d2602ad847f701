"""Refuses a step at which the integrator would blow up, and finds what would work."""

from collections.abc import Callable

import casadi as ca
import numpy as np

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.filters.integrators import INTEGRATORS, linear_step
from kinobs_codegen.mechanics.reduction import Reduced
from kinobs_codegen.symbolic.vectors import Floats

GROWTH = 1.02
"""How much faster than the model itself the integrator may let a mode grow in one step."""


def require_stable(jacobian: Floats, reduced: Reduced, when: str = "") -> None:
    integrator, step = reduced.system.model.observer.integrator, reduced.system.step
    if not np.all(np.isfinite(jacobian)) or _is_stable(jacobian, integrator, step, reduced):
        return
    rate, name = fastest_mode(jacobian, reduced)
    steps = (factor * 10.0**power for power in range(1, -10, -1) for factor in (5, 2, 1))
    shorter = next((each for each in steps if each < step and _is_stable(jacobian, integrator, each, reduced)), None)
    others = [name for name in INTEGRATORS if _is_stable(jacobian, name, step, reduced)]
    remedies = ([f"a step of {shorter:g} s"] if shorter else []) + [f"the integrator {' or '.join(others)}"] * bool(
        others
    )
    raise KinobsError(
        f"{integrator} is unstable at a step of {step:g} s: {when}'{name}' has a mode of "
        f"{rate:.3g} rad/s; use {', or '.join(remedies) or 'milder values'}",
        "observer.step",
    )


def fastest_mode(jacobian: Floats, reduced: Reduced) -> tuple[float, str]:
    """Its rate, and the state that takes most part in it."""
    values, vectors = np.linalg.eig(jacobian)
    fastest = int(np.argmax(np.abs(values)))
    share = np.abs(vectors[:, fastest] * np.linalg.pinv(vectors)[fastest])
    return float(abs(values[fastest])), reduced.names[np.argmax(share)]


def stability_test(jacobian: Floats, integrator: str, reduced: Reduced) -> Callable[[float], bool]:
    """Tells whether the integrator is stable at a step."""
    vector, symbol = ca.SX.sym("vector", len(jacobian)), ca.SX.sym("step")
    stepped = linear_step(integrator, ca.sparsify(ca.SX(ca.DM(jacobian))), vector, symbol, len(reduced.positions))
    transition = ca.Function("transition", [symbol, vector], [stepped]).map(len(jacobian))
    growth_rate = max(np.linalg.eigvals(jacobian).real.max(), 0)

    def is_stable(step: float) -> bool:
        matrix, limit = transition(step, np.eye(len(jacobian))).full(), GROWTH * np.exp(min(step * growth_rate, 50))
        return bool(np.all(np.isfinite(matrix)) and np.abs(np.linalg.eigvals(matrix)).max() <= limit)

    return is_stable


def _is_stable(jacobian: Floats, integrator: str, step: float, reduced: Reduced) -> bool:
    return stability_test(jacobian, integrator, reduced)(step)
