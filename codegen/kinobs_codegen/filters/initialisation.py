"""Initialises the state from the first measurements."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import casadi as ca

from kinobs_codegen.errors import unknown
from kinobs_codegen.filters.equations import periodic_readings
from kinobs_codegen.filters.kernel import Argument, Kernel, one_stage
from kinobs_codegen.filters.pose_fit import PoseFit, pose_fit
from kinobs_codegen.filters.settings import Settings
from kinobs_codegen.filters.transition import Transition
from kinobs_codegen.graphs import uses
from kinobs_codegen.vectors import stack, zeros

CONFIRMATION_TIME = 2.5
"""A first sample that no later one has contradicted within so many seconds stands."""


@dataclass(frozen=True)
class Seed:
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
    def direct(self) -> list[Seed | None]:
        return seeds(self.transition, periodic_readings(self.transition), self.settings.given)

    @property
    def seeds(self) -> list[Seed | None]:
        """Those that act at power-on."""
        return [None if seed and seed.is_given else seed for seed in self.direct]

    @cached_property
    def fit(self) -> PoseFit | None:
        return pose_fit(self.transition, self.settings, {seed.state for seed in self.direct if seed})

    @property
    def is_needed(self) -> bool:
        return any(self.direct) or self.fit is not None

    def kernels(self) -> list[Kernel]:
        if not self.is_needed:
            return []
        noise = stack(self.settings.symbol(f"{each.name}_noise") for each in self.transition.reduced.system.channels)
        purpose = "The variance of each sensor, without a soft start."
        stated = one_stage("stated_noise", purpose, [], [Argument("variances", noise**2)])
        return [stated, *([self.fit.kernel()] if self.fit else [])]

    def constants(self) -> dict[str, object]:
        """For `ko_initialise.h`."""
        speeds = self.transition.reduced.parametrisation.freedoms.speeds
        return {
            "INITIALISES": self.is_needed,
            "MOTION_STATES": self.transition.positions + len(speeds),
            "CONFIRMATION_STEPS": f"{math.ceil(CONFIRMATION_TIME / self.transition.step)}U",
            "FIT_SENSORS": len(self.fit.sensors) if self.fit else 0,
            "FIT_STATES": len(self.fit.states) if self.fit else 0,
        }


def seeds(transition: Transition, readings: ca.SX, given: set[str]) -> list[Seed | None]:
    """For each sensor, the state that it reads directly, unless an earlier sensor does."""
    reduced, found, taken = transition.reduced, list[Seed | None](), set[int]()
    counts = stack(slot.symbol for slot in transition.slots if slot.is_count)
    for reading in ca.substitute(readings, counts, zeros(counts.numel())).nonzeros():
        read = [index for index, flag in enumerate(uses(reading, reduced.state.nonzeros())) if flag]
        seed = None
        if len(read) == 1 == len(ca.symvar(reading)) and read[0] not in taken:
            gain = ca.densify(ca.jacobian(reading, reduced.state[read[0]]))
            if gain.is_constant() and not gain.is_zero():
                offset = float(ca.evalf(ca.substitute(reading, reduced.state[read[0]], ca.SX(0))))
                seed = Seed(read[0], float(gain), offset, is_given=reduced.names[read[0]] in given)
                taken.add(read[0])
        found.append(seed)
    return _with_ties(found, transition, given)


def _with_ties(found: list[Seed | None], transition: Transition, given: set[str]) -> list[Seed | None]:
    system, names = transition.reduced.system, transition.reduced.names
    for name, (other, ratio) in system.model.observer.initial_ties.items():
        place = f"observer.initial_ties.{name}"
        for missing in sorted({name, other} - set(names)):
            raise unknown("state", missing, names, place)
        for index, seed in enumerate(found):
            if seed and names[seed.state] == name and other not in given:
                found[index] = replace(seed, tied=names.index(other), ratio=system.scope.number(ratio, place=place))
    return found
