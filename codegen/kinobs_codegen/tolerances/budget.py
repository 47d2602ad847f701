"""Noise settings that suit the tolerances, and what the tolerances add to each estimate's deviation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from kinobs_codegen.model.sensors import Drift
from kinobs_codegen.symbolic.vectors import Floats
from kinobs_codegen.tolerances.allowances import NOTICEABLE, TIME, Allowance, Regressor, Term, allowance, rounded
from kinobs_codegen.tolerances.operating_points import Linearised
from kinobs_codegen.tolerances.search import Noise, Search, Structure, typical
from kinobs_codegen.tolerances.sensitivity import Errors
from kinobs_codegen.tolerances.sources import Source

INSURANCE = 0.2
"""Unknown forces are taken even if they raise the variances by this share, as they cope with forces of any size."""
MOST_HIDING = 13.0
"""In a sensor's own variances. More of the model's noise would hide an offset of twenty deviations."""
RADIAN = 1.0
WORTHWHILE = 0.25
"""Anything else must lower the variances by this share."""
DOMINANT, CANDIDATES, TOLD = 0.4, 2, 0.5
"""A value may be estimated if it has this share of some variance, if it is among so many with the largest shares, and
if no more than the last share of its own variance would be left."""


@dataclass(frozen=True)
class Budget:
    sources: list[Source] = field(default_factory=list)
    process_noise: dict[str, float] = field(default_factory=dict)
    """By speed, where the model gives none."""
    model_noise: dict[str, float] = field(default_factory=dict)
    """By sensor, the deviation that is added to its noise because the model cannot predict it exactly."""
    forces: dict[str, Drift] = field(default_factory=dict)
    """By coordinate, the unknown forces that are worth a state."""
    allowances: dict[str, Allowance] = field(default_factory=dict)
    variances: dict[str, dict[str, float]] = field(default_factory=dict)
    """By estimate, what "noise" and the place of each source add to the mean square of its error."""
    correlations: dict[tuple[str, str], float] = field(default_factory=dict)
    """Between the process noises of two speeds, which one force drives together."""
    worth_estimating: str = ""
    """The place of a value that would be better as a state."""

    def main_source(self, estimate: str) -> str:
        return max((each.place for each in self.sources), key=self.variances[estimate].__getitem__, default="noise")

    def allowance_table(self, estimates: Sequence[str], inputs: Sequence[str], scale: float) -> Floats:
        """A row for each floor and term: the estimate, then the fields of `Term`.

        The second column counts from the end of the inputs, the time and a one; or else it is an estimate's index.
        """
        others = [*inputs, TIME, ""]
        places = {name: k for k, name in enumerate(estimates)} | {
            name: k - len(others) for k, name in enumerate(others)
        }
        rows = [
            (estimates.index(name), places[along], max(scale, each.is_firm) * share, *rest)
            for name, each in self.allowances.items()
            for along, share, *rest in (Term("", each.floor), *each.terms)
        ]
        return np.reshape(rows, (-1, 6))

    def correlation_matrix(self, states: Sequence[str]) -> Floats:
        """With zeros on its diagonal."""
        upper = np.array([[self.correlations.get((row, column), 0.0) for column in states] for row in states])
        return np.asarray(upper + upper.T)

    def own_share(self, sensor: str, noise: float) -> float:
        """Of the variance with which the filter takes a sensor: the part that the monitor measures a jump against."""
        return rounded(min(MOST_HIDING * noise**2 / (noise**2 + self.model_noise.get(sensor, 0.0) ** 2), 1.0))

    def largest_share(self, source: Source) -> tuple[float, str]:
        """Of any estimate's variance, and that estimate."""
        parts = self.variances.items()
        return max(((each[source.place] / (sum(each.values()) or 1), name) for name, each in parts), default=(0.0, ""))


class Names(NamedTuple):
    estimates: list[str]
    sensors: list[str]
    forces: dict[int, int]
    """For each unmodelled force among the sources, the speed that it acts on."""
    inputs: list[str]
    angles: list[str]
    starts: dict[str, float]
    """Of the coordinates."""


def budget(points: Linearised, noise: Noise, sources: list[Source], step: float, names: Names, room: int) -> Budget:
    """The simplest filter, unless one with up to `room` more states, or with correlated noise, is clearly better."""
    count = len(noise.stds)

    def better(search: Search, least_gain: float, **changes: Any) -> Search:
        other = Search(points, noise, step, replace(search.structure, **changes))
        return other if other.best[1] < search.best[1] - least_gain * count else search

    with np.errstate(all="ignore"):
        search = Search(points, noise, step, Structure())
        if forces := _felt_forces(points, noise, names.forces, room):
            search = better(search, -INSURANCE, forces=forces)
        if noise.is_open.sum() > 1:
            search = better(search, WORTHWHILE, is_correlated=True)
        found = _budget(search, sources, names._replace(forces=search.structure.forces))
        shares = {k: found.largest_share(each)[0] for k, each in enumerate(sources) if each.may_be_estimated}
        for k in sorted((k for k in shares if shares[k] > DOMINANT), key=lambda k: -shares[k])[:CANDIDATES]:
            if room > len(found.forces) and _tells_apart(better(search, WORTHWHILE, parameters=[k])):
                return replace(found, worth_estimating=sources[k].place)
        return found


