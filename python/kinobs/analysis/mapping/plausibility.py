"""A likely wrong sign, unit or mounting: one whose correction lets the observer predict its sensors better."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np
from numpy.linalg import norm

from kinobs.analysis.mapping.orientation import VAGUE, Orientation, from_predictions, on_vehicle
from kinobs.analysis.mapping.reversing import is_unsigned, reversals, slow_moves
from kinobs.analysis.mapping.wiring import Group, Triad, Wiring, triads
from kinobs.host.observer import Observer
from kinobs.support.progress import Progress
from kinobs.support.samples import Floats, Samples
from kinobs_codegen.interface import Signal

MOST_STEPS = 10_000
"""Of a trial."""
IGNORED = 1e6
"""A noise at which a sensor moves no estimate."""
LEAST_GAIN = 2.0
"""A change is evident if the product of the sensors' prediction errors shrinks by this factor."""
STRETCHES, LEAST_T, LEAST_STEADY_GAIN = 20, 4.0, 1.02
"""A change of signs is also evident if it gains this little in most stretches of the log, by Student's paired t."""
CONTRADICTING = 2
"""A change of signs or axes is not proposed if the log fits evidently better without it in so many stretches."""
ALIKE = 0.2
"""Speeds agree if they differ by less than this share on average. No two of their common units are so close."""
UPRIGHT = math.radians(45)
"""Gravity rules out a vehicle's IMU whose mean specific force is further than this from z."""


@dataclass(frozen=True, eq=False)
class Trial:
    """A misfit is the sum of the logarithms of the sensors' prediction errors."""

    wiring: Wiring
    misfit: float
    stretches: Floats
    sources: frozenset[int]

    def beats(self, other: "Trial") -> bool:
        """Other channels have other noise, so only trials of the same channels are compared closely."""
        if other.misfit - self.misfit > math.log(LEAST_GAIN):
            return True
        if (self.sources, self.wiring.units) != (other.sources, other.wiring.units) or not self.misfit < other.misfit:
            return False
        gains = other.stretches - self.stretches
        return bool(gains.mean() > max(LEAST_T * gains.std() / math.sqrt(STRETCHES), math.log(LEAST_STEADY_GAIN)))

    def contradicts(self, other: "Trial") -> bool:
        """Whether this one fits well in a part of the log where the other does not."""
        evident = math.log(LEAST_GAIN)
        fits = self.stretches < np.median(other.stretches) + evident
        return bool(np.sum(fits & (other.stretches - self.stretches > evident)) >= CONTRADICTING)


