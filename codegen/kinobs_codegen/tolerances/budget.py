"""Noise settings that suit the tolerances, and what the tolerances add to each estimate's deviation."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from kinobs_codegen.model.sensors import Drift
from kinobs_codegen.symbolic.vectors import Floats
from kinobs_codegen.tolerances.operating_points import Linearised
from kinobs_codegen.tolerances.search import SEARCHED_POINTS, Noise, Search, typical
from kinobs_codegen.tolerances.sensitivity import Errors
from kinobs_codegen.tolerances.sources import Source

MORE_STATES = 0.2
"""Unknown forces may add this share to the states, which makes a step up to half as dear again."""
INSURANCE = 0.2
"""They are taken even if they raise the variances by this share, since they also cope with forces of any size."""
PROPORTIONAL, PARTLY_PROPORTIONAL, IMPORTANT = 0.9, 0.35, 0.2
"""An error goes with an estimate if that explains the first share of its variance over the operating points. The
second is enough for an error that is the third share of all."""
BLIND = 100.0
"""Where the filter's own variance is so many times its usual, as for a reversing trailer, it needs no allowance."""
NOTICEABLE = 0.05
"""Of a variance."""


class Allowance(NamedTuple):
    """The tolerances add floor² + (share × (`along` - centre))² to an estimate's variance."""

    floor: float
    share: float
    centre: float
    along: str
    """The estimate itself, or a state."""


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

    def main_source(self, estimate: str) -> str:
        return max((each.place for each in self.sources), key=self.variances[estimate].__getitem__, default="noise")

    def largest_share(self, source: Source) -> tuple[float, str]:
        """Of any estimate's variance, and that estimate."""
        parts = self.variances.items()
        return max(((each[source.place] / (sum(each.values()) or 1), name) for name, each in parts), default=(0.0, ""))


class Names(NamedTuple):
    estimates: list[str]
    sensors: list[str]
    forces: dict[int, int]
    """For each unmodelled force among the sources, the speed that it acts on."""


def budget(points: Linearised, noise: Noise, sources: list[Source], step: float, names: Names) -> Budget:
    with np.errstate(all="ignore"):
        search, forces = Search(points, noise, step, {}), _felt_forces(points, noise, names.forces)
        larger = Search(points, noise, step, forces) if forces else search
        if larger.best[1] < search.best[1] + INSURANCE * len(noise.stds):
            return _budget(larger, sources, names._replace(forces=forces))
        return _budget(search, sources, names._replace(forces={}))


def _felt_forces(points: Linearised, noise: Noise, forces: dict[int, int]) -> dict[int, int]:
    """Those that accelerometers and load cells feel most. As states, they let such a sensor be taken at its word.

    A sensor that feels a disturbance of the model's own needs none.
    """
    n = len(noise.stds)
    readings = points.by_source[:, n : n + len(noise.sensors)] / noise.sensors[:, None]
    is_explained = points.by_state[:, n : n + len(noise.sensors), noise.is_disturbance].any(axis=(0, 2))
    felt = np.sum(typical(readings**2)[noise.reads_forces & ~is_explained], axis=0)
    wanted = [k for k, speed in forces.items() if noise.is_open[speed] and felt[k] > 1e-3]
    ranked = sorted(wanted, key=lambda k: -felt[k])
    return {k: forces[k] for k in sorted(ranked[: max(int(MORE_STATES * n), 1)])}


def _budget(search: Search, sources: list[Source], names: Names) -> Budget:
    sizes, noise, points = search.best[0], search.noise, search.points
    errors, n, own = search.errors(sizes), len(noise.stds), len(noise.stds) - len(names.forces)
    is_sound = np.isfinite(errors.total + errors.reported).all(axis=1)
    if not is_sound.any():
        return Budget(sources)
    errors = Errors(*(each[is_sound] for each in vars(errors).values()))
    values = np.hstack([points.states, points.values[:, n + len(names.sensors) :]])[is_sound]
    rows = {name: k if k < own else k + n - own for k, name in enumerate(names.estimates)}
    states = dict(zip(names.estimates[:own], values.T, strict=False))
    densities = np.sqrt(sizes[:n] + search.real_densities)
    added = np.maximum(sizes[n:], typical(errors.innovations) / 2) + search.from_inputs
    is_added = added > NOTICEABLE * noise.sensors**2
    parts = np.column_stack([typical(errors.from_noise), typical(errors.squares)]).tolist()
    places = ["noise", *(each.place for each in sources)]
    return Budget(
        sources,
        {name: _rounded(densities[k]) for name, k in rows.items() if k < own and noise.is_open[k] and densities[k]},
        {name: _rounded(added[j] ** 0.5) for j, name in enumerate(names.sensors) if is_added[j]},
        {
            sources[k].joint: Drift(
                std=_rounded(noise.stds[i] * sources[k].std), noise=_rounded(densities[i] * sources[k].std)
            )
            for i, k in enumerate(names.forces, own)
        },
        {name: found for name, k in rows.items() if (found := _allowance(errors, k, {name: values[:, k]} | states))},
        {name: dict(zip(places, parts[k], strict=True)) for name, k in rows.items()},
    )


def _allowance(errors: Errors, k: int, regressors: dict[str, Floats]) -> Allowance | None:
    """Each source's error is regressed on the one of these that explains most."""
    is_seen = errors.reported[:, k] <= BLIND * np.quantile(errors.reported[:, k], 0.25)
    means, squares, reported = errors.means[is_seen, k], errors.squares[is_seen, k], errors.reported[is_seen, k].min()
    regressors = {name: values[is_seen] for name, values in regressors.items()}
    variances, total = squares.mean(axis=0) - means.mean(axis=0) ** 2, reported + typical(squares.sum(axis=1))

    def regression(values: Floats) -> tuple[Floats, Floats]:
        slopes = np.nan_to_num((values - values.mean()) @ means / (len(values) * values.var()), posinf=0, neginf=0)
        fit = np.nan_to_num(slopes**2 * values.var() / variances, posinf=0, neginf=0)
        least = np.where(fit * variances > IMPORTANT * total, PARTLY_PROPORTIONAL, PROPORTIONAL)
        return slopes * (fit > least) * (len(values) > SEARCHED_POINTS), fit * (fit > least)

    along = max(regressors, key=lambda name: _rounded(regression(regressors[name])[1] @ variances))
    values, (slopes, fit) = regressors[along], regression(regressors[along])
    spread, levels = values - values.mean(), means.mean(axis=0) * (slopes != 0)
    rest = (squares - means**2 + (means - levels - np.outer(spread, slopes)) ** 2).sum(axis=1)
    slopes /= np.sqrt(np.clip(fit, PARTLY_PROPORTIONAL, 1))  # least squares understates a slope by this much
    share = float(np.linalg.norm(slopes))
    if (10 * share) ** 2 * spread.var() < NOTICEABLE * (reported + typical(rest) + levels @ levels):
        share = 0.0
    shift = -(levels @ slopes) / share**2 if share else 0.0
    floor = float(typical(rest) + np.sum((levels + slopes * shift) ** 2))
    if not share and floor <= NOTICEABLE * reported:
        return None
    centre = float(f"{values.mean() + shift:.5g}") if share else 0.0
    return Allowance(_rounded(floor**0.5), _rounded(share), centre, along)


def _rounded(value: float) -> float:
    """So that another computer's last digits do not change the C."""
    return float(f"{value:.2g}")
