"""Equilibrium, linearisation and eigenvalues."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.linalg import eig

from kinobs.loading.modelfile import ModelSource, load
from kinobs.reference.equilibrium import Balance
from kinobs.simulation.plant import Plant, plant_of, state_units
from kinobs.support.html import HtmlRepresentation
from kinobs.support.progress import Progress, silent
from kinobs_codegen.errors import KinobsError, located, unknown
from kinobs_codegen.model.model import Model
from kinobs_codegen.model.variants import require_known_values, with_options
from kinobs_codegen.options import DEFAULTS, Options
from kinobs_codegen.symbolic.vectors import Floats

ROUNDING = 1e-13
"""Relative to the largest eigenvalue. A double eigenvalue splits by the square root of that."""


@dataclass(frozen=True)
class Mode:
    eigenvalue: complex
    """In 1/s. Of a complex pair, the one above the real axis."""
    state: str
    """The state that takes most part in it."""

    @property
    def frequency(self) -> float:
        """Of the oscillation, in Hz."""
        return self.eigenvalue.imag / math.tau

    @property
    def damping(self) -> float | None:
        """As a share of the critical damping; below zero for a mode that grows."""
        return 0.0 - self.eigenvalue.real / abs(self.eigenvalue) if self.eigenvalue else None


@dataclass(frozen=True, eq=False)
class Linearisation(HtmlRepresentation):
    """Near `equilibrium`, deviations of `states` change at `matrix` times themselves."""

    equilibrium: dict[str, float]
    units: dict[str, str]
    states: list[str]
    matrix: Floats
    modes: list[Mode]
    """Slowest first."""

    @property
    def is_unstable(self) -> bool:
        return any(mode.eigenvalue.real > 0 for mode in self.modes)

    def to_dict(self) -> dict[str, Any]:
        listed = [
            {"real": m.eigenvalue.real, "imaginary": m.eigenvalue.imag, "frequency_hz": m.frequency}
            | {"damping_ratio": m.damping, "state": m.state}
            for m in self.modes
        ]
        linear = {"states": self.states, "matrix": self.matrix.tolist()}
        return {"unstable": self.is_unstable, "equilibrium": self.equilibrium, "modes": listed, **linear}


def linearise(model: ModelSource, options: Options = DEFAULTS) -> Linearisation:
    """About the rest or steady motion nearest to `[start]`."""
    model = load(model)
    with located(file=model.file):
        return _linearise(_plant(model, options))


def sweep_modes(
    model: ModelSource,
    name: str,
    values: Sequence[float],
    options: Options = DEFAULTS,
    *,
    progress: Progress | None = None,
) -> list[Linearisation]:
    """A linearisation for each value, in SI units, of a parameter or of an entry of `[start]`."""
    model, found = load(model), []
    with located(file=model.file):
        if name not in model.parameters and name not in model.start:
            raise unknown("parameter or start value", name, [*model.parameters, *model.start], "--sweep")
        for index, value in enumerate(values):
            (progress or silent)("Linearising", index / len(values))
            found.append(_linearise_at(model, options, name, float(value)))
    return found


def _linearise_at(model: Model, options: Options, name: str, value: float) -> Linearisation:
    try:
        if name in model.parameters:
            return _linearise(_plant(model, replace(options, values={**options.values, name: value})))
        return _linearise(_plant(model.but(start=model.start | {name: value}), options))
    except KinobsError as error:
        raise KinobsError(f"{error.cause} (with {name} = {value:g})", error.place) from None


def _plant(model: Model, options: Options) -> Plant:
    """With the model's own parameters, and not those by which a simulation's truth differs."""
    require_known_values(model, options.values)
    return plant_of(with_options(model.but(simulation=model.simulation.but(parameters={})), options))


def _linearise(plant: Plant) -> Linearisation:
    names, balance = plant.reduced.names, Balance(plant.reduced, plant.start)
    x = balance.solve()
    states, matrix = [name for name, active in zip(names, balance.active, strict=True) if active], balance.jacobian(x)
    equilibrium = dict(zip(names, x.tolist(), strict=True))
    return Linearisation(equilibrium, state_units(plant.reduced), states, matrix, _modes(matrix, states))


def _modes(matrix: Floats, states: list[str]) -> list[Mode]:
    if not states:
        return []
    eigenvalues, left, right = eig(matrix, left=True)
    participation = np.abs(left * right)
    labels = [name.removesuffix("_rate") if name.removesuffix("_rate") in states else name for name in states]
    largest = max(np.abs(eigenvalues).max(), 1.0)
    cleaned = [_without_rounding(complex(value), largest) for value in eigenvalues]
    found = [Mode(value, labels[participation[:, i].argmax()]) for i, value in enumerate(cleaned) if value.imag >= 0]
    return sorted(found, key=lambda mode: (abs(mode.eigenvalue), mode.eigenvalue.real))


def _without_rounding(value: complex, largest: float) -> complex:
    """So that a neutral or undamped mode is not called unstable."""
    if abs(value) < math.sqrt(ROUNDING * largest):
        return 0j
    return complex(0, value.imag) if abs(value.real) < 100 * ROUNDING * largest else value