class Search:
    """`samples` has a column for each of `signals`: the observer's inputs and sensors, and then spare ones."""

    def __init__(self, observer: Observer, signals: tuple[Signal, ...], samples: Samples, progress: Progress) -> None:
        self._observer, self._time, self._progress = observer, samples.time[:MOST_STEPS], progress
        values = np.hstack([samples.inputs, samples.sensors])
        self._fresh = np.hstack([np.isfinite(samples.inputs), samples.fresh & np.isfinite(samples.sensors)])
        latest = np.maximum.accumulate(np.where(self._fresh, np.arange(len(values))[:, None], 0))
        self._held = np.nan_to_num(np.take_along_axis(np.where(self._fresh, values, 0), latest, axis=0))
        self._inputs, self._heard = samples.inputs.shape[1], np.asarray(self._fresh.any(axis=0))
        self._count = self._inputs + len(observer.interface.sensors)
        self._used: list[int] = np.flatnonzero(self._heard[: self._count]).tolist()
        self._fixed = [self._inputs + j for each in observer.interface.receivers for j in each.sensors if j >= 0]
        """A receiver's channels are in the origin's axes by now, where another sign or unit is not the log's."""
        self.orientations: dict[str, Orientation] = {}
        """By IMU, where the closed form has been taken."""
        self._trials: dict[bytes, Trial] = {}
        self._signals = signals
        self._unsigned = [k for k in self._speeds() if is_unsigned(self._held[:, k])]
        """These are never reversed, since a vehicle's fastest move is taken to be forward."""
        self._mean = self._held.mean(axis=0)
        self._is_directed = np.ones(len(values), bool)
        """False in the steps where the observer may choose the direction."""
        self.reversing = [(float(samples.time[own][0]), float(samples.time[own][-1])) for own in self._sign_speeds()]
        """From when to when the vehicle seems to reverse although its speeds stay positive."""
        self.disputed: list[str] = []
        """The signals whose sign or axis only a part of the log would change."""
        self.first = self.best = self._try(Wiring.as_named(signals, self._alike_speeds()))

    def _alike_speeds(self) -> tuple[Group, ...]:
        """Tried one by one, a wheel with a wrong sign or unit could make up for some other misfit."""

        def agree(j: int, k: int) -> bool:
            first, second = self._held[:, j], self._held[:, k]
            is_close = np.abs(first - second).sum() < ALIKE * np.abs(first + second).sum() / 2
            return bool(is_close) and self._signals[j].unit == self._signals[k].unit

        groups: dict[int, list[int]] = {}
        for k in self._speeds():
            groups.setdefault(next((j for j in groups if agree(j, k)), k), []).append(k)
        return tuple(map(tuple, groups.values()))

    def _sign_speeds(self) -> list[slice]:
        """Unsigned speeds would pass for a reversed gyro, so the trials give them the direction that they lack."""
        speeds, forces = self._speeds(), [each for each in triads(self._signals).values() if self._is_force(each)]
        if not (speeds and forces):
            return []
        speed = self._held[:, speeds].mean(axis=1)
        found = reversals(self._held[:, forces[0]], speed, self._observer.interface.step)
        for own in slow_moves(speed):
            self._is_directed[own] = False
        for own in found:
            self._held[own, speeds] *= -1
        return found

    def improve(self, stated_in_g: Collection[str] = ()) -> None:
        """From the channels as they are named, and from the orientations that the closed forms give.

        Accelerometers that are logged in g may be a phone's, some of which read the opposite of the specific force.
        """
        self._descend()
        plain, found = self.best, dict[str, Orientation]()
        start = self.first.wiring if self._speeds() else plain.wiring
        for name, group in start.imus.items():
            complete = [triad for triad in group if self._heard[list(triad)].all()]
            if complete and (own := self._orientation(name, complete, f"{name}_ax" in stated_in_g)):
                found[name] = own
                for triad in complete:
                    sign = own.accelerometer_sign if self._is_force(triad) else 1
                    start = start.turned([triad], sign * own.rotation @ start.block(triad).T)
                    start = start.with_unit(triad, "g") if self._is_in_g(triad) else start
        if found:
            self.best = self._try(start)
            self._descend()
            # A vehicle's observer takes a tilt of its IMU for the road's, so there the closed form need not gain.
            is_taken = self.best.beats(plain) or (bool(self._speeds()) and not plain.beats(self.best))
            self.best, self.orientations = (self.best, found) if is_taken else (plain, {})
        self._drop_disputed()
        self._stand_upright()

    def _drop_disputed(self) -> None:
        converted = self._try(replace(self.best.wiring, mix=self.first.wiring.mix))
        is_only_tilted = np.array_equal(self.best.wiring.mix[self._used].round(), converted.wiring.mix[self._used])
        if is_only_tilted or not converted.contradicts(self.best):
            return
        self.disputed = self._differing([converted.wiring])
        if not self.overturned():
            is_converted = converted.beats(self.first) and not self.first.contradicts(converted)
            self.best, self.orientations = converted if is_converted else self.first, {}

    def overturned(self) -> list[str]:
        """A vehicle's IMUs whose z, as it is named, cannot point up."""
        return [name for name, cosine in self._uprightness(self.first.wiring).items() if cosine < math.cos(UPRIGHT)]

    def _is_sideways(self, wiring: Wiring) -> bool:
        """Not upside down, since the sign of a z that is not read shows in no trial."""
        return any(abs(cosine) < math.cos(UPRIGHT) for cosine in self._uprightness(wiring).values())

    def _uprightness(self, wiring: Wiring) -> dict[str, float]:
        """For each of a vehicle's IMUs, the cosine between its z and its mean specific force."""
        forces = {name: triad for name, (triad, *_) in wiring.imus.items() if self._speeds() and self._is_force(triad)}
        means = {
            name: wiring.mix[list(own)] @ self._mean for name, own in forces.items() if self._heard[list(own)].all()
        }
        return {name: mean[2] / norm(mean) for name, mean in means.items() if mean.any()}

    def _stand_upright(self) -> None:
        """No trial shows the sign of a vertical accelerometer that a vehicle does not read, but gravity does."""
        for triad in triads(self._signals).values():
            wiring, z = self.best.wiring, triad[2]
            is_spare = self._speeds() and self._is_force(triad) and wiring.oblique(triad) and z >= self._count
            if is_spare and wiring.mix[z] @ self._mean < 0:
                self.best = replace(self.best, wiring=wiring.negated((z,)))

    def _differing(self, others: list[Wiring]) -> list[str]:
        """The signals that any of them makes in another way than the best wiring does."""
        mix = self.best.wiring.mix
        return [self._signals[k].name for k in self._used if any((each.mix[k] != mix[k]).any() for each in others)]

    def _is_force(self, triad: Triad) -> bool:
        return self._signals[triad[0]].unit == "m/s^2"

    def _is_in_g(self, triad: Triad) -> bool:
        """A vehicle's accelerometers read gravity on average."""
        return bool(self._speeds() and self._is_force(triad) and 0.7 < norm(self._mean[list(triad)]) < 1.4)

    def _speeds(self) -> list[int]:
        """The channels that go with the speed, if the model is a vehicle."""
        if "speed" not in (each.name for each in self._observer.interface.estimates):
            return []
        return [k for k, each in enumerate(self._signals) if self._heard[k] and each.name.endswith("speed")]

    def _orientation(self, name: str, group: list[Triad], is_stated_in_g: bool) -> Orientation | None:
        start = max(int(self._fresh[:, k].argmax()) for k in [*np.ravel(group), *self._speeds()])
        readings = [self._held[start:, triad] for triad in group]
        if not self._speeds():
            return self._from_other_sensors(name, group, start)
        if not self._is_force(group[0]):
            return None
        speed = self._held[start:, self._speeds()].mean(axis=1)
        rates = readings[1] if len(group) > 1 else np.zeros_like(readings[0])
        is_in_g = is_stated_in_g or self._is_in_g(group[0])
        return on_vehicle(readings[0], rates, speed, self._observer.interface.step, is_in_g)

    def _from_other_sensors(self, name: str, group: list[Triad], start: int) -> Orientation | None:
        """The observer predicts the IMU's readings while it ignores them."""
        wiring, settings = self.best.wiring, self._observer.parameters
        muted = [k for triad in wiring.imus[name] for k in triad if self._inputs <= k < self._count]
        group = [triad for triad in group if set(triad) <= set(muted)]
        if not any(k >= self._inputs and k not in muted for k in self._used):
            return None
        self._observer.set({f"{wiring.signals[k].name}_noise": IGNORED for k in muted})
        values, innovations = self._run(wiring.matrix[: self._count])
        self._observer.set(settings)
        pairs = [
            (self._held[:MOST_STEPS, own], (values - innovations)[:, np.subtract(own, self._inputs)]) for own in group
        ]
        settled = np.arange(len(values)) >= max(start, len(values) // 10)
        rows = [settled & np.isfinite(predicted).all(axis=1) for _, predicted in pairs]
        readings, predictions = ([pair[side][kept] for pair, kept in zip(pairs, rows, strict=True)] for side in (0, 1))
        return from_predictions(readings, predictions)

    def _descend(self) -> None:
        """Whole IMUs are turned first, so that an axis which says little follows the others."""
        before = None
        while self.best is not before:
            before = self.best
            for changes in (Wiring.remountings, Wiring.conversions, Wiring.rewirings):
                while better := [each for each in self._trials_of(changes(self.best.wiring)) if each.beats(self.best)]:
                    self.best = min(better, key=attrgetter("misfit"))

    def untold(self) -> list[str]:
        """The signals that would fit about as well reversed, or from another axis of their IMU."""
        wiring = self.best.wiring
        negations = (wiring.negated(group) for group in wiring.groups if group[0] in self._used)
        others = self._trials_of([*wiring.remountings(), *wiring.mirrorings(), *negations])
        rivals = [each.wiring for each in others if not self.best.beats(each)]
        told = [f"{name}_a{axis}" for name, each in self.orientations.items() for axis in "xz"[each.std > VAGUE :]]
        return [name for name in self._differing(rivals) if name not in (*told, *self.disputed)]

    def _trials_of(self, wirings: Iterable[Wiring]) -> list[Trial]:
        possible, found = [each for each in wirings if not each.mix[self._used][:, ~self._heard].any()], list[Trial]()
        named = np.eye(len(self._heard))[self._fixed]
        possible = [each for each in possible if np.array_equal(each.matrix[self._fixed], named)]
        possible = [each for each in possible if (each.mix[self._unsigned] >= 0).all()]
        if not self._is_sideways(self.best.wiring):
            possible = [each for each in possible if not self._is_sideways(each)]
        for wiring in possible:
            self._progress("Trying signs, units and axes", len(found) / len(possible))
            found.append(self._try(wiring))
        return found

    def _try(self, wiring: Wiring) -> Trial:
        matrix = wiring.matrix[: self._count] * self._heard[: self._count, None] + 0.0
        if (key := matrix.tobytes()) not in self._trials:
            errors = self._errors(matrix)
            stretches = np.array([_misfit(part) for part in np.array_split(errors, STRETCHES)])
            sources = frozenset(np.flatnonzero(matrix.any(axis=0)).tolist())
            self._trials[key] = Trial(wiring, _misfit(errors), stretches, sources)
        known = self._trials[key]
        return Trial(wiring, known.misfit, known.stretches, known.sources)

    def _run(self, matrix: Floats) -> tuple[Floats, Floats]:
        """The sensors' samples and innovations. NaN stands for no sample."""
        values, fresh = self._held[:MOST_STEPS] @ matrix.T, self._fresh[:MOST_STEPS] @ np.abs(matrix.T) > 0
        inputs, sensors = np.split(np.where(fresh, values, np.nan), [self._inputs], axis=1)
        self._observer.reset()
        trace = self._observer.trace(Samples(self._time, inputs, np.nan_to_num(sensors), fresh[:, self._inputs :]))
        innovations = trace.innovations.copy()
        if speeds := [k - self._inputs for k in self._speeds() if self._inputs <= k < self._count]:
            # An observer that gives the speeds a direction would take a reversed accelerometer for a drive backward.
            is_backward = np.less(trace.estimates["speed"], 0) & self._is_directed[:MOST_STEPS]
            is_negated = is_backward[:, None] & (sensors[:, speeds] > 0)
            innovations[:, speeds] += 2 * sensors[:, speeds] * is_negated
        return sensors, innovations

    def _errors(self, matrix: Floats) -> Floats:
        """In the log's own numbers, so that mere shrinking gains nothing."""
        sensors, innovations = self._run(matrix)
        errors = np.where(np.isfinite(sensors) & ~np.isfinite(innovations), 1e30, np.abs(innovations))
        return (errors / np.maximum(norm(matrix[self._inputs :], axis=1), 1e-30))[len(errors) // 10 :]


def _misfit(errors: Floats) -> float:
    """Of the errors that nine in ten samples stay within. Sorting puts NaN last."""
    counts = np.count_nonzero(~np.isnan(errors), axis=0)
    sensors = np.flatnonzero(counts)
    return float(np.log(np.sort(errors, axis=0)[9 * (counts[sensors] - 1) // 10, sensors] + 1e-300).sum())