def _tells_apart(search: Search) -> bool:
    """Whether the filter finds its parameter, in spite of noise and of the other sources that it would take for it."""
    if not search.structure.parameters:
        return False
    errors, last = search.errors(), len(search.noise.stds) - 1
    return bool(np.median(np.maximum(errors.total, errors.reported)[:, last]) < TOLD)


def _felt_forces(points: Linearised, noise: Noise, forces: dict[int, int], room: int) -> dict[int, int]:
    """Those that accelerometers and load cells feel most. As states, they let such a sensor be taken at its word.

    A sensor that feels a disturbance of the model's own needs none.
    """
    n = len(noise.stds)
    readings = points.by_source[:, n : n + len(noise.sensors)] / noise.sensors[:, None]
    is_explained = points.by_state[:, n : n + len(noise.sensors), noise.is_disturbance].any(axis=(0, 2))
    felt = np.sum(typical(readings**2)[noise.reads_forces & ~is_explained], axis=0)
    wanted = [k for k, speed in forces.items() if noise.is_open[speed] and felt[k] > 1e-3]
    ranked = sorted(wanted, key=lambda k: -felt[k])
    return {k: forces[k] for k in sorted(ranked[:room])}


def _budget(search: Search, sources: list[Source], names: Names) -> Budget:
    sizes, noise, points = search.best[0], search.noise, search.points
    errors, n, own = search.errors(), len(noise.stds), len(noise.stds) - len(names.forces)
    is_sound = np.isfinite(errors.total + errors.reported).all(axis=1)
    if not is_sound.any():
        return Budget(sources)
    errors = Errors(*(each[is_sound] for each in vars(errors).values()))
    shared, outputs = _regressors(points.only(np.asarray(is_sound)), names, own)
    rows = {name: k if k < own else k + n - own for k, name in enumerate(names.estimates)}
    densities = np.sqrt(sizes[:n] + search.real_densities)
    is_driven, digits = noise.is_open & (densities > 0), 4 if search.structure.is_correlated else 2
    added = np.maximum(sizes[n:], typical(errors.innovations) / 2) + search.from_inputs
    is_added = added > NOTICEABLE * noise.sensors**2
    firm = [each.is_stated or each.place.startswith("sensors.") for each in sources]
    allowances = {
        name: allowance(errors, k, {name: (shared | outputs)[name]} | shared, firm) for name, k in rows.items()
    }
    parts = np.column_stack([typical(errors.from_noise), typical(errors.squares)]).tolist()
    places = ["noise", *(each.place for each in sources)]
    return Budget(
        sources,
        {name: rounded(densities[k], digits) for name, k in rows.items() if k < own and is_driven[k]},
        {name: rounded(added[j] ** 0.5) for j, name in enumerate(names.sensors) if is_added[j]},
        {
            sources[k].joint: Drift(
                std=rounded(noise.stds[i] * sources[k].std),
                noise=rounded(densities[i] * sources[k].std),
                decay=rounded(points.decay),
            )
            for i, k in enumerate(names.forces, own)
        },
        {name: each for name, each in allowances.items() if each},
        {name: dict(zip(places, parts[k], strict=True)) for name, k in rows.items()},
        {
            (names.estimates[i], names.estimates[j]): round(float(search.correlations[i, j]), 4)
            for i, j in zip(*np.nonzero(np.triu(search.correlations, 1)), strict=True)
        },
    )


def _regressors(points: Linearised, names: Names, own: int) -> tuple[dict[str, Regressor], dict[str, Regressor]]:
    """The states and inputs, which any estimate may go with, and the outputs."""
    shared = {name: Regressor(values) for name, values in zip(names.inputs, points.inputs.T, strict=True)}
    first = points.states.shape[1] + len(names.sensors)
    is_angle = np.isin(names.estimates[:own], names.angles)
    for k, name in reversed(list(enumerate(names.estimates[:own]))):
        way = Term(name.removesuffix("_rate"), 1.0, names.starts.get(name.removesuffix("_rate"), 0.0))
        integral = way if way.along != name and way.along in names.starts else None
        shared = {
            name: Regressor(points.states[:, k], *((RADIAN, math.tau) if is_angle[k] else (math.inf, 0.0)), integral)
        } | shared
    outputs = {}
    for k, name in enumerate(names.estimates[own:], first):
        parts = np.mean(points.by_state[:, k, :own] ** 2, axis=0) * points.states[:, :own].var(axis=0)
        slope = math.sqrt(np.mean(points.by_state[:, k, :own] ** 2, axis=0) @ is_angle)
        outputs[name] = Regressor(
            points.values[:, k], RADIAN * slope if parts @ is_angle > parts.sum() / 2 else math.inf
        )
    return shared, outputs
