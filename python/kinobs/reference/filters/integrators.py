"""One step of each integrator. They take one state, or one in each row."""

from collections.abc import Callable

import numpy as np

from kinobs_codegen.symbolic.vectors import Floats

Rate = Callable[[Floats, float], Floats]
"""At a state, and a time since the start of the step."""

_TABLEAUS: dict[str, tuple[list[list[float]], list[float]]] = {
    "euler": ([[]], [1.0]),
    "heun": ([[], [1.0]], [1 / 2, 1 / 2]),
    "rk4": ([[], [1 / 2], [0, 1 / 2], [0, 0, 1]], [1 / 6, 1 / 3, 1 / 3, 1 / 6]),
}
NEEDS_JACOBIAN = ("taylor", "trapezoidal", "rosenbrock")


def integrate(method: str, f: Rate, x: Floats, h: float, positions: int, a: Floats | None) -> Floats:
    """`a` is the Jacobian for the methods that use one."""
    if method in _TABLEAUS:
        rows, weights = _TABLEAUS[method]
        stages: list[Floats] = []
        for row in rows:
            stages.append(f(x + h * sum(c * k for c, k in zip(row, stages, strict=True)), h * sum(row)))
        return x + h * sum(w * k for w, k in zip(weights, stages, strict=True))
    if method == "leapfrog":
        middle = half_step(f, x, h, positions)
        acceleration = f(middle, h / 2)
        acceleration[..., :positions] = 0
        return x + h * f(middle + h / 2 * acceleration, h / 2)
    assert a is not None
    if method == "taylor":
        return x + f(x, h / 2) @ (h * np.eye(len(a)) + h**2 / 2 * a).T
    w = np.eye(len(a)) - h * a * (1 / 2 if method == "trapezoidal" else 1 - np.sqrt(1 / 2))

    def solve(right: Floats) -> Floats:
        return np.asarray(np.linalg.solve(w, right.T).T, float)

    start = f(x, 0.0)
    if method == "rosenbrock":
        first = solve(start)
        return x + h * (first + solve(f(x + h / 2 * first, h / 2) - first))
    end = x + solve(h * start)
    for _ in range(2):
        end = end - solve(end - x - h / 2 * (start + f(end, h)))
    return end


def half_step(f: Rate, x: Floats, h: float, positions: int) -> Floats:
    """The positions half a step on."""
    return x + h / 2 * f(x, 0.0) * (np.arange(x.shape[-1]) < positions)


def split_step(f: Rate, x: Floats, h: float, positions: int) -> Floats:
    """Half a step of the positions, Euler's step of all else, and the other half."""
    middle = half_step(f, x, h, positions)
    return half_step(f, middle + h * f(middle, h / 2) * (np.arange(x.shape[-1]) >= positions), h, positions)


def transition_matrix(method: str, a: Floats, h: float, positions: int, form: str = "integrator") -> Floats:
    unit = np.eye(len(a))
    if form == "split step":
        return split_step(lambda d, _: d @ a.T, unit, h, positions).T
    f = integrate(method, lambda d, _: d @ a.T, unit, h, positions, a).T
    if form == "trapezoid":
        f[:positions] = unit[:positions] + h / 2 * a[:positions] @ (unit + f)
    return f
