"""Which changes of the initial state the sensors do not notice.

A rank test calls almost anything observable that rounding touches. So we ask what a Kalman smoother learns of the
initial state, with the filter's own noise settings: a direction is unobservable if its uncertainty stays as it was.
"""

import math

import numpy as np
from scipy.linalg import expm, qr, solve

from kinobs.analysis.checking.findings import Blindness, Observability
from kinobs.analysis.checking.paths import Path
from kinobs_codegen.filters.design import Design
from kinobs_codegen.filters.settings import POSITION_STD, SPEED_STD
from kinobs_codegen.symbolic.vectors import Floats

UNLEARNT = 0.99
"""The share of its initial standard deviation that an unobservable direction keeps."""
WEAK = 0.7
"""The share that a weakly observable state keeps."""
FORGOTTEN = 0.05
"""The share of an initial error that may be left at the end, if it counts as fading."""
NEGLIGIBLE = 0.005
"""A state's part in a direction, in standard deviations, below which it is not named."""


def observability(design: Design, path: Path, steps: int) -> Observability:
    """The path's last matrices hold for the steps beyond it."""
    names, spreads = design.reduced.names, _spreads(design)
    now, initial = np.hsplit(_smoothed_root(design, path, spreads, steps), 2)
    _, kept, directions = np.linalg.svd(initial, full_matrices=False)
    found = [
        Blindness(_named(direction, names, spreads), bool(np.abs(now.T @ initial @ direction).max() < FORGOTTEN))
        for direction in _simplest(directions[kept > UNLEARNT])
    ]
    first, last = np.linalg.norm(initial, axis=0), np.linalg.norm(now, axis=0)
    named = {name for blindness in found for name in blindness.change}
    weak = [
        name for name, left in zip(names, np.minimum(first, last), strict=True) if left > WEAK and name not in named
    ]
    floors = [design.budget.allowances[name].floor if name in design.budget.allowances else 0.0 for name in names]
    return Observability(found, weak, dict(zip(names, np.hypot(last * spreads, floors).tolist(), strict=True)))


def _spreads(design: Design) -> Floats:
    """At least the default for a degree of freedom: a start that is known exactly would leave nothing to learn."""
    reduced, sizes = design.reduced, design.reduced.parametrisation.loops.scales
    freedoms = reduced.parametrisation.freedoms
    least = [POSITION_STD * sizes.get(name, 1.0) for name in reduced.positions]
    least += [SPEED_STD * sizes.get(name, 1.0) for name in freedoms.moving] + [0.0] * len(reduced.system.states)
    return np.maximum(least, [design.settings.variables[f"{name}_initial_std"].value for name in reduced.names])


def _smoothed_root(design: Design, path: Path, spreads: Floats, steps: int) -> Floats:
    """S, where SᵀS is the covariance of the last state and the first, each in units of its spread."""
    system, settings, count = design.system, design.settings.variables, len(spreads)
    noises = [settings[f"{c.name}_noise"].value * math.sqrt(max(c.interval, 1)) for c in system.channels]
    wander = [settings[each.noise_name].value if each.noise_name else 0.0 for each in design.settings.elements]
    kicks = np.diag(np.array(wander) * math.sqrt(system.step) / spreads)
    halves = expm(path.dynamics * spreads / spreads[:, None] * (system.step / 2))
    sensors = path.sensors * spreads / np.reshape(noises, (-1, 1))
    root, readings, last = np.hstack([np.eye(count)] * 2), len(noises), len(halves) - 1
    for k in range(steps):
        seen = np.hstack([root[:, :count] @ sensors[min(k, last)].T, root])
        (upper,) = qr(np.vstack([np.eye(readings, seen.shape[1]), seen]), mode="r", check_finite=False)
        root = upper[readings : seen.shape[1], readings:]
        moved = np.vstack([root[:, :count] @ halves[min(k, last)].T, kicks]) @ halves[min(k + 1, last)].T
        root = np.hstack([moved, np.vstack([root[:, count:], np.zeros_like(kicks)])])
        if np.abs(moved).max() > 1e100:  # unstable and unseen: more steps would only overflow
            break
    return root


def _simplest(directions: Floats) -> Floats:
    """The same span, with each direction led by a state that the others leave alone."""
    if not len(directions):
        return directions
    leaders = np.sort(qr(directions, mode="r", pivoting=True)[1][: len(directions)])
    return solve(directions[:, leaders], directions)


def _named(direction: Floats, names: list[str], spreads: Floats) -> dict[str, float]:
    """In SI units, with the state that takes most part first, and changed by 1."""
    shares = np.abs(direction).round(4)
    parts = [index for index in np.argsort(-shares, kind="stable") if shares[index] > NEGLIGIBLE]
    change = direction * spreads
    return {names[index]: float(change[index] / change[parts[0]]) for index in parts}
