"""Late samples, and samples that bring their age or accuracy: a fixed-lag smoother turns each into one of the present.

The errors of the lagged states, from the priors of their steps, are kept as a backward Markov chain over some knots.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from kinobs.reference.filters.discrete import DiscreteModel
from kinobs.reference.filters.kalman import shortest
from kinobs.support.samples import Samples
from kinobs_codegen.symbolic.vectors import Floats

EARLIEST, BEST_ACCURACY, WORST_ACCURACY = -1.001, 1e-3, 1e15
LEAST_NOISE, AGE_SLACK, RESTATED = 1e-4, 0.002, 16


@dataclass(frozen=True)
class LateSensor:
    """Times are in steps."""

    index: int
    delay: int
    most_age: float
    oldest: int
    declared: float
    """Its standard deviation."""
    age_tag: int | None
    accuracy_tag: int | None


@dataclass(frozen=True)
class Link:
    """The error at its older knot is offset + gain × that at its newer one, with the covariance `spread`."""

    offset: Floats
    gain: Floats
    spread: Floats
    rows: Floats
    readings: Floats
    """These two are the late sensors' at the older knot."""
    jumps: Floats
    """How far corrections have moved the readings since."""
    path: Floats
    """How far the model has, with a row for each step from the knot on."""


@dataclass(frozen=True)
class Present:
    """At the prior of a step."""

    prior: Floats
    readings: Floats
    rows: Floats
    backward: Floats
    noise: Floats
    correction: Floats | None = None
    """Once the step has made it."""


@dataclass(frozen=True)
class Lag:
    links: tuple[Link, ...] = ()
    """The newest is first."""
    present: Present | None = None
    known: int = 0
    """The steps in the chain, with the present."""
    motion: Floats | float = 0.0


@dataclass(frozen=True)
class Retrodicted:
    """residual = row × the present error + a noise of this variance. `lag` has been conditioned on the sample."""

    residual: float
    row: Floats
    variance: float
    lag: Lag


