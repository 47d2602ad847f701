"""The fastest mode, and the largest step that each integrator can take."""

import math
from collections.abc import Callable

import numpy as np

from kinobs.analysis.checking.findings import Stiffness
from kinobs.analysis.checking.paths import Path
from kinobs_codegen.filters import stability
from kinobs_codegen.filters.design import Design
from kinobs_codegen.filters.drafting import against_stops
from kinobs_codegen.filters.integrators import INTEGRATORS
from kinobs_codegen.mechanics.evaluation import jacobian_at
from kinobs_codegen.symbolic.vectors import Floats

SHORTEST_STEP, LONGEST_STEP = 1e-10, 10.0


def stiffness_of(design: Design, motion: Path | None) -> Stiffness | None:
    cases = {where: matrix for where, matrix in _cases(design, motion).items() if np.isfinite(matrix).all()}
    if not cases:
        return None
    modes = {where: stability.fastest_mode(matrix, design.reduced) for where, matrix in cases.items()}
    where = max(modes, key=lambda where: float(f"{modes[where][0]:.6g}"))
    steps = {
        name: min(_largest_step(stability.stability_test(matrix, name, design.reduced)) for matrix in cases.values())
        for name in INTEGRATORS
    }
    return Stiffness(*modes[where], where, steps)


def _cases(design: Design, motion: Path | None) -> dict[str, Floats]:
    drawn, initial = np.array([[element.drawn for element in design.settings.elements], design.settings.initial()])
    cases = {"at the start": jacobian_at(design.reduced, drawn, initial)[0]}
    if pressed := against_stops(design):
        cases["against the stops"] = pressed[0]
    if motion:
        rates = np.linalg.eigvals(motion.dynamics)  # a mode that topples is no stiffness
        fastest = int((np.abs(rates) * (rates.real < np.abs(rates.imag))).max(axis=1).argmax())
        cases[f"at t = {motion.time[fastest]:g} s"] = motion.dynamics[fastest]
    return cases


def _largest_step(is_stable: Callable[[float], bool]) -> float:
    """From below, since a method may be stable again at some larger step."""
    low = high = SHORTEST_STEP
    while is_stable(high):
        if high > LONGEST_STEP:
            return math.inf
        low, high = high, 2 * high
    for _ in range(14):
        middle = (low + high) / 2
        low, high = (middle, high) if is_stable(middle) else (low, middle)
    return low
