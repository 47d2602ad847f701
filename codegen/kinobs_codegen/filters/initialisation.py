"""Initialises the state from the first measurements."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import casadi as ca
import numpy as np

from kinobs_codegen.errors import unknown
from kinobs_codegen.filters.alignment import Alignment, alignment
from kinobs_codegen.filters.base import Constants, Unsigned
from kinobs_codegen.filters.equations import periodic_readings
from kinobs_codegen.filters.kernel import Argument, Kernel, one_stage
from kinobs_codegen.filters.pose_fit import PoseFit, near_drawn, pose_fit
from kinobs_codegen.filters.settings import Settings
from kinobs_codegen.filters.transition import Transition
from kinobs_codegen.model.sensors import PointSensor
from kinobs_codegen.physics.system import System, symbols_of, values_of
from kinobs_codegen.symbolic.graphs import uses
from kinobs_codegen.symbolic.vectors import stack, zeros

CONFIRMATION_TIME = 2.5
"""A first sample that no later one has contradicted within so many seconds stands."""


@dataclass(frozen=True)
class DirectSensor:
    """A sensor that reads gain × one state + offset. Its first sample can set that state."""

    state: int
    gain: float
    offset: float
    tied: int = -1
    """Another state that it sets, to `ratio` times the first."""
    ratio: float = 0.0
    is_given: bool = False
    """`observer.initial` gives the state, so the sensor sets it only when the filter is lost."""


@dataclass(frozen=True, eq=False)
class Initialisation:
    transition: Transition
    settings: Settings

    @cached_property
    def direct(self) -> list[DirectSensor | None]:
        return direct_sensors(self.transition, self.settings)

    @property
    def direct_sensors(self) -> list[DirectSensor | None]:
        """Those that act at power-on."""
        return [None if direct and direct.is_given else direct for direct in self.direct]

    @cached_property
    def fit(self) -> PoseFit | None:
        return pose_fit(self.transition, self.settings, {direct.state for direct in self.direct if direct})

    @cached_property
    def alignment(self) -> Alignment | None:
        return alignment(self.transition, self.settings)

    @property
    def fitted(self) -> tuple[list[int], list[int]]:
        """The channels that read the pose, and the states that they set at power-on."""
        sensors, states = (self.fit.sensors, self.fit.states) if self.fit else ([], [])
        return [each.channel for each in sensors if each.group < 0], [
            each.state for each in states if not each.is_given
        ]

    @property
    def is_needed(self) -> bool:
        return any(self.direct) or self.fit is not None or self.alignment is not None

    def kernels(self) -> list[Kernel]:
        if not self.is_needed:
            return []
        noise = stack(self.settings.symbol(f"{each.name}_noise") for each in self.transition.reduced.system.channels)
        purpose = "The variance of each sensor, without a soft start."
        stated = one_stage("stated_noise", purpose, [], [Argument("variances", noise**2)])
        return [
            stated,
            *([self.fit.kernel()] if self.fit else []),
            *(self.alignment.kernels() if self.alignment else []),
        ]

    def constants(self) -> Constants:
        """For `ko_initialise.h`."""
        return {
            "INITIALISES": self.is_needed,
            "CONFIRMATION_STEPS": Unsigned(math.ceil(CONFIRMATION_TIME / self.transition.step)),
            "ALIGNS": self.alignment is not None,
            "ALIGNS_ANGLES": bool(self.alignment and self.alignment.heading),
            "ALIGNS_IN_PLANE": bool(self.alignment and self.alignment.plane),
            "BEARINGS": len(self.alignment.bearings) if self.alignment else 0,
            "FIT_SENSORS": len(self.fit.sensors) if self.fit else 0,
            "FIT_STATES": len(self.fit.states) if self.fit else 0,
        }


def direct_sensors(transition: Transition, settings: Settings) -> list[DirectSensor | None]:
    """For each sensor, the state that it reads directly, unless an earlier sensor does."""
    reduced, found, taken = transition.reduced, list[DirectSensor | None](), set[int]()
    counts = stack(slot.symbol for slot in transition.slots if slot.is_count)
    readings = ca.substitute(periodic_readings(transition), counts, zeros(counts.numel())).nonzeros()
    for channel, reading in zip(reduced.system.channels, readings, strict=True):
        if channel.name in reduced.system.model.sensor_errors:
            reading = _as_expected(reduced.system, reading)
        direct = _plain_seed(transition, reading)
        if not direct and isinstance(channel.sensor, PointSensor):
            direct = _hidden_seed(transition, settings, reading)
        if direct and direct.state not in taken:
            taken.add(direct.state)
            found.append(replace(direct, is_given=reduced.names[direct.state] in settings.given))
        else:
            found.append(None)
    return _with_ties(found, transition, settings.given)


def _as_expected(system: System, reading: ca.SX) -> ca.SX:
    """With the estimated parameters at their values."""
    estimated = {name: state for name, state in system.states.items() if name in system.model.parameters}
    return ca.substitute(reading, symbols_of(estimated), stack(values_of(estimated)))


def _plain_seed(transition: Transition, reading: ca.SX) -> DirectSensor | None:
    state = transition.reduced.state
    read = [index for index, flag in enumerate(uses(reading, state.nonzeros())) if flag]
    if not len(read) == 1 == len(ca.symvar(reading)):
        return None
    gain = ca.densify(ca.jacobian(reading, state[read[0]]))
    if not gain.is_constant() or gain.is_zero():
        return None
    return DirectSensor(read[0], float(gain), float(ca.evalf(ca.substitute(reading, state[read[0]], ca.SX(0)))))


def _hidden_seed(transition: Transition, settings: Settings, reading: ca.SX) -> DirectSensor | None:
    """A floating base's position goes into its own axes and back, so only numbers show that nothing else matters."""
    state = transition.reduced.state
    if sum(uses(reading, state.nonzeros())) < len(ca.symvar(reading)):
        return None
    slopes = ca.gradient(reading, state)
    rows = near_drawn(
        transition, settings, stack([slopes, reading - ca.dot(slopes, state)]), list(range(state.numel()))
    )
    if len(rows) < 2 or np.ptp(rows, axis=0).max() > 1e-12:
        return None
    *gains, offset = rows[0].round(12).tolist()
    read = np.flatnonzero(gains).tolist()
    return DirectSensor(read[0], gains[read[0]], offset) if len(read) == 1 else None


def _with_ties(found: list[DirectSensor | None], transition: Transition, given: set[str]) -> list[DirectSensor | None]:
    system, names = transition.reduced.system, transition.reduced.names
    for name, (other, ratio) in system.model.observer.initial_ties.items():
        place = f"observer.initial_ties.{name}"
        for missing in sorted({name, other} - set(names)):
            raise unknown("state", missing, names, place)
        for index, direct in enumerate(found):
            if direct and names[direct.state] == name and other not in given:
                found[index] = replace(direct, tied=names.index(other), ratio=system.scope.number(ratio, place=place))
    return found