@dataclass(frozen=True)
class Smoother:
    model: DiscreteModel
    sensors: list[LateSensor]
    lagged: list[int]
    rotations: list[int]
    """Places among the lagged states."""
    stride: int

    @property
    def indices(self) -> list[int]:
        return [sensor.index for sensor in self.sensors]

    def screened(self, samples: Samples) -> Samples:
        """A sample with an impossible age or accuracy becomes NaN."""
        values = samples.sensors.copy()
        for sensor in self.sensors:
            age, accuracy = (_tag(samples.tags, tag) for tag in (sensor.age_tag, sensor.accuracy_tag))
            is_timely = (age / self.model.step >= EARLIEST) & (age / self.model.step <= sensor.most_age)
            is_sound = is_timely & (accuracy >= 0) & (accuracy <= WORST_ACCURACY)
            values[:, sensor.index] = np.where(is_sound, values[:, sensor.index], np.nan)
        return replace(samples, sensors=values)

    def age(self, sensor: LateSensor, tags: Floats | None) -> float:
        return sensor.delay + float(_tag(tags, sensor.age_tag)) / self.model.step

    def stated(self, sensor: LateSensor, tags: Floats | None) -> float:
        """The sample's variance."""
        accuracy = float(_tag(tags, sensor.accuracy_tag))
        return (max(accuracy, BEST_ACCURACY * sensor.declared) if accuracy > 0 else sensor.declared) ** 2

    def staleness(self, lag: Lag, variances: Floats) -> Floats:
        """The variance of how far each reading may have moved since its sample was taken."""
        assert lag.present
        slopes = lag.present.rows[:, self.lagged] @ (lag.present.backward - np.eye(len(self.lagged)))
        oldest = np.array([sensor.oldest for sensor in self.sensors])
        return np.asarray(oldest**2 * (lag.motion**2 + slopes**2 @ variances[self.lagged]))

    def extended(self, lag: Lag, p: Floats, q: Floats, x: Floats, u: Floats, t: float) -> Lag:
        """By the step whose prior is x and p, and whose process noise is q."""
        dynamics, block, last = self.model.dynamics, np.ix_(self.lagged, self.lagged), lag.present
        change = self.model.step * dynamics.rate_jacobian(x, u, t)[block]
        readings, rows = (each(x, u, t)[self.indices] for each in (dynamics.measure, dynamics.measure_jacobian))
        now = Present(x[self.lagged], readings, rows, np.eye(len(change)) - change + change @ change / 2, q[block])
        if not (lag.known and last) or np.sum((now.prior - last.prior)[self.rotations] ** 2) > RESTATED:
            return Lag((), now, 1, lag.motion)
        assert last.correction is not None
        steps = max(sensor.oldest for sensor in self.sensors)
        links = lag.links if lag.known > 1 else ()
        if not links or len(links[0].path) > self.stride:
            links = (self._opened(last), *links[: math.ceil((steps - 1) / self.stride)])
        link, (gain, spread) = links[0], _step_back(last, p[block])
        jump = last.rows[:, self.lagged] @ last.correction
        motion = shortest(readings - last.readings - jump, dynamics.periods[self.indices])
        carried = replace(
            link,
            offset=link.offset + link.gain @ last.correction,
            gain=link.gain @ gain,
            spread=link.spread + link.gain @ spread @ link.gain.T,
            jumps=link.jumps + jump,
            path=np.vstack([link.path, link.path[-1] + motion]),
        )
        return Lag((carried, *links[1:]), now, min(lag.known, steps) + 1, motion)

    def corrected(self, lag: Lag, x: Floats) -> Lag:
        """With the step's posterior."""
        assert lag.present
        return replace(lag, present=replace(lag.present, correction=x[self.lagged] - lag.present.prior))

    def reaches(self, lag: Lag, age: float) -> bool:
        return lag.known > 1 and age <= lag.known - 1 + AGE_SLACK

    def retrodict(self, lag: Lag, k: int, age: float, value: float, noise: float, moved: Floats) -> Retrodicted:
        """A sample of late sensor k, after the state has `moved` from its prior."""
        assert lag.present
        links, period = list(lag.links), self.model.dynamics.periods[self.sensors[k].index]
        knots = np.cumsum([len(link.path) - 1 for link in links])
        back = int(np.searchsorted(knots, age := min(age, lag.known - 1)))
        link, place = links[back], knots[back] - age
        step, share = min(int(place), len(link.path) - 2), place / (len(link.path) - 1)
        path = link.path[step, k] + (place - step) * (link.path[step + 1, k] - link.path[step, k])
        expected = link.readings[k] + path + share * link.jumps[k]
        bridge = abs(share * (1 - share)) * max(link.rows[k] @ link.spread @ link.rows[k], 0)
        newer = links[back - 1].rows[k] if back else lag.present.rows[k, self.lagged]

        # Forwards through the chain: each link's older error is put in terms of its newer one.
        row, further, variance, passed = (1 - share) * link.rows[k], share * newer, noise + bridge, []
        for link in links[back::-1]:
            column, expected = link.spread @ row, expected + row @ link.offset
            row, further, variance = row @ link.gain + further, 0 * further, variance + max(row @ column, 0)
            passed.append((link, column, row, expected, variance))
        whole = lag.present.rows[k].copy()
        whole[self.lagged] = row
        innovation = float(shortest(np.asarray(value - expected - whole @ moved), period))
        unwrapped = innovation + expected + whole @ moved
        links[back::-1] = [
            replace(
                link,
                offset=link.offset + column * (unwrapped - mean) / total,
                gain=link.gain - np.outer(column, seen) / total,
                spread=link.spread - np.outer(column, column) / total,
            )
            for link, column, seen, mean, total in passed
        ]
        return Retrodicted(innovation, whole, variance, replace(lag, links=tuple(links)))

    def _opened(self, knot: Present) -> Link:
        size, none = len(self.lagged), np.zeros(len(self.sensors))
        rows = knot.rows[:, self.lagged]
        return Link(np.zeros(size), np.eye(size), np.zeros((size, size)), rows, knot.readings, none, none[None])


def _step_back(last: Present, p: Floats) -> tuple[Floats, Floats]:
    """The gain and the covariance of the last step's error given this one's, which has the covariance p."""
    variances = np.maximum(np.diag(p), np.diag(last.noise))
    added = variances * (LEAST_NOISE + (np.diag(last.backward) - 1) ** 2)
    q, p = last.noise + np.diag(added), p + np.diag(variances + added - np.diag(p))
    gain = last.backward @ (np.eye(len(p)) - np.linalg.solve(p, q).T)
    return gain, gain @ q @ last.backward.T


def _tag(tags: Floats | None, index: int | None) -> Floats:
    return np.zeros(()) if tags is None or index is None else tags[..., index]
